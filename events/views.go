package events

import (
	"time"

	"github.com/pawl/pawl/events/desired"
)

// Status is a cluster at one moment.
type Status struct {
	Cluster string `json:"cluster"`
	Phase   Phase  `json:"phase"`
	CA      string `json:"ca,omitempty"`
	// Labels are those of the manifest.
	Labels map[string]string `json:"labels,omitempty"`
	// Paused is set while the cluster is paused.
	Paused *Paused `json:"paused,omitempty"`
	// Run is the latest run in the log, if any.
	Run *RunStatus `json:"run,omitempty"`
	// Unfinished is set if the latest run, backups aside, ended with work left.
	Unfinished *Unfinished `json:"unfinished,omitempty"`
	// Refused is the latest manifest, if it was refused, and Drift what has been noticed since the run.
	Refused *Refusal     `json:"refused,omitempty"`
	Drift   *Drifted     `json:"drift,omitempty"`
	Nodes   []NodeStatus `json:"nodes"`
	Etcd    []Member     `json:"etcd,omitempty"`
	Alarms  []string     `json:"alarms,omitempty"`
	// Addons are those that pawl has applied, as the cluster records them.
	Addons []AddonFacts `json:"addons,omitempty"`
	// MachineDeployments and ServiceCertificates are as last probed.
	MachineDeployments  []MachineDeployment  `json:"machineDeployments,omitempty"`
	ServiceCertificates []ServiceCertificate `json:"serviceCertificates,omitempty"`
	// Rotations are those of keys that are in progress.
	Rotations []RotationStatus `json:"rotations,omitempty"`
	// Backup is the last one known.
	Backup   *BackupFacts `json:"backup,omitempty"`
	Blockers []Blocker    `json:"blockers,omitempty"`
	Warnings []string     `json:"warnings,omitempty"`
}

// NextExpiry is when the first of the cluster's certificates ends. It is zero if none has been seen.
func (s Status) NextExpiry() (first time.Time) {
	note := func(end time.Time) {
		if first.IsZero() || end.Before(first) {
			first = end
		}
	}
	for _, n := range s.Nodes {
		for _, c := range n.Certificates {
			if !n.Dropped {
				note(c.Expires)
			}
		}
	}
	for _, c := range s.ServiceCertificates {
		if !c.Untrusted {
			note(c.Expires)
		}
	}
	return first
}

// Refusal is a refused manifest, with the id of the request that brought it.
type Refusal struct {
	Request string `json:"request"`
	DesiredRefused
}

// Phase sums up a cluster's nodes.
type Phase string

// The phases of a cluster.
const (
	PhaseUnknown    Phase = "unknown"    // no node is known to be in a cluster, and not all answer
	PhaseAbsent     Phase = "absent"     // every host answers, and none is in a cluster
	PhaseIncomplete Phase = "incomplete" // some nodes have yet to join or be verified
	PhaseDegraded   Phase = "degraded"   // some node is unhealthy
	PhaseHealthy    Phase = "healthy"
)

// RunStatus is a run at one moment. It has no result while in progress.
type RunStatus struct {
	ID string `json:"id"`
	// Request is the id of the event that it answers.
	Request    string  `json:"request,omitempty"`
	Goal       Goal    `json:"goal"`
	Generation int     `json:"generation"`
	Actor      Actor   `json:"actor,omitzero"`
	Result     *Result `json:"result,omitempty"`
	// Started is when it began, and Reason why it was asked for.
	Started time.Time `json:"started,omitzero"`
	Reason  string    `json:"reason,omitempty"`
}

// Unfinished is a run that ended with work left.
type Unfinished struct {
	RunStatus
	// Deferred reports whether a served controller goes on with it in the next maintenance window,
	// unless a staged rollout asked for it and has stopped.
	Deferred bool `json:"deferred,omitempty"`
	// Left names the nodes that a reboot has yet to do.
	Left []string `json:"left,omitempty"`
}

