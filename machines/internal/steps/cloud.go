package steps

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines/internal/drift"
	"github.com/pawl/pawl/machines/internal/facts"
)

var cloudSteps = table{
	events.CreateServer: {
		event: facts.Create, fits: func(_ *facts.State, n *facts.Node) bool { return n.Pool != "" },
		effects: does(events.CallsCloud, events.CreatesServer), work: joinWork, exempt: rejoins, forecast: outcome.createServer,
		request: func(r request) { r.Order.Name, r.Order.Pool, r.Order.Zone = r.n.Host.Name, r.n.Pool, r.n.Zone },
	},
	events.DeleteServer: {
		event: facts.Delete, fits: func(_ *facts.State, n *facts.Node) bool { return n.Pool != "" && n.Server.ID != "" }, part: removal, optional: true,
		effects: does(events.CallsCloud, events.TakesOut, events.StopsPods, events.Wipes, events.DeletesServer), onPlane: stopsPlane,
		request: func(r request) { r.Order.Server, r.Order.Name = r.n.Server.ID, r.n.Host.Name },
		forecast: func(o outcome) {
			o.cloud.Servers = slices.DeleteFunc(o.cloud.Servers, func(s events.Server) bool { return s.ID == o.r.Order.Server })
			if b := o.cloud.Balancer; b != nil {
				b.Members = slices.DeleteFunc(b.Members, drift.Backend(o.n).Is)
			}
		},
	},
	events.SetMembers: {
		event: facts.Visit, orCluster: true, fits: onPlanes, part: removal, effects: does(events.CallsCloud), onPlane: does(events.TakesOut), unlisted: true,
		request: func(r request) { r.Order.Add, r.Order.Remove = drift.Balancer(r.s, r.n) },
		forecast: func(o outcome) {
			b, order := o.cloud.Balancer, o.r.Order
			b.Members = slices.DeleteFunc(b.Members, func(m events.Backend) bool {
				return slices.Contains(order.Remove, events.Backend{Server: m.Server, Address: m.Address})
			})
			for _, m := range order.Add {
				b.Members = append(b.Members, events.Backend{Server: m.Server, Address: m.Address, Health: pass})
			}
		},
	},
	events.InstallController: {
		effects: does(events.CallsAPI, events.Deploys, events.MayReapNodes), request: requestController,
		forecast: func(o outcome) {
			for _, n := range o.s.Listed() {
				if node := o.hostOf(n).Node; node != nil {
					node.ProviderID = cmp.Or(node.ProviderID, o.r.ProviderIDs[n.Name()])
				}
			}
			o.initializeNodes()
			o.store()
		},
	},
	events.Identify: {
		event: facts.Change, part: change, effects: restarts(events.CallsAPI, events.Identifies), exempt: registeredAgain,
		forecast: func(o outcome) {
			o.host.KubeletCloud = events.KubeletCloud{External: !o.n.Host.OutsideCloud, ProviderID: o.r.ProviderID}
			node := o.node()
			node.ProviderID, node.Placed, node.Uninitialized, node.Retainted = o.r.ProviderID, true, false, false
			o.change()
		},
	},
}

// requestController has the provider IDs that Nodes must be given before the controller
// runs: it deletes one that is not Ready and that it cannot find.
func requestController(r request) {
	s, ids := r.s, map[string]string{}
	r.Version, r.Parts = drift.ControllerVersion(s), []events.Part{events.PartCloudController}
	r.Settings = events.Settings{events.PartCloudController: drift.ControllerDigest(s)}
	for _, n := range s.InScope() {
		switch id := s.ProviderID(n); {
		case s.MayLackID(n) && id != "":
			ids[n.Name()] = id
		case n.Consent != "" || !n.Member() && s.AccountedFor(n) && n.Answers():
			ids[n.Name()] = ""
		}
	}
	if len(ids) > 0 {
		r.ProviderIDs = ids
	}
}

// createServer foresees a server that is large enough for anything.
func (o outcome) createServer() {
	const plenty = 1 << 20
	name, id := o.r.Order.Name, "new "+o.r.Order.Name
	o.cloud.Servers = append(o.cloud.Servers, events.Server{
		ID: id, Name: name, ProviderID: "planned://" + id, Status: events.ServerRunning, PrivateAddress: name, Pool: o.n.Pool,
	})
	*o.host = events.HostObserved{Name: name, IP: name, Endpoint: o.cluster.API, Lookup: o.cluster.API, System: events.System{
		MachineID: id, Family: "debian", Arch: "amd64", Systemd: true, CPUs: plenty, MemoryMiB: plenty, FreeMiB: plenty, Addresses: []string{name},
	}}
}

// initializeNodes assumes that the cloud controller labels each Node that it can find.
func (f *Forecast) initializeNodes() {
	for _, h := range f.hosts {
		if h.Node != nil && h.Node.Uninitialized && h.Node.ProviderID != "" {
			h.Node.Uninitialized, h.Node.Placed = false, true
		}
	}
}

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
	for pool, short := range m.Vacancies() {
		for i := range min(short, events.MaxBlockers) {
			m.Workers = append(m.Workers, events.ManagedWorker{ID: fmt.Sprint("new ", pool, i), Pool: pool, Health: pass})
		}
	}
}
