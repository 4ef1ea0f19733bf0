package machines

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines/internal/drift"
	"github.com/pawl/pawl/machines/internal/facts"
	"github.com/pawl/pawl/machines/internal/ops"
	"github.com/pawl/pawl/machines/internal/preflight"
	"github.com/pawl/pawl/machines/internal/steps"
)

// A plan lists as unknown the work that it cannot foresee, and its approval covers that too.

func (p *Preview) list(node, reason string, kinds ...events.Step) {
	p.look.Plan.Unknown = append(p.look.Plan.Unknown, events.UnknownWork{Node: node, Steps: kinds, Reason: reason})
}

// expect adds unknown work of some kinds, or of any.
func (p *Preview) expect(node, reason string, kinds ...events.Step) {
	p.list(node, reason, kinds...)
	if kinds == nil {
		kinds = []events.Step{events.Any}
	}
	for _, step := range kinds {
		p.approval.Add(events.WorkItem{Node: node, Step: step, Item: events.Any})
	}
}

// expectAnything is for a plan that can say nothing of the cluster.
func (p *Preview) expectAnything(reason string) {
	p.expect("", reason)
	p.expect(events.Any, reason)
}

const afterMaster = "the provider chooses the workers' version once the master has its own"

// byNodeObject are the steps that a node's Node in the API decides on.
var byNodeObject = []events.Step{events.Label, events.Identify, events.UpgradeKubelet}

// noteUnseen lists what the probes could not show. It comes before the forecast.
func (p *Preview) noteUnseen() {
	s := p.copy
	switch {
	case s.PlanesOnly():
		return // such a run only repairs
	case preflight.Unsurveyed(s) != nil:
		p.expectAnything("the hosts could not be looked at")
		return
	case s.Managed && cmp.Or(s.Cloud.Last.Managed, &events.Managed{}).Master.Updating:
		p.expect(events.Any, afterMaster, events.ReplaceWorker)
		return
	case s.Managed:
		return
	case p.look.Plan.Supersedes != nil && len(s.Voters()) == 0 && !s.Resetting() && !s.Restoring():
		p.expectAnything("the run in progress may yet found the cluster")
		return
	case s.Restoring():
		p.expect("", "what the restored cluster holds cannot be seen before")
		p.expect(events.Any, "its Node cannot be seen before the restore", byNodeObject...)
	case s.Applying() && !s.Cluster.Last.API.OK && slices.ContainsFunc(s.Planes(), s.MayHoldCluster):
		p.expect("", "the API does not answer, so its add-ons, network and stored settings are unknown")
		p.expect(events.Any, "the API does not answer, so its Node is unknown", byNodeObject...)
	}
	if s.Applying() && s.Manifest.Cloud.External() && s.CloudFault() != nil {
		p.expect(events.Any, "the cloud does not answer, so its server is unknown", events.Identify)
	}
	if s.Applying() && s.Manifest.Cloud.Create != nil && s.CloudFault() != nil {
		p.expect("", "the cloud does not answer, so what is around the servers is unknown", events.SetUpCloud)
	}
	for _, n := range append(facts.Filter(s.Nodes, func(n *facts.Node) bool { return n.Lost }), s.InScope()...) {
		if n.Turn.Operation == events.Configure && s.Paused != nil && s.Applying() && s.Concerns(n) {
			p.expect(n.Name(), "it may need a roll-back after the pause, and its settings show only then", events.Configure)
		}
		if mark := n.Last().Operation; (mark.Kind == events.UpgradeEtcd || mark.Kind == events.RollBack) && mark.Progress == events.Begun && drift.PlaneBehind(s, n) {
			p.expect(n.Name(), "a roll-back may put an older etcd back", events.UpgradeEtcd)
		}
		other := cmp.Or(p.look.Plan.Supersedes, &events.RunStatus{}).Goal
		if other == events.GoalEndMaintenance && s.Spares(n) || other == events.GoalMaintain && s.Run.Goal == events.GoalEndMaintenance && s.Selected(n) {
			p.expect(n.Name(), "the run in progress may yet begin or end its maintenance")
		}
		switch running := n.Last().Running; {
		case s.LacksServer(n) || !s.Concerns(n):
		case !n.Answers():
			p.expect(n.Name(), "its host does not answer")
		case running != "" && (len(s.Voters()) == 0 || steps.Has(s, running, events.Opens)) && n.IsPlane() && s.Applying():
			p.expectAnything(string(running) + " is still running on " + n.Name())
			return
		case running != "":
			p.expect(n.Name(), string(running)+" is still running on it")
			if steps.Has(s, running, events.Stores, events.Deploys) {
				p.expect("", string(running)+" is still running on "+n.Name(), running)
			}
		case n.Member() && n.Last().Node == nil && s.Cluster.Last.API.OK && s.Applying():
			p.expect(n.Name(), "its kubelet has yet to register a Node", byNodeObject...)
		}
	}
}

