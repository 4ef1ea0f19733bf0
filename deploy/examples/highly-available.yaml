# yaml-language-server: $schema=../../docs/schema/manifest.json
# Three control planes behind a load balancer, and two workers.
apiVersion: pawl/v1
kind: Cluster
name: prod
kubernetes: 1.37.2
endpoint:
  host: api.example.com # forwards TCP port 6443 to the control planes
ssh:
  user: ops
  keyFile: ~/.ssh/id_ed25519
controlPlane:
  - {address: 203.0.113.11, privateAddress: 192.0.2.11, name: cp1}
  - {address: 203.0.113.12, privateAddress: 192.0.2.12, name: cp2}
  - {address: 203.0.113.13, privateAddress: 192.0.2.13, name: cp3}
workers:
  - {address: 203.0.113.21, privateAddress: 192.0.2.21, name: w1}
  - {address: 203.0.113.22, privateAddress: 192.0.2.22, name: w2}
