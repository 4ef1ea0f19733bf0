package main

import "github.com/pawl/pawl/integration/internal/sim"

// A mutation disables a rule of safety. It has several edits where
// rules back each other up, so that none would show harm alone.
type mutation struct {
	name, rule string
	// harm is what a hostile planner must then do.
	harm  sim.Kind
	edits []edit
}

// anyHarm is for a rule that keeps several invariants.
const anyHarm sim.Kind = "any harm"

// An edit puts statements at the start of a function, named as Type.method or function.
type edit struct{ dir, function, statements string }

const (
	guardDir = "machines/internal/guard"
	modelDir = "integration/internal/sim"
)

func in(pkg, function, statements string) edit {
	return edit{"machines/internal/" + pkg, function, statements}
}

// executor is for what the executor's scripts enforce on a host. The model stands in for those.
func executor(function, statements string) edit { return edit{modelDir, function, statements} }

// without makes a rule of the guard find no blocker.
func without(rule string) edit { return edit{guardDir, rule, "return nil"} }

var mutations = []mutation{
	// Each rule of the guard.
	{"pause", "no step starts in a pause", sim.FailedCheck, []edit{without("pause")}},
	{"owner", "a run changes only the hosts that it has locked", anyHarm, []edit{without("owner"), executor("Job.isOwner", "return true")}},
	{"approval", "a run keeps to its plan", sim.Consent, []edit{without("approval")}},
	{"idle-host", "a step's host has answered, and runs no other", sim.TwoWriters, []edit{without("idleHost"), executor("host.isIdle", "return true")}},
	{"maintenance", "a node in maintenance is left alone", sim.Consent, []edit{without("maintenance")}},
	{"window", "no node is started on outside a window", sim.FailedCheck, []edit{without("window")}},
	{"consent", "nothing is destroyed without consent", sim.Consent, []edit{without("consent")}},
	{"ownership", "another cluster's host is not wiped", sim.Consent, []edit{
		without("ownership"), in("facts", "State.Foreign", "return nil"), in("facts", "State.Unproven", "return nil"),
	}},
	{"one-cluster", "no cluster is made beside another", sim.TwoClusters, []edit{without("oneCluster")}},
	{"cloud", "a server that the cloud denies is not taken for gone", anyHarm, []edit{without("cloud")}},
	{"reach", "the API is ready through the endpoint", sim.FailedCheck, []edit{without("reach")}},
	{"quorum", "no step costs etcd its quorum", sim.Quorum, []edit{without("quorum")}},
	{"machines", "a MachineDeployment is not begun while another lacks its Nodes", sim.FailedCheck, []edit{without("machines")}},
	{"skew", "no kubelet gets ahead of an API server", sim.Skew, []edit{without("skew")}},
	{"keys", "no program gets a key before its peers accept it", sim.Keys, []edit{without("keys")}},
	{"canary", "a rollout stops at a node that it has harmed, or a check that fails", sim.FailedCheck, []edit{without("canary")}},
	{"health", "only repair follows a control plane that fails", sim.FailedCheck, []edit{without("health")}},
	{"budget", "unavailable workers stay within the budget", sim.Budget, []edit{without("budget")}},
	{"drained", "pods are moved away before they are stopped", sim.Consent, []edit{without("drained")}},

	// What the guard rests on.
	{"declarations", "a step declares all its effects", sim.Undeclared, []edit{in("steps", "configureEffects", "return nil")}},
	{"void", "a step voids the evidence that it bears on", anyHarm, []edit{in("facts", "State.void", "if st.Step != events.Lock { return }")}},
	{"preflight", "a host is fit before it is changed", sim.FailedCheck, []edit{in("preflight", "Fitness", "return nil")}},
	{"policy-limit", "the policy replaces no more than maxNodes", sim.Consent, []edit{in("run", "decision.remediate", "d.Run.ByPolicy = 0")}},
	{"restore-once", "a restore that is resumed is not begun again", sim.Consent, []edit{
		in("facts", "State.Restoring", "if s.Run.Options.Origin != nil && !s.Run.restored { return true }"),
	}},

	// What the executor keeps.
	{"machine-id", "a step checks the host's machine-id and CA", sim.Consent, []edit{
		executor("Job.isAsProbed", "return true"), executor("Job.isOwner", "if h.owner == (owner{}) { return true }"),
	}},
	{"init-marker", "an init is cleaned only before its cluster is used", sim.Consent, []edit{
		executor("Job.settle", "if j.Step == events.FinishInit { return phase{\"settled\", func() { j.mark(events.InitWaiting) }} }"),
	}},
	{"attach", "a new executor attaches, and starts no second copy", sim.TwoWriters, []edit{
		executor("operator.attach", "return o.start(r)"), executor("host.isIdle", "return true"),
	}},
}
