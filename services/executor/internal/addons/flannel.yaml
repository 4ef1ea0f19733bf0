# Applied in this order. The DaemonSet is last, so it stands for the whole.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{.Name}}
  namespace: kube-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{.Name}}
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [get]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [nodes/status]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{.Name}}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{.Name}}
subjects:
  - kind: ServiceAccount
    name: {{.Name}}
    namespace: kube-system
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{.Name}}
  namespace: kube-system
data:
  cni.json: |
    {
      "name": "pods",
      "cniVersion": "0.4.0",
      "plugins": [
        {"type": "flannel", "delegate": {"isDefaultGateway": true, "hairpinMode": true}},
        {"type": "portmap", "capabilities": {"portMappings": true}}
      ]
    }
  net-conf.json: |
    {"Network": "{{.Pods}}", "Backend": {"Type": "{{.Backend}}"}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{.Name}}
  namespace: kube-system
spec:
  selector:
    matchLabels:
      app: {{.Name}}
  template:
    metadata:
      labels:
        app: {{.Name}}
    spec:
      serviceAccountName: {{.Name}}
      priorityClassName: system-node-critical
      hostNetwork: true
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
      initContainers:
        - name: plugin
          image: {{.PluginImage}}
          command: [cp, -f, /flannel, /plugins/]
          volumeMounts:
            - {name: plugins, mountPath: /plugins}
        - name: config
          image: {{.Image}}
          command: [/opt/bin/install-conf, /config/cni.json, "/networks/10-{{.Name}}.conflist"]
          volumeMounts:
            - {name: config, mountPath: /config}
            - {name: networks, mountPath: /networks}
      containers:
        - name: flannel
          image: {{.Image}}
          # The node's own address, which is the private one, and not the default route's.
          args: [--ip-masq, --kube-subnet-mgr, --iface=$(NODE_IP), --healthz-ip=127.0.0.1, --healthz-port=10266]
          readinessProbe:
            httpGet: {host: 127.0.0.1, port: 10266, path: /readyz}
            periodSeconds: 2
          env:
            - name: NODE_IP
              valueFrom: {fieldRef: {fieldPath: status.hostIP}}
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: POD_NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
          resources:
            requests: {cpu: 100m, memory: 50Mi}
          securityContext:
            capabilities:
              add: [NET_ADMIN, NET_RAW]
          volumeMounts:
            - {name: config, mountPath: /etc/kube-flannel}
            - {name: run, mountPath: /run/flannel}
            - {name: xtables, mountPath: /run/xtables.lock}
      volumes:
        - name: config
          configMap: {name: {{.Name}} }
        - name: plugins
          hostPath: {path: /opt/cni/bin}
        - name: networks
          hostPath: {path: /etc/cni/net.d}
        - name: run
          hostPath: {path: /run/flannel}
        - name: xtables
          hostPath: {path: /run/xtables.lock, type: FileOrCreate}
