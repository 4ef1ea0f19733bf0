package sim

import (
	"cmp"
	"encoding/json"
	"flag"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/machines/rollouts"
)

// commands are what a transcript may say.
var commands = map[string]func(tr *Transcript, args []string){
	// list HOST... sets the manifest's hosts, and set JSON anything else in it.
	"list": func(tr *Transcript, args []string) { tr.list(args...) },
	"set":  func(tr *Transcript, args []string) { tr.merge(&tr.manifest, args) },

	// given HOST... builds a cluster, and prints nothing.
	"given": (*Transcript).given,
	// built makes a cluster of the manifest's hosts without pawl.
	"built": (*Transcript).built,
	// These take the command line's options, and go on until all is quiet, or for a given time.
	"apply":     start(events.GoalApply),
	"reset":     start(events.GoalReset),
	"reboot":    start(events.GoalReboot),
	"pause":     tell(events.Paused{Reason: "lunch"}),
	"resume":    tell(events.Resumed{}),
	"interrupt": tell(events.Interrupted{}),
	"wait":      (*Transcript).wait,
	// claim STEP HOST claims a step that nobody asked for.
	"claim": (*Transcript).claim,

	// approve takes the same options and then a goal, and has the next run keep to the plan made now.
	"approve": (*Transcript).approvePlan,

	"plan": (*Transcript).printPlan,
	// outlook takes what approve does, and prints all of a plan but its steps and blockers.
	"outlook": (*Transcript).printOutlook,
	"status":  (*Transcript).printStatus,
	"etcd":    (*Transcript).printEtcd,
	"nodes":   (*Transcript).printNodes,
	"network": (*Transcript).printNetwork,
	"terse":   func(tr *Transcript, _ []string) { tr.terse = true },
	"verbose": func(tr *Transcript, _ []string) { tr.terse = false },

	// cut, fail and hold take STEP HOST PHASE [TIMES], with - for no host.
	"cut":     befall(cut),
	"fail":    befall(func(j *Job) { j.stop(events.Permanent, "it cannot be done") }),
	"hold":    befall(func(j *Job) { j.held = true }),
	"release": (*Transcript).release,
	// sicken leaves the node not Ready from that phase on.
	"sicken": befall(func(j *Job) { j.host.sick = true }),
	// check NAME passes|fails decides one of the operator's checks.
	"check": func(tr *Transcript, args []string) { tr.failing[args[0]], tr.shifted = args[1] == "fails", tr.now },
	// dns dead|alive decides whether CoreDNS is ready.
	"dns": func(tr *Transcript, args []string) { tr.deadDNS, tr.shifted = args[0] == "dead", tr.now },
	// alarm on|off is etcd's.
	"alarm": (*Transcript).alarm,
	// etcd-version and kubelet-version take HOST VERSION.
	"etcd-version":    func(tr *Transcript, args []string) { tr.host(args[0]).plane.etcd = tr.version(args[1]) },
	"kubelet-version": func(tr *Transcript, args []string) { tr.host(args[0]).node().version = tr.version(args[1]) },
	// revert takes every setting out of the manifest.
	"revert": func(tr *Transcript, _ []string) { tr.revert() },

	// crash controller|before-append|before-ack|executor|probe ends one service, which starts again.
	"crash": func(tr *Transcript, args []string) { crashes[args[0]](tr.operator) },
	// freeze DURATION stops pawl's process for a while.
	"freeze": func(tr *Transcript, args []string) { tr.thaws = tr.now.Add(duration(args[0])) },
	// operator N makes the commands that follow those of another installation of pawl.
	"operator": (*Transcript).become,
	// serve makes the controllers vet manifests, and look has one look at an idle cluster.
	"serve": func(tr *Transcript, _ []string) { tr.served = true },
	"look":  func(tr *Transcript, _ []string) { tr.lookAround() },
	// order due has the next request come from a staged rollout, and order held stops that rollout.
	"order": func(tr *Transcript, args []string) {
		tr.order = rollouts.Order{ID: events.Fleet + "/next", Due: args[0] == "due"}
	},
	// audit has a replay of the log shadow the live state from here on.
	"audit": func(tr *Transcript, _ []string) { tr.audit() },

	"kill":     func(tr *Transcript, _ []string) { tr.kill() },
	"lose-log": func(tr *Transcript, _ []string) { tr.loseLog() },
	"balancer": func(tr *Transcript, args []string) { tr.Balancer, tr.shifted = Balancer(args[0]), tr.now },
	// system HOST JSON changes what a host is apart from Kubernetes.
	"system": func(tr *Transcript, args []string) { tr.merge(&tr.host(args[0]).system, args[1:]) },

	// These take HOST...
	"down":         each(func(_ *World, h *host) { h.halt(); h.down = true }),
	"up":           each(func(w *World, h *host) { h.recover(); w.rehome() }),
	"stop":         each(func(_ *World, h *host) { h.plane.running = false }),
	"start":        each(func(_ *World, h *host) { h.plane.running = true }),
	"wipe":         each(func(_ *World, h *host) { h.reinstall() }),
	"rebuild":      each(func(_ *World, h *host) { h.reinstall(); h.down = false; h.key++ }),
	"rekey":        each(func(_ *World, h *host) { h.key++ }),
	"sick":         each(func(_ *World, h *host) { h.sick = true }),
	"well":         each(func(_ *World, h *host) { h.sick = false }),
	"stop-kubelet": each(func(_ *World, h *host) { h.stopped = kubeletStopped }),
	"stop-pods":    each(func(_ *World, h *host) { h.stopped = podsStopped }),
	"stop-runtime": each(func(_ *World, h *host) { h.stopped = runtimeStopped }),
	"cordon":       each(func(_ *World, h *host) { h.node().cordoned, h.node().cordonedByHand = true, true }),
	"uncordon":     each(func(_ *World, h *host) { h.node().cordoned, h.node().cordonedByHand = false, false }),
	"public":       each(func(w *World, h *host) { w.publish(h); h.ip = h.public }),
	"two-networks": each(func(w *World, h *host) { w.publish(h); h.system.Private = []string{h.ip + "/8"} }),
	"mute":         each(func(_ *World, h *host) { h.muted = true }),
	"wall":         each(func(_ *World, h *host) { h.walled = true }),
	"unwall":       each(func(_ *World, h *host) { h.walled = false }),
	"fill":         each(func(_ *World, h *host) { h.full = true }),
	"jam":          each(func(_ *World, h *host) { h.jammed = true }),
	"make-room":    each(func(_ *World, h *host) { h.full, h.jammed = false, false }),
	"delete-node":  each(func(_ *World, h *host) { delete(h.cluster.nodes, h.name) }),
	"budget":       each(func(_ *World, h *host) { h.node().budgeted = true }),
	"empty-dir":    each(func(_ *World, h *host) { h.node().emptyDir = true }),
	// These change by hand what the manifest sets.
	"edit":        each(func(_ *World, h *host) { h.edit(events.PartKubelet); h.edit(events.PartAPIServer) }),
	"edit-stored": each(func(_ *World, h *host) { h.cluster.edit(events.PartKubelet) }),
	"edit-unit":   each(func(_ *World, h *host) { h.overridden = true }),
	"delete-file": each(func(_ *World, h *host) { h.lostFile = true }),
	"edit-addon":  func(tr *Transcript, args []string) { tr.clusters[0].editedAddons = args },
	"hazard":      (*Transcript).addHazard,
	// helm-install ADDON... gives each add-on's release other values, as the helm command would.
	"helm-install": func(tr *Transcript, args []string) { tr.clusters[0].handMade = args },
	"foreign": each(func(w *World, h *host) {
		h.reinstall()
		h.cluster, h.enrolled = w.found(), true
		h.cluster.foreign = true
	}),
	"mend":       each(func(_ *World, h *host) { h.mend() }),
	"unfit":      each(func(_ *World, h *host) { h.system.OS, h.system.Family = unsupportedOS, "" }),
	"fit":        each(func(_ *World, h *host) { h.system.OS, h.system.Family = supportedOS, "debian" }),
	"leftovers":  each(func(w *World, h *host) { h.cluster = w.clusters[0] }),
	"rival":      each(func(_ *World, h *host) { h.owner = rival }),
	"rival-dies": each(func(_ *World, h *host) { h.owner.run = "dead" }),
}

