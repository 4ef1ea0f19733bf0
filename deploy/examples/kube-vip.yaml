# yaml-language-server: $schema=../../docs/schema/manifest.json
# Bare metal with no load balancer: kube-vip keeps the endpoint's address on one
# of the control planes, and announces it by ARP.
name: metal
kubernetes: 1.37.2
endpoint:
  host: &vip 192.0.2.10 # a free address on the control planes' network
controlPlane:
  - {address: 192.0.2.11, name: cp1}
  - {address: 192.0.2.12, name: cp2}
  - {address: 192.0.2.13, name: cp3}
workers:
  - {address: 192.0.2.21, name: w1}
staticPods:
  kube-vip:
    apiVersion: v1
    kind: Pod
    metadata: {name: kube-vip, namespace: kube-system}
    spec:
      hostNetwork: true
      hostAliases: # so that it talks to the API server on its own host
        - {ip: 127.0.0.1, hostnames: [kubernetes]}
      containers:
        - name: kube-vip
          image: ghcr.io/kube-vip/kube-vip:v1.0.4
          args: [manager]
          env:
            - {name: address, value: *vip}
            - {name: port, value: "6443"}
            - {name: vip_interface, value: eth0} # the same on every control plane
            - {name: vip_subnet, value: "32"}
            - {name: vip_arp, value: "true"}
            - {name: vip_leaderelection, value: "true"}
            - {name: vip_nodename, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
            - {name: cp_enable, value: "true"}
            - {name: cp_namespace, value: kube-system}
          securityContext:
            capabilities: {add: [NET_ADMIN, NET_RAW]}
          volumeMounts:
            - {name: kubeconfig, mountPath: /etc/kubernetes/admin.conf}
      volumes:
        - name: kubeconfig
          hostPath: {path: /etc/kubernetes/admin.conf}