// notePlanned adds a step of the forecast to the plan, with what its outcome hides.
func (p *Preview) notePlanned(st *facts.Step) {
	s, t := p.copy, steps.TaskOf(&st.StepRequested, st.Node)
	p.look.Plan.Steps = append(p.look.Plan.Steps, events.PlannedStep{Node: t.NodeName(), Step: st.Step, Reason: st.Reason, Downtime: s.Downtime(st)})
	p.approval.Add(steps.Work(s, t)...)
	p.noteHop(st)
	p.noteImpact(st, t.NodeName())
	switch {
	case st.Step == events.Configure: // now that it has begun, fewer parts may count as outdated
		p.approval.Add(events.SettingsWork(t.NodeName(), st.Step, st.Parts, st.Node.Last().Settings)...)
	case st.Step == events.StoreSettings: // with these, the same approval finishes a run that was cut short
		for _, part := range drift.Unstored(s) {
			p.approval.Add(events.SettingsWork("", st.Step, []events.Part{part}, events.Settings{part: events.HalfStored})...)
		}
	case st.Step == events.FinishInit:
		p.approval.Add(events.WorkItem{Step: events.StoreSettings, Item: events.Any}, events.WorkItem{Step: events.ConfigureKubeProxy})
	case st.Step == events.RollBack && s.Applying():
		p.expect(t.NodeName(), "the settings that its roll-back restores cannot be seen before", events.Configure)
	case st.Step == events.Remove && st.Node.Consent == events.ByPolicy:
		p.expect(t.NodeName(), "it may recover before the policy replaces it")
	case st.Step == events.UpdateMaster:
		p.expect(events.Any, afterMaster, events.ReplaceWorker)
	}
}

// noteHeldUp lists the work that is left where a forecast cannot go on.
func (p *Preview) noteHeldUp() {
	const reason = "it comes after what the run waits for"
	s := p.copy
	if s.Restoring() {
		p.expectAnything(reason)
		return
	}
	for _, n := range append([]*facts.Node{nil}, s.InScope()...) {
		var kinds []events.Step
		for _, t := range ops.Left(s, n) {
			if work := steps.Work(s, t); !p.approval.Covers(work, n.PlannedAs()) {
				p.approval.Add(work...)
				kinds = append(kinds, t.Step)
			}
		}
		if n != nil && (n.Turn.Operation == events.Configure || n.IsPlane() && s.Manifest.AsksForEncryption() && n.Last().Encryption() != events.Encrypting) {
			p.expect(n.Name(), "its settings show only after a roll-back, or the first stage of encryption", events.Configure)
		}
		if kinds != nil {
			p.list(steps.Task{Node: n}.NodeName(), reason, slices.Compact(kinds)...)
		}
	}
	if s.Settings().NoProxy != nil && s.ChangesCluster() {
		const reason = "the addresses that bypass the proxy change with the nodes"
		p.expect("", reason, events.StoreSettings, events.ConfigureKubeProxy)
		p.expect(events.Any, reason, events.Configure)
	}
}

// noteOvertaken lists what an apply in progress may yet do that this one would undo.
func (p *Preview) noteOvertaken(other *facts.State) {
	s, reason := p.copy, "run "+other.Run.ID+" may yet change that before it ends"
	if other.Applying() && s.Resetting() {
		p.expect(events.Any, reason, events.Reset, events.DeleteServer)
	}
	if !other.Applying() || !s.Applying() {
		return
	}
	if differ := drift.Differing(s, events.AllParts, other.Settings().Digests); differ != nil {
		p.list("", reason, events.StoreSettings, events.ConfigureKubeProxy)
		p.list(events.Any, reason, events.Configure)
		for _, part := range differ { // a part that is named alone is approved whatever settings it has by then
			p.approval.Add(events.WorkItem{Step: events.StoreSettings, Item: string(part)}, events.WorkItem{Node: events.Any, Step: events.Configure, Item: string(part)})
		}
		p.approval.Add(events.WorkItem{Step: events.ConfigureKubeProxy})
	}
	for _, n := range s.Listed() {
		if twin := other.Node(n.ID); twin != nil {
			wanted, theirs := s.SettingsOf(n), other.SettingsOf(twin)
			for _, part := range facts.Filter(events.SetupParts(wanted, theirs), func(part events.Part) bool { return wanted[part] != theirs[part] }) {
				p.list(n.Name(), reason, events.Configure)
				p.approval.Add(events.WorkItem{Node: n.Name(), Step: events.Configure, Item: string(part)})
			}
		}
	}
	if drift.Unstored(other) != nil {
		p.expect("", reason, events.StoreSettings) // until that step ends, every part is in doubt
	}
	if !reflect.DeepEqual(s.Manifest.Addons, other.Manifest.Addons) {
		p.expect("", reason, events.ApplyAddon)
	}
	if slices.ContainsFunc(s.Listed(), func(n *facts.Node) bool {
		return !reflect.DeepEqual(s.Manifest.Grouped(n.Host), other.Manifest.Grouped(cmp.Or(other.Node(n.ID), n).Host))
	}) {
		p.expect(events.Any, reason, events.Label)
	}
}
