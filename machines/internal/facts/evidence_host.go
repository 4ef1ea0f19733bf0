package facts

import (
	"cmp"
	"slices"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// A Host is a node as the guard may see it. The zero Host is none. A probe gives three facts about it:
//
//   - Its contents change only by a step on the host, which the lock keeps to this run. They do not expire.
//   - Its condition is voided by any step on the node, and expires.
//   - Its view of etcd and the API is also voided by each step that disturbs a control plane.
type Host struct {
	logged
	State                      events.NodeState
	Pooled, IsEndpoint, Locked bool
	Consent                    events.Consent
	Turn                       Turn
	// IsSurvivor is set if the operator has named it as the member to rebuild etcd from.
	// Leaving is set once its removal has begun.
	IsPlane, IsSurvivor, Leaving bool
	// BudgetGroup is as by [State.BudgetGroup].
	BudgetGroup string

	e *Evidence
	n *Node
}

// logged is what the log says of a node, which does not age.
type logged interface {
	Name() string
	Group() string
	Awaits(...events.Effect) bool
	TurnUnfinished(check string) Blockers
}

// Host returns a node's, or the zero Host for nil.
func (e *Evidence) Host(n *Node) Host {
	if n == nil {
		return Host{}
	}
	return Host{
		logged: n, State: n.State, Pooled: n.Pool != "", IsEndpoint: e.s.IsEndpoint(n), Locked: n.Locked, Consent: n.Consent, Turn: n.Turn,
		IsPlane: n.IsPlane(), IsSurvivor: e.Restoring && n == e.s.Survivor(), Leaving: n.Turn.Operation == events.Remove,
		BudgetGroup: e.s.BudgetGroup(n), e: e, n: n,
	}
}

func (h Host) Block(kind Kind, check, format string, args ...any) Blockers {
	return Block(kind, h.n, check, format, args...)
}

// Busy is nil unless a step that disturbs its programs is running on it, or any of an earlier run's.
func (h Host) Busy() Blockers {
	if h.n.disturbed() {
		return h.n.stepRunning()
	}
	return h.n.StillRunning(h.n.Last().Running).If(h.n.Fresh() && h.n.Last().Running != "")
}

// CausesDowntime reports whether a step is running on it during which the endpoint does not answer.
func (h Host) CausesDowntime() bool { return h.n.disturbed() && h.e.s.Downtime(h.n.Step) }

// Taken reports whether pawl has it out of service, or is taking it out.
func (h Host) Taken() bool {
	gone := h.e.Managed && (h.n.Replaced || h.n.Absent)
	return !gone && (h.n.InTurn() || h.e.s.leftCordoned(h.n) || h.n.Awaits(events.TakesOut) && h.n.Step.Running)
}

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

// Spared is nil unless the node is in maintenance, and the run must leave it alone. Each look at its host or at the cluster renews that.
func (h Host) Spared() Blockers {
	if h.n == nil || !h.e.s.Spares(h.n) {
		return nil
	}
	return h.n.InMaintenance()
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
		return Contents{trace, !n.Last().Occupied(), n.Last().UnusedInit(), s.Superseded(n), seen.Unfinished.Stage, seen.Operation, seen.Prepared, n.Last().Encryption() != ""}, nil
	}
}

// APIVersion is that of a control plane's API server. It is zero if the host is silent, and the kubelet's if it has none.
func (h Host) APIVersion() (desired.Version, Blockers) {
	switch {
	case h.e.Managed && h.Unseen() != nil:
		return desired.Version{}, h.Unseen()
	case !h.e.Managed && !h.n.Seen.After(h.n.versionStaleAfter):
		return desired.Version{}, Awaiting(h.n)
	}
	return h.n.Version(), nil
}

// EtcdVersion is that of a control plane's member. It is zero if the host is silent.
func (h Host) EtcdVersion() (desired.Version, Blockers) {
	if missing := h.Unseen(); missing != nil {
		return desired.Version{}, missing
	}
	return cmp.Or(h.n.Last().Plane, &events.PlaneFacts{}).EtcdVersion, nil
}