var crashes = map[string]func(*operator){
	"controller":    (*operator).restartController,
	"before-append": func(o *operator) { o.crashDeciding(false) },
	"before-ack":    func(o *operator) { o.crashDeciding(true) },
	"executor":      (*operator).stopServices,
	"probe":         (*operator).stopProbe,
}

func duration(text string) time.Duration {
	d, err := time.ParseDuration(text)
	must(err)
	return d
}

func number(text string) int {
	n, err := strconv.Atoi(text)
	must(err)
	return n
}

func (tr *Transcript) become(args []string) {
	n := number(args[0])
	for len(tr.operators) < n {
		tr.newOperator()
	}
	tr.operator = tr.operators[n-1]
}

func (tr *Transcript) built([]string) {
	m, err := desired.Parse(encode(tr.manifest))
	must(err)
	if create := m.Cloud.Create; create != nil {
		tr.made, tr.admits = []string{"network", "firewall", "balancer"}, create.Allow
	}
	for _, pool := range m.Pools {
		for _, want := range m.PoolHosts(pool) {
			tr.create(m, pool.Name, want.Name)
		}
	}
	m.Endpoint.Host = cmp.Or(m.Endpoint.Host, BalancerHost)
	var hosts []*host
	for _, want := range tr.listed() {
		hosts = append(hosts, tr.hostOf(want))
	}
	tr.build(m, hosts)
}

