package ops

import (
	"slices"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/machines/internal/facts"
	"github.com/pawl/pawl/machines/internal/steps"
)

// keepMachines has machine-controller make and replace its workers, once the nodes that pawl logs in to have made the hop.
// A step only changes an object. The run then waits here for the Nodes, so one that has lost its log waits too.
func keepMachines(p *plan) {
	options := p.Run.Options
	if p.rolling || !options.CreateMachineDeployments && !options.UpgradeMachineDeployments {
		return
	}
	if p.rolling = true; !p.quiet() || len(p.Voters()) == 0 || !p.clusterSeen() {
		return
	}
	tasks := machineTasks(p.State, p.Hop())
	switch {
	case tasks == nil:
		unsettled := p.Unwaived(facts.Each(p.MachineDeployments(), func(d events.MachineDeployment) facts.Blockers {
			_, listed := p.Manifest.MachineDeployment(d.Name)
			awaited := p.TakesAlong(d) || listed && options.CreateMachineDeployments && !d.Held
			return facts.Unsettled(d).If(awaited)
		}))
		// No waiver lets the API leave its Nodes behind.
		lagging := facts.Block(facts.Temporary, nil, "skew", "a MachineDeployment still has Nodes that are too old for the next hop").Fix("let machine-controller replace them")
		unsettled = append(unsettled, lagging.If(unsettled == nil && p.Hop() != p.Manifest.Kubernetes && p.MachinesMustCatchUp(p.Hop().Minor+1))...)
		p.wait(unsettled)
		p.rolling = unsettled != nil
	case p.Cluster.Last.MachineController == nil:
		p.wait(facts.Block(facts.Conflict, nil, "machine-controller", "the cluster has none, so nothing would make the servers of %s", tasks[0].MachineDeployment).
			Fix("install it, or leave out --create-machine-deployments"))
	default:
		p.first(&tasks[0])
		p.closed = true
	}
}

// machineTasks lists what is to be done at a hop. New ones come first, since they add room for pods, and then any that is in trouble already.
func machineTasks(s *facts.State, hop desired.Version) (tasks []steps.Task) {
	last := hop == s.Manifest.Kubernetes
	add := func(name string, t *steps.Task) {
		t.MachineDeployment = name
		tasks = append(tasks, *t)
	}
	for _, want := range s.MissingMachineDeployments() {
		if last && s.Run.Options.CreateMachineDeployments {
			add(want.Name, do(events.CreateMachineDeployment, nil, "%s at %s, for which machine-controller buys servers: %d", want.Name, hop, *want.Replicas))
		}
	}
	due := facts.Filter(s.MachineDeployments(), func(d events.MachineDeployment) bool {
		return s.TakesAlong(d) && facts.Older(d.Kubelet, hop) && (last || facts.LagsTooFar(d.Oldest, hop.Minor+1))
	})
	slices.SortStableFunc(due, func(a, b events.MachineDeployment) int { return urgency(b) - urgency(a) })
	for _, d := range due {
		add(d.Name, do(events.UpgradeMachineDeployment, nil, "%s from %s to %s, for which machine-controller replaces servers: %d", d.Name, d.Kubelet, hop, d.Replicas))
	}
	return tasks
}

func urgency(d events.MachineDeployment) int {
	switch {
	case d.Rolling(): // the guard holds every other back for it
		return 2
	case !d.Settled():
		return 1
	}
	return 0
}
