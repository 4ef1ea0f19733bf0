package facts

import (
	"cmp"
	"slices"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// A Host is a node as the guard may see it. The zero Host is none. A probe gives three facts about it:
//
//   - Its contents change only by a step on the host, which the lock keeps to this run. They do not expire.
//   - Its condition is voided by any step on the node, and expires.
//   - Its view of etcd and the API is also voided by each step that disturbs a control plane.
type Host struct {
	Name               string
	State              events.NodeState
	IsPlane, Pooled    bool
	IsEndpoint, Locked bool
	Consent            events.Consent
	Turn               Turn

	e *Evidence
	n *Node
}

// Host returns a node's, or the zero Host for nil.
func (e *Evidence) Host(n *Node) Host {
	if n == nil {
		return Host{}
	}
	return Host{n.Name(), n.State, n.IsPlane(), n.Pool != "", e.s.IsEndpoint(n), n.Locked, n.Consent, n.Turn, e, n}
}

// Block returns a blocker about the host.
func (h Host) Block(kind Kind, check, format string, args ...any) Blockers {
	return Block(kind, h.n, check, format, args...)
}

// Awaits is [Node.Awaits].
func (h Host) Awaits(effects ...events.Effect) bool { return h.n.Awaits(effects...) }

// Busy is nil unless a step that disturbs its programs is running on it.
func (h Host) Busy() Blockers {
	if h.n.disturbed() {
		return h.n.stepRunning()
	}
	return nil
}

// CausesDowntime reports whether a step is running on it during which the endpoint does not answer.
func (h Host) CausesDowntime() bool { return h.n.disturbed() && h.e.s.Downtime(h.n.Step) }

// Taken reports whether pawl has it out of service, or is taking it out.
func (h Host) Taken() bool {
	gone := h.e.Managed && (h.n.Replaced || h.n.Absent)
	return !gone && (h.n.InTurn() || h.n.Awaits(events.TakesOut) && h.n.Step.Running)
}

// TurnUnfinished is [Node.TurnUnfinished].
func (h Host) TurnUnfinished(check string) Blockers { return h.n.TurnUnfinished(check) }

// IsSurvivor reports whether the operator has named it as the member to rebuild etcd from.
func (h Host) IsSurvivor() bool { return h.n == h.e.s.Survivor() }

// NoLock is nil if a lock step is worth trying on the host, which is all the proof that one needs.
func (h Host) NoLock() Blockers {
	switch n := h.n; {
	case n.Lockable():
		return nil
	case !n.Fresh():
		return Awaiting(n)
	case !n.Answers():
		return h.e.s.Unreachable(n)
	default:
		return n.CannotLock()
	}
}

// Silent reports whether a probe has failed to reach it since it last changed.
func (h Host) Silent() bool { return h.n.Fresh() && !h.n.Answers() }

// Contents is what a host holds.
type Contents struct {
	// Trace is one of a cluster's files, and Blank is set if it has none of them and no mark.
	Trace                         string
	Blank, UnusedInit, Superseded bool
	Unfinished                    events.Stage
	Operation                     events.Operation
	Prepared                      string
	// HasKey is set if its API server can read encrypted Secrets.
	HasKey bool
}

// Contents is missing too if the host is silent, or runs an earlier run's step.
func (h Host) Contents() (Contents, Blockers) {
	n, s := h.n, h.e.s
	switch seen := n.Last(); {
	case h.e.Managed:
		return Contents{}, nil
	case !n.Seen.After(n.contentsStaleAfter):
		return Contents{}, Awaiting(n)
	case seen.Fault != nil:
		return Contents{}, s.Unreachable(n)
	case seen.Running != "":
		return Contents{}, n.StillRunning(seen.Running)
	default:
		trace := cmp.Or(seen.Traces...)
		return Contents{trace, !n.Occupied(), n.UnusedInit(), s.Superseded(n), seen.Unfinished.Stage, seen.Operation, seen.Prepared, n.Encryption() != ""}, nil
	}
}

// Encryption is how far a control plane has taken encryption at rest.
func (n *Node) Encryption() events.Encryption {
	return cmp.Or(n.Last().Plane, &events.PlaneFacts{}).Encryption
}

// APIVersion is that of a control plane's API server. It is zero if the host is silent or has none.
func (h Host) APIVersion() (desired.Version, Blockers) {
	switch {
	case h.e.Managed && h.Unseen() != nil:
		return desired.Version{}, h.Unseen()
	case !h.e.Managed && !h.n.Seen.After(h.n.versionStaleAfter):
		return desired.Version{}, Awaiting(h.n)
	}
	return h.n.Version(), nil
}

func (h Host) unseenContents() Blockers {
	_, missing := h.Contents()
	return missing.Only(Unseen)
}

// Foreign is nil unless the host holds another cluster than this one, or during a restore than the archive's.
func (h Host) Foreign() Blockers {
	if missing := h.unseenContents(); missing != nil {
		return missing
	}
	if h.e.FromArchive {
		return h.e.s.Foreign(h.n, h.e.s.Run.Archive.CA)
	}
	return h.e.s.Foreign(h.n, h.e.s.ClusterCA())
}

// Unproven is [State.Unproven].
func (h Host) Unproven() Blockers { return h.after(h.unseenContents(), h.e.s.Unproven) }

// Impostor is [State.Impostor].
func (h Host) Impostor() Blockers { return h.after(h.Unseen(), h.e.s.Impostor) }

// Health is [State.Health].
func (h Host) Health() Blockers { return h.after(h.Unseen(), h.e.s.Health) }

func (h Host) after(missing Blockers, judge func(*Node) Blockers) Blockers {
	if missing != nil {
		return missing
	}
	return judge(h.n)
}

// Unseen is nil if its condition is current.
func (h Host) Unseen() Blockers {
	switch {
	case h.e.Managed:
		return h.e.Cloud(h)
	case !h.n.Seen.Current(h.e.now):
		return Awaiting(h.n)
	}
	return nil
}

// Stopped reports whether its programs want only to be started.
func (h Host) Stopped() bool { return h.Unseen() == nil && h.e.s.Stopped(h.n) != "" }

// Expired reports whether it has an expired certificate that the run has yet to renew.
func (h Host) Expired() bool { return h.unseenContents() == nil && h.e.s.Expired(h.n) }

// Renewed is [State.Renewed].
func (h Host) Renewed() bool { return h.e.s.Renewed(h.n) }

// InRun reports whether the run repairs it, and waits for it to be healthy.
func (h Host) InRun() bool { return h.e.s.Concerns(h.n) }

// Unavailable reports whether it is shown to be out of service, by no doing of this turn's.
func (h Host) Unavailable() bool {
	return h.Unseen() == nil && (h.e.Managed || h.n.Answers() || h.e.Nodes() == nil) && h.e.s.Unavailable(h.n)
}

// Cordoned reports whether it is shown to have pawl's cordon.
func (h Host) Cordoned() bool { return h.Unseen() == nil && h.n.Cordoned() }

// Group is its value of the label that a rollout goes by.
func (h Host) Group() string { return h.n.Group() }

// Group is a worker's value of the label that a rollout goes by.
func (n *Node) Group() string {
	if node := n.Last().Node; node != nil && !n.IsPlane() {
		return node.Group
	}
	return ""
}

// A View is what a host sees of the control plane.
type View struct {
	// Etcd and API are set if its own member and API server are ready, and VotesHalfJoined as by [State.VotesHalfJoined].
	Etcd, API, VotesHalfJoined bool
	// Endpoint is set if /readyz passes through the endpoint, and EndpointAnswers if any API server is there.
	Endpoint, EndpointAnswers bool
}

// View is missing too if the host is silent, or a step is disturbing it.
func (h Host) View() (View, Blockers) {
	n := h.n
	if missing := h.e.s.NoView(n, h.e.now); missing != nil {
		return View{}, missing
	}
	return View{n.ServesEtcd(), n.ServesAPI(), h.e.s.VotesHalfJoined(n), n.Last().Endpoint.OK, n.Last().EndpointAnswers}, nil
}

// ServesAPI reports whether its API server is shown to be ready.
func (h Host) ServesAPI() bool { return h.e.s.NoView(h.n, h.e.now) == nil && h.n.ServesAPI() }

// NotServing is nil if a control plane's programs work.
func (h Host) NotServing() Blockers {
	if h.e.Managed {
		return h.Health()
	}
	return h.e.s.NotServing(h.n, h.e.now)
}

// NoEndpoint is [State.NoEndpoint].
func (h Host) NoEndpoint() Blockers { return h.e.s.NoEndpoint(h.n, h.e.now) }

// NameInUse is nil if the API has no Node of its name.
func (h Host) NameInUse() Blockers {
	return h.after(h.e.s.NoView(h.n, h.e.now), func(n *Node) Blockers {
		switch {
		case !n.Last().Lookup.OK:
			return n.lookupFailed()
		case n.Last().Node != nil:
			return n.NameTaken()
		}
		return nil
	})
}

// SignsOfCluster is [State.SignsOfCluster].
func (h Host) SignsOfCluster() Blockers { return h.e.s.SignsOfCluster(h.n) }

// MemberIn reports whether etcd lists a member that is this node's.
func (h Host) MemberIn(etcd Etcd) bool {
	return h.e.s.OwnsMember(h.n) && slices.ContainsFunc(etcd.Members, func(m events.Member) bool { return m.IP == h.n.Known.IP })
}

// ClusterElsewhere reports whether the log or a control plane shows a cluster that is in use.
func (e *Evidence) ClusterElsewhere() bool { return e.s.ClusterCA() != "" }
