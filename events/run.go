package events

import (
	"cmp"
	"strings"

	"github.com/pawl/pawl/events/desired"
)

// Desired asks for a run.
type Desired struct {
	// Manifest is YAML or JSON text. One too large for a message is left out,
	// and Digest names it in the cluster's object store.
	Manifest string `json:"manifest,omitempty"`
	Digest   string `json:"digest,omitempty"`
	// Goal is GoalApply if empty.
	Goal Goal `json:"goal,omitempty"`
	// Timeout is how long the run may wait at one gate: 5 minutes if zero.
	Timeout desired.Duration `json:"timeout,omitempty"`
	Actor   Actor            `json:"actor,omitzero"`
	// Approval is that of the plan which was shown. With none, the run does whatever the manifest needs.
	Approval *Approval `json:"approval,omitempty"`
	Options
}

// Goal is what a run is for.
type Goal string

const (
	// GoalApply makes the hosts match the manifest.
	GoalApply Goal = "apply"
	// GoalReset removes the cluster from every listed host. To ask is to consent.
	GoalReset Goal = "reset"
	// GoalReboot reboots the nodes in turn: all, or those in [Options.Only].
	GoalReboot Goal = "reboot"
	// GoalBackup takes a backup, and changes nothing.
	GoalBackup Goal = "backup"
	// GoalRestore puts [Options.Origin] in the place of what the control planes hold,
	// and goes on as GoalApply. To ask is to consent.
	GoalRestore Goal = "restore"
	// GoalRenew renews the certificates of the control planes in turn: all, or those in [Options.Only].
	GoalRenew Goal = "renew"
	// GoalRotate replaces [Options.Keys] in the whole cluster, or goes on with that.
	GoalRotate Goal = "rotate"
	// GoalPatch updates the packages of the nodes in turn: all, or those in [Options.Only].
	GoalPatch Goal = "patch"
	// GoalMaintain puts the nodes in [Options.Only] in maintenance, for [Options.Reason].
	GoalMaintain Goal = "start-maintenance"
	// GoalEndMaintenance takes them out.
	GoalEndMaintenance Goal = "end-maintenance"
)

// Actor is who asked for a run: by their own account, apart from Authenticated.
type Actor struct {
	// Authenticated is the name that NATS permissions vouch for. Only the
	// controller sets it.
	Authenticated string `json:"authenticated,omitempty"`

	User    string `json:"user,omitempty"`
	Host    string `json:"host,omitempty"`
	Job     string `json:"job,omitempty"`
	Commit  string `json:"commit,omitempty"`
	Version string `json:"version,omitempty"`
}

// maxActorField is the most bytes of each field that the log takes.
const maxActorField = 256

// Clipped returns the actor as the log may have it. A sender can say anything of itself.
func (a Actor) Clipped() Actor {
	for _, field := range []*string{&a.Authenticated, &a.User, &a.Host, &a.Job, &a.Commit, &a.Version} {
		*field = strings.ToValidUTF8((*field)[:min(len(*field), maxActorField)], "")
	}
	return a
}

// String names the actor for people.
func (a Actor) String() string {
	who := cmp.Or(a.User, a.Authenticated, "an unnamed user")
	if a.Host != "" {
		who += "@" + a.Host
	}
	if a.Job != "" {
		who += ", job " + a.Job
	}
	if a.Commit != "" {
		who += ", commit " + a.Commit
	}
	return who
}

// ActorOf returns who is behind an event, or the zero actor if it names nobody.
func ActorOf(data Data) Actor {
	switch data := data.(type) {
	case Desired:
		return data.Actor
	case DesiredRefused:
		return data.Actor
	case RunStarted:
		return data.Actor
	case Paused:
		return data.Actor
	case Resumed:
		return data.Actor
	case Interrupted:
		return data.Actor
	case CredentialIssued:
		return data.Actor
	case RolloutDesired:
		return data.Actor
	case RolloutStarted:
		return data.Actor
	case RolloutSteered:
		return data.Actor
	}
	return Actor{}
}

// Is reports whether the actor has a name, authenticated or claimed, in any letter case.
func (a Actor) Is(name string) bool {
	return name != "" && (strings.EqualFold(a.Authenticated, name) || strings.EqualFold(a.User, name))
}

// DesiredRefused records a manifest that was not accepted. Its text is left
// out, because it may hold anything.
type DesiredRefused struct {
	Digest   string            `json:"digest"`
	Problems []desired.Problem `json:"problems"`
	Actor    Actor             `json:"actor,omitzero"`
	// Code is [NotApproved] if the manifest is good, and only its plan is out of date; [Unchanged]
	// for a rollout that is there already; and [OverQuota] for a message that was not looked at.
	Code Code `json:"code,omitempty"`
}

