package events

import (
	"slices"
	"time"

	"github.com/pawl/pawl/events/desired"
)

// Fleet takes the place of a cluster's name for what concerns them all, such as the log of rollouts. No cluster can have it.
const Fleet = "_fleet"

// RolloutDesired asks for a staged rollout.
type RolloutDesired struct {
	// Rollout is a document of that kind, as YAML or JSON text.
	Rollout string `json:"rollout"`
	// Approval is that of the [RolloutPlan] which was shown. With none, it takes the clusters that its waves select.
	Approval string `json:"approval,omitempty"`
	Reason   string `json:"reason,omitempty"`
	Actor    Actor  `json:"actor,omitzero"`
}

// RolloutSteered is an operator's word on a rollout that has started. It is logged as it came.
type RolloutSteered struct {
	Rollout string `json:"rollout"`
	Action  Action `json:"action"`
	// Wave is the one that is approved.
	Wave   string `json:"wave,omitempty"`
	Reason string `json:"reason,omitempty"`
	Actor  Actor  `json:"actor,omitzero"`
}

// An Action is what an operator can do to a rollout.
type Action string

// The actions.
const (
	Approve Action = "approve" // let a wave begin, once its turn has come
	Retry   Action = "retry"   // ask the clusters that have stopped it for another run
	Cancel  Action = "cancel"  // start on no further cluster, for good
)

// RolloutStarted records an accepted [RolloutDesired], with the clusters that it found.
type RolloutStarted struct {
	Rollout string `json:"rollout"`
	// Digest is that of the whole document.
	Digest string `json:"digest"`
	// Change names the change's text by digest, since that may hold anything. Summary has its keys.
	Change  string           `json:"change"`
	Summary string           `json:"summary"`
	Timeout desired.Duration `json:"timeout,omitempty"`
	Waves   []WaveMembers    `json:"waves"`
	// Unread names the clusters that are in no wave because their logs could not be read.
	Unread []string `json:"unread,omitempty"`
	Reason string   `json:"reason,omitempty"`
	Actor  Actor    `json:"actor,omitzero"`
}

// WaveMembers is a wave, with its clusters in the order in which they are taken.
type WaveMembers struct {
	Wave     desired.Wave `json:"wave"`
	Clusters []string     `json:"clusters"`
}

// RolloutMoved records a transition of a rollout; or with Wave, of that wave; or with Cluster too, of that cluster.
type RolloutMoved struct {
	Rollout string       `json:"rollout"`
	Wave    string       `json:"wave,omitempty"`
	Cluster string       `json:"cluster,omitempty"`
	From    RolloutState `json:"from"`
	To      RolloutState `json:"to"`
	Reason  string       `json:"reason"`
}

// RolloutState is how far a rollout, a wave or one of its clusters has come.
type RolloutState string

// The states. docs/staged-rollouts.md has the transitions.
const (
	RolloutPending   RolloutState = "pending"
	RolloutHeld      RolloutState = "awaiting-approval"
	RolloutRolling   RolloutState = "rolling"
	RolloutSoaking   RolloutState = "soaking"
	RolloutStopped   RolloutState = "stopped"
	RolloutDone      RolloutState = "done"
	RolloutCancelled RolloutState = "cancelled"
)

// RolloutStatus is a rollout at one moment.
type RolloutStatus struct {
	Name    string       `json:"name"`
	State   RolloutState `json:"state"`
	Summary string       `json:"summary"`
	Started time.Time    `json:"started"`
	Actor   Actor        `json:"actor,omitzero"`
	Reason  string       `json:"reason,omitempty"`
	// Waiting says what it waits for, or why it has stopped.
	Waiting string       `json:"waiting,omitempty"`
	Waves   []WaveStatus `json:"waves"`
}

// Held reports whether it waits for an approval.
func (r RolloutStatus) Held() bool {
	return r.State == RolloutRolling && slices.ContainsFunc(r.Waves, func(w WaveStatus) bool { return w.State == RolloutHeld && !w.Approved })
}

// WaveStatus is a wave at one moment.
type WaveStatus struct {
	Wave     desired.Wave   `json:"wave"`
	State    RolloutState   `json:"state"`
	Approved bool           `json:"approved,omitempty"`
	Clusters []MemberStatus `json:"clusters"`
}

// MemberStatus is one cluster's part in a rollout.
type MemberStatus struct {
	Name  string       `json:"name"`
	State RolloutState `json:"state"`
	// Note says what is wrong with it, or why it cannot be started on now.
	Note string `json:"note,omitempty"`
	// Changes and Problems are a plan's: what becomes of its manifest, or why that would be refused.
	Changes  []desired.Change  `json:"changes,omitempty"`
	Problems []desired.Problem `json:"problems,omitempty"`
}

// RolloutPlan is what a rollout would do.
type RolloutPlan struct {
	RolloutStatus
	// Exists reports whether the same rollout is there already, so that nothing would start.
	Exists bool     `json:"exists,omitempty"`
	Unread []string `json:"unread,omitempty"`
	// Approval is what to send with the request, for it to keep to these clusters.
	Approval string `json:"approval,omitempty"`
}

// Type implements [Data].
func (RolloutDesired) Type() Type { return "pawl.rollout.desired.v1" }

// Type implements [Data].
func (RolloutSteered) Type() Type { return "pawl.rollout.steered.v1" }

// Type implements [Data].
func (RolloutStarted) Type() Type { return "pawl.rollout.started.v1" }

// Type implements [Data].
func (RolloutMoved) Type() Type { return "pawl.rollout.moved.v1" }
