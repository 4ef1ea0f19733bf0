# yaml-language-server: $schema={{.Schema}}
apiVersion: pawl/v1
kind: Cluster
name: {{quote .Name}}

# The exact release. To upgrade, change it and apply.
kubernetes: {{.Kubernetes}}

# Where nodes and clients reach the API. It cannot be changed later. With several
# control planes, it must be a TCP load balancer in front of their port 6443, or a
# free address on their network, which one of them then keeps:
#   endpoint: {host: 203.0.113.10, virtual: true}
# Or accept that the API is lost with the first one, by endpoint: {singleHost: true}.
{{if .Endpoint}}endpoint: {host: {{quote .Endpoint}}{{if .Virtual}}, virtual: true{{end}}}{{else}}# endpoint: {host: api.example.com}   # by default, the first control plane{{end}}

# The login, which needs passwordless sudo. By default pawl logs in as ssh would.
{{if .User}}ssh: {user: {{quote .User}}}{{else}}# ssh: {user: ops, keyFile: ~/.ssh/id_ed25519}{{end}}

# One, or three to survive the loss of one. A host may also have a name, and a
# privateAddress for the cluster's own traffic.
controlPlane:
{{- range .Planes}}
  - address: {{quote .}}
{{- else}}
  - address:   # put the first host's here
{{- end}}

# Add one and apply to join it. Drop one and apply with --prune to remove it.
{{if .Workers}}workers:
{{- range .Workers}}
  - address: {{quote .}}
{{- end}}{{else}}# workers:
#   - {address: 203.0.113.21, labels: {tier: web}}{{end}}

# The address ranges cannot be changed later, and must not overlap the hosts' own.
# network: {pods: 10.244.0.0/16, services: 10.96.0.0/12, cni: flannel}

# How many workers a change may take out of service at once.
# rollout: {maxUnavailable: 10%, drainTimeout: 10m}

# Where pawl backup, and every upgrade, saves etcd and the cluster's keys.
# backup: {to: s3://bucket/prefix, recipients: [age1...], keep: 14}
