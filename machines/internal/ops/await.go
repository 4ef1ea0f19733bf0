package ops

import (
	"cmp"
	"slices"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines/internal/drift"
	"github.com/pawl/pawl/machines/internal/facts"
	"github.com/pawl/pawl/machines/internal/steps"
)

// awaitHosts plans nothing while a step of an earlier run may be changing a host.
func awaitHosts(p *plan) {
	for _, n := range p.Active() {
		if running := n.Last().Running; n.Fresh() && running != "" {
			p.waits, p.closed = append(p.waits, n.StillRunning(running)...), true
		}
	}
}

func awaitProbe(p *plan, n *facts.Node) *steps.Task {
	switch {
	case n.Step != nil:
		return hold
	case !n.Fresh():
		return p.wait(facts.Awaiting(n))
	}
	return nil
}

func skipUnselected(p *plan, n *facts.Node) *steps.Task { return hold.If(!p.Concerns(n)) }

func awaitSSH(p *plan, n *facts.Node) *steps.Task {
	if !n.Answers() {
		return p.wait(p.Unreachable(n))
	}
	return nil
}

// reportHealth keeps a run from being done while anything is wrong with a member.
func reportHealth(p *plan, n *facts.Node) *steps.Task {
	p.wait(append(p.Doubts(n), p.IdentityProblems(n)...))
	if h := n.Last(); h.Uncertified && h.Node != nil { // kubectl logs and exec would fail
		p.wait(facts.Block(facts.Temporary, n, "serving-certificate", "its kubelet has none: %s", cmp.Or(h.Node.Misfit, "it has no request that is approved")).
			Fix("see kubectl get csr, and journalctl -u kubelet on the host"))
	}
	return nil
}

func awaitEmergency(p *plan) {
	switch {
	case p.Resetting() || p.Restoring():
	case p.AnyInFlight(events.RollBack) || !OutOfSpace(p.State) && slices.ContainsFunc(p.tasks, func(t steps.Task) bool { return t.Step == events.RollBack }):
		// Work on the whole cluster would void the evidence that a roll-back is claimed on.
	case p.Applying() && slices.ContainsFunc(p.Planes(), p.Superseded):
		// The endpoint may lead to such a control plane until it is stopped, which its removal does too.
		p.tasks = slices.DeleteFunc(p.tasks, func(t steps.Task) bool {
			return p.routine(t) && (t.Node == nil || t.Node.Consent == "" || !p.Superseded(t.Node))
		})
	default:
		return
	}
	p.closed = true
}

func (p *plan) routine(t steps.Task) bool {
	return !IsFirstAid(p.State, t) && t.Step != events.SetAside && t.Step != events.CreateServer && t.Step != events.SetUpCloud
}

// prerequisitesInstalled reports whether the cluster has what its nodes need from it.
func (p *plan) prerequisitesInstalled() bool {
	return drift.NetworkSettled(p.State) && drift.ControllerSettled(p.State) && drift.SettingsStored(p.State)
}

func awaitPrerequisites(p *plan) {
	installing := p.AnyInFlight(events.InstallNetwork, events.InstallController, events.StoreSettings)
	p.closed = !p.prerequisitesInstalled() && (len(p.Voters()) == 0 || installing || !p.clusterSeen())
}

// awaitJoins also waits for a Node to get its identity, which a restart of the API would cut short.
func awaitJoins(p *plan) {
	p.rolling = p.growing() || nextAddon(p.State) != nil || p.AnyInFlight(events.Identify) || slices.ContainsFunc(p.tasks, func(t steps.Task) bool { return t.Step == events.Identify })
}

// growing reports whether some node has yet to join, or to be verified after that.
func (p *plan) growing() bool {
	return slices.ContainsFunc(p.Active(), func(n *facts.Node) bool {
		toJoin := !n.Member() && p.ToJoin(n) && !n.Unlockable() && (n.Answers() || !p.AccountedFor(n))
		return n.Consent == "" && (toJoin || n.State == events.Joined && p.Concerns(n))
	})
}

func (p *plan) quiet() bool { return len(p.tasks)+len(p.InFlight) == 0 }

func awaitQuiet(p *plan) {
	betweenSteps := slices.ContainsFunc(p.Active(), func(n *facts.Node) bool { return n.InTurn() && !n.Fresh() })
	p.closed = !p.quiet() || betweenSteps || len(p.Voters()) == 0 || !p.clusterSeen()
}

// clusterSeen waits for the API's answer. Once the nodes are quiet, that must be from after the last step.
func (p *plan) clusterSeen() bool {
	switch {
	case !p.Cluster.Fresh() || p.quiet() && !p.Cluster.After(p.Run.Progressed.Sequence):
		p.wait(facts.Awaiting(nil))
	case !p.Cluster.Last.API.OK:
		p.wait(p.APIDown())
	default:
		return true
	}
	return false
}

// verifyCluster is the last look at the whole.
func verifyCluster(p *plan) {
	p.wait(append(p.NoQuorum(p.now), p.Alarms()...))
	for _, n := range facts.Filter(p.Voters(), p.Concerns) {
		p.wait(p.NoEndpoint(n, p.now))
	}
	p.closed = p.waits != nil
}

// awaitDNS comes last of all, since no other work needs it. A restore does not wait for it: its
// command, given again after a halt, would restore again.
func awaitDNS(p *plan) {
	if p.ChangesCluster() {
		p.wait(p.NoDNS())
	}
}
