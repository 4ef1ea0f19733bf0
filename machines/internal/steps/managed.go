package steps

import (
	"fmt"
	"slices"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines/internal/facts"
)

var managed = table{
	events.UpdateMaster: {
		event: facts.Change, fits: onPlanes, effects: does(events.CallsCloud, events.InstallsAPI), forecast: outcome.updateMaster,
		request: func(r request) { requestWorker(r); r.Version = r.s.Manifest.Kubernetes },
	},
	events.Drain: {
		event: facts.Visit, fits: onWorkers, part: leadUp, effects: does(events.CallsCloud, events.TakesOut),
		request: func(r request) { requestWorker(r); requestDrain(r) }, forecast: func(o outcome) { o.worker().Cordoned = true },
	},
	events.ReplaceWorker: {
		event: facts.Change, fits: func(s *facts.State, n *facts.Node) bool { return !n.IsPlane() && s.Outdated(n) },
		part: change, effects: does(events.CallsCloud, events.TakesOut, events.StopsPods, events.InstallsKubelet),
		request: requestWorker, forecast: func(o outcome) { w := o.worker(); w.Cordoned, w.Runs, w.Health = false, w.Target, pass },
	},
	events.Uncordon: {
		event: facts.Tend, fits: onWorkers, part: windUp, effects: does(events.CallsCloud, events.Uncordons), unlisted: true,
		request: requestWorker, forecast: func(o outcome) { o.worker().Cordoned = false },
	},
}

func onWorkers(_ *facts.State, n *facts.Node) bool { return !n.IsPlane() }

func requestWorker(r request) { r.Order.Server, r.Order.Name = r.n.Server.ID, r.n.Worker.Name }

func (o outcome) worker() *events.ManagedWorker {
	workers := o.cloud.Managed.Workers
	if i := slices.IndexFunc(workers, func(w events.ManagedWorker) bool { return w.ID == o.r.Order.Server }); i >= 0 {
		return &workers[i]
	}
	return &events.ManagedWorker{}
}

// updateMaster also gives the workers a new target, whose build only the provider knows.
func (f *Forecast) updateMaster() {
	m, target := f.cloud.Managed, f.s.Manifest.Kubernetes
	m.Master.Updating = false
	if !facts.Older(m.Master.Version, target) {
		return
	}
	m.Master.Version = target
	for i, w := range m.Workers {
		if facts.Older(w.Version, target) {
			m.Workers[i].Target = target.String()
		}
	}
}

// assumeProviderDone assumes that the provider finishes what it is doing.
func (f *Forecast) assumeProviderDone(m *events.Managed) {
	m.API, m.Master.Health, m.Unbalanced = pass, pass, nil
	if m.Master.Updating {
		f.updateMaster()
	}
	m.Workers = slices.DeleteFunc(m.Workers, func(w events.ManagedWorker) bool { return w.Leaving })
	for i := range m.Workers {
		w := &m.Workers[i]
		w.Health = pass
		if w.Busy != "" {
			w.Busy, w.Runs = "", w.Target
		}
	}
	for pool, short := range facts.Vacancies(m) {
		for i := range min(short, facts.MaxBlockers) {
			m.Workers = append(m.Workers, events.ManagedWorker{ID: fmt.Sprint("new ", pool, i), Pool: pool, Health: pass})
		}
	}
}
