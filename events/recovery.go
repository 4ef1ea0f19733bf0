package events

import (
	"time"

	"github.com/pawl/pawl/events/desired"
)

// Origin is what a restore starts from: an archive, or etcd's last member.
type Origin struct {
	// Archive is a file or an s3:// URL, and Identity names the secret that opens it.
	Archive  string `json:"archive,omitempty"`
	Identity string `json:"identity,omitempty"`
	// Member is the control plane whose data to go on from.
	Member string `json:"member,omitempty"`
}

// ArchiveFacts is what a probe found in an archive that it read to the end. With
// a fault, all else is unknown.
type ArchiveFacts struct {
	Fault *Fault `json:"fault,omitempty"`
	// Digest is the SHA-256 of the encrypted file.
	Digest     string          `json:"digest,omitempty"`
	Taken      time.Time       `json:"taken,omitzero"`
	Cluster    string          `json:"cluster,omitempty"`
	CA         string          `json:"ca,omitempty"`
	Kubernetes desired.Version `json:"kubernetes,omitzero"`
	Revision   int64           `json:"revision,omitempty"`
	// These are spelt as in [PlaneFacts].
	Endpoint string `json:"endpoint,omitempty"`
	Pods     string `json:"pods,omitempty"`
	Services string `json:"services,omitempty"`
	Domain   string `json:"domain,omitempty"`
	// Keyrings are those that it would bring back.
	Keyrings Keyrings `json:"keyrings,omitempty"`
}

// BackupFacts is a control plane's note of the last backup taken from it.
type BackupFacts struct {
	Taken   time.Time `json:"taken"`
	Archive string    `json:"archive"`
}

// Lineage says which of a cluster's histories a control plane holds. Each restore
// begins a new one, under the same CA, and leaves the others superseded.
type Lineage struct {
	// Epoch is greater for each restore, and zero before the first.
	Epoch int64 `json:"epoch"`
	// Unfinished is the archive's digest, or the member's name, until the restore ends.
	Unfinished string `json:"unfinished,omitempty"`
}

// Certificate is one that a node depends on.
type Certificate struct {
	// Name is kubeadm's for it, such as apiserver or admin.conf.
	Name string `json:"name"`
	// Expires is the earlier of its file's end and that of what its program serves.
	Expires time.Time `json:"expires"`
	// Renewable reports whether the host has the key to sign another.
	Renewable bool `json:"renewable,omitempty"`
}

// Database is what a member of etcd says of itself. Sizes are in bytes.
type Database struct {
	Leader bool  `json:"leader,omitempty"`
	Size   int64 `json:"size"`
	InUse  int64 `json:"inUse"`
	Quota  int64 `json:"quota,omitempty"`
}

// NoSpace begins the text of the alarm that etcd raises when it is full.
const NoSpace = "NOSPACE"
