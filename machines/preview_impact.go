package machines

import (
	"slices"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/machines/internal/drift"
	"github.com/pawl/pawl/machines/internal/facts"
	"github.com/pawl/pawl/machines/internal/preflight"
)

// noteDifferences comes before the forecast, which undoes them.
func (p *Preview) noteDifferences() {
	s, plan := p.copy, &p.look.Plan
	if s.ChangesCluster() {
		plan.Differences = drift.Differences(s)
	}
	if all := plan.Differences; len(all) > 0 && all[0].Of == events.OfManifest {
		// The cluster knows what was last applied better than a log does, which may have missed runs.
		plan.Changes = append(slices.Clip(all[0].Changes), newHosts(s)...)
	}
	_, hazards := preflight.Hazards(s)
	plan.Impact.Hazards = hazards.Publish()
}

// newHosts are the manifest's hosts that have never been in the cluster.
func newHosts(s *facts.State) []desired.Change {
	before, after := s.Manifest, s.Manifest
	before.ControlPlane, after.ControlPlane = nil, nil
	for _, n := range facts.Filter(s.Listed(), func(n *facts.Node) bool { return n.Pool == "" && !n.Member() && !s.Returning(n) }) {
		if n.IsPlane() {
			after.ControlPlane = append(after.ControlPlane, n.Host)
		} else {
			after.Workers = append(after.Workers, n.Host)
		}
	}
	return desired.Diff(&before, &after)
}

// programs has what a step restarts, where that is not the parts that it puts in force.
var programs = map[events.Step][]events.Part{
	events.UpgradeEtcd:       {events.PartEtcd},
	events.UpgradeKubelet:    {events.PartKubelet},
	events.Identify:          {events.PartKubelet},
	events.Rekey:             {events.PartKubelet},
	events.Restart:           {events.PartKubelet},
	events.RollBack:          {events.PartRuntime, events.PartKubelet},
	events.RenewCertificates: events.PodParts,
	events.Reboot:            {"the host"},
	events.Patch:             {"the host, if it asks for that"},
}

// noteImpact adds what a step of the forecast disturbs.
func (p *Preview) noteImpact(st *facts.Step, node string) {
	s, impact := p.copy, &p.look.Plan.Impact
	restarted := programs[st.Step]
	switch does := st.Effects.Has; {
	case st.Step == events.Drain:
		impact.Drained = append(impact.Drained, node)
		if allowed := s.Manifest.Rollout.DeleteEmptyDirData; len(allowed) > 0 {
			impact.AtRisk = append(impact.AtRisk, "the emptyDir data of drained pods in "+facts.Commas(allowed))
		}
		for _, check := range facts.Filter(st.Waived, func(check string) bool { return check != events.CheckBudget }) {
			impact.AtRisk = append(impact.AtRisk, "the drained pods that fail the waived check "+check)
		}
	case does(events.Joins, events.Founds):
		impact.Joined = append(impact.Joined, node)
	case st.Step == events.Remove:
		impact.Removed = append(impact.Removed, node)
	case does(events.DeletesServer):
		impact.AtRisk = append(impact.AtRisk, "the server of "+node+", which is deleted")
	case does(events.ReplacesMachines):
		impact.AtRisk = append(impact.AtRisk, "the servers of MachineDeployment "+st.MachineDeployment+", which are deleted with their pods' local data")
	case does(events.TearsDownCloud):
		for _, l := range st.Order.Leftovers {
			impact.AtRisk = append(impact.AtRisk, l.String()+", which is deleted")
		}
	case does(events.Wipes) && !does(events.Undoes):
		impact.AtRisk = append(impact.AtRisk, "what Kubernetes keeps on "+node+", which is wiped")
	case does(events.DeletesAddon):
		impact.AtRisk = append(impact.AtRisk, "the objects that are pruned from add-on "+st.Addon)
	case does(events.Rekeys):
		restarted = append(st.Rotation.Restarts(), events.PartKubelet)
	case does(events.EvictsPods):
		restarted, node = []events.Part{"pods"}, events.Any
	case st.Step == events.ConfigureKubeProxy:
		restarted, node = st.Parts, events.Any
	case does(events.Restarts) && restarted == nil:
		for _, part := range facts.Filter(st.Parts, func(part events.Part) bool { return part.Restarted() != "" }) {
			restarted = append(restarted, part.Restarted())
		}
	}
	for _, program := range restarted {
		if impact.Restarted == nil {
			impact.Restarted = map[string][]string{}
		}
		impact.Restarted[string(program)] = append(impact.Restarted[string(program)], node)
	}
}

// tidyImpact leaves each list sorted, with no item twice.
func tidyImpact(impact *events.Impact) {
	tidy := func(list []string) []string { return slices.Compact(slices.Sorted(slices.Values(list))) }
	impact.Drained, impact.Joined, impact.Removed, impact.AtRisk = tidy(impact.Drained), tidy(impact.Joined), tidy(impact.Removed), tidy(impact.AtRisk)
	for program, nodes := range impact.Restarted {
		impact.Restarted[program] = tidy(nodes)
	}
}
