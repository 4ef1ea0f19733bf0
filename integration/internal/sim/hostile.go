package sim

import (
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/pawl/pawl/events"
)

// A hostile planner proposes random steps on random nodes, beside the real one and in its place.
// They skip the planner's own look at the guard, so only the verdict on their claims keeps them from doing harm.
type hostile struct {
	dice *rand.Rand
	// left is how many more it may propose, and eagerness its chance after each decision.
	left      int
	eagerness float64
}

func newHostile(seed uint64) *hostile {
	dice := rand.New(rand.NewPCG(seed, 1))
	return &hostile{dice, 20 + dice.IntN(80), []float64{0.1, 0.3, 0.6}[dice.IntN(3)]}
}

var (
	// everyStep ends with one that pawl does not declare.
	everyStep = append(slices.Sorted(maps.Keys(steps)), "improvise")
	// operations are the steps that also name one.
	operations = []events.Step{
		events.Configure, events.RollBack, events.UpgradeEtcd, events.UpgradePlane, events.UpgradeKubelet, events.Reboot, events.Remove, events.RenewCertificates, events.Identify, events.Rekey,
		events.Patch, events.StartMaintenance, events.EndMaintenance,
	}
	// destructive are drawn more often.
	destructive = append([]events.Step{
		events.Init, events.Join, events.UndoJoin, events.Drain, events.LeaveEtcd, events.Reset, events.DeleteServer, events.CreateServer, events.SetAside,
	}, operations...)
	inAnyOperation = []events.Step{events.BeforeDrain, events.Drain, events.AfterDrain, events.Uncordon, events.AfterHealthy, events.Confirm}
	inRemoval      = []events.Step{events.MoveSnapshots, events.LeaveEtcd, events.Reset, events.DeleteServer, events.SetMembers}
	onNoNode       = []events.Step{
		events.Lock, events.Unlock, events.InstallNetwork, events.InstallController, events.RevokeTokens, events.RecordIdentity,
		events.ApplyAddon, events.PruneAddon, events.RewriteSecrets, events.PublishKeys, events.RestartPods,
		events.SetUpCloud, events.MarkLeftovers, events.TearDownCloud,
		events.RenewServiceCertificates, events.CreateMachineDeployment, events.UpgradeMachineDeployment,
	}
)

// propose may request a step. Most are well formed, so that they get as far as the guard's rules.
func (o *operator) propose() {
	h := o.hostile
	if h == nil || h.left == 0 || !o.active || len(o.nodes) == 0 || h.dice.Float64() > h.eagerness {
		return
	}
	draw := func(among []events.Step) events.Step { return among[h.dice.IntN(len(among))] }
	step, node := draw([]events.Step{draw(everyStep), draw(destructive)}), o.nodes[h.dice.IntN(len(o.nodes))]
	if o.inForce.Goal == events.GoalRotate && h.dice.IntN(2) == 0 {
		step = draw([]events.Step{events.Rekey, events.Rekey, events.PublishKeys, events.RestartPods})
	}
	if o.inForce.Manifest.Cloud.Create != nil && h.dice.IntN(4) == 0 {
		step = draw([]events.Step{events.SetUpCloud, events.TearDownCloud, events.TearDownCloud, events.CreateServer})
	}
	deployments := o.deploymentNames()
	if deployments != nil && h.dice.IntN(2) == 0 {
		step = draw([]events.Step{events.CreateMachineDeployment, events.UpgradeMachineDeployment, events.UpgradeMachineDeployment})
	}
	var operation events.Step
	switch {
	case h.dice.IntN(10) == 0:
		operation = draw([]events.Step{"", draw(operations)})
	case o.managed != nil:
		step = draw(slices.Sorted(maps.Keys(managedSteps)))
		operation = map[bool]events.Step{true: events.ReplaceWorker}[step != events.UpdateMaster]
	case slices.Contains(operations, step):
		operation = step
	case slices.Contains(inAnyOperation, step):
		operation = draw(operations)
	case slices.Contains(inRemoval, step):
		operation = draw([]events.Step{"", events.Remove, events.Remove})
	case slices.Contains(onNoNode, step):
		node = ""
	}
	var item string
	if addons := o.state.Status().Addons; len(addons) > 0 && (step == events.ApplyAddon || step == events.PruneAddon) {
		item = addons[h.dice.IntN(len(addons))].Name
	}
	if deployments != nil && (step == events.CreateMachineDeployment || step == events.UpgradeMachineDeployment) {
		item = deployments[h.dice.IntN(len(deployments))]
	}
	batch := o.state.Propose(o.now, node, step, operation, item)
	if o.twin != nil {
		requireSame(batch, o.twin.Propose(o.now, node, step, operation, item))
	}
	if batch != nil {
		h.left--
		o.append(batch)
	}
}

// deploymentNames are those of the manifest's MachineDeployments, and of the cluster's.
func (o *operator) deploymentNames() (names []string) {
	for _, want := range o.inForce.Manifest.MachineDeployments {
		names = append(names, want.Name)
	}
	if len(o.clusters) > 0 && o.clusters[0].kubeOne != nil {
		for _, d := range o.clusters[0].kubeOne.deployments {
			names = append(names, d.name)
		}
	}
	return names
}
