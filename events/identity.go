package events

// ClusterName is what a host shows of the name of the cluster that it holds, or last held.
type ClusterName struct {
	// Marked is the name that pawl noted on the host. It outlasts a reset.
	Marked string `json:"marked,omitempty"`
	// Kubeadm is a control plane's clusterName, in lower case.
	Kubeadm string `json:"kubeadm,omitempty"`
	// Installed reports whether pawl prepared the host, and did not adopt it.
	Installed bool `json:"installed,omitempty"`
}

// Presumed is the name of a cluster that pawl built before it noted names on hosts,
// or empty. pawl has always given kubeadm the manifest's name, while an adopted
// cluster's may be anything, and is most often kubeadm's default.
func (c ClusterName) Presumed() string {
	if !c.Installed || c.Kubeadm == "kubernetes" {
		return ""
	}
	return c.Kubeadm
}

// CheckClusterName is the check that refuses a manifest whose name is not its cluster's.
const CheckClusterName = "cluster-name"

// KeyTrust is why a host's SSH key was accepted. Empty means that neither the
// cluster nor the operator says anything of it.
type KeyTrust string

// The reasons to accept a key.
const (
	KeyRecorded KeyTrust = "recorded" // the cluster has it on record
	KeyVouched  KeyTrust = "vouched"  // the manifest pins it, or known_hosts lists it
	KeyReplaced KeyTrust = "replaced" // the cluster has another on record, and [Target.NewKey] was set
)

// Remains are what holds secrets on a host, and is no part of a running node.
type Remains struct {
	// Snapshots are etcd's, from before upgrades, and SetAside is its data from before restores.
	Snapshots bool `json:"snapshots,omitempty"`
	SetAside  bool `json:"setAside,omitempty"`
	// Logins are those of registries, in the containerd configuration that pawl wrote.
	Logins bool `json:"logins,omitempty"`
}

// Bookkeeping reports whether a step changes only pawl's own notes. Plans leave it out.
func (s Step) Bookkeeping() bool { return s == Lock || s == Unlock || s == RecordIdentity }
