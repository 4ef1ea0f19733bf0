package machines

import (
	"maps"
	"slices"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// A provider runs a managed cluster's nodes, and its answers are all the evidence
// there is. A worker's operation is: drain, replace-worker, and once it or its
// successor is healthy at the target, uncordon. Workers are followed by id. Counts
// serve only to notice a successor that has yet to appear.

const (
	masterPool = "master"
	// checkPoolSize is that a pool has all its workers, but for those that this run is replacing.
	checkPoolSize = "pool-size"
)

// newWorkers declares the master, and each worker whose id is new.
func (s *State) newWorkers(m *events.Managed) []events.Declaration {
	var found []events.Declaration
	declare := func(role events.Role, host desired.Host, pool string) {
		if n := s.byPlace[s.place(host)]; n == nil {
			found = append(found, events.Declaration{ID: s.newID(s.place(host)), Role: role, Host: host, Pool: pool})
		}
	}
	declare(events.ControlPlane, desired.Host{Server: m.ID, Name: masterPool}, masterPool)
	staying := map[string]bool{}
	for _, w := range m.Workers {
		staying[w.ID] = !w.Leaving
		declare(events.Worker, desired.Host{Server: w.ID}, w.Pool)
	}
	departed := those(s.listed(), func(n *node) bool { return n.operation != "" && !n.succeeded && !staying[n.host.Server] })
	// One that an earlier run lost may never get a successor, and must not take another's.
	departed = slices.Concat(those(departed, underWay), those(departed, func(n *node) bool { return !underWay(n) }))
	for i, d := range found {
		if j := slices.IndexFunc(departed, func(n *node) bool { return n.pool == d.Pool }); j >= 0 && staying[d.Host.Server] {
			found[i].Replaces = departed[j].id
			departed = slices.Delete(departed, j, j+1)
		}
	}
	return found
}

func (s *State) noteWorkers(m *events.Managed) {
	shown := map[string]events.ManagedWorker{m.ID: {ID: m.ID, Name: masterPool, Version: m.Master.Version, Health: m.Master.Health}}
	for _, w := range m.Workers {
		shown[w.ID] = w
	}
	for _, n := range s.listed() {
		w, present := shown[n.host.Server]
		if n.absent, n.server.ID = !present, n.host.Server; !present {
			continue
		}
		if n.isPlane() && m.Master.Updating {
			w.Busy = "updating"
		}
		n.worker, n.settled.name = w, w.Name
		switch {
		case n.step != nil || !s.cloud.after(n.stirred):
		case w.Cordoned:
			n.operation = events.ReplaceWorker
		case m.API.OK && idle(n) && (!n.ordered || !s.stale(n) && w.Health.OK):
			n.operation, n.drained = "", false
		}
	}
}

// underWay tells that this run has had the provider replace a worker, or is asking it to.
func underWay(n *node) bool { return n.ordered || n.touched }

// idle tells that the provider shows the node, and has no work on it under way.
func idle(n *node) bool { return !n.absent && n.worker.Busy == "" && !n.worker.Leaving }

// stale tells that a managed node runs something other than what it should.
func (s *State) stale(n *node) bool {
	if n.isPlane() {
		return older(n.worker.Version, s.manifest.Kubernetes)
	}
	// One that runs nothing is arriving, or failed to. Its successor would fail likewise.
	w := n.worker
	return w.Target != "" && w.Runs != "" && w.Runs != w.Target
}

// judgeWorkers moves each node to the state that the provider's answer shows.
func (d *decision) judgeWorkers() {
	m := d.cloud.facts.Managed
	if m == nil {
		return
	}
	vacant := d.vacancies(m)
	for _, n := range d.listed() {
		verifying := n.state != events.Healthy && n.state != events.Unhealthy && (n.successor || n.touched) && !d.due(n.changed.Add(d.run.timeout))
		switch {
		case d.full() || n.step != nil || !d.cloud.after(n.stirred):
		case n.absent && (n.succeeded || vacant[n.pool] == 0 && !n.ordered):
			d.moveTo(n, events.Removed, "the provider no longer has it, and its pool has another or needs none")
		case !idle(n) || n.ordered && d.stale(n):
		case n.worker.Health.OK:
			d.moveTo(n, events.Healthy, "the provider calls it healthy")
		case !verifying:
			d.moveTo(n, events.Unhealthy, "ready: "+saw(n.worker.Health))
		}
	}
}

// vacancies is by how many workers each pool is short.
func (s *State) vacancies(m *events.Managed) map[string]int {
	short := maps.Clone(m.Pools)
	for _, w := range m.Workers {
		if !w.Leaving && short[w.Pool] > 0 {
			short[w.Pool]--
		}
	}
	return short
}

// managedConflicts refuses a version that the provider cannot bring.
func (s *State) managedConflicts() []blocker {
	m, target := s.cloud.facts.Managed, s.manifest.Kubernetes
	refuse := func(fix, format string, args ...any) []blocker {
		return []blocker{block(conflict, nil, "kubernetes", format, args...).fix("%s", fix)}
	}
	offered := func(v desired.Version) bool { return v.Minor == target.Minor && !older(v, target) }
	switch running := m.Master.Version; {
	case running.IsZero():
	case target.Minor < running.Minor:
		return refuse("put "+running.String()+" back", "the master runs %s, and the manifest asks for the older %s", running, target)
	case target.Minor > running.Minor+1:
		return refuse("upgrade one minor version at a time", "the master runs %s, and %s skips a minor version", running, target)
	case older(running, target) && !slices.ContainsFunc(m.Master.Offered, offered):
		return refuse("choose one that it does", "the provider does not offer %s: it offers %v", target, m.Master.Offered)
	}
	for _, w := range m.Workers {
		if older(m.Master.Version, target) && !w.Version.IsZero() && target.Minor-w.Version.Minor > maxKubeletLag {
			return refuse("first update the workers at the master's version", "worker %s runs %s, more than %d minor versions behind %s", w.ID, w.Version, maxKubeletLag, target)
		}
	}
	return append(s.unknownNames(), s.emptyDirLosses(m.EmptyDirs)...)
}

// managedWork is [State.work] for a managed cluster: the master, then the workers.
func (s *State) managedWork() (tasks []task, waits []blocker) {
	if !s.cloud.after(s.stirred) {
		waits = append(waits, awaitingCloud())
	}
	if s.cloud.facts.Managed == nil {
		return nil, append(waits, s.cloudFault()...)
	}
	for _, n := range s.listed() {
		if n.step != nil || !s.cloud.after(n.stirred) || !s.selected(n) && n.operation == "" {
			continue
		}
		if t := s.managedTask(n); t.step != "" {
			tasks = append(tasks, t)
		} else {
			waits = append(waits, s.troubles(n)...)
		}
	}
	// What has begun comes first, and then what is already out of service.
	rank := func(t task) int {
		return slices.Index([]bool{t.node.isPlane(), t.node.operation != "", !t.node.worker.Health.OK, true}, true)
	}
	slices.SortStableFunc(tasks, func(a, b task) int { return rank(a) - rank(b) })
	if len(s.run.options.Only) == 0 {
		waits = append(waits, s.shortages()...)
	}
	return tasks, s.unwaived(waits)
}

func (s *State) managedTask(n *node) task {
	w := n.worker
	switch stale := s.stale(n); {
	case !idle(n) || stale && n.ordered:
	case stale && n.isPlane():
		return do(events.UpdateMaster, n, "from %s to %s", w.Version, s.manifest.Kubernetes)
	case stale && (n.drained || w.Name == ""):
		return do(events.ReplaceWorker, n, "worker %s, from %s to %s", w.ID, w.Runs, w.Target).in(events.ReplaceWorker)
	case stale:
		return do(events.Drain, n, "cordon it and evict its pods").in(events.ReplaceWorker)
	case w.Cordoned && w.Health.OK:
		return do(events.Uncordon, n, "let pods back onto it").in(events.ReplaceWorker)
	}
	return task{}
}

// troubles lists why a managed node is not in service, apart from pawl's own steps on it.
func (s *State) troubles(n *node) []blocker {
	w := n.worker
	one := func(kind blockerKind, check, fix, format string, args ...any) []blocker {
		return []blocker{inTheCloud(block(kind, n, check, format, args...).fix("%s", fix))}
	}
	switch {
	case n.succeeded:
	case n.absent && !underWay(n):
		return one(passing, checkPoolSize, s.shortageFix(n.pool), "worker %s is gone, and none has taken its place", n.server.ID)
	case n.absent && s.unbalanced(n.pool):
		return one(passing, "successor", s.shortageFix(n.pool), "worker %s is gone, and its pool's rebalancing is off", n.server.ID)
	case n.absent || w.Leaving:
		return one(passing, "successor", "wait for the provider", "worker %s is gone or going, and none has taken its place", n.server.ID)
	case w.Busy != "":
		return one(passing, "provider", "wait for the provider; if this does not end, see its console", "it is %s", w.Busy)
	case n.ordered && !s.cloud.after(n.stirred):
		return one(passing, "provider", "wait for the provider", "its update has just been accepted")
	case n.ordered && s.stale(n):
		return one(unhealthy, "version", "see the provider's console for why", "its update was accepted, and it still runs the old version")
	case !w.Health.OK:
		return one(unhealthy, "ready", "see the provider's console", "%s", saw(w.Health))
	case n.operation != "":
		return one(passing, "max-unavailable", "let a run finish it", "its %s is not finished", n.operation)
	}
	return nil
}

// shortages has a blocker for each worker that a pool lacks and no known node accounts for.
func (s *State) shortages() []blocker {
	vacant := s.vacancies(s.cloud.facts.Managed)
	for _, n := range s.listed() {
		if !n.succeeded && (n.absent || n.worker.Leaving) && vacant[n.pool] > 0 {
			vacant[n.pool]--
		}
	}
	var short []blocker
	for _, pool := range slices.Sorted(maps.Keys(vacant)) {
		for range min(vacant[pool], maxBlockers) {
			short = append(short, inTheCloud(block(passing, nil, checkPoolSize, "pool %s lacks %d of its workers", pool, vacant[pool]).fix("%s", s.shortageFix(pool))))
		}
	}
	return short
}

// canManage is the gate of every step on a managed cluster.
func (s *State) canManage(t task, now time.Time) []blocker {
	n, master := t.node, s.planes()[len(s.planes())-1]
	if shut := s.cloudSight(max(n.stirred, master.stirred), now); shut != nil {
		return shut
	}
	m := s.cloud.facts.Managed
	switch {
	case !idle(n):
		return s.troubles(n)
	case n == master:
		shut := s.troubles(n)
		for _, other := range s.listed() {
			if other != n && other.operation != "" && !idle(other) {
				shut = append(shut, s.troubles(other)...)
			}
		}
		return s.unwaived(shut)
	case !m.API.OK:
		return []blocker{inTheCloud(block(unhealthy, nil, "api", "%s", saw(m.API)).fix("let pawl reach the cluster's API"))}
	case t.step == events.Uncordon:
		return nil
	case s.stale(master) || master.step != nil:
		return append(s.troubles(master), inTheCloud(block(passing, master, "skew", "it is still %s", master.worker.Version).fix("update the master first")))
	}
	return slices.Concat(s.unwaived(s.troubles(master)), s.successorPromised(n), s.roomFor(n))
}

// roomFor is [State.withinBudget] and [State.changedNodesHealthy] for a managed worker.
func (s *State) roomFor(n *node) []blocker {
	var (
		out, harmed []blocker
		workers     int
		proven      bool
	)
	turns := s.unwaived(s.shortages())
	for _, other := range s.listed() {
		if other.isPlane() || other.succeeded {
			continue
		}
		workers++
		ills := s.unwaived(s.troubles(other))
		switch current := idle(other) && !s.stale(other); {
		case other == n:
		case current && other.state == events.Unhealthy:
			harmed = append(harmed, ills...)
		case other.operation != "" && n.operation != "" && idle(other) && !other.ordered && other.step == nil:
			// Both are cordoned already, and one has to go first.
		case other.step != nil:
			turns = append(turns, inTheCloud(block(passing, other, "max-unavailable", "its turn has begun").fix("wait for it to end")))
		case len(ills) == 0:
			proven = proven || current
		case other.operation != "" || !idle(other) || current:
			turns = append(turns, ills...)
		default:
			out = append(out, ills...)
		}
	}
	budget := 1 // the canary
	if proven {
		budget = s.manifest.Rollout.MaxUnavailable.Of(workers)
	}
	// One that is out of service already costs no more, but its replacement is a turn like any other.
	if n.operation != "" || !n.worker.Health.OK {
		out = nil
	}
	if len(turns) >= budget || len(turns)+len(out) >= s.manifest.Rollout.MaxUnavailable.Of(workers) {
		return slices.Concat(harmed, turns, out)
	}
	return harmed
}
