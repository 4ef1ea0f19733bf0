# yaml-language-server: $schema={{.Schema}}
apiVersion: pawl/v1
kind: Cluster
name: {{quote .Name}}

# The exact release. To upgrade, change it and apply.
kubernetes: {{.Kubernetes}}

ssh: {user: {{quote .User}}{{with .Cloud.KeyFile}}, keyFile: {{quote .}}{{end}}}

cloud:
  # It marks all that pawl makes for this cluster. Keep it for good, and give a copy of this file another.
  id: {{.Cloud.ID}}
  controller: install
  # pawl makes a network, a firewall, the API's load balancer and a key, and a reset deletes them.
  create:
    # Who may reach SSH and the API. No other port is open. To change this, edit it and apply.
    allow:
{{- range .Cloud.Allow}}
      - {{quote .}}
{{- end}}
    # The servers' private range. It cannot be changed later.
    network: 10.0.0.0/20
    publicKey: {{quote .Cloud.PublicKey}}
{{- if eq .Cloud.Provider "hetzner"}}
  hetzner: {location: {{quote .Cloud.Zone}}}
{{- else}}
  openstack: {}   # or {cloud: NAME}, for an entry of clouds.yaml
{{- end}}

# Raise a count and apply to grow. After a change of type or image, apply with --replace pool/NAME.
pools:
{{- range .Cloud.Pools}}
  - name: {{.Name}}
{{- if .ControlPlane}}
    controlPlane: true
{{- end}}
    count: {{.Count}}
    type: {{quote .Type}}
    image: {{quote .Image}}
{{- range .Zones}}
    zones: [{{quote .}}]
{{- end}}
{{- if .FloatingIP}}
    floatingIP: true   # without one, reach the servers through ssh.bastion
    # bootVolume: 50   # GB, for a flavor that has no disk
{{- end}}
{{- end}}

# Where pawl backup, and every upgrade, saves etcd and the cluster's keys.
# backup: {to: s3://bucket/prefix, recipients: [age1...], keep: 14}
