package sim

import (
	"slices"
	"strconv"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// providerPace is how long each part of a provider's work takes.
const providerPace = 8 * time.Second

// managed is a cluster that its provider runs. It has one pool.
type managed struct {
	master  worker
	workers []*worker
	size    int
	created int
	// classic reloads a worker under its id. Otherwise it gets a successor, which appears after lag.
	classic bool
	lag     time.Duration
	// spoiled leaves the next worker that is replaced sick.
	spoiled bool
	// exhausted has successors fail, withheld is how many will never come, and lost how many have not.
	exhausted      bool
	withheld, lost int
	// unbalanced tells that automatic rebalancing is off, so that no successor comes.
	unbalanced bool
}

type worker struct {
	id      string
	version desired.Version
	busy    string
	// updated tells that the provider brought it to its version, and registered that it has a Node.
	leaving, updated, registered bool
	sick, cordoned, drained      bool
	budgeted, failed             bool
	struck                       time.Time
}

func newManaged(version desired.Version, workers int) *managed {
	m := &managed{master: worker{id: "master", version: version}, size: workers}
	for range workers {
		m.hire().registered = true
	}
	return m
}

func (m *managed) hire() *worker {
	m.created++
	w := &worker{id: "w" + strconv.Itoa(m.created), version: m.master.version}
	m.workers = append(m.workers, w)
	return w
}

// worker returns the worker or the master with an id, or nil.
func (m *managed) worker(id string) *worker {
	if i := slices.IndexFunc(m.workers, func(w *worker) bool { return w.id == id }); i >= 0 {
		return m.workers[i]
	}
	if id == m.master.id {
		return &m.master
	}
	return nil
}

func (w *worker) healthy() bool { return !w.sick && w.busy == "" }

func (m *managed) observe() *events.Managed {
	seen := &events.Managed{
		ID: m.master.id, API: check(!m.master.sick, "connection refused"), Pools: map[string]int{"default": m.size + m.lost},
		Master: events.Master{
			Version: m.master.version, Updating: m.master.busy != "", Health: check(!m.master.sick, "the master is in error"),
			Offered: []desired.Version{{Major: 1, Minor: 34, Patch: 3}, {Major: 1, Minor: 35, Patch: 1}, {Major: 1, Minor: 36}},
		},
	}
	if seen.InPlace = m.classic; m.unbalanced {
		seen.Unbalanced = []string{"default"}
	}
	for _, w := range m.workers {
		shown := events.ManagedWorker{
			ID: w.id, Pool: "default", Runs: w.version.String(), Target: m.master.version.String(), Version: w.version,
			Busy: w.busy, Leaving: w.leaving, Health: check(w.healthy(), "its Node is not Ready"), Cordoned: w.cordoned && seen.API.OK,
		}
		if w.failed {
			shown.Runs, shown.Version, shown.Health = "", desired.Version{}, check(false, "provision_failed")
		}
		if w.registered {
			shown.Name = w.id
		}
		seen.Workers = append(seen.Workers, shown)
	}
	return seen
}

// managedSteps take the place of [steps] on a managed cluster.
var managedSteps = map[events.Step]func(*Job) []phase{
	events.UpdateMaster:  updateMaster,
	events.Drain:         drainWorker,
	events.ReplaceWorker: replaceWorker,
	events.Uncordon:      uncordonWorker,
}

func updateMaster(j *Job) []phase {
	master := &j.managed.master
	return []phase{j.order("asked", func() {
		if master.busy == "" && master.version.Compare(j.Version) < 0 {
			master.busy = "updating"
			j.later(2*providerPace, func() { master.busy, master.version = "", j.Version })
		}
	})}
}

// editWorker is a phase that changes a worker's Node, if it is still there.
func (j *Job) editWorker(name string, edit func(*worker)) phase {
	return j.order(name, func() {
		if w := j.managed.worker(j.Order.Server); j.need(!j.managed.master.sick, events.Transient, "the API does not answer") && w != nil {
			edit(w)
		}
	})
}

func drainWorker(j *Job) []phase {
	return []phase{
		j.editWorker("cordoned", func(w *worker) { w.cordoned = true }),
		j.editWorker("evicted", func(w *worker) {
			w.drained = j.need(!w.budgeted || slices.Contains(j.Waived, events.CheckBudget), events.Permanent, "a budget holds its pod")
			w.cordoned = w.drained
		}),
	}
}

func uncordonWorker(j *Job) []phase {
	return []phase{j.editWorker("uncordoned", func(w *worker) { w.cordoned, w.drained = false, false })}
}

func replaceWorker(j *Job) []phase {
	m := j.managed
	return []phase{j.editWorker("asked", func(w *worker) {
		switch {
		case w.busy != "" || w.version == m.master.version && !w.failed:
		case m.classic:
			j.provision(w)
		case !j.need(!m.unbalanced, events.Transient, "its pool has automatic rebalancing off"):
		default:
			w.busy, w.leaving = "deleting", true
			j.later(providerPace, func() { m.workers = slices.DeleteFunc(m.workers, func(other *worker) bool { return other == w }) })
			if m.withheld > 0 {
				m.withheld, m.lost, m.size = m.withheld-1, m.lost+1, m.size-1
				return
			}
			j.later(m.lag, func() { j.provision(m.hire()) })
		}
	})}
}

func (w *World) provision(fresh *worker) {
	m := w.managed
	fresh.busy = "provisioning"
	w.later(providerPace, func() {
		if m.exhausted {
			fresh.busy, fresh.failed, fresh.sick = "", true, true
			return
		}
		fresh.busy, fresh.version, fresh.updated, fresh.registered = "", m.master.version, true, true
		fresh.sick, fresh.struck, m.spoiled = m.spoiled, w.now, false
	})
}
