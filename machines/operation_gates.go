package machines

import (
	"slices"
	"time"

	"github.com/pawl/pawl/events"
)

// canOperate is the gate of every step of an operation. Once that has begun,
// the node's own health no longer counts against it.
func (s *State) canOperate(t task, now time.Time) []blocker {
	n := t.node
	var shut []blocker
	if uses, except := usesAPI(t); uses {
		shut = s.canCall(except, now)
	}
	leaving := t.operation == events.Remove && n.isPlane()
	if leaving && !n.left {
		shut = append(shut, s.quorumWithout(n, true, now)...)
		if !n.seen.after(s.shaken) {
			shut = append(shut, awaiting(n)) // its member may have failed only for want of a quorum
		}
		for _, joining := range those(s.planes(), func(p *node) bool { return p.step != nil && p.step.Step == events.Join }) {
			shut = append(shut, awaiting(joining)) // its vote may count at any moment
		}
	}

	if leaving && (t.step == events.Reset || t.step == events.DeleteServer || t.step == events.Remove) {
		shut = append(shut, s.outOfEtcd(n, now)...)
	}

	switch mark := n.facts().Operation; {
	case t.step == events.Uncordon, t.step == events.AfterHealthy, t.step == events.Confirm:
		return shut
	case t.operation == events.Remove && (s.unavailable(n) || n.left || t.step == events.Remove):
		return shut
	case t.step == events.RollBack, mark.Progress == events.Begun && !leaving && t.step != events.Drain:
		// Repair: it may do anything but cost etcd its quorum.
		if n.isPlane() && !n.seen.after(s.shaken) {
			shut = append(shut, awaiting(n)) // the quorum that its member lacked may be back
		} else if n.isPlane() && etcdServes(n) {
			shut = append(shut, s.quorumWithout(n, false, now)...)
		}
		if t.step != events.RollBack {
			shut = append(shut, s.restartsDone(now)...)
		}
		return shut
	case t.step == events.Configure && slices.Equal(s.outdated(n), []events.Part{events.PartCertificate}):
		return shut // the endpoint may be failing for want of just this
	}

	// New settings for a node that is already unhealthy may be the cure for all.
	if t.step != events.Configure || n.state != events.Unhealthy {
		shut = slices.Concat(shut, s.changedNodesHealthy(n, now), s.operatorChecks(n, now))
	} else if !n.seen.after(s.shaken) {
		shut = append(shut, awaiting(n)) // it may have failed only while the API was down
	}
	if t.operation == events.UpgradeKubelet {
		shut = append(shut, s.apiUpgraded()...)
	}
	if n.operation == "" && (t.operation == events.UpgradeKubelet || t.operation == events.UpgradePlane) {
		shut = append(shut, s.health(n)...)
	}
	if !n.isPlane() {
		return slices.Concat(shut, s.planeHealthy(nil, now), s.withinBudget(n))
	}
	if !leaving {
		shut = append(shut, s.quorumWithout(n, false, now)...)
	}
	// Where the endpoint is the node itself, it may be failing for want of just this step.
	if via := s.via(nil); via != nil && (serves(n) || !s.isEndpoint(n)) {
		shut = append(shut, s.endpoint(via, now)...)
	}
	return slices.Concat(shut, s.planeHealthy(n, now), s.aloneAmongPlanes(n))
}

// restartsDone requires that no control plane awaits a restart or new certificates. kubeadm would
// fail for want of it, and end the run before the restart came.
func (s *State) restartsDone(now time.Time) []blocker {
	var shut []blocker
	for _, n := range s.voters() {
		if s.concerns(n) && s.halted(n) || n.step != nil && (n.step.Step == events.Restart || n.step.Step == events.RenewCertificates) {
			shut = append(shut, s.serving(n, now)...)
		}
	}
	return shut
}

func etcdServes(n *node) bool {
	h := n.facts()
	return h.Plane != nil && h.Plane.Etcd.OK
}

