# yaml-language-server: $schema=../../docs/schema/manifest.json
# metrics-server, for kubectl top and autoscaling.
name: metrics
kubernetes: 1.37.2
controlPlane:
  - address: 203.0.113.11
workers:
  - address: 203.0.113.21
# With certificates from the cluster's CA, it needs no --kubelet-insecure-tls.
kubelet: {serverTLSBootstrap: true}
addons:
  - name: metrics-server
    helm:
      repo: https://kubernetes-sigs.github.io/metrics-server
      chart: metrics-server
      version: 3.13.0
      namespace: kube-system
