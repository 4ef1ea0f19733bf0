package events

import "github.com/pawl/pawl/events/desired"

// The limits of a [LogsRequest].
const (
	MaxLogLines = 5000
	MaxLogNodes = 10
)

// LogsRequest asks a controller for the end of some nodes' logs.
type LogsRequest struct {
	// Cluster has only a manifest.
	Cluster Desired `json:"cluster"`
	// Nodes are names, addresses or ids.
	Nodes []string `json:"nodes"`
	LogChoice
}

// A LogChoice says what to read on each host.
type LogChoice struct {
	// Program is kubelet, containerd, pawl, or the start of the name of a pod in kube-system. Without one, it is all of a node's own.
	Program string `json:"program,omitempty"`
	Lines   int    `json:"lines"`
	// ToShare refuses to go on without a secret that the manifest names, since that could not be taken out.
	ToShare bool `json:"toShare,omitempty"`
}

// HostLogsRequest asks an executor, which alone has the secrets to take out.
type HostLogsRequest struct {
	Manifest desired.Cluster `json:"manifest"`
	Targets  []Target        `json:"targets"`
	LogChoice
}

// NodeLogs are one node's, or why they could not be read.
type NodeLogs struct {
	Node  string       `json:"node"`
	Logs  []ProgramLog `json:"logs,omitempty"`
	Fault *Fault       `json:"fault,omitempty"`
}

// ProgramLog is the end of one program's, with secrets removed.
type ProgramLog struct {
	Program string `json:"program"`
	Text    string `json:"text"`
}
