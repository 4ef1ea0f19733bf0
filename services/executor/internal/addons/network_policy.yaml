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
    resources: [namespaces, pods]
    verbs: [list, watch]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [list, watch]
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
      containers:
        - name: policy
          image: {{.Image}}
          command: [/bin/netpol]
          # By default it serves its metrics on every address of the host, to anyone.
          args: [--hostname-override=$(NODE_NAME), "--metrics-bind-address=127.0.0.1:9080"]
          env:
            - name: NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
          resources:
            requests: {cpu: 50m, memory: 50Mi}
          securityContext:
            privileged: true
          # Through these, containerd 2 tells it of a pod's address before the pod starts.
          volumeMounts:
            - {name: nri, mountPath: /var/run/nri}
            - {name: namespaces, mountPath: /var/run/netns, mountPropagation: HostToContainer}
      volumes:
        - name: nri
          hostPath: {path: /var/run/nri, type: DirectoryOrCreate}
        - name: namespaces
          hostPath: {path: /var/run/netns, type: DirectoryOrCreate}
