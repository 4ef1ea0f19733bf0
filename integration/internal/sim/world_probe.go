package sim

import (
	"cmp"
	"maps"
	"slices"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

const noCluster = "no control plane that answers holds the cluster"

func check(ok bool, otherwise string) events.Check {
	if ok {
		return events.Check{OK: true}
	}
	return events.Check{Saw: otherwise}
}

func noRoute() *events.Fault {
	return &events.Fault{Kind: events.Transient, Message: "no route to host", Fix: "check that the host is up"}
}

// A round is the probe's work on one request.
type round struct {
	*World
	ask events.ProbeRequested
	// entry is the control plane through which the API is read, if any holds the cluster.
	entry *host
}

// Answer returns what a probe or a cloud's service says to a request that changes nothing.
func (w *World) Answer(request events.Event) []events.Event {
	if ask, ok := request.Data.(events.CloudRequested); ok {
		return []events.Event{request.Answer(request.Service(), w.observeCloud(ask))}
	}
	return w.probe(request)
}

func (w *World) probe(request events.Event) []events.Event {
	r := round{World: w, ask: request.Data.(events.ProbeRequested)}
	for _, t := range r.ask.Planes {
		if h := w.at(&t); r.trusts(h) && (r.entry == nil || !r.entry.serves()) {
			r.entry = h
		}
	}
	answers := make([]events.Event, 0, len(r.ask.Targets)+1)
	for _, t := range r.ask.Targets {
		answer := request.Answer(events.Probe, r.observeHost(t))
		answer.Node = t.ID
		answers = append(answers, answer)
	}
	if r.ask.Cluster {
		answers = append(answers, request.Answer(events.Probe, r.observeCluster()))
	}
	return answers
}

// api tells whether the API answers an administrator.
func (r round) api() events.Check {
	switch {
	case r.entry == nil:
		return check(false, noCluster)
	case !r.entry.serves():
		return check(false, "the API server on "+r.entry.name+" is not ready")
	}
	return check(r.entry.cluster.used, "forbidden")
}

func (r round) observeHost(t events.Target) events.HostObserved {
	h := r.at(&t)
	if h.unreachable() {
		return events.HostObserved{Fault: noRoute()}
	}
	if t.Host.SSH.User == "nobody" {
		return events.HostObserved{Fault: &events.Fault{Kind: events.Permanent, Message: "the login was refused", Fix: "check ssh.user"}}
	}
	trust, accepted := r.keyTrust(t, h)
	if !accepted || !r.showsKey(t) {
		return events.HostObserved{Fault: &events.Fault{Kind: events.Permanent, Message: "its host key has changed", Fix: "find out why"}}
	}
	seen := events.HostObserved{
		Keys: h.keys(), KeyTrust: trust, StaleKeys: r.staleKeys(h), Cluster: h.clusterName(), Remains: h.remains, Sections: h.sections,
		Settings: h.digests, Fetched: h.fetched, Operation: h.operation, Maintenance: h.maintenance, Updates: h.updates, RebootRequired: h.rebootRequired,
		Name: h.name, IP: h.ip, System: h.system,
		Unfinished: h.mark, Prepared: h.prepared,
		Lineage: r.lineageOf(h), Backup: h.backup, Certificates: r.certificates(h), Keyrings: h.keyrings(),
		Traces: h.traces(), CA: h.ca(), Enrolled: h.enrolled, Uncertified: h.enrolled && h.asking,
		Runtime: check(h.runtimeRuns(), "containerd is inactive"),
		Lookup:  r.api(), KubeletCloud: events.KubeletCloud{External: h.kubeletID != "", ProviderID: h.kubeletID},
	}
	if seen.Pause = h.pause; h.full {
		seen.Unwritable = "is full"
	}
	if seen.FollowsPeer = events.IsPublic(t.Host.Address) && t.Host.PrivateAddress == "" && (!h.enrolled || h.mark.Stage != ""); seen.FollowsPeer {
		seen.IP = cmp.Or(h.system.AddressToward(r.ask.Peer), t.Host.Address)
	}
	if h.job != nil {
		seen.Running = h.job.Step
	}
	if h.cluster != nil {
		seen.Kubelet = check(h.kubeletRuns(), "connection refused")
	}
	if p := h.plane; p != nil {
		seen.System.Ports = []int{2379, 2380, 6443, 10250, 10257, 10259}
		seen.Plane = &events.PlaneFacts{
			Version: p.version, Endpoint: p.endpoint, Pods: p.pods, Services: p.services,
			Oldest: p.scheduler, EtcdVersion: p.etcd, Encryption: p.encryption,
			Database: events.Database{Leader: h.cluster.member(h.ip) == 0},
			API:      check(h.serves(), "not ready"), Etcd: check(h.etcdServes(), "not ready"),
			ControllerManager: check(h.runs(events.PartControllerManager), "connection refused"),
			Scheduler:         check(h.runs(events.PartScheduler), "connection refused"),
		}
		if p.encryption != "" {
			seen.Plane.PawlKeyFile = "/etc/kubernetes/pawl/encryption/" + string(p.encryption) + ".yaml"
		}
	}
	r.compareHost(h, &seen)
	seen.Endpoint, seen.EndpointAnswers = r.endpoint(h, t.Role)
	if seen.Lookup.OK {
		r.observePaths(h, &seen)
		if seen.Node = r.observeNode(h.name, t.Host); seen.Node != nil && h.asking {
			h.showRequest(seen.Node)
		}
		if seen.Node != nil && h.enrolled && r.restoreUnfinished() {
			seen.Node.Version = h.binary // the Node's may be from the archive
		}
	}
	return seen
}

func (h *host) traces() []string {
	var paths []string
	if h.plane != nil {
		paths = append(paths, "/etc/kubernetes/admin.conf")
	}
	if h.enrolled {
		paths = append(paths, "/etc/kubernetes/kubelet.conf")
	}
	if h.cluster != nil {
		paths = append(paths, "/etc/kubernetes/pki/ca.crt")
	}
	if h.etcdData {
		paths = append(paths, "/var/lib/etcd/member")
	}
	return paths
}

func (r round) endpoint(from *host, role events.Role) (ready events.Check, answers bool) {
	c := r.behind(r.ask.Endpoint, from)
	switch {
	case r.entry == nil:
		return check(false, noCluster), c != nil && role == events.ControlPlane
	case c == nil:
		return check(false, "no answer"), false
	}
	return check(c.ca == r.entry.ca(), "certificate signed by unknown authority"), true
}

func (r round) observeNode(name string, want desired.Host) *events.NodeFacts {
	c := r.entry.cluster
	node := c.nodes[name]
	if node == nil {
		return nil
	}
	alive := r.alive(node)
	facts := &events.NodeFacts{
		IP: node.ip, Version: node.version, Cordoned: node.cordonedFor, Schedulable: !node.cordoned, Group: node.labels[r.ask.GroupBy],
		ProviderID: node.providerID, Placed: node.placed, Uninitialized: node.uninitialized, Retainted: node.retainted, Maintenance: node.maintenance,
		Ready:   check(alive, "Kubelet stopped posting node status"),
		Flannel: check(alive || !c.flannel, "its pod is not ready"),
	}
	if alive && !c.networked() {
		facts.Ready, facts.LacksNetwork = check(false, "container runtime network not ready"), true
	}
	if !maps.Equal(node.labels, want.Labels) || node.group != want.Group {
		facts.Drift = []string{"its labels differ"}
	}
	return facts
}

func (r round) alive(node *kubeNode) bool {
	h := r.byAddress[node.ip]
	return h != nil && h.node() == node && h.kubeletRuns() && !h.sick && !h.cutOff()
}

func (r round) observeCluster() events.ClusterObserved {
	seen := events.ClusterObserved{API: r.api(), Etcd: check(false, noCluster), Archive: r.readArchive(r.ask.Origin)}
	if r.entry == nil {
		return seen
	}
	c := r.entry.cluster
	if seen.Etcd = check(slices.ContainsFunc(r.ask.Planes, func(t events.Target) bool { return r.at(&t).cluster == c && r.at(&t).etcdServes() }), "etcd has no leader"); seen.Etcd.OK {
		seen.EtcdID, seen.Members = "etcd-of-"+c.ca, slices.Clone(c.members)
		seen.Alarms = c.alarms()
	}
	if seen.API.OK {
		seen.Flannel, seen.Tokens, seen.Addons = c.flannel, len(c.tokens), c.addons
		seen.Version, seen.Settings, seen.PodNetwork = c.version, c.digests, &events.NetworkFacts{PodNetwork: c.network}
		seen.DNS = &events.DNSFacts{Ready: check(!r.deadDNS && c.networked(), "its pod is not ready")}
		r.observeNodes(&seen)
		r.observeMachines(&seen)
		if seen.Rotations = c.rotations; r.ask.Holders != nil && (r.ask.Census || c.rotations[r.ask.Holders.Keys].Pass == events.PassIssue) {
			seen.Holders = r.holders(r.ask.Holders)
		}
		if r.ask.Leftovers {
			seen.Leftovers = r.leftovers
		}
		r.observeLosses(&seen)
		r.compareCluster(&seen)
		if len(r.ask.Checks) > 0 {
			seen.Checks = map[string]events.Check{}
		}
		for _, own := range r.ask.Checks {
			seen.Checks[own.Name] = check(!r.failing[own.Name], "its condition is False")
		}
	}
	return seen
}

func (r round) observeNodes(seen *events.ClusterObserved) {
	c := r.entry.cluster
	seen.NodeCount = len(c.nodes)
	for name, node := range c.nodes {
		sighting := events.Sighting{Name: name, IP: node.ip, Role: events.Worker, Version: node.version}
		if node.plane {
			sighting.Role = events.ControlPlane
			if seen.OldestPlane.IsZero() || node.version.Compare(seen.OldestPlane) < 0 {
				seen.OldestPlane = node.version
			}
		}
		if seen.Oldest.Name == "" || cmp.Or(node.version.Compare(seen.Oldest.Version), cmp.Compare(name, seen.Oldest.Name)) < 0 {
			seen.Oldest = sighting
		}
		if slices.Contains(r.ask.Find, name) || slices.Contains(r.ask.Find, node.ip) {
			seen.Found = append(seen.Found, sighting)
		}
		if r.ask.Census {
			seen.Nodes = append(seen.Nodes, name)
		}
		if !r.alive(node) || !c.networked() {
			seen.NotReady = append(seen.NotReady, name)
		}
		if node.cordoned && node.cordonedFor != "" {
			seen.Cordoned = append(seen.Cordoned, name)
		}
		if node.maintenance != nil {
			seen.Maintenance = append(seen.Maintenance, *node.maintenance)
		}
	}
	slices.SortFunc(seen.Maintenance, func(a, b events.Maintenance) int { return cmp.Compare(a.Node, b.Node) })
	slices.Sort(seen.Cordoned)
	slices.Sort(seen.Nodes)
	slices.Sort(seen.NotReady)
	slices.SortFunc(seen.Found, func(a, b events.Sighting) int { return cmp.Compare(a.Name, b.Name) })
}
