package machines

import (
	"slices"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// A forecast stands in for the probe and the executor in a plan. It starts from
// what the hosts showed, and each step leaves them as it is meant to.
type forecast struct {
	*State
	hosts map[*node]events.HostObserved
	whole events.ClusterObserved
}

var pass = events.Check{OK: true}

func imagine(s *State) *forecast {
	f := &forecast{State: s, hosts: map[*node]events.HostObserved{}, whole: s.cluster.facts}
	for _, n := range s.listed() {
		f.hosts[n] = *n.facts()
	}
	return f
}

// respond returns what the services would say to an event.
func (f *forecast) respond(e events.Event) []events.Event {
	var said []events.Event
	switch data := e.Data.(type) {
	case events.ProbeRequested:
		for _, t := range data.Targets {
			answer := e.Answer(events.Probe, f.hosts[f.byID[t.ID]])
			answer.Node = t.ID
			said = append(said, answer)
		}
		if data.Cluster {
			said = append(said, e.Answer(events.Probe, f.whole))
		}
	case events.StepRequested:
		claim := e.Answer(events.Executor, events.StepClaimed{StepRef: events.StepRef{ID: data.ID, Step: data.Step}})
		claim.ID = "claim-" + e.ID
		said = append(said, claim)
	case events.StepStarted:
		st, end := f.steps[data.ID], events.StepFinished{StepRef: data.StepRef}
		for _, t := range st.Hosts {
			end.Locked = append(end.Locked, t.ID)
		}
		f.perform(st.Step, st.node)
		said = append(said, e.Answer(events.Executor, end))
	}
	return said
}

func (f *forecast) perform(step events.Step, n *node) {
	h := f.hosts[n]
	switch step {
	case events.Prepare:
		h.Prepared = f.preparation(n)
	case events.Init:
		h.Unfinished = events.Mark{Stage: events.InitWaiting, Digest: f.configuration(n)}
		f.enter(n, &h)
		f.open()
	case events.FinishInit, events.Join:
		h.Unfinished = events.Mark{}
		f.enter(n, &h)
		if step == events.FinishInit {
			f.open()
			f.whole.API = pass
		}
	case events.UndoInit, events.UndoJoin, events.Reset:
		h.Unfinished, h.Traces, h.CA, h.Enrolled, h.Plane, h.Node = events.Mark{}, nil, "", false, nil, nil
		h.System.Ports, h.EndpointAnswers = nil, false
		f.whole.Members = f.membersBut(h.IP)
	case events.InstallNetwork:
		f.whole.Flannel = true
		for n, h := range f.hosts {
			if h.Node != nil && h.Node.LacksNetwork {
				h.Node = f.readyNode(h, h.Node.Drift)
				f.hosts[n] = h
			}
		}
	case events.Label:
		node := *h.Node
		node.Drift = nil
		h.Node = &node
	case events.RevokeTokens:
		f.whole.Tokens = 0
	}
	if n != nil {
		f.hosts[n] = h
	}
}

// enter makes a host a working node.
func (f *forecast) enter(n *node, h *events.HostObserved) {
	h.Traces, h.Enrolled = []string{"/etc/kubernetes/kubelet.conf"}, true
	if h.CA = f.identity(); h.CA == "" {
		h.CA = "planned"
	}
	var drift []string
	if len(n.host.Labels) > 0 || slices.ContainsFunc(n.host.Taints, func(t desired.Taint) bool { return t != desired.ControlPlaneTaint() }) {
		drift = []string{"set its labels and taints"}
	}
	h.Node = &events.NodeFacts{IP: h.IP, Version: f.manifest.Kubernetes, Drift: drift}
	if n.isPlane() {
		h.Plane = &events.PlaneFacts{}
	}
	f.mend(h)
}

// mend makes every check of a host pass.
func (f *forecast) mend(h *events.HostObserved) {
	h.Endpoint, h.Lookup = pass, pass
	if !h.Enrolled {
		return
	}
	h.Runtime, h.Kubelet = pass, pass
	if h.Node == nil {
		h.Node = &events.NodeFacts{Version: f.manifest.Kubernetes}
	}
	h.Node = f.readyNode(*h, h.Node.Drift)
	if h.Plane == nil {
		return
	}
	plane := *h.Plane
	plane.API, plane.ControllerManager, plane.Scheduler, plane.Etcd = pass, pass, pass, pass
	h.Plane, f.whole.Etcd = &plane, pass
	f.whole.Members = append(f.membersBut(h.IP), events.Member{IP: h.IP})
}

func (f *forecast) membersBut(ip string) []events.Member {
	return slices.DeleteFunc(slices.Clone(f.whole.Members), func(m events.Member) bool { return m.IP == ip })
}

func (f *forecast) readyNode(h events.HostObserved, drift []string) *events.NodeFacts {
	return &events.NodeFacts{IP: h.IP, Version: h.Node.Version, Ready: pass, Flannel: pass, Drift: drift}
}

// open lets every host reach a new cluster's API.
func (f *forecast) open() {
	for n, h := range f.hosts {
		h.Endpoint, h.Lookup = pass, pass
		f.hosts[n] = h
	}
}

// hope assumes that running steps succeed and failing checks clear. Of a host
// that does not answer, nothing can be assumed.
func (f *forecast) hope() {
	for _, n := range f.listed() {
		if running := f.hosts[n].Running; running != "" && running != events.Label {
			f.perform(running, n)
		}
		if h := f.hosts[n]; h.Fault == nil {
			h.Running = ""
			f.mend(&h)
			f.hosts[n] = h
		}
	}
	f.whole.Alarms = nil
	if !f.whole.API.OK && slices.ContainsFunc(f.planes(), (*node).member) {
		f.whole.API, f.whole.Flannel = pass, true
	}
}
