package steps

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/machines/internal/drift"
	"github.com/pawl/pawl/machines/internal/facts"
)

// A Forecast stands in for the services in a plan. It starts from what they
// showed, and each step leaves that as it is meant to.
type Forecast struct {
	// Guessed is set once it has had to assume what it could not see.
	Guessed bool

	s *facts.State
	// hosts are by place, so that a successor shows what its predecessor left.
	hosts   map[events.Place]*events.HostObserved
	cluster events.ClusterObserved
	cloud   events.CloudObserved
	// usual is the version that a kubelet with no Node is taken to have.
	usual desired.Version
}

// An outcome is a forecast at one step. On the whole cluster, that has no node or host.
type outcome struct {
	*Forecast
	r    *events.StepRequested
	n    *facts.Node
	host *events.HostObserved
}

var pass = events.Check{OK: true}

// NewForecast returns one for a state that is a preview's own.
func NewForecast(s *facts.State) *Forecast {
	f := &Forecast{s: s, hosts: map[events.Place]*events.HostObserved{}, cluster: s.Cluster.Last, cloud: s.Cloud.Last.Copy(), usual: drift.ControllerVersion(s)}
	for _, n := range slices.Backward(s.InScope()) {
		h := new(n.Last().Copy())
		f.hosts[n.Place], h.Compared = h, false
	}
	f.cluster.Differences = nil // it compares nothing, so each edit counts as undone after its step
	return f
}

// Respond returns what the services would say to an event.
func (f *Forecast) Respond(e events.Event) (said []events.Event) {
	switch data := e.Data.(type) {
	case events.ProbeRequested:
		for _, t := range data.Targets {
			answer := e.Answer(events.Probe, f.hostOf(f.s.Node(t.ID)).Copy())
			answer.Node = t.ID
			said = append(said, answer)
		}
		if cluster := f.cluster; data.Cluster {
			cluster.Oldest = f.oldest()
			if !data.Census {
				cluster.Nodes = nil
			}
			said = append(said, e.Answer(events.Probe, cluster))
		}
	case events.CloudRequested:
		cloud := f.cloud.Copy()
		for i, server := range cloud.Servers { // a successor has the server of the host that it shares with its predecessor
			if old := f.s.Node(server.Node); old != nil && f.s.NodeAt(old.Place) != nil {
				cloud.Servers[i].Node = f.s.NodeAt(old.Place).ID
			}
		}
		said = append(said, e.Answer(e.Service(), cloud))
	case events.StepRequested:
		said = append(said, e.Answer(e.Service(), events.StepClaimed{StepRef: events.StepRef{ID: data.ID, Step: data.Step}}))
		said[0].ID = "claim-" + e.ID
	case events.StepStarted:
		st, end := f.s.InFlight[data.ID], events.StepFinished{StepRef: data.StepRef}
		for _, t := range st.Hosts {
			end.Locked = append(end.Locked, t.ID)
		}
		f.perform(&st.StepRequested, st.Node)
		said = append(said, e.Answer(st.Service(), end))
	}
	return said
}

// oldest is the oldest kubelet, once the run takes the listed ones along. An unlisted one may be as old, and only the run will see it.
func (f *Forecast) oldest() (oldest events.Sighting) {
	// A MachineDeployment speaks for its own Nodes.
	seen := f.cluster.Oldest
	if !facts.LagsTooFar(seen.Version, f.s.Manifest.Kubernetes.Minor) || !f.s.ListedNames()[seen.Name] && !f.cluster.MachineController.Owns(seen.Name) {
		return seen
	}
	for _, n := range f.s.Listed() {
		if h := f.hostOf(n); h.Node != nil && (oldest.Name == "" || facts.Older(h.Node.Version, oldest.Version)) {
			oldest = events.Sighting{Name: n.Name(), Role: n.Role, Version: h.Node.Version}
		}
	}
	return oldest
}

func (f *Forecast) perform(r *events.StepRequested, n *facts.Node) {
	o := outcome{Forecast: f, r: r, n: n}
	if n != nil {
		o.host = f.hostOf(n)
	}
	if forecast := declared(f.s, r.Step).forecast; forecast != nil {
		forecast(o)
	}
}

