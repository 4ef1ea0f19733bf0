package sim

import (
	"slices"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// ailments are faults of the world. They last until something clears them.
var ailments = []act{
	{8, onHost("down", anyHost)},
	{2, onHost("mute", anyHost)},
	{2, (*story).partition},
	{5, onHost("up", (*host).unreachable)},
	{5, onHost("wipe", anyHost)},
	{1, onHost("rebuild", anyHost)},
	{3, onHost("stop-kubelet", (*host).joined)},
	{4, onHost("stop-pods", (*host).joined)},
	{2, onHost("stop-runtime", (*host).joined)},
	{2, onHost("stop", func(h *host) bool { return h.joined() && h.plane != nil })},
	{4, onHost("sick", (*host).joined)},
	{1, onHost("well", func(h *host) bool { return h.sick })},
	{1, onHost("cordon", func(h *host) bool { return h.node() != nil && !h.node().cordoned })},
	{1, onHost("budget", hasNode)},
	{1, onHost("empty-dir", hasNode)},
	{1, onHost("delete-node", hasNode)},
	{1, onHost("foreign", anyHost)},
	{1, onHost("unfit", func(h *host) bool { return h.prepared == "" })},
	{5, func(st *story) { st.do("balancer", string(pick(st, Working, Broken, Broken, Hairpin))) }},
	{2, func(st *story) { st.do("check", "ceph", pick(st, "passes", "fails", "fails")) }},
	{1, func(st *story) { st.do("alarm", "on") }},
	{2, onPlanes("bloat")},
	{2, onPlanes("age")},
	{3, onPlanes("expire")},
	{1, onHost("ask", (*host).joined)},
}

// accidents befall pawl itself.
var accidents = []act{
	{10, (*story).spoilStep},
	{1, (*story).swapHost},
	{4, func(st *story) { st.do("crash", "controller") }},
	{2, func(st *story) { st.do("crash", pick(st, "before-append", "before-ack")) }},
	{4, func(st *story) { st.do("crash", "executor") }},
	{1, func(st *story) { st.do("crash", "probe") }},
	{3, again("kill")},
	{5, again("lose-log")},
	{2, func(st *story) { st.do("freeze", pick(st, "10s", "1m", "3m")) }},
	{3, func(st *story) { st.do("audit") }},
	{2, func(st *story) { st.ask(st.goal) }},
	{3, func(st *story) { st.act(st.edits); st.ask(st.goal) }},
	{1, func(st *story) { st.say("interrupt"); st.wish(events.Interrupted{}) }},
	{1, func(st *story) { st.say("pause"); st.wish(events.Paused{}) }},
	{3, (*story).lookIn},
}

// hostAccidents are those of a cluster that has hosts to lock and to reboot.
var hostAccidents = append(slices.Clip(accidents), act{2, (*story).detour}, act{4, (*story).intrude})

func anyHost(*host) bool   { return true }
func hasNode(h *host) bool { return h.node() != nil }

func onHost(command string, suits func(*host) bool) func(*story) {
	return func(st *story) {
		if h := st.someHost(suits); h != nil {
			st.do(command, h.name)
		}
	}
}

// onPlanes strikes one control plane, or all.
func onPlanes(command string) func(*story) {
	return func(st *story) {
		all := st.oneIn(2)
		for _, h := range st.hosts {
			if h.plane != nil && h.joined() && (all || st.oneIn(3)) {
				st.do(command, h.name)
			}
		}
	}
}

// partition keeps SSH from every control plane of the cluster.
func (st *story) partition() {
	for _, h := range st.hosts {
		if h.plane != nil {
			st.do("mute", h.name)
		}
	}
}

// again ends pawl's process somehow, and gives the same command again.
func again(command string) func(*story) {
	return func(st *story) {
		st.do(command)
		st.ask(st.goal)
	}
}

// spoilStep lays a mishap in the way of one of the next phases of any step.
func (st *story) spoilStep() {
	kind := pick(st, events.Uncertain, events.Transient, events.Permanent)
	hang := pick(st, time.Minute, time.Minute, 3*time.Minute)
	m := &mishap{spare: st.dice.IntN(15), times: 1}
	strike := func(what string, do func(*Job)) func(*Job) {
		return func(j *Job) {
			st.say("%s %s", j, what)
			do(j)
		}
	}
	m.strike = pick(st,
		strike("fails", func(j *Job) { j.stop(kind, "bad luck") }),
		strike("fails", func(j *Job) { j.stop(kind, "bad luck") }),
		strike("hangs", func(j *Job) { j.delay = hang }),
		strike("loses its reply", func(j *Job) { j.mute = true }),
		strike("leaves its node sick", func(j *Job) {
			if h := j.host; h != nil && h.enrolled {
				h.sick, h.struck = true, st.now
			}
		}),
	)
	st.mishaps = append(st.mishaps, m)
}

// swapHost puts a host in another cluster at the worst moment: once its reset is granted.
func (st *story) swapHost() {
	st.mishaps = append(st.mishaps, &mishap{step: events.Reset, phase: "granted", times: 1, strike: func(j *Job) {
		if !j.host.gone {
			st.do("foreign", j.host.name)
		}
	}})
}

// detour asks for a run that is narrowed, or has another goal, in place of the one that is wanted.
func (st *story) detour() {
	if st.goal != events.GoalApply {
		return
	}
	goal, options := pick(st, events.GoalApply, events.GoalApply, events.GoalReboot, events.GoalReboot, events.GoalRenew, events.GoalBackup), st.options
	if goal != events.GoalApply {
		st.options = events.Options{Backup: &vault}
	}
	switch st.dice.IntN(4) {
	case 0:
		st.options.Only = []string{pick(st, events.OnlyRepair, events.OnlyControlPlane)}
	case 1:
		st.options.Only = []string{pick(st, st.listed()...).Name}
	case 2:
		st.options.StopAfter = desired.Duration(20 * time.Second)
	}
	st.ask(goal)
	st.options = options
}

// intrude has a second operator, with a log of its own, give the same command.
// The first may be frozen, and wake to find its lock gone.
func (st *story) intrude() {
	if st.oneIn(2) {
		st.do("freeze", pick(st, "50s", "2m"))
	}
	st.do("operator", "2")
	if st.oneIn(3) {
		st.say("reverse the control planes")
		slices.Reverse(st.manifest.ControlPlane)
	}
	st.ask(st.goal)
	st.do("operator", "1")
}

// lookIn lets the run end, and has a served controller look at the cluster after a fault.
func (st *story) lookIn() {
	if !st.served {
		return
	}
	st.pass(5 * time.Minute)
	st.act(st.ailments)
	st.do("look")
	st.pass(2 * lookTime)
}
