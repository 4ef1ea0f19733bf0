# yaml-language-server: $schema=../../docs/schema/manifest.json
# Bare metal with no load balancer: kube-vip keeps the endpoint's address on one
# of the control planes, and announces it by ARP.
name: metal
kubernetes: 1.37.2
endpoint: {host: 192.0.2.10, virtual: true} # a free address on the control planes' network
controlPlane:
  - {address: 192.0.2.11, name: cp1}
  - {address: 192.0.2.12, name: cp2}
  - {address: 192.0.2.13, name: cp3}
workers:
  - {address: 192.0.2.21, name: w1}
