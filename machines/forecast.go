package machines

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// A forecast stands in for the probe and the executor in a plan. It starts from
// what the hosts showed, and each step leaves them as it is meant to.
type forecast struct {
	*State
	hosts map[place]events.HostObserved
	whole events.ClusterObserved
	sky   events.CloudObserved
	// usual is the version that a kubelet with no Node is taken to have.
	usual desired.Version
	// guessed tells that it has had to assume what it could not see.
	guessed bool
}

var pass = events.Check{OK: true}

func imagine(s *State) *forecast {
	f := &forecast{State: s, hosts: map[place]events.HostObserved{}, whole: s.cluster.facts, sky: copyOf(s.cloud.facts)}
	f.usual = cmp.Or(s.runningVersion(), s.manifest.Kubernetes)
	for _, n := range slices.Backward(s.inScope()) {
		f.hosts[n.place] = *n.facts()
	}
	return f
}

// respond returns what the services would say to an event.
func (f *forecast) respond(e events.Event) []events.Event {
	var said []events.Event
	switch data := e.Data.(type) {
	case events.ProbeRequested:
		for _, t := range data.Targets {
			answer := e.Answer(events.Probe, f.host(f.byID[t.ID]))
			answer.Node = t.ID
			said = append(said, answer)
		}
		if data.Cluster {
			whole := f.whole
			if !data.Census {
				whole.Nodes = nil
			}
			said = append(said, e.Answer(events.Probe, whole))
		}
	case events.CloudRequested:
		said = append(said, e.Answer(e.Service(), f.cloudAnswer()))
	case events.StepRequested:
		claim := e.Answer(e.Service(), events.StepClaimed{StepRef: events.StepRef{ID: data.ID, Step: data.Step}})
		claim.ID = "claim-" + e.ID
		said = append(said, claim)
	case events.StepStarted:
		st, end := f.steps[data.ID], events.StepFinished{StepRef: data.StepRef}
		for _, t := range st.Hosts {
			end.Locked = append(end.Locked, t.ID)
		}
		f.perform(st.StepRequested, st.node)
		said = append(said, e.Answer(st.Service(), end))
	}
	return said
}

// host returns a copy of what a node is taken to show, which can be changed. A
// successor shows what its predecessor left.
func (f *forecast) host(n *node) events.HostObserved {
	h := f.hosts[n.place]
	if h.Node != nil {
		h.Node = new(*h.Node)
	}
	if h.Plane != nil {
		h.Plane = new(*h.Plane)
	}
	return h
}

func (f *forecast) perform(r events.StepRequested, n *node) {
	if r.Order != nil {
		f.fulfil(r.Step, r.Order, n)
		return
	}
	switch r.Step {
	case events.InstallNetwork:
		f.whole.Flannel, f.whole.PodNetwork = true, &events.NetworkFacts{PodNetwork: r.PodNetwork}
		for _, n := range f.listed() {
			if h := f.host(n); h.Node != nil && h.Node.LacksNetwork {
				h.Node.Ready, h.Node.Flannel, h.Node.LacksNetwork = pass, pass, false
				f.hosts[n.place] = h
			}
		}
	case events.ApplyAddon, events.PruneAddon:
		f.keep(r)
	case events.RevokeTokens:
		f.whole.Tokens = 0
	case events.InstallController:
		f.install(r)
		fallthrough
	case events.StoreSettings, events.ConfigureKubeProxy, events.RewriteSecrets:
		f.whole.Settings = inForce(f.whole.Settings, r)
	case events.LeaveEtcd:
		f.whole.Members = f.membersBut(n.settled.ip)
	default:
		if n != nil {
			h := f.host(n)
			f.build(r, n, &h)
			f.operate(r, &h)
			f.recover(r, n, &h)
			f.hosts[n.place] = h
		}
	}
}

// keep foresees a step on an add-on. What an update will orphan, only the step can tell.
func (f *forecast) keep(r events.StepRequested) {
	left := events.AddonFacts{Name: r.Addon, Digest: r.Digest}
	if before, _ := f.appliedAddon(r.Addon); r.Step == events.ApplyAddon {
		left.Orphans = before.Orphans
	}
	f.whole.Addons = slices.DeleteFunc(slices.Clone(f.whole.Addons), func(a events.AddonFacts) bool { return a.Name == r.Addon })
	if _, wanted := f.wantedAddon(r.Addon); wanted {
		f.whole.Addons = append(f.whole.Addons, left)
	}
}