// AssumeRecovered assumes that running steps succeed, failing checks clear and a pause
// ends. Of a host that does not answer, nothing can be assumed.
func (f *Forecast) AssumeRecovered() {
	s := f.s
	s.Paused, f.Guessed = nil, true
	for _, n := range s.Nodes {
		n.CreateDoubted = time.Time{}
	}
	if f.cloud.Managed != nil {
		f.assumeProviderDone(f.cloud.Managed)
	}
	f.initializeNodes()
	for _, d := range facts.Filter(f.cluster.MachineController.All(), func(d events.MachineDeployment) bool { return !d.Held }) {
		f.keepMachines(d)
	}
	for _, n := range s.InScope() {
		h := f.hostOf(n)
		for _, operation := range []events.Step{n.Turn.Operation, h.Running, ""} {
			if r := Request(s, Task{Step: h.Running, Node: n, Operation: operation}, ""); r.Effects != nil {
				f.perform(&r, n)
				break
			}
		}
		if h.Fault == nil {
			h.Running = ""
			f.mend(h)
		}
	}
	f.cluster.Alarms, f.cluster.DNS, f.cluster.Checks = nil, nil, map[string]events.Check{}
	for _, check := range s.Manifest.Rollout.Checks {
		f.cluster.Checks[check.Name] = pass
	}
	if len(s.Voters()) > 0 {
		f.assumeAPI()
	}
}

// assumeAPI brings back an API whose contents nobody has seen. They are taken to be as the
// manifest has them, so that a plan lists no step on a guess. It lists them as unknown instead.
func (f *Forecast) assumeAPI() {
	s, c := f.s, &f.cluster
	if c.API.OK {
		return
	}
	c.API, c.Flannel, c.Settings, c.Addons = pass, s.CNI() == desired.Flannel, maps.Clone(s.Settings().Digests), nil
	c.Settings[events.PartCloudController] = drift.ControllerDigest(s)
	if !slices.ContainsFunc(s.Voters(), func(n *facts.Node) bool { return drift.LagsInEncryption(s, n) }) {
		c.Settings[events.PartEncryption] = drift.Rewritten
	}
	for _, a := range s.Manifest.Addons {
		c.Addons = append(c.Addons, events.AddonFacts{Name: a.Name, Digest: events.AddonDigest(a)})
	}
}

// mend makes every check of a host pass.
func (f *Forecast) mend(h *events.HostObserved) {
	h.Endpoint, h.Lookup, h.DNS, h.ShutPorts = pass, pass, pass, nil
	if !h.Enrolled {
		return
	}
	h.Runtime, h.Kubelet, h.Node = pass, pass, cmp.Or(h.Node, register(h, f.usual))
	h.Node.Ready, h.Node.Flannel, h.Node.LacksNetwork, h.Node.StaticPods = pass, pass, false, ""
	f.cluster.NotReady = slices.DeleteFunc(slices.Clone(f.cluster.NotReady), func(name string) bool { return name == h.Name })
	if p := h.Plane; p != nil {
		for _, n := range facts.Filter(f.s.Voters(), func(*facts.Node) bool { return !f.cluster.Etcd.OK }) {
			f.cluster.Members = append(slices.Clip(f.cluster.Members), events.Member{IP: n.Known.IP}) // none was seen, so all are assumed
		}
		p.API, p.ControllerManager, p.Scheduler, p.Etcd, f.cluster.Etcd = pass, pass, pass, pass, pass
		f.dropMember(h.IP)
		f.cluster.Members = append(f.cluster.Members, events.Member{IP: h.IP})
	}
}

func register(h *events.HostObserved, version desired.Version) *events.NodeFacts {
	id := h.KubeletCloud.ProviderID
	return &events.NodeFacts{IP: h.IP, Version: version, Schedulable: true, ProviderID: id, Placed: id != ""}
}

func (f *Forecast) dropMember(ip string) {
	f.cluster.Members = slices.DeleteFunc(slices.Clone(f.cluster.Members), func(m events.Member) bool { return m.IP == ip })
}

// openEndpoint lets every host reach a new cluster's API.
func (f *Forecast) openEndpoint() {
	for _, h := range f.hosts {
		h.Endpoint, h.Lookup = pass, pass
	}
}

func (f *Forecast) hostOf(n *facts.Node) *events.HostObserved {
	f.hosts[n.Place] = cmp.Or(f.hosts[n.Place], &events.HostObserved{})
	return f.hosts[n.Place]
}

// node is the host's Node. If it has none, a change to it is lost.
func (o outcome) node() *events.NodeFacts { return cmp.Or(o.host.Node, &events.NodeFacts{}) }

// plane is as node, for its static pods.
func (o outcome) plane() *events.PlaneFacts { return cmp.Or(o.host.Plane, &events.PlaneFacts{}) }

// inForce returns settings as the step leaves them.
func (o outcome) inForce(before events.Settings) events.Settings {
	after := events.Settings{}
	maps.Copy(after, before)
	for _, part := range o.r.Parts {
		after[part] = o.r.Settings[part]
	}
	return after
}
