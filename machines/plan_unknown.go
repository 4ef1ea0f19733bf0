package machines

import (
	"reflect"
	"slices"

	"github.com/pawl/pawl/events"
)

// A plan lists as unknown the work that it cannot foresee, and its approval covers that too.

// expect adds unknown work to the plan.
func (p *Preview) expect(node, reason string, steps ...events.Step) {
	p.plan.Unknown = append(p.plan.Unknown, events.UnknownWork{Node: node, Steps: steps, Reason: reason})
	if len(steps) == 0 {
		steps = []events.Step{events.Any}
	}
	for _, step := range steps {
		p.approval.add(change{node, step, events.Any})
	}
}

// expectAnything is for a plan that can say nothing of the cluster.
func (p *Preview) expectAnything(reason string) {
	p.expect("", reason)
	p.expect(events.Any, reason)
}

// byNodeObject are the steps that a node's Node in the API decides on.
var byNodeObject = []events.Step{events.Label, events.Identify, events.UpgradeKubelet}

// noteUnseen lists what the probes could not show. It comes before the forecast.
func (p *Preview) noteUnseen() {
	s := p.state
	switch {
	case s.planesOnly():
		return // they only repair
	case s.unsurveyed() != nil:
		p.expectAnything("the hosts could not be looked at")
		return
	case s.hosted:
		return
	case s.run.goal != events.GoalApply:
	case s.restoring():
		p.expect("", "what the restored cluster holds cannot be seen before")
		p.expect(events.Any, "its Node cannot be seen before the restore", byNodeObject...)
	case s.cluster.facts.API.OK:
	case slices.ContainsFunc(s.planes(), func(n *node) bool { return holdsCluster(n) || !n.answers() && !s.lacksServer(n) }):
		p.expect("", "the API does not answer, so its add-ons, network and stored settings are unknown")
		p.expect(events.Any, "the API does not answer, so its Node is unknown", byNodeObject...)
	}
	for _, n := range those(s.nodes, func(n *node) bool { return n.lost }) {
		p.expect(n.name(), "its host does not answer")
	}
	for _, n := range s.inScope() {
		switch h := n.facts(); {
		case s.lacksServer(n) || !s.concerns(n):
		case !n.answers():
			p.expect(n.name(), "its host does not answer")
		case h.Running != "" && len(s.voters()) == 0 && n.isPlane() && s.run.goal == events.GoalApply:
			p.expectAnything(string(h.Running) + " is still running on " + n.name())
			return
		case h.Running != "":
			p.expect(n.name(), string(h.Running)+" is still running on it")
			if h.Running == events.StoreSettings || h.Running == events.ConfigureKubeProxy {
				p.expect("", string(h.Running)+" is still running on "+n.name(), h.Running)
			}
		case n.member() && h.Node == nil && s.cluster.facts.API.OK && s.run.goal == events.GoalApply:
			p.expect(n.name(), "its kubelet has yet to register a Node", byNodeObject...)
		}
	}
}

// notePlanned adds a step of the forecast to the plan, with what its outcome hides.
func (p *Preview) notePlanned(st *step) {
	s, name := p.state, ""
	if st.node != nil {
		name = st.node.name()
	}
	p.plan.Steps = append(p.plan.Steps, events.PlannedStep{Node: name, Step: st.Step, Reason: st.Reason, Downtime: s.downtime(st)})
	p.approval.add(s.changesOf(task{step: st.Step, node: st.node, operation: st.Operation, addon: st.Addon})...)
	switch {
	case st.Step == events.Configure: // now that it has begun, fewer parts may count as outdated
		p.approval.add(itemized(name, st.Step, replacing(st.Parts, st.node.facts().Settings))...)
	case st.Step == events.RollBack && s.run.goal == events.GoalApply:
		p.expect(name, "the settings that its roll-back restores cannot be seen before", events.Configure)
	case st.Step == events.UpdateMaster:
		p.expect(events.Any, "the provider chooses the workers' version once the master has its own", events.ReplaceWorker)
	}
}

