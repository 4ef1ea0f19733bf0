package machines

import (
	"slices"
	"time"

	"github.com/pawl/pawl/events"
)

// gate returns every reason why a task may not start now. It is asked before
// the step is requested, and again when it is claimed.
func (s *State) gate(t task, now time.Time) []blocker {
	switch {
	case !pausable(t.step):
		return nil
	case s.paused != nil:
		return []blocker{s.held()}
	case s.hosted:
		return s.canManage(t, now)
	case s.needsNoLock(t):
		return s.conditions(t, now)
	case t.step == events.Lock:
		// Starting what has stopped is how a majority comes back. The lock is still decided on a control plane.
		stopped := slices.ContainsFunc(s.restless(), s.halted)
		if stopped && slices.ContainsFunc(s.inScope(), func(n *node) bool { return n.isPlane() && lockable(n) }) {
			return nil
		}
		return s.majority(lockable)
	}
	if shut := s.majority(locked); shut != nil && t.step != events.Restart && (t.step != events.RenewCertificates || !lapsed(t.node)) {
		return shut
	}
	hosts := []*node{t.node}
	switch t.step { // so that no other run can be starting a cluster
	case events.Init:
		hosts = s.listed()
	case events.Restore, events.Rebuild:
		hosts = s.planes()
	}
	for _, n := range hosts {
		if shut := ownHost(n, t); shut != nil {
			return shut
		}
	}
	return s.conditions(t, now)
}

// pausable tells that a step changes something. The others have no gate.
func pausable(step events.Step) bool { return step != events.Unlock && step != events.Backup }

// conditions is the part of a gate that is about the cluster, whoever has the lock.
func (s *State) conditions(t task, now time.Time) []blocker {
	n := t.node
	switch {
	case t.step == events.CreateServer:
		return s.canCreate(n, now)
	case t.step == events.DeleteServer && s.stranger(n, s.ca) != nil:
		return s.stranger(n, s.ca) // the cloud, unlike a reset, cannot check whose data it deletes
	case s.canDelete(t, now) != nil:
		return s.canDelete(t, now)
	case t.step == events.DeleteServer && t.operation == "":
		return nil // the cluster has no record of it, or is being destroyed
	}
	// A node can be removed without its host, once that has been tried.
	if n != nil && (t.operation != events.Remove || !n.fresh() || n.answers()) {
		if shut := s.workable(n); shut != nil {
			return shut
		}
	}
	if shut := s.canEntrust(t); shut != nil {
		return shut
	}
	var shut []blocker
	switch t.step {
	case events.Prepare:
		if !n.seen.good(n.voided, now) {
			return []blocker{awaiting(n)}
		}
		return s.fitness(n)
	case events.Init:
		return append(s.fitness(n), s.canInit(n, now)...)
	case events.FinishInit:
		return s.endpoint(n, now)
	case events.Restore:
		return s.canRestore(n, now)
	case events.Rebuild:
		return s.canRebuild(n, now)
	case events.SetAside:
		if !s.restoring() {
			return s.canSupersede(n, now)
		}
		return s.stranger(n, s.run.archive.CA)
	case events.RenewCertificates:
		if lapsed(n) || n.operation == t.step {
			return s.canRevive(n, now)
		}
		shut = s.canOperate(t, now)
	case events.Defragment, events.DisarmAlarm:
		return s.canReclaim(now)
	case events.SetMembers:
		if shut = s.cloudSight(0, now); t.operation != "" {
			shut = append(shut, s.canOperate(t, now)...)
		}
	case events.Identify:
		shut = append(s.canIdentify(n, now), s.canOperate(t, now)...)
	case events.InstallNetwork, events.InstallController, events.ApplyAddon, events.PruneAddon:
		if shut = s.canCall(nil, now); shut == nil {
			shut = append(s.endpoint(s.via(nil), now), s.canInstall(t, now)...)
		}
	case events.Join:
		shut = append(s.fitness(n), s.canJoin(n, now)...)
	case events.UndoJoin:
		if shut = s.canCall(n, now); s.votesHalfJoined(n) {
			shut = append(shut, s.quorumWithout(n, true, now)...)
		} else if n.isPlane() {
			shut = append(shut, s.etcdQuorum(now)...)
		}
	case events.Label, events.NoteSettings, events.ApproveCertificate, events.RevokeTokens, events.StoreSettings, events.RecordIdentity:
		shut = s.canCall(nil, now)
	case events.Snapshot, events.ConfigureKubeProxy, events.RewriteSecrets:
		shut = s.planeHealthy(nil, now)
	default:
		if t.operation != "" {
			shut = s.canOperate(t, now)
		}
	}
	return s.unwaived(shut)
}

func (s *State) held() blocker {
	saw := "the cluster was paused by " + s.paused.Actor.String()
	if s.paused.Reason != "" {
		saw += ": " + s.paused.Reason
	}
	return block(passing, nil, "paused", "%s", saw).fix("pawl resume")
}

// majority requires that most of the listed control planes are ours, which two
// runs cannot both have.
func (s *State) majority(ours func(*node) bool) []blocker {
	// A host that the operator has named as lost has no say.
	planes := those(s.planes(), func(n *node) bool { return n.consent != events.ByReplace || !n.fresh() || lockable(n) })
	// Nor has one that gets no server until the others serve the API again.
	planes = slices.DeleteFunc(planes, func(n *node) bool { return s.lacksServer(n) && s.awaitsAPI(n) })
	if len(planes) == 0 {
		planes = s.planes()
	}
	var shut []blocker
	for _, n := range planes {
		switch {
		case ours(n):
		case n.fresh() && !n.answers():
			shut = append(shut, s.unreachable(n))
		case n.fresh() && unlockable(n):
			shut = append(shut, cannotLock(n))
		default:
			shut = append(shut, awaiting(n))
		}
	}
	if len(shut)*2 < len(planes) {
		return nil
	}
	return shut
}

