package main

import "github.com/pawl/pawl/integration/sim"

// A mutation disables a gate or a rule of safety. It has several edits where
// guards back each other up, so that none would show harm alone.
type mutation struct {
	name, rule string
	// harm is what the simulation must then find.
	harm  sim.Kind
	edits []edit
}

// anyHarm stands for each of harms, where a guard keeps several invariants.
const anyHarm sim.Kind = "any harm"

var harms = []sim.Kind{sim.TwoClusters, sim.Rejoin, sim.Quorum, sim.Budget, sim.FailedCheck, sim.Skew, sim.Consent, sim.Guess, sim.TwoWriters}

// An edit puts statements at the start of a function, named as Type.method or function.
type edit struct{ dir, function, statements string }

const (
	machinesDir = "machines"
	modelDir    = "integration/sim"
)

func machines(function, statements string) edit { return edit{machinesDir, function, statements} }

// executor is for what the executor's scripts enforce on a host. The model stands in for those.
func executor(function, statements string) edit { return edit{modelDir, function, statements} }

// open makes a gate of the machines list no blocker.
func open(function string) edit { return machines(function, "return nil") }

var mutations = []mutation{
	// The gates.
	{"init", "no init where the log or the endpoint shows a cluster", sim.TwoClusters, []edit{open("State.signsOfCluster")}},
	{"endpoint", "the API is ready through the endpoint", sim.FailedCheck, []edit{open("State.endpoint")}},
	{"control-plane", "every other control plane is healthy", sim.FailedCheck, []edit{open("State.planeHealthy")}},
	{"etcd-alarm", "etcd has no alarm", sim.FailedCheck, []edit{open("State.etcdAlarms")}},
	{"etcd-members", "etcd's members match the nodes", sim.FailedCheck, []edit{machines("State.etcdWhole", "return append(s.etcdQuorum(now), s.etcdAlarms()...)")}},
	{"quorum", "no step, not even repair, costs etcd its quorum", sim.Quorum, []edit{open("State.quorumWithout"), open("State.planeHealthy")}},
	{"one-at-a-time", "control planes take turns", sim.Quorum, []edit{
		open("State.aloneAmongPlanes"), open("State.quorumWithout"), open("State.planeHealthy"), machines("State.window", "return waiting"),
	}},
	{"max-unavailable", "unavailable workers stay within the budget", sim.Budget, []edit{open("State.withinBudget")}},
	{"changed-nodes", "a rollout stops at a node that it has harmed", sim.FailedCheck, []edit{
		machines("State.changedNodesHealthy", "if s.cluster.good(s.run.vacated, now) { return nil }"),
	}},
	{"own-checks", "the manifest's checks hold before each turn", sim.FailedCheck, []edit{open("State.operatorChecks")}},
	{"api-first", "no kubelet gets ahead of an API server", sim.Skew, []edit{open("State.apiUpgraded")}},
	{"upgrade-path", "an upgrade skips no minor version", sim.Skew, []edit{open("State.upgradePath")}},
	{"preflight", "a host is fit before it is changed", sim.FailedCheck, []edit{open("State.fitness")}},
	{"pause", "no step starts in a pause", sim.FailedCheck, []edit{machines("State.gate", "s.paused = nil")}},
	{"join-when-joined", "the join of a joined node is rejected", sim.Rejoin, []edit{
		machines("decision.claim", "if ref.Step == events.Join && d.steps[ref.ID] == nil { d.say(in.ID, nil, events.StepStarted{StepRef: ref}); return }"),
	}},
	{"claim", "a gate is asked again when its step is claimed", anyHarm, []edit{
		machines("State.gate", "if t.node != nil && t.node.step != nil { return nil }"),
	}},
	{"void", "a step voids the evidence about etcd and the API", anyHarm, []edit{
		machines("State.void", "if st.Step != events.Lock { defer func(was uint64) { s.shaken = was }(s.shaken) }"),
	}},
	{"managed-master", "a provider's workers wait for a healthy master", sim.FailedCheck, []edit{
		machines("State.troubles", "if n.isPlane() { return nil }"), machines("State.canManage", "if t.node.isPlane() { return nil }"),
	}},
	{"managed-budget", "a provider's workers stay within the budget", sim.Budget, []edit{open("State.roomFor")}},
	{"restore-alone", "no restore while an API server answers at the endpoint", sim.TwoClusters, []edit{open("State.canRestore")}},
	{"rebuild", "no rebuild of an etcd that has its quorum", sim.Quorum, []edit{open("State.canRebuild")}},
	{"renewal", "expired control planes are renewed in turn", sim.Quorum, []edit{open("State.canRevive")}},
	{"encryption", "no API server encrypts what another cannot read", sim.FailedCheck, []edit{
		machines("State.encryption", "if s.manifest.AsksForEncryption() { return events.Encrypting }"),
	}},

	// The rules of safety.
	{"archive", "another cluster's archive is refused", anyHarm, []edit{open("State.archiveConflicts"), open("foreign")}},
	{"restore-once", "a restore that is resumed is not begun again", sim.Consent, []edit{
		machines("State.restoring", "if s.run.options.Origin != nil && !s.run.restored { return true }"),
	}},
	{"addon-consent", "a dropped add-on is only reported", sim.Consent, []edit{machines("State.mayPrune", "return true")}},
	{"hosts-are-truth", "a run believes nothing that was seen before it", anyHarm, []edit{
		machines("State.startRun", "defer func() { s.shaken = 0; for _, n := range s.nodes { n.voided = 0 } }()"),
		machines("State.void", "if st.Step == events.Lock { return }"),
	}},
	{"silent-host", "a host that does not answer is not taken for blank", sim.TwoClusters, []edit{
		open("State.canInit"), open("State.preflight"), machines("State.allPrepared", "return true"),
		machines("State.majority", "if slices.ContainsFunc(s.planes(), ours) { return nil }"),
	}},
	{"lone-404", "a server that the cloud denies is not taken for gone", sim.Guess, []edit{
		machines("State.lacksServer", "if n.absent && n.server.ID != \"\" && !n.ordered { return true }"),
	}},
	{"consent", "a dropped host is only reported", sim.Consent, []edit{
		machines("decision.spendConsent", "for _, n := range d.strays() { if n.consent == \"\" { d.condemn(n, events.ByPrune, events.Sighting{}) } }"),
	}},
	{"policy-limit", "the policy replaces no more than maxNodes", sim.Consent, []edit{machines("decision.remediate", "d.run.replaced = 0")}},
	{"other-cluster", "a host of another cluster is refused", sim.Consent, []edit{open("foreign")}},
	{"machine-id", "a step checks the host's machine-id and CA", sim.Consent, []edit{
		executor("Job.isAsProbed", "return true"), executor("Job.isOwner", "if h.owner == (owner{}) { return true }"),
	}},
	{"init-marker", "an init is cleaned only before its cluster is used", sim.Consent, []edit{
		executor("Job.settle", "if j.Step == events.FinishInit { return phase{\"settled\", func() { j.mark(events.InitWaiting) }} }"),
	}},
	{"member-first", "no member is wiped while etcd lists it", sim.Consent, []edit{machines("State.ownsAddress", "return false")}},
	{"attach", "a new executor attaches, and starts no second copy", sim.TwoWriters, []edit{
		executor("operator.attach", "return o.start(r)"), executor("host.isIdle", "return true"),
	}},
	{"host-lock", "a run waits for the step that another left running", sim.TwoWriters, []edit{
		machines("State.noteHost", `data.Running = ""`), executor("host.isIdle", "return true"),
	}},
	{"owner", "every step checks that its run owns the host", anyHarm, []edit{executor("Job.isOwner", `if h.owner.store != "" { return true }`)}},
	{"deadline", "every wait has a deadline", sim.Stuck, []edit{machines("decision.stuck", "return false")}},
}