// RunStarted records an accepted [Desired]. It supersedes any run in progress.
type RunStarted struct {
	// Format is 2 if the log states every conclusion as an event, and zero in the logs of format 1.
	Format int  `json:"format,omitempty"`
	Goal   Goal `json:"goal"`
	// Generation counts the cluster's different manifests.
	Generation int    `json:"generation"`
	Digest     string `json:"digest"`
	// Manifest lacks its workers, which follow in [NodesDeclared] events.
	Manifest desired.Cluster `json:"manifest"`
	// Changes is how the manifest differs from the one before. MoreChanges
	// counts those left out of a very long list.
	Changes     []desired.Change `json:"changes,omitempty"`
	MoreChanges int              `json:"moreChanges,omitempty"`
	Timeout     desired.Duration `json:"timeout"`
	Actor       Actor            `json:"actor,omitzero"`
	// Unasked reports whether the controller started it, as the manifest allows.
	Unasked bool `json:"unasked,omitempty"`
	// Continues is the run whose work it goes on with, now that a maintenance window is open.
	Continues string `json:"continues,omitempty"`
	// Temporary reports whether Manifest is for this run alone, and does not replace the one in force.
	Temporary bool `json:"temporary,omitempty"`
	Options
}

// RunBlocked lists what a run is now waiting for. An empty list means that
// the way has cleared.
type RunBlocked struct {
	Blockers []Blocker `json:"blockers"`
}

// Blocker is one reason why a gate is shut.
type Blocker struct {
	// Node is a node's name, or empty for the cluster as a whole.
	Node  string `json:"node,omitempty"`
	Check string `json:"check"`
	Saw   string `json:"saw"`
	Fix   string `json:"fix"`
}

// RunEnding records that a run will start nothing more. It finishes once its
// running steps have ended and the hosts are unlocked.
type RunEnding struct {
	Result
}

// RunFinished is the last event of a run.
type RunFinished struct {
	Result
}

// Result is how a run ended.
type Result struct {
	Outcome  Outcome   `json:"outcome"`
	Code     Code      `json:"code,omitempty"`
	Blockers []Blocker `json:"blockers,omitempty"`
	Failures []Failure `json:"failures,omitempty"`
}

// Failure is a step that stopped a run.
type Failure struct {
	Node  string `json:"node,omitempty"`
	Step  Step   `json:"step"`
	Fault Fault  `json:"fault"`
}

// Outcome is the kind of end that a run came to.
type Outcome string

// The outcomes of a run.
const (
	Done       Outcome = "done"
	Failed     Outcome = "failed"
	Refused    Outcome = "refused" // the manifest conflicts with the live cluster
	Halted     Outcome = "halted"  // a gate stayed shut, and work is left
	LockedOut  Outcome = "locked"  // another run owns the hosts
	Superseded Outcome = "superseded"
)

// Code is the fixed reason for a rejected claim or a stopped run.
type Code string

// The reason codes.
const (
	JoinWhenJoined         Code = "join-when-joined"
	ContinueAfterUnhealthy Code = "continue-after-unhealthy"
	IllegalTransition      Code = "illegal-transition"
	StaleRequest           Code = "stale-request"
	GateShut               Code = "gate-shut"
	PreflightFailed        Code = "preflight-failed"
	ManifestConflict       Code = "manifest-conflict"
	StepFailed             Code = "step-failed"
	OwnedByAnother         Code = "owned-by-another"
	ClusterPaused          Code = "paused"
	RunInterrupted         Code = "interrupted"
	OutOfTime              Code = "stop-after"
	NotApproved            Code = "not-approved"
	OutsideWindow          Code = "outside-window"
	Unchanged              Code = "unchanged"
	OverQuota              Code = "over-quota"
)

// Drifted records how a cluster has come to differ from its manifest, between
// runs: what a run would do and wait for. With neither, it is in step again.
type Drifted struct {
	Steps    []PlannedStep `json:"steps,omitempty"`
	Blockers []Blocker     `json:"blockers,omitempty"`
}

// ClusterIdentified records the cluster's identity: the hash of its first CA's key.
type ClusterIdentified struct {
	CA string `json:"ca"`
}

// ClusterForgotten records that the cluster was reset, so that another may be built.
type ClusterForgotten struct {
	CA string `json:"ca"`
}

// Type implements [Data].
func (Desired) Type() Type { return "pawl.cluster.desired.v1" }

// Type implements [Data].
func (DesiredRefused) Type() Type { return "pawl.desired.refused.v1" }

// Type implements [Data].
func (RunStarted) Type() Type { return "pawl.run.started.v1" }

// Type implements [Data].
func (RunBlocked) Type() Type { return "pawl.run.blocked.v1" }

// Type implements [Data].
func (RunEnding) Type() Type { return "pawl.run.ending.v1" }

// Type implements [Data].
func (RunFinished) Type() Type { return "pawl.run.finished.v1" }

// Type implements [Data].
func (ClusterIdentified) Type() Type { return "pawl.cluster.identified.v1" }

// Type implements [Data].
func (ClusterForgotten) Type() Type { return "pawl.cluster.forgotten.v1" }

// Type implements [Data].
func (Drifted) Type() Type { return "pawl.cluster.drifted.v1" }