// build foresees the steps that make and unmake a node.
func (f *forecast) build(r events.StepRequested, n *node, h *events.HostObserved) {
	switch r.Step {
	case events.Prepare:
		h.Prepared = r.Digest
	case events.Init:
		h.Unfinished = events.Mark{Stage: events.InitWaiting, Digest: f.blueprint(n)}
		f.enter(n, h)
		f.open()
	case events.FinishInit:
		f.whole.API, f.whole.Version, f.whole.Settings = pass, r.Version, r.Settings
		f.whole.PodNetwork = cmp.Or(f.whole.PodNetwork, &events.NetworkFacts{})
		f.open()
		fallthrough
	case events.Join:
		h.Unfinished = events.Mark{}
		f.enter(n, h)
		h.Settings, h.Lineage = r.Settings, r.Lineage
	case events.UndoInit, events.UndoJoin, events.Reset, events.SetAside:
		h.Unfinished, h.Operation, h.Traces, h.CA, h.Enrolled, h.Plane = events.Mark{}, events.Operation{}, nil, "", false, nil
		h.System.Ports, h.EndpointAnswers, h.Fetched = nil, false, desired.Version{}
		h.Lineage, h.Certificates = r.Lineage, nil
		if r.Step == events.Reset {
			if h.Remains.Logins {
				h.Prepared = unlikeAny
			}
			h.Remains = events.Remains{}
		}
		if f.whole.Members = f.membersBut(h.IP); r.Step == events.SetAside {
			return // it deletes no Node
		}
		fallthrough
	case events.Remove:
		h.Node = nil
		f.whole.NotReady = slices.DeleteFunc(slices.Clone(f.whole.NotReady), n.is)
	}
}

// operate foresees the steps on a node that is in the cluster.
func (f *forecast) operate(r events.StepRequested, h *events.HostObserved) {
	node := cmp.Or(h.Node, &events.NodeFacts{})
	switch r.Step {
	case events.Label:
		node.Drift = nil
	case events.NoteSettings:
		h.Unrecorded = nil
	case events.ApproveCertificate:
		node.Requests, h.Uncertified = 0, false
	case events.MoveSnapshots:
		h.Remains.Snapshots = false
		survivor := f.byID[r.Via.ID]
		kept := f.host(survivor)
		kept.Remains.Snapshots = true
		f.hosts[survivor.place] = kept
	case events.Fetch:
		h.Fetched = f.manifest.Kubernetes
	case events.BeforeDrain:
		h.Operation = events.Operation{Kind: r.Operation, Progress: events.Announced}
	case events.Drain:
		if node.Schedulable { // an operator's cordon stays theirs
			node.Cordoned, node.Schedulable = r.Operation, false
		}
	case events.Uncordon:
		node.Cordoned, node.Schedulable = "", node.Schedulable || node.Cordoned != ""
	case events.AfterHealthy, events.Confirm:
		h.Operation = events.Operation{}
	case events.Restart:
		registers := h.Lookup.OK && h.Node == nil
		if f.mend(h); registers && h.Node != nil {
			if h.Node.Drift = firstDrift(f.byID[r.Target.ID]); h.Uncertified {
				h.Node.Requests = 1
			}
		}
	case events.RenewCertificates:
		if f.mend(h); r.Operation != "" {
			h.Operation = events.Operation{Kind: r.Step, Progress: events.Changed}
		}
	case events.Identify:
		h.KubeletCloud = events.KubeletCloud{External: !r.Target.Host.OutsideCloud, ProviderID: r.ProviderID}
		node.ProviderID, node.Placed, node.Uninitialized, node.Retainted = r.ProviderID, true, false, false
		fallthrough
	case events.Configure, events.RollBack, events.UpgradePlane, events.UpgradeKubelet, events.Reboot:
		h.Operation = events.Operation{Kind: r.Step, Progress: events.Changed, Aim: f.aim(r.Step)}
		h.Settings = inForce(h.Settings, r)
		f.mend(h)
		if slices.Contains(r.Parts, events.PartEncryption) && h.Plane != nil {
			h.Plane.Encryption = r.Encryption
		}
		if target := f.manifest.Kubernetes; r.Step == events.UpgradeKubelet {
			h.Node.Version = target
		} else if r.Step == events.UpgradePlane && h.Plane != nil {
			h.Plane.Version, h.Plane.Oldest, f.whole.Version = target, target, target
		}
	}
}

// inForce returns settings as a step leaves them.
func inForce(before events.Settings, r events.StepRequested) events.Settings {
	after := events.Settings{}
	maps.Copy(after, before)
	for _, part := range r.Parts {
		after[part] = r.Settings[part]
	}
	return after
}

