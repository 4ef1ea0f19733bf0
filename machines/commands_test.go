package machines_test

import (
	"encoding/json"
	"flag"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// commands are what a transcript may say.
var commands = map[string]func(tr *transcript, args []string){
	// list HOST... sets the manifest's hosts, and set JSON anything else in it.
	"list": func(tr *transcript, args []string) { tr.list(args...) },
	"set":  func(tr *transcript, args []string) { tr.merge(&tr.manifest, args) },

	// given HOST... builds a cluster, and prints nothing.
	"given": (*transcript).given,
	// These take the command line's options, and go on until all is quiet, or for a given time.
	"apply":     start(events.GoalApply),
	"reset":     start(events.GoalReset),
	"reboot":    start(events.GoalReboot),
	"pause":     tell(events.Paused{Reason: "lunch"}),
	"resume":    tell(events.Resumed{}),
	"interrupt": tell(events.Interrupted{}),
	"wait":      (*transcript).wait,
	// claim STEP HOST claims a step that nobody asked for.
	"claim": (*transcript).claim,

	"plan":    (*transcript).printPlan,
	"status":  (*transcript).printStatus,
	"etcd":    (*transcript).printEtcd,
	"nodes":   (*transcript).printNodes,
	"terse":   func(tr *transcript, _ []string) { tr.terse = true },
	"verbose": func(tr *transcript, _ []string) { tr.terse = false },

	// cut, fail and hold take STEP HOST PHASE [TIMES], with - for no host.
	"cut":     befall(cut),
	"fail":    befall(func(j *job) { j.stop(events.Permanent, "it cannot be done") }),
	"hold":    befall(func(j *job) { j.held = true }),
	"release": (*transcript).release,
	// sicken leaves the node not Ready from that phase on.
	"sicken": befall(func(j *job) { j.host.sick = true }),
	// check NAME passes|fails decides one of the operator's checks.
	"check": func(tr *transcript, args []string) { tr.failing[args[0]] = args[1] == "fails" },
	// etcd-version and kubelet-version take HOST VERSION.
	"etcd-version":    func(tr *transcript, args []string) { tr.host(args[0]).plane.etcd = tr.version(args[1]) },
	"kubelet-version": func(tr *transcript, args []string) { tr.host(args[0]).node().version = tr.version(args[1]) },
	// revert takes every setting out of the manifest.
	"revert": func(tr *transcript, _ []string) { tr.revert() },

	"kill":     func(tr *transcript, _ []string) { tr.kill() },
	"lose-log": func(tr *transcript, _ []string) { tr.loseLog() },
	"balancer": func(tr *transcript, args []string) { tr.balancer = balancer(args[0]) },
	// system HOST JSON changes what a host is apart from Kubernetes.
	"system": func(tr *transcript, args []string) { tr.merge(&tr.host(args[0]).system, args[1:]) },

	// These take HOST...
	"down":         each(func(_ *world, h *host) { h.down = true }),
	"up":           each(func(_ *world, h *host) { h.down = false }),
	"stop":         each(func(_ *world, h *host) { h.plane.running = false }),
	"start":        each(func(_ *world, h *host) { h.plane.running = true }),
	"wipe":         each(func(_ *world, h *host) { h.reinstall() }),
	"rebuild":      each(func(_ *world, h *host) { h.reinstall(); h.down = false; h.key++ }),
	"sick":         each(func(_ *world, h *host) { h.sick = true }),
	"well":         each(func(_ *world, h *host) { h.sick = false }),
	"stop-kubelet": each(func(_ *world, h *host) { h.stopped = kubeletStopped }),
	"stop-pods":    each(func(_ *world, h *host) { h.stopped = podsStopped }),
	"stop-runtime": each(func(_ *world, h *host) { h.stopped = runtimeStopped }),
	"cordon":       each(func(_ *world, h *host) { h.node().cordoned = true }),
	"uncordon":     each(func(_ *world, h *host) { h.node().cordoned = false }),
	"mute":         each(func(_ *world, h *host) { h.muted = true }),
	"delete-node":  each(func(_ *world, h *host) { delete(h.cluster.nodes, h.name) }),
	"budget":       each(func(_ *world, h *host) { h.node().budgeted = true }),
	"foreign":      each(func(w *world, h *host) { h.cluster, h.enrolled = w.found(), true }),
	"leftovers":    each(func(w *world, h *host) { h.cluster = w.clusters[0] }),
	"rival":        each(func(_ *world, h *host) { h.owner = owner{store: -1, run: "rival", renewing: true} }),
	"rival-dies":   each(func(_ *world, h *host) { h.owner.renewing = false }),
}

func start(goal events.Goal) func(*transcript, []string) {
	return func(tr *transcript, args []string) {
		args = tr.parseOptions(args)
		tr.submit(goal)
		tr.wait(args)
	}
}

func tell(word events.Data) func(*transcript, []string) {
	return func(tr *transcript, args []string) {
		tr.send(events.Event{Source: events.CLI, Data: word})
		tr.wait(args)
	}
}

// parseOptions sets the options of the next run, and returns the other arguments.
func (tr *transcript) parseOptions(args []string) []string {
	tr.options = events.Options{}
	o, flags := &tr.options, flag.NewFlagSet("run", flag.ContinueOnError)
	for name, list := range map[string]*[]string{"prune": &o.Prune, "replace": &o.Replace, "only": &o.Only} {
		flags.Func(name, "", func(names string) error { *list = strings.Split(names, ","); return nil })
	}
	flags.Func("waive", "", func(text string) error {
		o.Waivers = append(o.Waivers, events.Waiver{})
		return o.Waivers[len(o.Waivers)-1].UnmarshalText([]byte(text))
	})
	flags.StringVar(&o.Reason, "reason", "", "")
	flags.DurationVar((*time.Duration)(&o.StopAfter), "stop-after", 0, "")
	if err := flags.Parse(args); err != nil {
		tr.t.Fatalf("%v", err)
	}
	return flags.Args()
}

func (tr *transcript) version(text string) desired.Version {
	v, err := desired.ParseVersion(text)
	if err != nil {
		tr.t.Fatalf("%v", err)
	}
	return v
}

func each(change func(*world, *host)) func(*transcript, []string) {
	return func(tr *transcript, names []string) {
		for _, name := range names {
			change(tr.world, tr.host(name))
		}
	}
}

func befall(strike func(*job)) func(*transcript, []string) {
	return func(tr *transcript, args []string) {
		m := &mishap{step: events.Step(args[0]), node: strings.TrimPrefix(args[1], "-"), phase: args[2], times: 1, strike: strike}
		if len(args) > 3 {
			var err error
			if m.times, err = strconv.Atoi(args[3]); err != nil {
				tr.t.Fatalf("%v", err)
			}
		}
		tr.mishaps = append(tr.mishaps, m)
	}
}

func (tr *transcript) merge(into any, words []string) {
	if err := json.Unmarshal([]byte(strings.Join(words, " ")), into); err != nil {
		tr.t.Fatalf("%v", err)
	}
}

func (tr *transcript) given(hosts []string) {
	tr.watch = func(events.Event) {}
	tr.list(hosts...)
	tr.options = events.Options{}
	tr.run(events.GoalApply)
	tr.checkBuilt()
	tr.watch = tr.printEvent
}

func (tr *transcript) wait(args []string) {
	d := forever
	if len(args) > 0 {
		var err error
		if d, err = time.ParseDuration(args[0]); err != nil {
			tr.t.Fatalf("%v", err)
		}
	}
	end := tr.now.Add(d)
	if tr.pass(d); d != forever {
		tr.now = end
	}
}

func (tr *transcript) release([]string) {
	for _, j := range tr.running {
		j.held = false
	}
}

func (tr *transcript) claim(args []string) {
	nodes := tr.state.Status().Nodes
	n := nodes[slices.IndexFunc(nodes, func(n events.NodeStatus) bool { return n.Name == args[1] })]
	tr.send(events.Event{Source: events.Executor, Node: n.ID, Data: events.StepClaimed{
		StepRef: events.StepRef{ID: "unasked", Step: events.Step(args[0])},
	}})
	tr.pass(0)
}

func (tr *transcript) printPlan(args []string) {
	tr.parseOptions(args)
	plan := tr.plan(events.GoalApply)
	for _, step := range plan.Steps {
		if step.Downtime {
			step.Reason += " (downtime)"
		}
		tr.printf("would %s: %s", subject(step.Step, step.Node), step.Reason)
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

func (tr *transcript) printStatus([]string) {
	status := tr.state.Status()
	var nodes []string
	for _, n := range status.Nodes {
		nodes = append(nodes, n.Name+" "+string(n.State))
	}
	tr.printf("%s at generation %d: %s", status.Phase, status.Run.Generation, strings.Join(nodes, ", "))
	for _, warning := range status.Warnings {
		tr.printf("  warning: %s", warning)
	}
}

// printNodes shows the newest cluster's Nodes as they are, and the marks on their hosts.
func (tr *transcript) printNodes([]string) {
	c := tr.clusters[len(tr.clusters)-1]
	var nodes []string
	for _, name := range slices.Sorted(maps.Keys(c.nodes)) {
		node := c.nodes[name]
		text := name + " " + node.version.String()
		if node.cordoned {
			text += " cordoned"
		}
		if mark := tr.byAddress[node.ip].operation; mark.Kind != "" {
			text += " (" + string(mark.Kind) + " " + string(mark.Progress) + ")"
		}
		nodes = append(nodes, text)
	}
	tr.printf("nodes: %s", strings.Join(nodes, ", "))
}

// printEtcd shows the newest cluster as it is, whatever pawl believes.
func (tr *transcript) printEtcd([]string) {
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
