name: prod
kubernetes: 1.33.4
endpoint: {host: "2001:db8::1", port: 8443, alternativeNames: [api.example.com]}
controlPlane:
  - {address: 203.0.113.11, privateAddress: "fd00::11", name: cp1, taints: []}
network: {pods: "fd01::/56", services: "fd02::/112", cni: external}
kubelet: {maxPods: 250, evictionHard: {memory.available: 5%}, providerID: "--- {kind: b} #"}
kubeadm: {ignorePreflightErrors: [NumCPU]}