// enter makes a host a working node.
func (f *forecast) enter(n *node, h *events.HostObserved) {
	if !h.Enrolled {
		h.KubeletCloud = f.kubeletFlags(n) // an init that has begun keeps its kubelet's flags, and its version
	}
	h.Traces, h.Enrolled = []string{"/etc/kubernetes/kubelet.conf"}, true
	if h.CA = f.clusterCA(); h.CA == "" {
		h.CA = "planned"
	}
	version, id := f.joinVersion(n, f.runningVersion()), h.KubeletCloud.ProviderID
	if h.Plane != nil {
		version = h.Plane.Version
	}
	h.Node, h.Settings = &events.NodeFacts{IP: h.IP, Version: version, Drift: firstDrift(n), Schedulable: true, ProviderID: id, Placed: id != ""}, f.settings().digests
	if string(f.manifest.Kubelet["serverTLSBootstrap"]) == "true" {
		h.Node.Requests = 1
	}
	if n.isPlane() {
		h.Plane = &events.PlaneFacts{Version: version, Oldest: version, Encryption: f.encryption()}
	}
	f.mend(h)
}

// firstDrift is how a Node that has just registered differs from the manifest.
func firstDrift(n *node) []string {
	if len(n.host.Labels)+len(n.host.Annotations) > 0 || slices.ContainsFunc(n.host.Taints, func(t desired.Taint) bool { return t != desired.ControlPlaneTaint() }) {
		return []string{"set its labels and taints"}
	}
	return nil
}

// mend makes every check of a host pass.
func (f *forecast) mend(h *events.HostObserved) {
	h.Endpoint, h.Lookup = pass, pass
	if !h.Enrolled {
		return
	}
	h.Runtime, h.Kubelet = pass, pass
	id := h.KubeletCloud.ProviderID
	h.Node = cmp.Or(h.Node, &events.NodeFacts{IP: h.IP, Version: f.usual, Schedulable: true, ProviderID: id, Placed: id != ""})
	h.Node.Ready, h.Node.Flannel, h.Node.LacksNetwork, h.Node.StaticPods = pass, pass, false, ""
	f.whole.NotReady = slices.DeleteFunc(slices.Clone(f.whole.NotReady), func(name string) bool { return name == h.Name })
	if p := h.Plane; p != nil {
		p.API, p.ControllerManager, p.Scheduler, p.Etcd, f.whole.Etcd = pass, pass, pass, pass, pass
		f.whole.Members = append(f.membersBut(h.IP), events.Member{IP: h.IP})
	}
}

func (f *forecast) membersBut(ip string) []events.Member {
	return slices.DeleteFunc(slices.Clone(f.whole.Members), func(m events.Member) bool { return m.IP == ip })
}

// open lets every host reach a new cluster's API.
func (f *forecast) open() {
	for at, h := range f.hosts {
		h.Endpoint, h.Lookup = pass, pass
		f.hosts[at] = h
	}
}

// hope assumes that running steps succeed, failing checks clear and a pause
// ends. Of a host that does not answer, nothing can be assumed.
func (f *forecast) hope() {
	f.paused, f.guessed = nil, true
	for _, n := range f.nodes {
		n.doubted = time.Time{}
	}
	f.hopeForCloud()
	f.initialize()
	for _, n := range f.inScope() {
		if running := f.host(n).Running; running != "" {
			f.perform(f.brief(task{step: running, node: n, operation: n.operation}), n)
		}
		if h := f.host(n); h.Fault == nil {
			h.Running = ""
			f.mend(&h)
			f.hosts[n.place] = h
		}
	}
	f.whole.Alarms, f.whole.Checks = nil, map[string]events.Check{}
	for _, check := range f.manifest.Rollout.Checks {
		f.whole.Checks[check.Name] = pass
	}
	if !f.whole.API.OK && len(f.voters()) > 0 {
		f.assumeAPI()
	}
}

// assumeAPI brings back an API whose contents nobody has seen. They are taken to be as the
// manifest has them, so that a plan lists no step on a guess. It lists them as unknown instead.
func (f *forecast) assumeAPI() {
	f.whole.API, f.whole.Flannel, f.whole.Settings = pass, f.cni() == desired.Flannel, maps.Clone(f.settings().digests)
	if f.installsController() {
		f.whole.Settings[events.PartCloudController] = f.controllerDigest()
	}
	if !slices.ContainsFunc(f.voters(), f.lagsInEncryption) {
		f.whole.Settings[events.PartEncryption] = rewritten
	}
	f.whole.Addons = nil
	for _, a := range f.manifest.Addons {
		f.whole.Addons = append(f.whole.Addons, events.AddonFacts{Name: a.Name, Digest: addonDigest(a)})
	}
}
