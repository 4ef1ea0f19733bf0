package sim

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// A cloud has a server for every host. It is there only for a manifest that names it.
type cloud struct {
	// outage is what its API answers in place of anything else.
	outage *events.Fault
	// balanced tells that the balancer is the cloud's, and so reaches only its members.
	balanced bool
	members  []*host
	created  int
	// astray has the credentials lead to an empty project, and razed tells that the balancer is gone.
	astray, razed bool
	// key counts the times that the credentials have changed.
	key int
	// managed is set if the provider runs the cluster.
	managed *managed
	surroundings
}

// A server is what the cloud knows of a host.
type server struct {
	id string
	// pool is set if the cluster owns it.
	pool           string
	starting, gone bool
	// missed is how many more times the cloud will say, wrongly, that it is gone.
	missed int
	// called is its name in the cloud, if that is not the host's.
	called string
	// image is the one that it was created from, and firewalled tells that the cloud keeps SSH from it.
	image      string
	firewalled bool
}

const noBalancer = `load balancer "api": the project has none`

// bootTime is how long a new server takes to start.
const bootTime = 5 * time.Second

func (h *host) providerID() string { return "hcloud://" + h.id }

func (w *World) observeCloud(ask events.CloudRequested) (seen events.CloudObserved) {
	switch {
	case w.outage != nil:
		return events.CloudObserved{Fault: w.outage}
	case w.managed != nil:
		return events.CloudObserved{Managed: w.managed.observe()}
	case w.razed && !ask.Destroying:
		return events.CloudObserved{Fault: &events.Fault{Kind: events.Permanent, Message: noBalancer, Fix: "create it"}}
	case w.razed:
		seen.Missing = noBalancer
	}
	if ask.Cloud.Controller == desired.InstallController {
		seen.Controller = strconv.Itoa(w.key)
	}
	for _, h := range w.hosts {
		s := events.Server{ID: h.id, Name: cmp.Or(h.called, h.name), ProviderID: h.providerID(), Status: h.status(), PrivateAddress: h.ip}
		if h.pool != "" {
			s.Pool, s.Role = h.pool, h.role
		}
		if slices.ContainsFunc(ask.Pools, func(p events.PoolSpec) bool { return p.Name == h.pool && p.Image != h.image }) {
			s.Outdated = "the image " + h.image
		}
		for _, sought := range ask.Hosts {
			if sought.Server == h.id || slices.Contains(sought.Addresses, h.ip) {
				s.Node = sought.Node
			}
		}
		switch {
		case w.astray:
		case h.missed > 0 && slices.Contains(ask.Known, h.id):
			h.missed--
		case s.Pool != "" || s.Node != "":
			seen.Servers = append(seen.Servers, s)
		}
	}
	if ask.Infrastructure {
		seen.Infrastructure = w.surveyInfrastructure(ask.Cloud, ask.Destroying)
	}
	if ask.Infrastructure && ask.Destroying && !w.astray {
		seen.Leftovers = w.claimed
	}
	if ask.Cloud.HasBalancer() && !w.razed && (!ask.Cloud.OwnBalancer() || !w.lacksPart("balancer") && !w.astray) {
		seen.Balancer = &events.Balancer{Address: BalancerHost}
		for _, h := range w.members {
			seen.Balancer.Members = append(seen.Balancer.Members, events.Backend{Server: h.id, Health: check(h.serves() && w.Balancer != Broken, "unhealthy")})
		}
	}
	return seen
}

func (h *host) status() events.ServerStatus {
	switch {
	case h.starting:
		return events.ServerStarting
	case h.down:
		return events.ServerStopped
	}
	return events.ServerRunning
}

// order is a phase that the cloud's API must answer.
func (j *Job) order(name string, do func()) phase {
	return phase{name, func() {
		if j.fault = j.outage; j.fault == nil {
			do()
		}
	}}
}

func createServer(j *Job) []phase {
	return []phase{
		j.order("created", func() {
			walled := j.manifest.Cloud.Create == nil || !j.lacksPart("firewall")
			if j.byName[j.Order.Name] == nil && j.need(walled, events.Permanent, "the project has no firewall") {
				h := j.create(j.manifest, j.Order.Pool, j.Order.Name)
				h.starting, h.down = true, true
				j.later(bootTime, func() { h.starting, h.down, h.struck = false, h.gone, j.now })
			}
			j.delay = bootTime
		}),
		j.order("running", func() {}),
	}
}

func (w *World) create(m *desired.Cluster, pool, name string) *host {
	role, image := events.Worker, ""
	for _, p := range m.Pools {
		if p.Name == pool {
			if image = p.Image; p.ControlPlane {
				role = events.ControlPlane
			}
		}
	}
	w.created++
	h := w.add(name, "10.2."+strconv.Itoa(w.created/250)+"."+strconv.Itoa(w.created%250), role)
	h.pool, h.image = pool, image
	h.firewalled = w.shutsOut(h)
	return h
}

func deleteServer(j *Job) []phase {
	return []phase{
		j.order("withdrawn", func() { j.withdraw(j.Order.Server) }),
		j.order("deleted", func() {
			if h := j.withID(j.Order.Server); h != nil && !j.astray {
				j.destroy(h)
			}
		}),
	}
}

func (w *World) withID(id string) *host {
	if i := slices.IndexFunc(w.hosts, func(h *host) bool { return h.id == id }); i >= 0 {
		return w.hosts[i]
	}
	return nil
}

func (w *World) withdraw(id string) {
	w.members = slices.DeleteFunc(w.members, func(h *host) bool { return h.id == id })
}

// destroy deletes a server. A cloud controller then deletes its Node.
func (w *World) destroy(h *host) {
	if node := h.node(); node != nil && node.providerID != "" && h.cluster.controller {
		delete(h.cluster.nodes, h.name)
	}
	h.reinstall()
	h.gone, h.down = true, true
	w.withdraw(h.id)
	w.hosts = slices.DeleteFunc(slices.Clone(w.hosts), func(other *host) bool { return other == h })
	delete(w.byName, h.name)
}

func setMembers(j *Job) []phase {
	return []phase{j.order("set", func() {
		for _, m := range j.Order.Remove {
			j.withdraw(m.Server)
		}
		for _, m := range j.Order.Add {
			if h := j.withID(m.Server); h != nil && !slices.Contains(j.members, h) {
				j.members = append(j.members, h)
			}
		}
	})}
}
