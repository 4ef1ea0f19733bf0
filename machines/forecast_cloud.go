package machines

import (
	"fmt"
	"slices"

	"github.com/pawl/pawl/events"
)

// copyOf returns an answer whose lists a forecast can change.
func copyOf(facts events.CloudObserved) events.CloudObserved {
	facts.Servers = slices.Clone(facts.Servers)
	if facts.Balancer != nil {
		facts.Balancer = new(*facts.Balancer)
		facts.Balancer.Members = slices.Clone(facts.Balancer.Members)
	}
	if facts.Managed != nil {
		facts.Managed = new(*facts.Managed)
		facts.Managed.Workers = slices.Clone(facts.Managed.Workers)
	}
	return facts
}

// cloudAnswer matches a successor to the server of the host that it shares with its predecessor.
func (f *forecast) cloudAnswer() events.CloudObserved {
	facts := copyOf(f.sky)
	for i, server := range facts.Servers {
		if old := f.byID[server.Node]; old != nil && f.byPlace[old.place] != nil {
			facts.Servers[i].Node = f.byPlace[old.place].id
		}
	}
	return facts
}

// fulfil foresees the steps of a cloud's service.
func (f *forecast) fulfil(step events.Step, o *events.Order, n *node) {
	switch step {
	case events.CreateServer:
		id := "new " + o.Name
		f.sky.Servers = append(f.sky.Servers, events.Server{
			ID: id, Name: o.Name, ProviderID: "planned://" + id, Status: events.ServerRunning, PrivateAddress: o.Name, Pool: o.Pool,
		})
		f.hosts[n.place] = events.HostObserved{Name: o.Name, IP: o.Name, Endpoint: f.whole.API, Lookup: f.whole.API, System: events.System{
			MachineID: id, Family: "debian", Arch: "amd64", Systemd: true, CPUs: minCPUs, MemoryMiB: minMemoryMiB, FreeMiB: minFreeMiB, Addresses: []string{o.Name},
		}}
	case events.DeleteServer:
		f.sky.Servers = slices.DeleteFunc(f.sky.Servers, func(s events.Server) bool { return s.ID == o.Server })
		if b := f.sky.Balancer; b != nil {
			b.Members = slices.DeleteFunc(b.Members, n.backs)
		}
	case events.SetMembers:
		b := f.sky.Balancer
		b.Members = slices.DeleteFunc(b.Members, func(m events.Backend) bool {
			return slices.Contains(o.Remove, events.Backend{Server: m.Server, Address: m.Address})
		})
		for _, m := range o.Add {
			m.Health = pass
			b.Members = append(b.Members, m)
		}
	case events.UpdateMaster:
		f.updateMaster()
	default:
		for i := range f.sky.Managed.Workers {
			if w := &f.sky.Managed.Workers[i]; w.ID == o.Server {
				if w.Cordoned = step == events.Drain; step == events.ReplaceWorker {
					w.Runs, w.Health = w.Target, pass
				}
			}
		}
	}
}

// updateMaster also gives the workers a new target, whose build only the provider knows.
func (f *forecast) updateMaster() {
	m, target := f.sky.Managed, f.manifest.Kubernetes
	if m.Master.Updating = false; !older(m.Master.Version, target) {
		return
	}
	m.Master.Version = target
	for i, w := range m.Workers {
		if older(w.Version, target) {
			m.Workers[i].Target = target.String()
		}
	}
}

// hopeForCloud assumes that the provider finishes what it is doing.
func (f *forecast) hopeForCloud() {
	m := f.sky.Managed
	if m == nil {
		return
	}
	if m.API, m.Master.Health = pass, pass; m.Master.Updating {
		f.updateMaster()
	}
	m.Unbalanced = nil
	m.Workers = slices.DeleteFunc(m.Workers, func(w events.ManagedWorker) bool { return w.Leaving })
	for i := range m.Workers {
		w := &m.Workers[i]
		if w.Busy != "" {
			w.Busy, w.Runs = "", w.Target
		}
		w.Health = pass
	}
	for pool, short := range f.vacancies(m) {
		for i := range min(short, maxBlockers) {
			m.Workers = append(m.Workers, events.ManagedWorker{ID: fmt.Sprint("new ", pool, i), Pool: pool, Health: pass})
		}
	}
}

// install foresees the cloud controller's step.
func (f *forecast) install(r events.StepRequested) {
	for _, n := range f.listed() {
		if h := f.host(n); h.Node != nil && h.Node.ProviderID == "" {
			h.Node.ProviderID = r.ProviderIDs[n.name()]
			f.hosts[n.place] = h
		}
	}
	f.initialize()
}

// initialize assumes that the cloud controller labels each Node that it can find.
func (f *forecast) initialize() {
	for _, n := range f.listed() {
		if h := f.host(n); h.Node != nil && h.Node.Uninitialized && h.Node.ProviderID != "" {
			h.Node.Uninitialized, h.Node.Placed = false, true
			f.hosts[n.place] = h
		}
	}
}
