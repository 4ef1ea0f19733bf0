# yaml-language-server: $schema=../../docs/schema/manifest.json
# Calico as the pod network, through its operator. From v3.32, the CRDs are a
# chart of their own, crd.projectcalico.org.v1, which must come first.
name: calico
kubernetes: 1.37.2
controlPlane:
  - address: 203.0.113.11
workers:
  - address: 203.0.113.21
network: {pods: 10.244.0.0/16, cni: external}
addons:
  - name: calico
    timeout: 10m
    helm:
      repo: https://docs.tigera.io/calico/charts
      chart: tigera-operator
      version: v3.30.3
      namespace: tigera-operator
      values:
        installation:
          calicoNetwork:
            bgp: Disabled
            ipPools:
              - {cidr: 10.244.0.0/16, encapsulation: VXLAN} # the same as network.pods
