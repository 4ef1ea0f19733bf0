package machines_test

import (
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
	*world
	ask events.ProbeRequested
	// entry is the control plane through which the API is read, if any holds the cluster.
	entry *host
}

func (w *world) probe(request events.Event) []events.Event {
	r := round{world: w, ask: request.Data.(events.ProbeRequested)}
	for _, t := range r.ask.Planes {
		h := w.at(&t)
		holds := !h.down && h.plane != nil && (r.ask.CA == "" || r.ask.CA == h.ca())
		if holds && (r.entry == nil || !r.entry.serves()) {
			r.entry = h
		}
	}
	var answers []events.Event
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
	if h.down {
		return events.HostObserved{Fault: noRoute()}
	}
	seen := events.HostObserved{
		Name: h.name, IP: h.ip, System: h.system,
		Unfinished: h.mark, Prepared: h.prepared, Configured: h.configured,
		Traces: h.traces(), CA: h.ca(), Enrolled: h.enrolled,
		Runtime: check(h.prepared != "", "containerd is inactive"),
		Lookup:  r.api(),
	}
	if h.job != nil {
		seen.Running = h.job.Step
	}
	if h.cluster != nil {
		seen.Kubelet = check(h.enrolled, "connection refused")
	}
	if p := h.plane; p != nil {
		up, serving := check(p.running, "connection refused"), check(h.serves(), "not ready")
		seen.System.Ports = []int{2379, 2380, 6443, 10250, 10257, 10259}
		seen.Plane = &events.PlaneFacts{
			Version: p.version, Endpoint: p.endpoint, Pods: p.pods, Services: p.services,
			API: serving, Etcd: serving, ControllerManager: up, Scheduler: up,
		}
	}
	seen.Endpoint, seen.EndpointAnswers = r.endpoint(h, t.Role)
	if seen.Lookup.OK {
		seen.Node = r.observeNode(h.name, t.Host)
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
	return check(c == r.entry.cluster, "certificate signed by unknown authority"), true
}

func (r round) observeNode(name string, want desired.Host) *events.NodeFacts {
	c := r.entry.cluster
	node := c.nodes[name]
	if node == nil {
		return nil
	}
	h := r.byAddress[node.ip]
	alive := h != nil && !h.down && h.cluster == c && h.enrolled
	facts := &events.NodeFacts{
		IP: node.ip, Version: node.version,
		Ready:   check(alive, "Kubelet stopped posting node status"),
		Flannel: check(alive || !c.flannel, "its pod is not ready"),
	}
	if alive && !c.flannel {
		facts.Ready, facts.LacksNetwork = check(false, "container runtime network not ready"), true
	}
	if !maps.Equal(node.labels, want.Labels) {
		facts.Drift = []string{"its labels differ"}
	}
	return facts
}

func (r round) observeCluster() events.ClusterObserved {
	seen := events.ClusterObserved{API: r.api(), Etcd: check(false, noCluster)}
	if r.entry == nil {
		return seen
	}
	c := r.entry.cluster
	if seen.Etcd = check(r.entry.serves(), "etcd has no leader"); seen.Etcd.OK {
		seen.EtcdID, seen.Members = "etcd-of-"+c.ca, slices.Clone(c.members)
	}
	if seen.API.OK {
		seen.Flannel, seen.Tokens = c.flannel, len(c.tokens)
		if r.ask.Census {
			seen.Nodes = slices.Sorted(maps.Keys(c.nodes))
		}
	}
	return seen
}
