package sim

import (
	"slices"
	"strings"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

var cloudCommands = map[string]func(tr *Transcript, args []string){
	// cloud [balancer] puts the cluster in a cloud, and pool cp|w COUNT sizes one of its pools.
	"cloud": (*Transcript).enterCloud,
	"pool":  func(tr *Transcript, args []string) { tr.pool(args[0]).Count = number(args[1]) },
	// create has pawl make the network, firewall and balancer, and allow RANGE sets who may reach them.
	"create": (*Transcript).createAll,
	"allow":  func(tr *Transcript, args []string) { tr.manifest.Cloud.Create = &desired.Create{Allow: args} },
	// open-port changes the firewall by hand, and delete-part NAME deletes the network, the firewall or the balancer.
	"open-port":   func(tr *Transcript, _ []string) { tr.tamper(append(slices.Clip(tr.admits), "0.0.0.0/0")) },
	"delete-part": func(tr *Transcript, args []string) { tr.deletePart(args[0]) },
	// image POOL NAME changes a pool's.
	"image": func(tr *Transcript, args []string) { tr.pool(args[0]).Image = args[1] },
	// rent load-balancer|volume NAME [retained] is what a controller in the cluster does.
	"rent": func(tr *Transcript, args []string) {
		tr.leftovers = append(slices.Clip(tr.leftovers), events.Leftover{Kind: events.LeftoverKind(args[0]), Name: args[1], ID: args[1], Retained: len(args) > 2})
	},
	"surroundings": func(tr *Transcript, _ []string) { tr.printf("the cloud has %v and %v", tr.made, tr.leftovers) },
	// outage transient|permanent|off is the cloud API's.
	"outage": func(tr *Transcript, args []string) {
		if tr.outage = nil; args[0] != "off" {
			tr.outage = &events.Fault{Kind: events.FaultKind(args[0]), Message: "the cloud answers with an error"}
		}
	},
	// miss HOST TIMES has the cloud deny a server for a while, and vanish HOST... deletes it.
	"miss": func(tr *Transcript, args []string) { tr.named(args[0]).missed = number(args[1]) },
	"vanish": each(func(w *World, h *host) {
		w.vanished = append(w.vanished, h)
		w.destroy(h)
	}),
	"servers": (*Transcript).printServers,
	// rename HOST NAME changes what the cloud calls a server.
	"rename": func(tr *Transcript, args []string) { tr.named(args[0]).called = args[1] },
	// ask-as HOST NAME has a kubelet ask for a serving certificate with a name that its host does not show.
	"ask-as": func(tr *Transcript, args []string) {
		h := tr.named(args[0])
		h.asking, h.alias = true, args[1]
	},
	// project wrong|right is where the credentials lead, and rotate changes them.
	"project": func(tr *Transcript, args []string) { tr.astray = args[0] == "wrong" },
	"rotate":  func(tr *Transcript, _ []string) { tr.key++ },
	// raze deletes the cloud's balancer.
	"raze": func(tr *Transcript, _ []string) { tr.razed, tr.members = true, nil },
	// unflag HOST... takes the cloud flags off a kubelet.
	"unflag": each(func(_ *World, h *host) { h.kubeletID = "" }),

	// managed vpc|classic WORKERS [LAG] makes the cluster a provider's. LAG is a successor's.
	"managed": (*Transcript).manage,
	// worker ID sick|well|budget|free changes a managed worker, or the master.
	"worker": (*Transcript).changeWorker,
	// spoil leaves the next worker that is replaced sick.
	"spoil": func(tr *Transcript, _ []string) { tr.managed.spoiled = true },
	// exhaust has each successor fail to be provisioned, and withhold N has the next N never come.
	"exhaust":  func(tr *Transcript, _ []string) { tr.managed.exhausted = true },
	"withhold": func(tr *Transcript, args []string) { tr.managed.withheld = number(args[0]) },
	// rebalancing on|off is the pool's, without which a replaced worker would get no successor.
	"rebalancing": func(tr *Transcript, args []string) { tr.managed.unbalanced = args[0] == "off" },
	"workers":     (*Transcript).printWorkers,
}

func (tr *Transcript) enterCloud(args []string) {
	m := &tr.manifest
	m.Cloud = desired.Cloud{ID: "simulated", Hetzner: &desired.Hetzner{Network: "private", SSHKeys: []string{"ops"}}}
	if tr.balanced = slices.Contains(args, "balancer"); tr.balanced {
		m.Cloud.Hetzner.LoadBalancer, m.Endpoint.Host = "api", ""
	}
}

func (tr *Transcript) createAll([]string) {
	tr.enterCloud([]string{"balancer"})
	tr.manifest.Cloud.Hetzner, tr.manifest.Cloud.Create = &desired.Hetzner{SSHKeys: []string{"ops"}}, &desired.Create{Allow: []string{office}}
}

func (s *sim) pool(name string) *desired.Pool {
	pools := &s.manifest.Pools
	i := slices.IndexFunc(*pools, func(p desired.Pool) bool { return p.Name == name })
	if i < 0 {
		i, *pools = len(*pools), append(*pools, desired.Pool{Name: name, ControlPlane: name == "cp", Type: "small", Image: "debian"})
	}
	return &(*pools)[i]
}

func (tr *Transcript) manage(args []string) {
	m := &tr.manifest
	m.Cloud, m.Endpoint = desired.Cloud{IBM: &desired.IBM{Cluster: clusterName}}, desired.Endpoint{}
	tr.managed = newManaged(m.Kubernetes, number(args[1]))
	if tr.managed.classic = args[0] == "classic"; len(args) > 2 {
		tr.managed.lag = duration(args[2])
	}
}

func (tr *Transcript) changeWorker(args []string) {
	w := tr.managed.worker(args[0])
	switch args[1] {
	case "sick", "well":
		w.sick, w.struck = args[1] == "sick", tr.now
	default:
		w.budgeted = args[1] == "budget"
	}
}

func (tr *Transcript) printServers([]string) {
	var servers []string
	for _, h := range tr.hosts {
		text := h.name + " at " + h.ip
		if slices.Contains(tr.members, h) {
			text += " (member)"
		}
		if node := h.node(); node != nil && node.placed {
			text += " (" + node.providerID + ")"
		}
		servers = append(servers, text)
	}
	tr.printf("%s", strings.TrimSpace("servers: "+strings.Join(servers, ", ")))
}

func (tr *Transcript) printWorkers([]string) {
	all := []string{"master " + tr.managed.master.version.String()}
	for _, w := range tr.managed.workers {
		text := strings.TrimSpace(w.id + " " + w.version.String() + " " + w.busy)
		if w.failed {
			text = w.id + " failed"
		}
		if w.cordoned {
			text += " cordoned"
		}
		all = append(all, text)
	}
	tr.printf("%s", strings.Join(all, ", "))
}