// votesHalfJoined tells that a control plane's join did not complete, and yet its member serves and votes.
func (s *State) votesHalfJoined(n *node) bool {
	return n.facts().Unfinished.Stage == events.JoinBegun && etcdServes(n) &&
		slices.ContainsFunc(s.cluster.facts.Members, func(m events.Member) bool { return m.IP == n.settled.ip && !m.Learner })
}

// quorumWithout requires that etcd keeps its quorum, and the endpoint an API
// server, while a control plane is down, or once it has left. A cluster of one
// or two members has none to spare, and its downtime is planned.
func (s *State) quorumWithout(n *node, leaving bool, now time.Time) []blocker {
	if shut := s.etcdQuorum(now); shut != nil {
		return shut
	}
	var voters, etcds, apis int
	for _, m := range s.cluster.facts.Members {
		if !m.Learner {
			voters++
		}
	}
	others := s.voters()
	if leaving && s.unavailable(n) { // a dead member may go on the vote of one that is to be undone next
		others = append(others, those(s.planes(), func(p *node) bool { return p.consent == "" && s.votesHalfJoined(p) })...)
	}
	var unseen []blocker
	for _, other := range others {
		switch {
		case other == n || other.shaking():
		case !other.seen.good(max(other.voided, s.shaken), now):
			unseen = append(unseen, awaiting(other))
		default:
			if etcdServes(other) && s.hasMember(other) {
				etcds++
			}
			if serves(other) {
				apis++
			}
		}
	}
	size, costless := voters, leaving && !s.hasMember(n)
	if leaving && !costless {
		size--
	}
	switch quorum := size/2 + 1; {
	case unseen != nil:
		return unseen
	case etcds < quorum && !costless && (leaving || voters > 2 || etcds < voters-1):
		return []blocker{block(unhealthy, nil, "quorum", "without %s, %d of %d etcd voters would serve, and a quorum is %d", n.name(), etcds, size, quorum).
			fix("first bring back or replace the control planes that are down")}
	case apis == 0 && voters > 1:
		return []blocker{block(unhealthy, nil, "quorum", "no API server but that of %s is ready", n.name()).fix("first bring another back")}
	}
	return nil
}

// aloneAmongPlanes requires that no other control plane is in an operation.
func (s *State) aloneAmongPlanes(n *node) []blocker {
	var shut []blocker
	for _, other := range s.voters() {
		givenUp := other.consent != "" && other.operation != events.Remove && other.step == nil // no run will finish it
		if other != n && other.operation != "" && n.operation == "" && !givenUp {
			shut = append(shut, inOperation(other, "one-at-a-time"))
		}
	}
	return shut
}

func inOperation(n *node, check string) blocker {
	return block(passing, n, check, "its %s is not finished", n.operation).fix("let a run finish it")
}

// unavailable tells that a node is shown to be out of service, so that work on
// it costs no more availability.
func (s *State) unavailable(n *node) bool {
	switch {
	case !n.answers():
		// SSH may be all that fails, and then its pods still serve.
		return s.notReady(n)
	case n.isPlane():
		return !etcdServes(n)
	case n.member() && !n.facts().Lookup.OK:
		return len(components(n)) > 0 // an API that was down says nothing against the node
	}
	return !n.member() || len(s.health(n)) > 0
}

// notReady tells that the API has no Ready Node for a node.
func (s *State) notReady(n *node) bool {
	_, notReady := slices.BinarySearch(s.cluster.facts.NotReady, n.settled.name)
	// The census is from before the run's first change, and lacks the nodes that have joined since.
	return notReady || !slices.Contains(s.census, n.settled.name) && !n.changed.After(s.run.started.time)
}

