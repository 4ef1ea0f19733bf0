# yaml-language-server: $schema=../../docs/schema/manifest.json
# Hosts behind a bastion that download from mirrors, with two database workers.
name: internal
kubernetes: 1.37.2
ssh:
  user: ops
  bastion: jump@bastion.example.com:2222
  strictHostKeys: true
controlPlane:
  - address: 192.0.2.11
workers:
  - address: 192.0.2.21
  - &database
    address: 192.0.2.31
    labels: {example.com/role: database}
    taints: ["dedicated=database:NoSchedule"]
  - <<: *database
    address: 192.0.2.32
mirrors:
  binaries: https://mirror.example.com/kubernetes
  images: https://registry.example.com
rollout: {maxUnavailable: 25%, drainTimeout: 30m}
kubelet:
  maxPods: 200
  systemReserved: {cpu: 500m, memory: 1Gi}
