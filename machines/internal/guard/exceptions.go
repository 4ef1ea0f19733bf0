package guard

import (
	"slices"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines/internal/facts"
)

// An exception lets an action past some rules, so that no rule blocks its own cure.
// Where it applies, its proof takes the place of those rules, and the grant names it.
type exception struct {
	name    string
	lifts   []string
	applies func(claim) bool
	proof   func(claim) facts.Blockers
}

// inService are the rules that keep a working cluster in service.
var inService = []string{"canary", "health", "budget", "drained"}

func inServiceAnd(rules ...string) []string { return append(rules, inService...) }

var exceptions = []exception{
	{"first-aid", []string{"owner"}, firstAid, firstAidLock},
	{"no-hosts", []string{"owner"}, noHosts, proven},
	{"lost-host", []string{"idle-host"}, lostHost, proven},

	{"planned-downtime", []string{"quorum"}, plannedDowntime, proven},
	{"member-down", []string{"quorum"}, memberDown, stillDown},
	{"expired-certificates", inServiceAnd("quorum"), expiredCertificates, renewsAlone},
	{"repair", []string{"canary", "health", "budget"}, repair, restartsDone},
	{"resumed-upgrade", []string{"skew"}, resumedUpgrade, proven},
	{"resumed-rekey", []string{"keys"}, resumedRekey, proven},
	{"cut-off", []string{"canary", "health", "budget"}, cutOff, proven},
	{"cure", []string{"canary", "budget"}, cure, func(c claim) facts.Blockers { return append(noView(c.Node), budget(c).If(!c.Node.IsPlane)...) }},
	{"make-room", inServiceAnd("quorum"), makeRoom, planesAtPeace},
	{"ailing-plane", []string{"budget"}, ailingPlane, othersAtRest},
	{"already-out", []string{"canary", "health", "budget"}, alreadyOut, proven},

	{"unused-init", inServiceAnd("consent", "quorum"), unusedInit, proven},
	{"unfinished-join", inServiceAnd("consent"), unfinishedJoin, proven},
	{"no-vote", []string{"quorum"}, noVote, hasQuorum},
	{"never-joined", inServiceAnd("quorum"), neverJoined, proven},
	{"reset", inServiceAnd("quorum"), reset, proven},
	{"restore", inServiceAnd("consent", "quorum"), restore, proven},
	{"superseded", inServiceAnd("consent", "quorum"), superseded, doesWithout},
}

func exceptionTo(rule string, c claim) (exception, bool) {
	aboutNode := c.Node != facts.Host{} || rule == "owner" // the other rules have exceptions for a node only
	for _, e := range exceptions {
		if aboutNode && slices.Contains(e.lifts, rule) && e.applies(c) {
			return e, true
		}
	}
	return exception{}, false
}

// proven is the proof of an exception that applies only on the evidence.
func proven(claim) facts.Blockers { return nil }

// firstAid is how a majority comes back, so it cannot wait for one.
func firstAid(c claim) bool {
	if c.does(events.Locks) {
		return slices.ContainsFunc(c.Active(), func(h facts.Host) bool { return h.Stopped() || h.Expired() }) &&
			slices.ContainsFunc(c.Active(), func(h facts.Host) bool { return h.IsPlane && h.NoLock() == nil })
	}
	return c.does(events.Revives) || c.does(events.Renews) && c.Node.Expired()
}

func firstAidLock(c claim) facts.Blockers { return ownHosts(c).If(!c.does(events.Locks)) }

// noHosts: a cloud's work cannot wait for a lock on hosts that are gone.
func noHosts(c claim) bool {
	silent := func(h facts.Host) facts.Blockers { return h.NoLock().If(h.Silent()) }
	return c.does(events.CallsCloud) && (c.Resetting || c.Node.Pooled && c.Node.UnknownToCluster()) && majority(c, silent) != nil
}

// lostHost: a node can be removed, or put in maintenance, without its host, once that has been tried.
func lostHost(c claim) bool {
	return c.leadsTo(events.Retires, events.DeletesServer, events.SetsApart) && !c.does(events.ChangesHost) && c.Node.Silent() && c.Node.Unseen() == nil
}

// plannedDowntime: one or two members have none to spare, and the plan says so.
func plannedDowntime(c claim) bool {
	left, missing := without(c)
	return c.does(events.Restarts, events.TakesOut) && !c.leaves() && !c.does(events.Wipes, events.SetsAside) && missing == nil &&
		left.voters <= 2 && left.members == left.voters-1 && left.apis >= left.members
}

// memberDown: to repair a control plane whose member is down loses no vote.
func memberDown(c claim) bool {
	view, missing := c.Node.View()
	return repair(c) && missing == nil && !view.Etcd
}

// stillDown: a member that lacked only a quorum serves again as soon as there is one.
func stillDown(c claim) facts.Blockers { return append(othersAtRest(c), c.Node.UnseenWithEtcd()...) }

// repair finishes or undoes a change that was cut short, or undoes one that did harm. The node is out of service already.
func repair(c claim) bool {
	if !c.does(events.Restarts, events.Reconfigures) || c.does(events.Revives) {
		return false
	}
	mark := contentsOf(c.Node).Operation
	cut := mark.Progress == events.Begun && (mark.Kind == c.Operation || c.does(events.RollsBack, events.Reconfigures))
	return cut || mark.Progress == events.Changed && c.does(events.RollsBack) && c.Node.Health() != nil
}

// restartsDone keeps kubeadm from failing, and ending the run, before another control plane has had its first aid.
func restartsDone(c claim) facts.Blockers {
	awaiting := slices.DeleteFunc(c.Voters(), func(h facts.Host) bool {
		return !h.Awaits(events.Revives, events.Renews) && (!h.InRun() || !h.Stopped() && !h.Expired())
	})
	return c.Unwaived(facts.Each(awaiting, facts.Host.NotServing)).If(!c.does(events.RollsBack))
}

