package events

import (
	"fmt"
	"strings"
	"time"

	"github.com/pawl/pawl/events/desired"
)

// Options are the consents and limits of one run. They lapse with it. Nodes are
// given by name or address.
type Options struct {
	// Prune consents to the removal of nodes that the manifest no longer lists.
	Prune []string `json:"prune,omitempty"`
	// Replace consents to the removal of nodes, and to their hosts' new SSH keys.
	// One that the manifest still lists is joined again. For an add-on, it consents
	// to new values and a new chart for a Helm release that someone else has set. For a pool,
	// it consents to a new server in the place of each that has another type or image.
	Replace []string `json:"replace,omitempty"`
	// Only narrows the work, but not the gates, to nodes, [OnlyRepair] or [OnlyControlPlane].
	Only []string `json:"only,omitempty"`
	// StopAfter is how long the run may go on starting on further nodes.
	StopAfter desired.Duration `json:"stopAfter,omitempty"`
	// Waivers need a Reason.
	Waivers []Waiver `json:"waivers,omitempty"`
	Reason  string   `json:"reason,omitempty"`
	// Backup takes the place of the manifest's destination.
	Backup *desired.Backup `json:"backup,omitempty"`
	// Origin is a restore's. Lost names the nodes that it is not to wait for, and
	// accepts their hosts' new SSH keys.
	Origin *Origin  `json:"origin,omitempty"`
	Lost   []string `json:"lost,omitempty"`
	// OldKeys consents to a restore that brings back keys of these kinds, which the cluster no longer accepts.
	OldKeys []Keys `json:"oldKeys,omitempty"`
	// Keys are a rotation's, and Until is its last pass in this run. RestartPods lets it evict the pods that may need the old key.
	Keys        Keys `json:"keys,omitempty"`
	Until       Pass `json:"until,omitempty"`
	RestartPods bool `json:"restartPods,omitempty"`
	// These consent to what machine-controller then does: it buys servers for the
	// manifest's MachineDeployments that the cluster lacks, and replaces those of any that is behind.
	CreateMachineDeployments  bool `json:"createMachineDeployments,omitempty"`
	UpgradeMachineDeployments bool `json:"upgradeMachineDeployments,omitempty"`
	// Remove lets a reset delete what the cluster's controllers have made of these kinds.
	Remove []LeftoverKind `json:"remove,omitempty"`
}

// NoSuch begins what a blocker saw if a consent names something that is not there. The name ends it, in quotes.
const NoSuch = "the cluster has no "

// What [Options.Only] takes beside nodes.
const (
	OnlyRepair       = "repair"
	OnlyControlPlane = "control-plane"
)

// A Waiver lets a run pass one failing check. As text it is CHECK:NODE, where
// NODE may be * for all.
type Waiver struct {
	Check, Node string
}

func (w Waiver) String() string { return w.Check + ":" + w.Node }

// MarshalText implements [encoding.TextMarshaler].
func (w Waiver) MarshalText() ([]byte, error) { return []byte(w.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (w *Waiver) UnmarshalText(text []byte) error {
	w.Check, w.Node, _ = strings.Cut(strings.ToLower(strings.TrimSpace(string(text))), ":")
	if w.Check == "" || w.Node == "" {
		return fmt.Errorf("%q is not CHECK:NODE, such as ready:w1", text)
	}
	return nil
}

// The checks of a drain, which a [Waiver] can name.
const (
	// CheckBudget is that no disruption budget forbids an eviction.
	CheckBudget = "budget"
	// CheckBarePods is that every pod has a controller to make it again.
	CheckBarePods = "bare-pods"
	// CheckEmptyDir is that no pod keeps data in an emptyDir volume on the node's disk.
	CheckEmptyDir = "empty-dir"
)

// Paused holds a cluster: running steps end, and no more start until [Resumed].
// It is published like [Desired]. A log also records one that it finds on a control plane.
type Paused struct {
	Reason string `json:"reason,omitempty"`
	Actor  Actor  `json:"actor,omitzero"`
	// At is that of its [PauseMark]. The controller sets it, and moves it only forward.
	At time.Time `json:"at,omitzero"`
}

// Resumed ends a pause.
type Resumed struct {
	Actor Actor `json:"actor,omitzero"`
	// At is as in [Paused].
	At time.Time `json:"at,omitzero"`
}

// Interrupted ends the run in progress once its running steps have ended. It is
// published like [Desired], and logged as it came.
type Interrupted struct {
	Actor Actor `json:"actor,omitzero"`
}

// Type implements [Data].
func (Paused) Type() Type { return "pawl.cluster.paused.v1" }

// Type implements [Data].
func (Resumed) Type() Type { return "pawl.cluster.resumed.v1" }

// Type implements [Data].
func (Interrupted) Type() Type { return "pawl.run.interrupted.v1" }