// withinBudget requires room for one more unavailable worker, in the same group
// as the others that pawl has taken.
func (s *State) withinBudget(n *node) []blocker {
	if n.drained || cordoned(n) || s.unavailable(n) {
		return nil // it is already counted
	}
	var turns []*node
	var out, elsewhere []blocker
	for _, other := range s.restless() {
		switch {
		case other == n || other.isPlane():
		case other.operation != "":
			if turns = append(turns, other); groupOf(other) != groupOf(n) {
				elsewhere = append(elsewhere, inOperation(other, "group"))
			}
		case other.consent != "" && !s.unavailable(other) && !s.listedNotReady(other):
		default:
			if ills := s.unwaived(s.doubts(other)); len(ills) > 0 {
				out = append(out, ills[0])
			}
		}
	}
	budget, count := s.budget(), len(turns)+len(out)
	if count < budget {
		return elsewhere
	}
	var shut []blocker
	for _, other := range turns {
		shut = append(shut, inOperation(other, "max-unavailable"))
	}
	return append(append(shut, out...), block(passing, nil, "max-unavailable", "%d unavailable, and rollout.maxUnavailable allows %d", count, budget).
		fix("repair or prune those workers, or raise rollout.maxUnavailable"))
}

// doubts lists what is known to be wrong with a worker, by its own probe or by
// the API's later word.
func (s *State) doubts(n *node) []blocker {
	switch {
	case !n.member() && !s.accountedFor(n):
		return nil
	case !n.member():
		return []blocker{block(unhealthy, n, "ready", "it is in the cluster, and its host is %s", n.state).fix("repair or prune it")}
	}
	ills := s.health(n)
	if len(ills) == 0 && s.listedNotReady(n) && n.seen.asOf.sequence < s.cluster.asOf.sequence && n.facts().Node.Ready.OK {
		return []blocker{awaiting(n)}
	}
	return ills
}

// changedNodesHealthy stops a rollout at the first node that it has harmed,
// whatever the budget. That is looked for again after each node's turn.
func (s *State) changedNodesHealthy(n *node, now time.Time) []blocker {
	since := s.run.vacated
	if n.step != nil {
		since = n.step.vacated
	}
	if !s.cluster.good(since, now) {
		return []blocker{awaiting(nil)}
	}
	// With the log lost, a node that already has the change stands for one that got it.
	upgrading := s.behind(n, events.UpgradeKubelet)
	var shut []blocker
	for _, other := range append(s.restless(), those(s.run.lately, s.atRest)...) {
		done := upgrading && other.facts().Node != nil && !s.behind(other, events.UpgradeKubelet)
		switch {
		case other == n || other.consent != "" || !other.member():
		case other.operation != "":
			if other.state == events.Unhealthy {
				shut = append(shut, s.health(other)...)
			}
		case !other.rolled && !done:
		case slices.Contains(s.run.lately, other) && !other.seen.after(since):
			shut = append(shut, awaiting(other))
		default:
			shut = append(shut, s.doubts(other)...)
		}
	}
	return shut
}

// operatorChecks requires the manifest's checks before a node is started on.
// After that, its own operation may be why they fail.
func (s *State) operatorChecks(n *node, now time.Time) []blocker {
	if n.operation != "" || !s.cluster.good(s.run.vacated, now) && n.step == nil {
		return nil // changedNodesHealthy asks for the evidence
	}
	var shut []blocker
	for _, check := range s.manifest.Rollout.Checks {
		since, passes := s.holding[check.Name]
		switch hold := time.Duration(check.For); {
		case s.waived(ownCheck(check), n):
		case !passes:
			shut = append(shut, block(unhealthy, nil, ownCheck(check), "%s", saw(s.cluster.facts.Checks[check.Name])).
				fix("see kubectl describe %s %s", check.Object.Kind, check.Object.Name))
		case s.cluster.answered.Sub(since) < hold:
			shut = append(shut, block(passing, nil, ownCheck(check), "it passes, and must hold for %s", check.For).fix("wait"))
		}
	}
	return shut
}
