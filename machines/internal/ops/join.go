package ops

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/machines/internal/drift"
	"github.com/pawl/pawl/machines/internal/facts"
	"github.com/pawl/pawl/machines/internal/steps"
)

// A cluster is built in this order: prepare, init, network, and then the control planes one by one, with the workers beside them.

// build is what the joins of one plan share.
type build struct {
	founded, joinable bool
	// planesFirst keeps the workers from slowing down the init. Their time comes while the other control planes join.
	planesFirst     bool
	founder, joiner *facts.Node
	running         desired.Version
}

func (p *plan) building() *build {
	if p.build == nil {
		inUse := len(p.Voters()) > 0
		p.build = &build{
			founded: inUse || slices.ContainsFunc(p.Planes(), (*facts.Node).HoldsCluster), joinable: inUse && p.prerequisitesInstalled(),
			founder: p.Founder(), joiner: p.joiner(), running: p.RunningVersion(),
		}
		founding := func(n *facts.Node) bool {
			return n.State == events.Partial || n.Awaits(events.Founds) && n.Step.Running
		}
		p.build.planesFirst = !p.build.founded && len(p.Planes()) > 1 && !slices.ContainsFunc(p.Planes(), founding)
	}
	return p.build
}

// join speaks for every node that is no member.
func join(p *plan, n *facts.Node) *steps.Task {
	blank := n.State == events.Provisioned || n.State == events.Initialized
	switch {
	case n.Member():
		return nil
	case !p.Applying():
		return hold
	case !blank:
		return p.resumeJoin(n)
	case !p.ToJoin(n) || len(p.tasks) >= MaxTasks:
		return hold
	}
	b := p.building()
	version := p.JoinVersion(n, b.running)
	switch {
	case b.planesFirst && !n.IsPlane():
	case n.State == events.Provisioned || n.Last().Prepared != p.Preparation(n, version):
		// Only the API knows at which version a control plane joins, and a guess is no reason to prepare it again.
		guess := n.IsPlane() && len(p.Voters()) > 0 && !p.Cluster.Last.API.OK
		return cmp.Or(prepare(n, version).If(!guess || n.State == events.Provisioned), hold)
	case !b.founded:
		if n == b.founder && !slices.ContainsFunc(p.Listed(), p.holdsUpInit) {
			return do(events.Init, n, "no host holds a cluster")
		}
	case p.Predecessor(n) != nil:
	case p.HasStaleRecord(n) && (!n.IsPlane() || n == b.joiner):
		return do(events.UndoJoin, n, "the host is blank, and the cluster still has its old Node or etcd member")
	case b.joinable && (!n.IsPlane() || n == b.joiner):
		return do(events.Join, n, "join as a %s", strings.ReplaceAll(string(n.Role), "-", " "))
	}
	return hold
}

func prepare(n *facts.Node, version desired.Version) *steps.Task {
	return do(events.Prepare, n, "install containerd and Kubernetes %s, and pull images", version)
}

func (p *plan) preparedToFound(n *facts.Node) bool {
	return n.Last().Prepared == p.Preparation(n, p.Manifest.Kubernetes)
}

func (p *plan) readyToFound(n *facts.Node) bool { return blankAtRest(n) && p.preparedToFound(n) }

func blankAtRest(n *facts.Node) bool {
	return n.Step == nil && n.Fresh() && n.Answers() && !n.Last().Occupied()
}

func (p *plan) holdsUpInit(n *facts.Node) bool {
	if p.building().planesFirst && !n.IsPlane() {
		return !blankAtRest(n)
	}
	return n.State != events.Initialized || !p.readyToFound(n)
}

// resumeJoin finishes a half-done init where it can, and undoes a half-done join.
func (p *plan) resumeJoin(n *facts.Node) *steps.Task {
	b, mark := p.building(), n.Last().Unfinished
	switch {
	case p.Superseded(n):
		return setAside(n)
	case mark.Stage == events.InitFinishing:
		return do(events.FinishInit, n, "an earlier init was cut short near its end")
	case mark.Stage == events.JoinBegun && p.Stopped(n) != "":
		return do(events.Restart, n, "%s, and etcd needs its member", p.Stopped(n))
	case mark.Stage == events.JoinBegun && (!n.IsPlane() || n == b.joiner):
		return do(events.UndoJoin, n, "an earlier join did not complete")
	case !n.Last().UnusedInit():
		return hold
	case b.founded || n != b.founder:
		return do(events.UndoInit, n, "its unfinished init was never used, and the cluster is elsewhere")
	case mark.Digest != drift.Blueprint(p.State, n):
		return do(events.UndoInit, n, "its unfinished init was never used, and cannot be finished with this manifest")
	case mark.Stage == events.InitBegun || !n.ServesAPI():
		return do(events.Init, n, "an earlier init was cut short")
	}
	return do(events.FinishInit, n, "store the configuration and install DNS and kube-proxy")
}

// joiner is the control plane whose turn it is, or nil if all have joined. etcd
// takes no new member while another is half-way in or dead, so those come first.
func (p *plan) joiner() *facts.Node {
	waiting := facts.Filter(p.Planes(), func(n *facts.Node) bool { return !n.Member() && n.Consent == "" && p.ToJoin(n) })
	needed := slices.ContainsFunc(waiting, p.VotesHalfJoined) // for the quorum, until dead members are gone
	return facts.First(waiting,
		(*facts.Node).Disturbs,
		func(n *facts.Node) bool { return needed && n.State != events.Partial && n.Answers() && p.HasMember(n) },
		func(n *facts.Node) bool { return n.State == events.Partial },
		p.HasMember,
		func(n *facts.Node) bool { return n.Answers() || !p.AccountedFor(n) })
}

func installNetwork(p *plan) *steps.Task {
	switch {
	case drift.NetworkSettled(p.State):
		return nil
	case p.Cluster.Last.Flannel:
		return do(events.InstallNetwork, nil, "nothing enforces NetworkPolicy")
	case drift.PodNetwork(p.State).Backend == desired.WireGuard:
		return do(events.InstallNetwork, nil, "the cluster has no flannel; it will carry pod traffic by WireGuard, on UDP port 51820")
	}
	return do(events.InstallNetwork, nil, "the cluster has no flannel")
}

func revokeTokens(p *plan) *steps.Task {
	return do(events.RevokeTokens, nil, "an earlier run left join tokens behind").If(p.Cluster.Last.Tokens > 0)
}

// recordIdentity ends an apply, if the hosts lack anything that a run with no log would need.
func recordIdentity(p *plan) *steps.Task {
	writable := p.Paused == nil && len(p.Cluster.Last.Alarms) == 0 && p.Via(nil) != nil
	return do(events.RecordIdentity, nil, "note the cluster's name on its hosts, and their SSH keys in the cluster").If(p.Applying() && writable && drift.Unrecorded(p.State) != nil)
}
