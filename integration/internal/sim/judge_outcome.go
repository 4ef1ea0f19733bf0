package sim

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// checkBuilt requires that the world is what the manifest asks for.
func (o *operator) checkBuilt() {
	var c *cluster
	whole := true
	for _, want := range o.listed() {
		h := o.hostOf(want)
		if h == nil {
			fail(Untrue, "the run is done, and %s has no server", want.Name)
		}
		if o.inMaintenance(h) {
			c, whole = o.clusters[0], false
			continue
		}
		if c = cmp.Or(c, h.cluster); h.cluster != c || !h.works() {
			fail(Untrue, "the run is done, and %s is not a working node: %+v", h.name, h.holdings)
		}
		if got := h.node().labels; !maps.Equal(got, o.manifest.Grouped(want).Labels) {
			fail(Untrue, "the run is done, and %s has labels %v", h.name, got)
		}
		if c.flannel && o.inForce.Manifest.Network.CNI != desired.External && (h.walled || o.deadDNS) {
			fail(Untrue, "the run is done, and %s has no DNS", h.name)
		}
		o.checkCurrent(h, want)
		o.checkInCloud(h)
	}
	for _, name := range o.inForce.Prune {
		if c.nodes[name] != nil || slices.ContainsFunc(c.members, func(m events.Member) bool { return m.Name == name }) {
			fail(Untrue, "the run is done, and %s is not pruned", name)
		}
	}
	o.checkSurroundings()
	o.checkMachinesKept(c.kubeOne)
	if len(c.tokens) > 0 {
		fail(Untrue, "the run is done, and the API has tokens %v", c.tokens)
	}
	if phase := o.state.Status().Phase; phase != events.PhaseHealthy && whole {
		fail(Untrue, "the cluster is built, and its status is %s", phase)
	}
}

// checkCurrent requires the manifest's version and settings on a node, and no trace of the work.
func (o *operator) checkCurrent(h *host, listed desired.Host) {
	want, node := &o.inForce.Manifest, h.node()
	if node.version != want.Kubernetes || h.plane != nil && h.plane.scheduler != want.Kubernetes {
		fail(Untrue, "the run is done, and %s has kubelet %s and pods %+v", h.name, node.version, h.plane)
	}
	if h.operation.Kind != "" || node.cordonedFor != "" || node.cordoned != node.cordonedByHand {
		fail(Untrue, "the run is done, and %s is left marked %+v, with Node %+v", h.name, h.operation, node)
	}
	if h.lifetime != 0 || h.asking || h.lostFile || h.cluster.outOfSpace() || h.lineage.Unfinished != "" || len(h.cluster.addons) < len(want.Addons) ||
		want.AsksForEncryption() && h.plane != nil && h.plane.encryption != events.Encrypting {
		fail(Untrue, "the run is done, and has left work on %s: %+v", h.name, h.holdings)
	}
	said := sectionsFor(want, listed, h.isPlane())
	for _, part := range allParts {
		holder := &h.configuration
		if part == events.PartKubeProxy {
			holder = &h.cluster.configuration
		}
		if got := holder.content[part]; got != said[part] && (h.plane != nil || part == events.PartKubelet || part == events.PartRuntime || part.IsSetup()) {
			fail(Untrue, "the run is done, and %s runs %s with %q, not %q", h.name, part, got, said[part])
		}
	}
}

// checkBlank requires that a reset has left nothing.
func (o *operator) checkBlank() {
	o.checkDismantled()
	for _, want := range o.listed() {
		if h := o.hostOf(want); h != nil && (pooled(h) || h.cluster != nil || h.mark.Stage != "" || h.remains != events.Remains{}) {
			fail(Untrue, "the reset is done, and %s holds %+v", h.name, h.holdings)
		}
	}
}