func (tr *Transcript) alarm(args []string) {
	for _, c := range tr.clusters {
		c.alarm, tr.shifted = args[0] == "on", tr.now
	}
}

func start(goal events.Goal) func(*Transcript, []string) {
	return func(tr *Transcript, args []string) {
		args = tr.parseOptions(args)
		tr.submit(goal)
		tr.wait(args)
	}
}

func tell(word events.Data) func(*Transcript, []string) {
	return func(tr *Transcript, args []string) {
		tr.wish(word)
		tr.wait(args)
	}
}

// parseOptions sets the options of the next run, and returns the other arguments.
func (tr *Transcript) parseOptions(args []string) []string {
	tr.options = events.Options{}
	o, flags := &tr.options, flag.NewFlagSet("run", flag.ContinueOnError)
	for name, list := range map[string]*[]string{"prune": &o.Prune, "replace": &o.Replace, "only": &o.Only, "lost": &o.Lost} {
		flags.Func(name, "", func(names string) error { *list = strings.Split(names, ","); return nil })
	}
	flags.Func("waive", "", func(text string) error {
		o.Waivers = append(o.Waivers, events.Waiver{})
		return o.Waivers[len(o.Waivers)-1].UnmarshalText([]byte(text))
	})
	flags.Func("from", "", func(name string) error { o.Origin = &events.Origin{Archive: name, Identity: "key"}; return nil })
	flags.Func("from-member", "", func(name string) error { o.Origin = &events.Origin{Member: name}; return nil })
	flags.Func("old-keys", "", func(kind string) error { o.OldKeys = append(o.OldKeys, events.Keys(kind)); return nil })
	flags.Func("remove", "", func(kind string) error { o.Remove = append(o.Remove, events.LeftoverKind(kind)); return nil })
	flags.StringVar((*string)(&o.Keys), "keys", "", "")
	flags.StringVar((*string)(&o.Until), "until", "", "")
	flags.BoolVar(&o.RestartPods, "restart-pods", false, "")
	flags.BoolVar(&o.CreateMachineDeployments, "create-machine-deployments", false, "")
	flags.BoolVar(&o.UpgradeMachineDeployments, "upgrade-machine-deployments", false, "")
	flags.StringVar(&o.Reason, "reason", "", "")
	flags.DurationVar((*time.Duration)(&o.StopAfter), "stop-after", 0, "")
	must(flags.Parse(args))
	return flags.Args()
}

func (tr *Transcript) version(text string) desired.Version {
	v, err := desired.ParseVersion(text)
	must(err)
	return v
}

func each(change func(*World, *host)) func(*Transcript, []string) {
	return func(tr *Transcript, names []string) {
		for _, name := range names {
			h := tr.named(name)
			if h == nil {
				h = tr.host(name)
			}
			change(tr.World, h)
			h.struck = tr.now
		}
	}
}

func befall(strike func(*Job)) func(*Transcript, []string) {
	return func(tr *Transcript, args []string) {
		m := &mishap{step: events.Step(args[0]), node: strings.TrimPrefix(args[1], "-"), phase: args[2], times: 1, strike: strike}
		if len(args) > 3 {
			m.times = number(args[3])
		}
		tr.mishaps = append(tr.mishaps, m)
	}
}

