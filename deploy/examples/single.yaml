# yaml-language-server: $schema=../../docs/schema/manifest.json
# One host that runs both the control plane and your pods.
name: dev
kubernetes: 1.37.2
controlPlane:
  - address: 203.0.113.11
    taints: []