// runAsPlanned requires that a run which is done took the steps of its plan. Those
// that run side by side have no order.
func (o *operator) runAsPlanned(goal events.Goal) events.Result {
	plan, from := o.plan(goal), len(o.log)
	// A plan cannot see past an API that is down, into an archive or the copy that a roll-back
	// restores, or the version of a kubelet that has no Node.
	visible := func(h *host) bool { return h.serves() && (o.met(h) || o.lists(h)) }
	blind := slices.ContainsFunc(o.hosts, func(h *host) bool { return h.joined() && h.plane != nil }) && !slices.ContainsFunc(o.hosts, visible) ||
		slices.ContainsFunc(plan.Steps, func(s events.PlannedStep) bool { return s.Step == events.RollBack || s.Step == events.Restore }) ||
		slices.ContainsFunc(o.hosts, func(h *host) bool { return h.joined() && h.node() == nil && h.binary != h.cluster.version })
	// Nor whether a node that has yet to be verified will need first aid.
	blind = blind || slices.ContainsFunc(plan.Status.Nodes, func(n events.NodeStatus) bool {
		h := o.named(n.Name)
		return (n.State == events.Joined || n.State == events.Upgraded) && h != nil && (h.stopped != "" || h.node() == nil)
	})
	// Nor which SSH keys a resumed restore will accept, once it has read its archive.
	blind = blind || goal == events.GoalRestore && slices.ContainsFunc(plan.Blockers, func(b events.Blocker) bool { return b.Check == "ssh" })
	// Nor that a restart will not cure a kubelet.
	blind = blind || slices.ContainsFunc(o.hosts, func(h *host) bool { return h.enrolled && h.broken(events.PartKubelet) })
	// Nor how full a member is that does not answer.
	blind = blind || slices.ContainsFunc(o.hosts, func(h *host) bool { return h.plane != nil && !h.etcdServes() && (h.bloated || h.cluster.full) })
	// Nor which pods can be restarted on a node that is down, or whether first aid comes before a roll takes it.
	rolls := slices.ContainsFunc(o.manifest.Pools, func(p desired.Pool) bool { return events.NamesPool(o.options.Replace, p.Name) })
	blind = blind || (goal == events.GoalRotate || rolls) && slices.ContainsFunc(o.hosts, func(h *host) bool { return h.stopped != "" })
	// Nor past a firewall.
	blind = blind || slices.ContainsFunc(o.hosts, func(h *host) bool { return h.firewalled })
	// Nor which hosts have updates.
	blind = blind || goal == events.GoalPatch && slices.ContainsFunc(o.hosts, func(h *host) bool { return !h.stale })
	result := o.run(goal)
	// Nor does it know how long steps take, and so when the policy's patience ends.
	if blind || o.unasked > 0 {
		return result
	}
	if plan.Refusal != nil && result.Outcome == events.Done {
		fail(Forecast, "the plan was refused, and the run is done: %+v", plan.Refusal)
	}
	if result.Outcome != events.Done {
		if plan.Idle() {
			fail(Forecast, "the plan had nothing to do, and the run ended %s", result.Outcome)
		}
		return result
	}
	work := func(step events.Step, node string) string {
		if step == events.StoreSettings || step == events.ConfigureKubeProxy {
			return string(step) // any control plane that serves may do it
		}
		return subject(step, node)
	}
	var planned, started []string
	for _, step := range plan.Steps {
		planned = append(planned, work(step.Step, step.Node))
	}
	for _, e := range o.log[from:] {
		if start, ok := e.Data.(events.StepStarted); ok && !start.Step.Bookkeeping() {
			started = append(started, work(start.Step, e.NodeName))
		}
	}
	// A join deletes its host's older tokens too, and a plan cannot tell whose they are.
	if revoke := string(events.RevokeTokens); !slices.Contains(started, revoke) {
		planned = slices.DeleteFunc(planned, func(step string) bool { return step == revoke })
	}
	// Nor can it tell whether a provider will keep a worker's Node, and with it the cordon.
	if o.managed != nil {
		uncordons := func(step string) bool { return strings.HasPrefix(step, string(events.Uncordon)) }
		planned, started = slices.DeleteFunc(planned, uncordons), slices.DeleteFunc(started, uncordons)
	}
	if !slices.Equal(slices.Sorted(slices.Values(planned)), slices.Sorted(slices.Values(started))) {
		fail(Forecast, "planned %q\nstarted %q", planned, started)
	}
	return result
}