func (tr *Transcript) merge(into any, words []string) {
	must(json.Unmarshal([]byte(strings.Join(words, " ")), into))
}

func (tr *Transcript) given(hosts []string) {
	tr.watch = func(*operator, events.Event) {}
	tr.list(hosts...)
	tr.options = events.Options{}
	tr.run(events.GoalApply)
	tr.checkBuilt()
	tr.watch = tr.printEvent
}

func (tr *Transcript) wait(args []string) {
	d := forever
	if len(args) > 0 {
		d = duration(args[0])
	}
	end := tr.now.Add(d)
	if tr.pass(d); d != forever {
		tr.now = end
	}
}

func (tr *Transcript) release([]string) {
	for _, j := range tr.running {
		j.held = false
	}
}

func (tr *Transcript) claim(args []string) {
	nodes := tr.state.Status().Nodes
	n := nodes[slices.IndexFunc(nodes, func(n events.NodeStatus) bool { return n.Name == args[1] })]
	tr.report(events.Event{Source: events.Executor, Node: n.ID, Data: events.StepClaimed{
		StepRef: events.StepRef{ID: "unasked", Step: events.Step(args[0])},
	}})
	tr.pass(0)
}

func (tr *Transcript) printPlan(args []string) {
	tr.parseOptions(args)
	goal := events.GoalApply
	if tr.options.Origin != nil {
		goal = events.GoalRestore
	} else if tr.options.Keys != "" {
		goal = events.GoalRotate
	}
	plan := tr.plan(goal)
	for _, step := range plan.Steps {
		if step.Downtime {
			step.Reason += " (downtime)"
		}
		tr.printf("would %s: %s", subject(step.Step, step.Node), step.Reason)
	}
	if len(plan.Route) > 1 {
		tr.printf("by the route %s", encode(plan.Route))
	}
	if len(plan.Impact.Hazards) > 0 {
		tr.printf("may run into")
		tr.printBlockers(plan.Impact.Hazards)
	}
	if len(plan.Blockers) > 0 {
		tr.printf("would wait for")
		tr.printBlockers(plan.Blockers)
	}
	if plan.Refusal != nil {
		tr.printResult("would be", *plan.Refusal)
	}
	if plan.Idle() {
		tr.printf("nothing to do")
	}
}

func (tr *Transcript) printStatus([]string) {
	status := tr.state.Status()
	var nodes []string
	for _, n := range status.Nodes {
		nodes = append(nodes, n.Name+" "+string(n.State))
	}
	tr.printf("%s at generation %d: %s", status.Phase, status.Run.Generation, strings.Join(nodes, ", "))
	for _, r := range status.Rotations {
		tr.printf("  rotating %s to %s: %s is next, on %v", r.Keys, r.Key, r.Pass, r.Left)
	}
	for _, warning := range status.Warnings {
		tr.printf("  warning: %s", warning)
	}
}

// printNodes shows the newest cluster's Nodes as they are, and the marks on their hosts.
func (tr *Transcript) printNodes([]string) {
	c := tr.clusters[len(tr.clusters)-1]
	var nodes []string
	for _, name := range slices.Sorted(maps.Keys(c.nodes)) {
		node := c.nodes[name]
		text := name + " " + node.version.String()
		if node.cordoned {
			text += " cordoned"
		}
		if node.maintenance != nil {
			text += " in maintenance"
		}
		if mark := tr.byAddress[node.ip].operation; mark.Kind != "" {
			text += " (" + string(mark.Kind) + " " + string(mark.Progress) + ")"
		}
		nodes = append(nodes, text)
	}
	tr.printf("nodes: %s", strings.Join(nodes, ", "))
}

// printEtcd shows the newest cluster as it is, whatever pawl believes.
func (tr *Transcript) printEtcd([]string) {
	c := tr.clusters[len(tr.clusters)-1]
	var members []string
	for _, m := range c.members {
		name := tr.byAddress[m.IP].name
		if m.Learner {
			name += " (learner)"
		}
		members = append(members, name)
	}
	tr.printf("etcd of %s: %s", c.ca, strings.Join(members, ", "))
}