// noteHeldUp lists the work that is left where a forecast cannot go on.
func (p *Preview) noteHeldUp() {
	const reason = "it comes after what the run waits for"
	s := p.state
	if s.restoring() {
		p.expectAnything(reason)
		return
	}
	for _, n := range append([]*node{nil}, s.inScope()...) {
		var steps []events.Step
		name, tasks := "", s.clusterWorkLeft
		if n != nil {
			name, tasks = n.name(), func() []task { return s.nodeWorkLeft(n) }
		}
		for _, t := range tasks() {
			if changes := s.changesOf(t); !p.approval.coversAll(changes, n) {
				p.approval.add(changes...)
				steps = append(steps, t.step)
			}
		}
		if steps != nil {
			p.plan.Unknown = append(p.plan.Unknown, events.UnknownWork{Node: name, Steps: slices.Compact(steps), Reason: reason})
		}
	}
	if s.settings().noProxy != nil && s.changesCluster() {
		const reason = "the addresses that bypass the proxy change with the nodes"
		p.expect("", reason, events.StoreSettings, events.ConfigureKubeProxy)
		p.expect(events.Any, reason, events.Configure)
	}
}

// nodeWorkLeft is what the manifest still asks of a node, whether or not its turn has come.
func (s *State) nodeWorkLeft(n *node) (tasks []task) {
	switch {
	case s.run.goal == events.GoalReset && n.pool != "":
		return []task{{step: events.DeleteServer, node: n}}
	case s.run.goal == events.GoalReset:
		return []task{{step: events.Reset, node: n}}
	case s.hosted:
		if s.stale(n) && s.selected(n) {
			step := events.ReplaceWorker
			if n.isPlane() {
				step = events.UpdateMaster
			}
			tasks = append(tasks, task{step: step, node: n})
		}
		return tasks
	case !n.member() && s.wanted(n):
		return []task{{step: events.Join, node: n}}
	}
	for _, phase := range phases {
		if phase != events.Remove && s.needs(n, phase) {
			tasks = append(tasks, task{step: phase, node: n, operation: phase})
		}
	}
	if node := n.facts().Node; node != nil && s.run.goal == events.GoalApply && s.selected(n) {
		tasks = append(tasks, task{step: events.Label, node: n})
	}
	return tasks
}

// clusterWorkLeft is [State.nodeWorkLeft] for the cluster as a whole.
func (s *State) clusterWorkLeft() (tasks []task) {
	if s.hosted || !s.changesCluster() {
		return nil
	}
	if len(s.voters()) == 0 {
		return []task{{step: events.Any, addon: events.Any}} // there is a whole cluster to build
	}
	add := func(needed bool, step events.Step) {
		if needed {
			tasks = append(tasks, task{step: step})
		}
	}
	stored := s.cluster.facts.Settings
	add(!s.networkSettled(), events.InstallNetwork)
	add(s.installsController(), events.InstallController)
	add(!s.settingsStored(), events.StoreSettings)
	add(stored[events.PartKubeProxy] != s.settings().digests[events.PartKubeProxy], events.ConfigureKubeProxy)
	add(s.manifest.Encryption != nil && stored[events.PartEncryption] != rewritten, events.RewriteSecrets)
	for _, a := range s.manifest.Addons {
		if live, _ := s.appliedAddon(a.Name); live.Digest != addonDigest(a) {
			tasks = append(tasks, task{step: events.ApplyAddon}.of(a.Name))
		}
	}
	for _, live := range s.cluster.facts.Addons {
		if s.mayPrune(live.Name) {
			tasks = append(tasks, task{step: events.PruneAddon}.of(live.Name))
		}
	}
	return tasks
}

// noteOvertaken lists what an apply in progress may yet do that this one would undo.
func (p *Preview) noteOvertaken(other *State) {
	s := p.state
	if !other.run.active() || other.run.goal != events.GoalApply || s.run.goal != events.GoalApply {
		return
	}
	reason := "run " + other.run.id + " may yet change that before it ends"
	if differ := s.differing(parts, other.settings().digests); differ != nil {
		p.plan.Unknown = append(p.plan.Unknown,
			events.UnknownWork{Steps: []events.Step{events.StoreSettings, events.ConfigureKubeProxy}, Reason: reason},
			events.UnknownWork{Node: events.Any, Steps: []events.Step{events.Configure}, Reason: reason})
		p.approval.add(itemized("", events.StoreSettings, differ)...)
		p.approval.add(itemized(events.Any, events.Configure, differ)...)
		p.approval.add(change{step: events.ConfigureKubeProxy})
	}
	if len(other.unstored()) > 0 {
		p.expect("", reason, events.StoreSettings) // until that step ends, every part is in doubt
	}
	if !reflect.DeepEqual(s.manifest.Addons, other.manifest.Addons) {
		p.expect("", reason, events.ApplyAddon)
	}
	if slices.ContainsFunc(s.listed(), func(n *node) bool {
		return other.byID[n.id] != nil && !reflect.DeepEqual(n.host, other.byID[n.id].host)
	}) {
		p.expect(events.Any, reason, events.Label)
	}
}
