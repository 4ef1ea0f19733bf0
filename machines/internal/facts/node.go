package facts

import (
	"cmp"
	"slices"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// A Node is one life of a host in the cluster. A host that is replaced gets a new one.
type Node struct {
	ID    string
	Role  events.Role
	Host  desired.Host
	Place events.Place
	State events.NodeState
	// Unlisted is set if the manifest does not list it.
	Unlisted bool
	// Successor is set if it takes another node's place, and Replaced once another has taken its own.
	Successor, Replaced bool

	// Known is what Kubernetes knows it by. Like Keys and Data, it outlasts a probe that fails.
	Known struct{ Name, IP string }
	Keys  map[string]string
	Data  EtcdData
	// keysHeldCA is the CA that the host last held while it had these SSH keys.
	keysHeldCA string
	// marked is its Node's mark of maintenance.
	marked *events.Maintenance

	Step *Step
	Turn Turn
	// ChangedAt is when a step last left it to be verified.
	ChangedAt, FailingSince time.Time
	// These outlast a run that did not finish, so that the same command goes on from there.
	Rebooted, Rejoined, RolledOut bool

	InRun
	// The large parts come last, so that a walk over all nodes reads little memory.
	Seen Observation[events.HostObserved]
	// These are the last events that may have changed what the host holds, and its API server's version.
	contentsStaleAfter, versionStaleAfter uint64
	InCloud
}

// InRun is what holds of a node for one run only.
type InRun struct {
	// Consent is set if the run is to remove it.
	Consent events.Consent
	// Locked is set once the run is written on the host as its owner.
	Locked bool
	// lockFailures counts the lock steps that have failed on it while it answered.
	lockFailures int
	lockFault    *events.Fault
	// Changed is set once the run has begun a change on it that is not first aid.
	Changed bool
	// Rekeyed is set if the run has accepted a new SSH key, Lost if it gave up a listed host, and SeenEnrolled if it saw it as a node.
	Rekeyed, Lost, SeenEnrolled bool
	Compared                    Comparisons
	// These are the steps that started on it, those that succeeded, and the operations that were verified.
	tried, done, confirmed []events.Step
}

func (n *Node) Name() string { return cmp.Or(n.Host.Name, n.Known.Name, n.Host.Address, n.Host.Server) }

// PlannedAs is what a plan calls the node until its host has answered. A nil node has no such name.
func (n *Node) PlannedAs() string {
	if n == nil {
		return ""
	}
	return cmp.Or(n.Host.Address, n.Host.Server)
}

// Is reports whether an operator means this node by a name or address.
func (n *Node) Is(name string) bool {
	return slices.Contains([]string{n.Host.Name, n.Host.Address, n.Known.Name, n.Known.IP, n.Server.ID, n.Server.Address, n.Server.PrivateAddress}, name)
}

func (n *Node) Among(names []string) bool { return slices.ContainsFunc(names, n.Is) }

func (n *Node) IsPlane() bool { return n.Role == events.ControlPlane }

// Member reports whether it completed an init or join.
func (n *Node) Member() bool {
	return n.State == events.Healthy || n.State == events.Joined || n.State == events.Upgraded || n.State == events.Unhealthy
}

// Tried reports whether any of the steps has started on it during this run, and Did whether any has succeeded.
func (n *Node) Tried(steps ...events.Step) bool { return overlap(n.tried, steps) }
func (n *Node) Did(steps ...events.Step) bool   { return overlap(n.done, steps) }

func overlap(a, b []events.Step) bool {
	return slices.ContainsFunc(a, func(step events.Step) bool { return slices.Contains(b, step) })
}

// JoinedInRun reports whether this run has made it a node, in any way.
func (n *Node) JoinedInRun() bool { return n.Did(events.FinishInit, events.Join, events.Restore) }

// Last is what the latest probe saw of it, however old.
func (n *Node) Last() *events.HostObserved { return &n.Seen.Last }

// Fresh reports whether it was probed since it last changed.
func (n *Node) Fresh() bool { return n.Seen.Fresh() }

// Answers reports whether the latest probe, however old, reached the host.
func (n *Node) Answers() bool { return n.Seen.After(0) && n.Last().Fault == nil }

// HoldsCluster reports whether it has a cluster's data that may be in use.
func (n *Node) HoldsCluster() bool {
	return n.Member() || n.Last().Unfinished.Stage == events.InitFinishing
}

func (n *Node) ServesAPI() bool { return n.Last().Plane != nil && n.Last().Plane.API.OK }

func (n *Node) ServesEtcd() bool { return n.Last().Plane != nil && n.Last().Plane.Etcd.OK }

// Cordoned reports whether pawl's own cordon is in force on it.
func (n *Node) Cordoned() bool {
	node := n.Last().Node
	return n.Worker.Cordoned || node != nil && node.Cordoned != "" && !node.Schedulable
}

func (n *Node) TakesPods() bool {
	return n.Last().Node != nil && n.Last().Node.Schedulable && n.Last().Node.Ready.OK
}

// Version is that of a control plane's API server, or of a worker's kubelet. It may be zero.
func (n *Node) Version() desired.Version {
	switch h := n.Last(); {
	case h.Plane != nil:
		return h.Plane.Version
	case h.Node != nil:
		return h.Node.Version
	}
	return n.Worker.Version
}

// Older reports whether a is known, and older than b.
func Older(a, b desired.Version) bool { return !a.IsZero() && a.Compare(b) < 0 }

// First returns the first node to pass the first test that any node passes, or nil.
func First(nodes []*Node, tests ...func(*Node) bool) *Node {
	for _, test := range tests {
		if i := slices.IndexFunc(nodes, test); i >= 0 {
			return nodes[i]
		}
	}
	return nil
}

// A Turn is a node's part in an operation, from the first grant until the node is verified.
// The host and the Node are marked with the operation. The stage is one run's memory.
type Turn struct {
	Operation events.Step
	Stage     Stage
	// Hooked is set if the afterDrain hook has run since the last drain.
	Hooked bool
}

// A Stage is how far a run has taken a node out of service.
type Stage int

// The stages of a turn, in order.
const (
	InService Stage = iota
	Announced       // the beforeDrain hook has run
	Drained
	OutOfEtcd
)

// stages has the stage that each step leads to. Only a return to service goes back.
var stages = map[events.Step]Stage{
	events.BeforeDrain: Announced, events.Drain: Drained, events.LeaveEtcd: OutOfEtcd,
	events.Uncordon: InService, events.AfterHealthy: InService, events.Confirm: InService,
}

func (t *Turn) follow(step events.Step) {
	t.Hooked = step == events.AfterDrain || t.Hooked && step != events.Drain
	if to, moves := stages[step]; moves && (to == InService || to > t.Stage) {
		t.Stage = to
	}
}

func (n *Node) InTurn() bool { return n.Turn.Operation != "" }

// EndingTurn reports whether all that is left of its turn takes a moment: its uncordon, and the steps and probes that follow.
func (n *Node) EndingTurn() bool {
	if n.Step != nil {
		return n.Step.Step == events.Uncordon || n.Step.Step == events.Confirm
	}
	return n.InTurn() && !n.Fresh() && len(n.done) > 0 && n.done[len(n.done)-1] == events.Uncordon
}

// TurnUnfinished is the blocker of a node that must finish its turn first.
func (n *Node) TurnUnfinished(check string) Blockers {
	return Block(Temporary, n, check, "its %s is not finished", cmp.Or(n.Turn.Operation, "turn")).Fix("let a run finish it")
}

// maxRecentTurns is how many of the nodes that a rollout changed last are probed
// again before each next one. For the others, the API's word is taken.
const maxRecentTurns = 10

// endTurn records that a node is back in service, or gone.
func (s *State) endTurn(e events.Event, st *Step) {
	n, r := st.Node, s.Run
	// An operation that was wound up before its change proves nothing.
	if st.Step == events.Remove || n.Last().Operation.Progress == events.Changed {
		n.confirmed = append(n.confirmed, st.Operation)
		n.Rebooted = n.Rebooted || st.Operation == events.Reboot
		r.Proven[st.Operation] = r.Proven[st.Operation] || !n.IsPlane()
	}
	n.Turn, r.turnEnded = Turn{}, e.Sequence
	r.recentTurns = append(r.recentTurns[max(0, len(r.recentTurns)-maxRecentTurns+1):], n)
	clear(s.PassingSince)
}

// A step runs on a host only once the run is written there as its owner. A host that
// answers and cannot take that, as with a full disk, is passed over: its own steps
// wait, the rest of the run goes on, and it is removed as one that does not answer is.

// maxLockFailures is how often a run tries to lock a host whose failure may pass.
const maxLockFailures = 2

// Lockable reports whether a lock step is worth trying on the host.
func (n *Node) Lockable() bool { return n.Answers() && !n.Unlockable() }

// ToLock reports whether the run has yet to lock a host, and can. A control plane in maintenance may be needed for the majority.
func (s *State) ToLock(n *Node) bool {
	return !n.Locked && n.Lockable() && (n.IsPlane() || !s.Spares(n))
}

// Unlockable reports whether the host answers, and yet no step can run on it.
func (n *Node) Unlockable() bool {
	return n.Answers() && (n.Last().Unwritable != "" || n.lockFailures >= maxLockFailures)
}

func (n *Node) CannotLock() Blockers {
	saw, fix := "/var/lib/pawl "+n.Last().Unwritable, "make room there, or make it writable"
	if n.Last().Unwritable == "" {
		saw, fix = n.lockFault.Message, n.lockFault.Fix
	}
	if n.Member() && n.Consent == "" {
		fix += "; or take the host out of the manifest, and --prune " + n.Name()
	}
	return Block(Temporary, n, "lock", "no step can run on the host: %s", saw).Fix("%s", fix)
}

// StillRunning is the blocker of a host on which an earlier run's step holds the lock.
func (n *Node) StillRunning(step events.Step) Blockers {
	return Block(Temporary, n, "running", "%s, started by an earlier run, is still running on the host", step).
		Fix("wait for it to end; its output is under /var/lib/pawl/jobs. If it is hung, reboot the host or switch it off")
}

// LockVoters returns the control planes of which a run must lock most.
func (s *State) LockVoters() []*Node {
	voters := Filter(s.Planes(), func(n *Node) bool {
		namedLost := n.Consent == events.ByReplace && n.Fresh() && !n.Lockable()
		// Such a node gets no server until the others serve the API again.
		return !namedLost && (!s.LacksServer(n) || !s.AwaitsAPI(n))
	})
	if voters == nil {
		return s.Planes()
	}
	return voters
}

func (s *State) noteLocks(end events.StepFinished) {
	s.each(end.Locked, func(n *Node) { n.Locked = true })
	for id, fault := range end.Unlockable {
		if n := s.byID[id]; n != nil {
			n.Locked, n.lockFault, n.lockFailures = false, &fault, n.lockFailures+1
			if !(&fault).Retriable() {
				n.lockFailures = maxLockFailures
			}
		}
	}
}