// NodeStatus is a node at one moment.
type NodeStatus struct {
	ID      string `json:"id"`
	Name    string `json:"name"`
	Address string `json:"address"`
	// Server is its id in the cloud, and UID that of its Node.
	Server  string          `json:"server,omitempty"`
	UID     string          `json:"uid,omitempty"`
	Role    Role            `json:"role"`
	State   NodeState       `json:"state"`
	Version desired.Version `json:"version,omitzero"`
	// Step is the one running on it, and Operation the one under way.
	Step      Step `json:"step,omitempty"`
	Operation Step `json:"operation,omitempty"`
	// Unchecked reports whether the run or plan did not probe it, so that State is as last seen.
	Unchecked bool `json:"unchecked,omitempty"`
	// Outdated reports whether a managed node does not run its target version.
	Outdated bool `json:"outdated,omitempty"`
	// Certificates and Database are as last probed.
	Certificates []Certificate `json:"certificates,omitempty"`
	Database     *Database     `json:"database,omitempty"`
	// Maintenance is set while it is in that.
	Maintenance *Maintenance `json:"maintenance,omitempty"`
	// These are as last probed. Cordoned is pawl's operation, or "other" for someone else's cordon.
	Group          string `json:"group,omitempty"`
	OS             string `json:"os,omitempty"`
	Kernel         string `json:"kernel,omitempty"`
	Runtime        string `json:"runtime,omitempty"`
	Cordoned       string `json:"cordoned,omitempty"`
	RebootRequired bool   `json:"rebootRequired,omitempty"`
	// Dropped reports whether the manifest no longer lists it.
	Dropped bool `json:"dropped,omitempty"`
}

// Plan is what a run would do, from what the hosts show now.
type Plan struct {
	Status Status `json:"status"`
	// Changes are the manifest's, since it was last applied.
	Changes []desired.Change `json:"changes,omitempty"`
	// Differences are between the manifest and what runs. The first may be that of Changes.
	Differences []Difference `json:"differences,omitempty"`
	Impact      Impact       `json:"impact,omitzero"`
	// Route has the releases that the control planes go through, in order.
	Route []Hop `json:"route,omitempty"`
	// Steps are in order. Those after a shut gate assume that it opens.
	Steps []PlannedStep `json:"steps"`
	// Unknown is what the run may do as well, and the plan cannot foresee.
	Unknown []UnknownWork `json:"unknown,omitempty"`
	// Supersedes is the run in progress, which this one would end.
	Supersedes *RunStatus `json:"supersedes,omitempty"`
	// Approval is what to send with the request, for its run to keep to this plan.
	Approval *Approval `json:"approval,omitempty"`
	// Blockers are what the run would wait for on the way.
	Blockers []Blocker `json:"blockers,omitempty"`
	// Archive is what a restore would bring back.
	Archive *ArchiveFacts `json:"archive,omitempty"`
	// Refusal is set if the run would stop at once.
	Refusal *Result `json:"refusal,omitempty"`
}

// Idle reports whether the cluster is as the manifest wants it.
func (p Plan) Idle() bool { return len(p.Steps) == 0 && len(p.Blockers) == 0 && p.Refusal == nil }

// A Hop is one leg of an upgrade: to a release of Kubernetes, or of etcd alone.
type Hop struct {
	Kubernetes desired.Version `json:"kubernetes,omitzero"`
	Etcd       desired.Version `json:"etcd,omitzero"`
}

// SnapshotFile is where a control plane keeps etcd's data from before the hop.
func (h Hop) SnapshotFile() string {
	name := "v" + h.Kubernetes.String()
	if !h.Etcd.IsZero() {
		name = "etcd-v" + h.Etcd.String()
	}
	return "/var/lib/pawl/snapshots/before-" + name + ".db"
}

// PlannedStep is one step of a [Plan].
type PlannedStep struct {
	Node   string `json:"node,omitempty"`
	Step   Step   `json:"step"`
	Reason string `json:"reason"`
	// Downtime reports whether the endpoint will not answer during the step.
	Downtime bool `json:"downtime,omitempty"`
}
