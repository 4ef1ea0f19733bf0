package events

// Approval limits a run to the work that its [Plan] showed, and to repair. The
// plan has it ready, to be copied into the [Desired] that asks for the run.
type Approval struct {
	Work []Work `json:"work,omitempty"`
	// Supersedes is the id of the run in progress that this one may end, or [Any].
	Supersedes string `json:"supersedes,omitempty"`
}

// Work is one kind of change, and where it may be made.
type Work struct {
	// Step also stands for the steps that lead up to it, such as a drain. It may be [Any].
	Step Step `json:"step"`
	// Item is the part of the settings, the add-on or the label that the step changes. It may be [Any].
	Item string `json:"item,omitempty"`
	// Nodes are names, or [Any]. With none, the work is on the cluster as a whole.
	Nodes []string `json:"nodes,omitempty"`
}

// UnknownWork is work that a [Plan] cannot foresee. The run does it if it finds it needed.
type UnknownWork struct {
	// Node is a name, [Any], or empty for the cluster as a whole.
	Node string `json:"node,omitempty"`
	// Steps is empty if it could be any.
	Steps  []Step `json:"steps,omitempty"`
	Reason string `json:"reason"`
}

// RunApproved follows the start of a run whose request had an [Approval].
type RunApproved struct {
	Work []Work `json:"work,omitempty"`
}

// ManifestReinstated records that the manifest in force is back, after a run that had a temporary one.
type ManifestReinstated struct {
	Digest string `json:"digest"`
}

// Type implements [Data].
func (RunApproved) Type() Type { return "pawl.run.approved.v1" }

// Type implements [Data].
func (ManifestReinstated) Type() Type { return "pawl.manifest.reinstated.v1" }