// EtcdTooOld is [State.EtcdTooOld], once its condition is current.
func (h Host) EtcdTooOld(hop desired.Version) Blockers {
	return h.after(h.Unseen(), func(n *Node) Blockers { return h.e.s.EtcdTooOld(n, hop) })
}

// ShutPorts is nil if it and the cluster's nodes reach each other.
func (h Host) ShutPorts() Blockers {
	return h.after(h.e.s.NoView(h.n, h.e.now), func(n *Node) Blockers {
		return Each(n.Last().ShutPorts, func(p events.ShutPort) Blockers { return About(Unhealthy, n, p.Blocker()) })
	})
}

func (h Host) unseenContents() Blockers {
	_, missing := h.Contents()
	return missing.Only(Unseen)
}

// These are the methods of [State] with the same names, once the facts that they read are current.

func (h Host) Foreign() Blockers        { return h.after(h.unseenContents(), h.e.s.Foreign) }
func (h Host) Unproven() Blockers       { return h.after(h.unseenContents(), h.e.s.Unproven) }
func (h Host) Impostor() Blockers       { return h.after(h.Unseen(), h.e.s.Impostor) }
func (h Host) Health() Blockers         { return h.after(h.Unseen(), h.e.s.Health) }
func (h Host) NoEndpoint() Blockers     { return h.e.s.NoEndpoint(h.n, h.e.now) }
func (h Host) SignsOfCluster() Blockers { return h.e.s.SignsOfCluster(h.n) }
func (h Host) Renewed() bool            { return h.e.s.Renewed(h.n) }
func (h Host) InRun() bool              { return h.e.s.Concerns(h.n) }
func (h Host) UnknownToCluster() bool {
	return h.n.Fresh() && h.e.s.Cluster.Current(h.e.now) && h.e.s.UnknownToCluster(h.n)
}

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

// UnseenWithEtcd is nil if the evidence of etcd is current, and no later than the host's.
func (h Host) UnseenWithEtcd() Blockers {
	return append(h.e.s.NoQuorum(h.e.now).Only(Unseen), Awaiting(h.n).If(h.e.s.Cluster.After(h.n.Seen.AsOf.Sequence))...)
}

// Stopped reports whether its programs want only to be started.
func (h Host) Stopped() bool { return h.Unseen() == nil && h.e.s.Stopped(h.n) != "" }

// Expired reports whether it has an expired certificate that the run has yet to renew.
func (h Host) Expired() bool { return h.unseenContents() == nil && h.e.s.Expired(h.n) }

// Unavailable reports whether it is shown to be out of service, by no doing of this turn's.
func (h Host) Unavailable() bool {
	return h.Unseen() == nil && (h.e.Managed || h.n.Answers() || h.e.Nodes() == nil) && h.e.s.Unavailable(h.n)
}

// Cordoned reports whether it is shown to have pawl's cordon.
func (h Host) Cordoned() bool { return h.Unseen() == nil && h.n.Cordoned() }

// Group is a worker's value of the label that a rollout goes by.
func (n *Node) Group() string {
	if node := n.Last().Node; node != nil && !n.IsPlane() {
		return node.Group
	}
	return ""
}

// TakesNoPods reports whether it is shown to have no Node that is both Ready and schedulable.
func (h Host) TakesNoPods() bool { return h.Unseen() == nil && !h.n.TakesPods() }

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

// MemberIn reports whether etcd lists a member that is this node's: by address, or by name while its address is unknown.
func (h Host) MemberIn(etcd Etcd) bool {
	own := func(m events.Member) bool { return m.IP == h.n.Known.IP || h.n.Known.IP == "" && m.Name == h.Name() }
	return h.e.s.OwnsMember(h.n) && slices.ContainsFunc(etcd.Members, own)
}

// ClusterElsewhere reports whether the log or a control plane shows a cluster that is in use.
func (e *Evidence) ClusterElsewhere() bool { return e.s.ClusterCA() != "" }

// listingLag is how long a cloud may take to list a new server.
const listingLag = time.Minute

