# yaml-language-server: $schema=../../docs/schema/manifest.json
# Cilium as the pod network, and in kube-proxy's place.
name: cilium
kubernetes: 1.37.2
endpoint: {host: api.example.com}
controlPlane:
  - address: 203.0.113.11
workers:
  - address: 203.0.113.21
  - address: 203.0.113.22
network: {cni: external}
kubeProxy: {mode: none}
addons:
  - name: cilium
    timeout: 10m
    helm:
      repo: https://helm.cilium.io
      chart: cilium
      version: 1.18.5
      namespace: kube-system
      values:
        ipam: {mode: kubernetes} # each node's part of network.pods
        kubeProxyReplacement: true
        # Without kube-proxy, the API's Service leads nowhere until Cilium runs.
        k8sServiceHost: api.example.com
        k8sServicePort: 6443