// workable requires that the host answered since it last changed, and runs no step.
func (s *State) workable(n *node) []blocker {
	switch h := n.facts(); {
	case !n.fresh():
		return []blocker{awaiting(n)}
	case h.Fault != nil:
		return []blocker{s.unreachable(n)}
	case h.Running != "":
		return []blocker{stillRunning(n, h.Running)}
	}
	return nil
}

// canInit requires proof that there is no cluster.
func (s *State) canInit(founder *node, now time.Time) []blocker {
	var shut []blocker
	for _, n := range s.listed() {
		if ills := s.workable(n); ills != nil {
			shut = append(shut, ills...)
		} else if h := n.facts(); len(h.Traces) > 0 && (n != founder || !disposable(h)) {
			shut = append(shut, block(passing, n, "no-cluster", "the host holds %s", h.Traces[0]).fix("find out whose cluster that is"))
		}
	}
	for _, n := range s.planes() {
		if !n.seen.good(s.shaken, now) {
			shut = append(shut, awaiting(n))
		}
	}
	if anyOf(shut, unseen) {
		return shut // what answered at the endpoint may be an init that has since been undone
	}
	return append(shut, s.signsOfCluster(founder)...)
}

// signsOfCluster lists the reasons, apart from the hosts' files, to think that
// a cluster exists.
func (s *State) signsOfCluster(founder *node) []blocker {
	var signs []blocker
	if s.ca != "" {
		signs = append(signs, block(unfit, nil, "no-cluster", "the log remembers a cluster (CA %.12s) that was never reset, and no listed host holds it", s.ca).
			fix("list its control planes, or bring it back with pawl restore; or, if it is gone for good, say so with pawl reset"))
	}
	if s.run.options.Origin != nil || slices.ContainsFunc(s.planes(), func(n *node) bool { return n.facts().Lineage.Unfinished != "" }) {
		signs = append(signs, block(unfit, nil, "no-cluster", "a restore was cut short").
			fix("run the same pawl restore again; or, if the cluster is to be given up, say so with pawl reset"))
	}
	// Once the founder's own API server has started, it may be the one that answers.
	if h := founder.facts(); h.EndpointAnswers && !disposable(h) {
		signs = append(signs, block(unfit, founder, "no-cluster", "an API server already answers at %s, and no listed host holds its cluster", s.manifest.Endpoint.Address()).
			fix("list that cluster's control planes, or correct the endpoint"))
	}
	return signs
}

func (s *State) canJoin(n *node, now time.Time) []blocker {
	shut := append(s.endpoint(n, now), s.canCall(n, now)...)
	if h := n.facts(); s.sight(n, now) == nil {
		if !h.Lookup.OK {
			shut = append(shut, lookupFailed(n))
		} else if h.Node != nil {
			shut = append(shut, nameTaken(n))
		}
	}
	if !n.isPlane() {
		for _, p := range s.voters() {
			if p.shaking() && s.downtime(p.step) { // the endpoint passed only because it has yet to stop
				shut = append(shut, s.sight(p, now)...)
			}
		}
		return shut
	}
	for _, other := range s.planes() {
		if other != n && !other.member() && (other.state == events.Partial || other.shaking()) {
			shut = append(shut, s.serving(other, now)...)
		}
	}
	return append(shut, s.planeHealthy(n, now)...)
}

// planeHealthy requires that etcd is whole, and that every control plane but
// one works and is left in peace.
func (s *State) planeHealthy(except *node, now time.Time) []blocker {
	var shut []blocker
	for _, n := range s.voters() {
		if n != except {
			shut = append(shut, s.serving(n, now)...)
		}
	}
	return append(shut, s.etcdWhole(now)...)
}

// serving requires that a control plane's programs work, as seen since the last change to any.
func (s *State) serving(n *node, now time.Time) []blocker {
	if blind := s.sight(n, now); blind != nil {
		return blind
	}
	return components(n)
}

// via returns a control plane, other than except, through which this run can
// use the API, or nil.
func (s *State) via(except *node) *node {
	var last *node
	for _, n := range s.voters() {
		switch {
		case n == except || !serves(n) || n.shaking() || unlockable(n) && !n.locked:
		case n.operation == "" && n.consent == "":
			return n
		case last == nil:
			last = n
		}
	}
	return last
}

// canCall requires a control plane through which to use the API.
func (s *State) canCall(except *node, now time.Time) []blocker {
	if n := s.via(except); n != nil {
		if n.seen.good(s.shaken, now) {
			return nil
		}
		return []blocker{awaiting(n)}
	}
	var shut []blocker
	for _, n := range s.voters() {
		if n != except && serves(n) && unlockable(n) && !n.locked {
			shut = append(shut, cannotLock(n))
		} else if n != except {
			shut = append(shut, s.serving(n, now)...)
		}
	}
	if s.unwaived(shut) == nil {
		shut = append(shut, noPlane(unhealthy))
	}
	return shut
}

func noPlane(kind blockerKind) blocker {
	return block(kind, nil, "control-plane", "no listed control plane serves the cluster that the other hosts are in").
		fix("list its control planes, or bring it back with pawl restore; or, if it is gone for good, clear the hosts with pawl reset")
}