// Cloud is nil if the cloud has given a complete answer lately, and since a step last changed the host's server.
func (e *Evidence) Cloud(h Host) Blockers {
	since := e.s.Run.Started.Sequence
	if h.n != nil {
		since = max(since, h.n.serverStaleAfter)
	}
	if !e.s.Cloud.currentAfter(since, e.now) {
		return AwaitingCloud()
	}
	return e.s.CloudFault()
}

// ServerMayExist is nil if the node has never had a server, and the cloud has none of its name.
func (h Host) ServerMayExist() Blockers {
	s := h.e.s
	return h.after(h.e.Cloud(h), func(n *Node) Blockers {
		if s.Cloud.AsOf.Time.Before(n.CreateDoubted.Add(listingLag)) {
			return h.Block(Temporary, "server", "its create may have gone through, and the cloud does not list it yet").Fix("wait").InCloud()
		}
		for _, server := range s.Cloud.Last.Servers {
			if server.Pool != "" && server.Name == n.Host.Name && !s.Deleted[server.ID] {
				return h.Block(Temporary, "server", "server %s has its name, and is %s", server.ID, server.Status).
					Fix("wait for it to go; of several with one name, delete all but one in the cloud").InCloud()
			}
		}
		if !s.LacksServer(n) {
			return h.Block(Temporary, "server", "it has had a server, and gets no other without consent").Fix("--replace %s", h.Name()).InCloud()
		}
		return nil
	})
}

// ServerDenied is nil unless the cloud lacks the node's server while its host answers. Deleting it would only seem to work.
func (h Host) ServerDenied() Blockers {
	n, s := h.n, h.e.s
	shown := slices.ContainsFunc(s.Cloud.Last.Servers, func(server events.Server) bool { return server.ID == n.Server.ID })
	if !n.Absent || shown || n.Server.ID == "" || !n.Answers() || s.Foreign(n) != nil {
		return nil
	}
	denied := h.Block(Temporary, "server", "the cloud has no server %s, and yet its host answers", n.Server.ID).
		Fix("check that the credentials are for its project and region")
	return append(slices.Clone(denied), denied.InCloud()...) // either may have changed
}

// ServerIsAnothers is nil unless the node's server has turned out to be another node's.
func (h Host) ServerIsAnothers() Blockers {
	if name := h.e.s.alias(h.n); name != "" {
		return h.Block(Unfit, "server", "server %s is the cluster's node %s", h.n.Server.ID, name).
			Fix("in the cloud, give it that name again, and the same in its pawl-name mark")
	}
	return nil
}

// ServerUnknown is nil if the cloud shows which server the host is.
func (h Host) ServerUnknown() Blockers {
	return h.after(h.e.Cloud(h), func(n *Node) Blockers {
		if n.Absent && n.Answers() {
			return h.Block(Temporary, "server", "%s", h.e.s.ServerNews(n)).Fix("wait for the cloud to show it again").InCloud()
		}
		return h.e.s.Unmatched(n, Temporary)
	})
}

// MayBeReaped reports whether a first cloud controller would have to find its server by guessing.
func (h Host) MayBeReaped() bool {
	return h.e.s.Cluster.Last.Settings[events.PartCloudController] == "" && h.e.s.MayLackID(h.n)
}

// ProviderBusy is nil if the provider shows a managed node, and has no work on it under way.
func (h Host) ProviderBusy() Blockers {
	if h.Unseen() == nil && h.n.AtRest() {
		return nil
	}
	return h.Health()
}

// HasPods reports whether it may run any. A provider's worker that never got a Node does not.
func (h Host) HasPods() bool { return !h.e.Managed || h.n.Worker.Name != "" }

// NoSuccessor is nil if a managed worker that its provider deletes gets a successor.
func (h Host) NoSuccessor() Blockers {
	s := h.e.s
	if !s.Cloud.Last.Managed.IsUnbalanced(h.n.Pool) || s.Cloud.Last.Managed.InPlace {
		return nil
	}
	return Block(Temporary, nil, "pool-balance", "pool %s has automatic rebalancing off, so a replaced worker would get no successor", h.n.Pool).
		Fix("%s", s.shortageFix(h.n.Pool)).InCloud()
}
