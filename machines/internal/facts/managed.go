package facts

import (
	"fmt"
	"maps"
	"slices"

	"github.com/pawl/pawl/events"
)

// A provider runs a managed cluster's nodes, and its answers are all the evidence there
// is. Workers are followed by id. Counts serve only to notice a successor that has yet to appear.

// MasterName is that of the node and pool which stand for the provider's control plane.
const MasterName = "master"

func (s *State) noteWorkers(m *events.Managed) {
	master := events.ManagedWorker{ID: m.ID, Name: MasterName, Version: m.Master.Version, Health: m.Master.Health}
	if m.Master.Updating {
		master.Busy = "updating"
	}
	shown := map[string]events.ManagedWorker{m.ID: master}
	for _, w := range m.Workers {
		shown[w.ID] = w
	}
	for _, n := range s.Listed() {
		w, present := shown[n.Host.Server]
		n.Absent, n.Server.ID = !present, n.Host.Server
		if !present {
			continue
		}
		n.Worker, n.Known.Name = w, w.Name
		switch {
		case n.Step != nil || !s.CloudFresh(n):
		case w.Cordoned:
			n.Turn.Operation = events.ReplaceWorker
		case m.API.OK && n.AtRest() && (!n.Ordered() || !s.Outdated(n) && w.Health.OK):
			n.Turn = Turn{}
		}
	}
}

// AtRest reports whether the provider shows the node, and has no work on it under way.
func (n *Node) AtRest() bool { return !n.Absent && n.Worker.Busy == "" && !n.Worker.Leaving }

// BeingReplaced reports whether this run has had the provider replace a worker, or is asking it to.
func (n *Node) BeingReplaced() bool { return n.Ordered() || n.Changed }

// Outdated reports whether a managed node runs something other than what it should.
func (s *State) Outdated(n *Node) bool {
	w := &n.Worker
	if n.IsPlane() {
		return Older(w.Version, s.Manifest.Kubernetes)
	}
	// One that runs nothing is arriving, or failed to. Its successor would fail likewise.
	return w.Target != "" && w.Runs != "" && w.Runs != w.Target
}

// managedHealth says why a managed node is not in service, apart from pawl's own steps on it.
func (s *State) managedHealth(n *Node) Blockers {
	w := &n.Worker
	switch {
	case n.Replaced:
	case n.Absent && !n.BeingReplaced():
		return Block(Temporary, n, events.CheckPoolSize, "worker %s is gone, and none has taken its place", n.Server.ID).Fix("%s", s.shortageFix(n.Pool)).InCloud()
	case n.Absent && s.Cloud.Last.Managed.IsUnbalanced(n.Pool):
		return Block(Temporary, n, "successor", "worker %s is gone, and its pool's rebalancing is off", n.Server.ID).Fix("%s", s.shortageFix(n.Pool)).InCloud()
	case n.Absent || w.Leaving:
		return Block(Temporary, n, "successor", "worker %s is gone or going, and none has taken its place", n.Server.ID).Fix("wait for the provider").InCloud()
	case w.Busy != "":
		return Block(Temporary, n, "provider", "it is %s", w.Busy).Fix("wait for the provider; if this does not end, see its console").InCloud()
	case n.Ordered() && !s.CloudFresh(n):
		return Block(Temporary, n, "provider", "its update has just been accepted").Fix("wait for the provider").InCloud()
	case n.Ordered() && s.Outdated(n):
		return Block(Unhealthy, n, "version", "its update was accepted, and it still runs the old version").Fix("see the provider's console for why").InCloud()
	case !w.Health.OK:
		return Block(Unhealthy, n, "ready", "%s", w.Health.Why()).Fix("see the provider's console").InCloud()
	}
	return nil
}

// Shortages has a blocker for each worker that a pool lacks and no known node accounts for.
func (s *State) Shortages() (short Blockers) {
	if s.Cloud.Last.Managed == nil {
		return nil
	}
	vacant := s.Cloud.Last.Managed.Vacancies()
	for _, n := range s.Listed() {
		if !n.Replaced && (n.Absent || n.Worker.Leaving) && vacant[n.Pool] > 0 {
			vacant[n.Pool]--
		}
	}
	for _, pool := range slices.Sorted(maps.Keys(vacant)) {
		one := Block(Temporary, nil, events.CheckPoolSize, "pool %s lacks %d of its workers", pool, vacant[pool]).Fix("%s", s.shortageFix(pool)).InCloud()
		short = append(short, slices.Repeat(one, min(vacant[pool], events.MaxBlockers))...)
	}
	return s.Unwaived(short)
}

// shortageFix is the advice for a pool that lacks a worker. Waiting cures that only if the provider is at work on it.
func (s *State) shortageFix(pool string) string {
	if s.Cloud.Last.Managed.IsUnbalanced(pool) {
		return fmt.Sprintf("ibmcloud ks worker-pool rebalance --cluster %s --worker-pool %s", s.Cloud.Last.Managed.ID, pool)
	}
	return "wait for the provider; or, to go on without: --waive '" + events.CheckPoolSize + ":*'"
}
