package steps

import (
	"cmp"
	"slices"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/machines/internal/drift"
	"github.com/pawl/pawl/machines/internal/facts"
)

var buildSteps = table{
	events.Prepare: {
		event: facts.Prepare, effects: does(events.ChangesHost, events.HandsKeys), work: joinWork, exempt: rejoins,
		request: func(r request) {
			r.bring(r.s.JoinVersion(r.n, r.s.RunningVersion()))
			r.download()
			r.Digest, r.PodNetwork = r.s.Preparation(r.n, r.Version), drift.PodNetwork(r.s)
		},
		forecast: func(o outcome) { o.host.Prepared, o.host.Altered = o.r.Digest, nil },
	},
	events.Init: {
		event: facts.Init, fits: onPlanes, effects: does(events.ChangesHost, events.HandsKeys, events.Founds), work: foundingWork, request: requestNode,
		forecast: func(o outcome) {
			o.host.Unfinished = events.Mark{Stage: events.InitWaiting, Digest: o.r.Digest}
			o.enter()
			o.openEndpoint()
		},
	},
	events.FinishInit: {
		event: facts.Finish, fits: onPlanes, effects: does(events.ChangesHost, events.Opens), unlisted: true, request: requestFinishInit,
		forecast: func(o outcome) {
			o.cluster.API, o.cluster.Version, o.cluster.Settings = pass, o.r.Version, o.r.Settings
			o.cluster.PodNetwork = cmp.Or(o.cluster.PodNetwork, &events.NetworkFacts{})
			o.openEndpoint()
			o.join()
		},
	},
	events.Join: {
		event: facts.Join, effects: does(events.ChangesHost, events.CallsAPI, events.HandsKeys, events.Joins), onPlane: does(events.AddsMember),
		work: joinWork, exempt: rejoins, request: requestNode, forecast: outcome.join,
	},
	events.UndoInit: {
		event: facts.Undo, effects: does(events.ChangesHost, events.Undoes, events.Wipes), onPlane: stopsPlane, unlisted: true, forecast: outcome.wipe,
	},
	events.UndoJoin: {
		event: facts.Undo, effects: does(events.ChangesHost, events.CallsAPI, events.Undoes, events.Wipes, events.DeletesNode),
		onPlane: append(does(events.RemovesMember), stopsPlane...), unlisted: true, forecast: outcome.wipe,
	},
}

func requestNode(r request) {
	r.bring(r.s.Manifest.Kubernetes, slices.Concat(events.AllParts, events.SetupParts(r.s.SettingsOf(r.n)))...)
	r.Digest = drift.Blueprint(r.s, r.n)
	if r.n.IsPlane() {
		r.Lineage.Epoch = r.s.Epoch
	}
}

func requestFinishInit(r request) {
	requestNode(r)
	if begun := r.n.Last().Unfinished.Digest; begun != r.Digest {
		// It began under another manifest, and brings that one's version and settings.
		r.Version, r.Digest, r.Settings = cmp.Or(r.n.Version(), r.Version), begun, events.Settings{}
		for _, part := range r.Parts {
			r.Settings[part] = unlikeAny
		}
	}
}

func (o outcome) join() {
	o.host.Unfinished = events.Mark{}
	o.enter()
	o.host.Settings, o.host.Lineage = o.r.Settings, o.r.Lineage
}

// enter makes a host a working node.
func (o outcome) enter() {
	s, n, h := o.s, o.n, o.host
	if !h.Enrolled { // an init that has begun keeps its kubelet's flags, and its version
		h.KubeletCloud = events.KubeletCloud{External: s.Manifest.Cloud.External() && !n.Host.OutsideCloud, ProviderID: s.ProviderID(n)}
	}
	h.Traces, h.Enrolled, h.CA, h.Settings = []string{"/etc/kubernetes/kubelet.conf"}, true, cmp.Or(s.ClusterCA(), cmp.Or(s.Via(nil), n).Last().CA, "planned"), s.SettingsOf(n)
	h.Cluster.Marked = s.Name // a host that was reset still has the name of its last cluster
	h.Keyrings = nil          // it has those of the others, whatever they are by then
	version := cmp.Or(h.Plane, &events.PlaneFacts{Version: s.JoinVersion(n, s.RunningVersion())}).Version
	h.Node = register(h, version)
	h.Node.Drift = firstDrift(s, n)
	if string(s.Manifest.Kubelet["serverTLSBootstrap"]) == "true" {
		h.Node.Requests = 1
	}
	if n.IsPlane() {
		h.Plane = &events.PlaneFacts{Version: version, Oldest: version, EtcdVersion: version.Release().Etcd, Encryption: drift.Encryption(s)}
	}
	o.mend(h)
}

// firstDrift is how a Node that has just registered differs from the manifest.
func firstDrift(s *facts.State, n *facts.Node) []string {
	h := s.Manifest.Grouped(n.Host)
	ownTaint := slices.ContainsFunc(h.Taints, func(t desired.Taint) bool { return t != desired.ControlPlaneTaint() })
	if ownTaint || len(h.Labels)+len(h.Annotations)+len(h.Group)+len(h.Kubelet)+len(h.Sysctl) > 0 {
		return []string{"set its labels and taints"}
	}
	return nil
}
