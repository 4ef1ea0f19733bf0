package sim

import (
	"slices"
	"time"

	"github.com/pawl/pawl/events"
)

// checkServers requires that no server is ordered in the place of one that pawl has seen and that is still there.
func (o *operator) checkServers(j *Job) {
	if j.Step != events.CreateServer {
		return
	}
	if h := o.byName[j.Order.Name]; h != nil && o.met(h) {
		fail(Guess, "%s, though %s is there", j, h.id)
	}
}

// checkManaged holds for every step on a cluster that its provider runs.
func (o *operator) checkManaged(j *Job) {
	m := o.managed
	w := m.worker(j.Order.Server)
	ill := func(w *worker) bool { return w.sick && !o.since(o.sightedCloud, w.struck) }
	switch master := &m.master; {
	case j.Step == events.Uncordon || w == nil:
		return
	case ill(master):
		fail(FailedCheck, "%s, while the master is not healthy", j)
	case j.Step == events.UpdateMaster:
		if j.Version.Minor > master.version.Minor+1 {
			fail(Skew, "%s goes from %s to %s", j, master.version, j.Version)
		}
		return
	case master.busy != "":
		fail(FailedCheck, "%s, while the master is being updated", j)
	case j.Step == events.ReplaceWorker && w.registered && !w.drained:
		fail(Consent, "%s, which has not been drained", j)
	}
	if w.cordoned || w.sick || o.since(o.sightedCloud, w.struck) {
		return // it is out of service already
	}
	serving := 0
	for _, other := range m.workers {
		// Until the run's timeout, it may still be coming up.
		if other.updated && other.version == m.master.version && ill(other) && min(o.now.Sub(other.struck), o.now.Sub(o.shown[other.id])) > time.Duration(o.inForce.Timeout) {
			fail(FailedCheck, "%s, while %s is not Ready since it was replaced", j, other.id)
		}
		draining := slices.ContainsFunc(o.running, func(r running) bool { return !r.ended() && r.Order.Server == other.id })
		if other != w && !ill(other) && other.busy == "" && !other.cordoned && !draining {
			serving++
		}
	}
	if budget := j.manifest.Rollout.MaxUnavailable.Of(m.size); m.size-serving > budget {
		fail(Budget, "%s leaves %d of %d workers, and the budget is %d", j, serving, m.size, budget)
	}
}

// checkUpdated requires that a managed cluster is what the manifest asks for.
func (o *operator) checkUpdated() {
	m := o.managed
	if len(m.workers) != m.size {
		fail(Untrue, "the run is done, and the pool has %d of %d workers", len(m.workers), m.size)
	}
	for _, w := range append(slices.Clip(m.workers), &m.master) {
		if w.version.Compare(o.manifest.Kubernetes) < 0 || !w.healthy() || w.cordoned {
			fail(Untrue, "the run is done, and the provider has %+v", *w)
		}
	}
}

// checkInCloud requires that the balancer and the cloud controller know a node.
func (o *operator) checkInCloud(h *host) {
	if o.balanced && h.isPlane() != slices.Contains(o.members, h) {
		fail(Untrue, "the run is done, and the balancer is wrong about %s", h.name)
	}
	if got := h.node().identity; o.manifest.Cloud.External() && got != (identity{providerID: h.providerID(), placed: true}) {
		fail(Untrue, "the run is done, and the identity of %s is %+v", h.name, got)
	}
}