// resumedUpgrade: the rule was kept when this very change began, and versions do not go back.
func resumedUpgrade(c claim) bool {
	mark := contentsOf(c.Node).Operation
	return mark.Progress == events.Begun && mark.Kind == c.Operation && mark.Aim == c.Version.String()
}

// resumedRekey: the rule was kept when this very pass began, and the API may be down until it ends.
func resumedRekey(c claim) bool {
	mark := contentsOf(c.Node).Operation
	return c.does(events.Rekeys) && mark.CutRekey() && mark.Rotation() == c.Pass
}

// cutOff: the worker and the API refuse each other, so its kubelet serves nobody until it has the cluster's keys.
func cutOff(c claim) bool {
	if !c.does(events.CopiesKeys) || c.Via == (facts.Host{}) {
		return false
	}
	own, missing := c.Node.Keyring(events.KeysCA)
	planes, unseen := c.Via.Keyring(events.KeysCA)
	return missing == nil && unseen == nil && own.CutOffFrom(planes)
}

// cure: new settings for a node that is unhealthy may be the cure for all. It must not have failed only while the API was down.
func cure(c claim) bool {
	n := c.Node
	return c.does(events.Reconfigures) && n.State == events.Unhealthy
}

// expiredCertificates: the other control planes may be waiting for the same cure, and it stops no member.
func expiredCertificates(c claim) bool {
	return c.does(events.Renews) && (c.Node.Expired() || contentsOf(c.Node).Operation == events.Operation{Kind: c.Operation, Progress: events.Begun})
}

// renewsAlone waits for the node before this one to be verified only if that can be: with a quorum.
func renewsAlone(c claim) facts.Blockers {
	etcd, noQuorum := c.Etcd()
	return append(noQuorum.Only(facts.Unseen), facts.Each(c.others(c.Voters()), func(h facts.Host) facts.Blockers {
		if h.Awaits(events.Restarts, events.Stores, events.Wipes, events.RemovesMember) {
			return h.Block(facts.Temporary, "step", "another step is running on it").Fix("wait for it to end")
		}
		unverified := (h.Renewed() || h.Turn.Operation == c.Operation && c.Operation != "") && h.State == events.Upgraded
		return h.TurnUnfinished("one-at-a-time").If(unverified && etcd.Quorum)
	})...)
}

// makeRoom: a full etcd takes none of the writes that would replace a member that is down.
func makeRoom(c claim) bool {
	etcd, missing := c.Etcd()
	return c.does(events.Compacts) && (etcd.Full || missing != nil)
}

func planesAtPeace(c claim) facts.Blockers {
	return append(hasQuorum(c), facts.Each(c.Voters(), func(h facts.Host) facts.Blockers { return append(h.Busy(), noView(h).Only(facts.Unseen)...) })...)
}

func hasQuorum(c claim) facts.Blockers {
	_, shut := c.Etcd()
	return shut
}

// alreadyOut: to remove a node that serves nobody costs nothing more, and must not wait for the health that it spoils.
func alreadyOut(c claim) bool {
	stage := c.Node.Turn.Stage
	return c.does(events.Retires) && (c.Node.Unavailable() || stage == facts.OutOfEtcd || c.does(events.DeletesNode) && stage == facts.Drained)
}

// ailingPlane: another control plane's turn may be waiting for its health, which nothing will now restore.
func ailingPlane(c claim) bool {
	view, missing := c.Node.View()
	return c.does(events.Retires) && c.Node.IsPlane && missing == nil && view.Etcd && !view.API
}

// unusedInit: nobody has ever had rights in that cluster.
func unusedInit(c claim) bool {
	return c.does(events.Undoes) && !c.does(events.DeletesNode) && contentsOf(c.Node).UnusedInit
}

// unfinishedJoin: the host never became a node, or is blank and has left only its records.
func unfinishedJoin(c claim) bool {
	return c.does(events.Undoes) && c.does(events.DeletesNode) && (contentsOf(c.Node).Unfinished == events.JoinBegun || contentsOf(c.Node).Blank)
}

// noVote: such a host's member is down or a learner, and a quorum does not miss it.
func noVote(c claim) bool {
	view, missing := c.Node.View()
	return unfinishedJoin(c) && missing == nil && !view.VotesHalfJoined
}

// neverJoined: the cluster has no record of the server.
func neverJoined(c claim) bool { return c.does(events.DeletesServer) && c.Node.UnknownToCluster() }

// reset: the operator has asked for the whole cluster to go.
func reset(c claim) bool {
	return c.Resetting && c.does(events.Wipes) && !c.does(events.Retires, events.Undoes)
}

// restore: the operator has asked for an archive in the place of what the control planes hold.
func restore(c claim) bool { return c.does(events.SetsAside) && c.FromArchive && c.Node.IsPlane }

// superseded: the host missed a restore, and the endpoint may lead to its old data.
func superseded(c claim) bool {
	return c.does(events.SetsAside) && !c.Restoring && contentsOf(c.Node).Superseded
}

// doesWithout requires the word of the restored etcd that it has no such member.
func doesWithout(c claim) facts.Blockers {
	for _, h := range c.others(c.Planes()) {
		if h.Awaits(events.SetsAside) {
			return h.Block(facts.Unseen, "probe", "it is being set aside").Fix("wait for that to end")
		}
	}
	etcd, shut := c.Etcd()
	return append(shut, c.Node.Block(facts.Unhealthy, "lineage", "it missed a restore, and yet etcd lists its member").
		Fix("join it afresh with --replace %s", c.Node.Name()).If(c.Node.MemberIn(etcd))...)
}
