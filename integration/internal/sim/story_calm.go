package sim

import (
	"slices"

	"github.com/pawl/pawl/events"
)

// maxCures is more than the troubles that a story can have.
const maxCures = 20

// calm ends the faults. Some of what they did mends by itself, and the rest stays.
func (st *story) calm() {
	st.say("the faults stop")
	st.weather, st.mishaps = weather{dice: st.dice}, nil
	for _, h := range st.hosts {
		if h.missed = 0; h.unreachable() && !st.oneIn(4) {
			st.do("up", h.name)
		}
	}
	if st.Balancer != Working && !st.oneIn(4) {
		st.do("balancer", string(Working))
	}
	if st.outage != nil && !st.oneIn(4) {
		st.do("outage", "off")
	}
	if st.everPaused || slices.ContainsFunc(st.wishes, func(l letter) bool { return l.Data == events.Paused{} }) {
		st.resumeAll()
	} else {
		st.pass(forever)
	}
}

// settle requires liveness. Each run must be done, or stop for something that is
// true and that only a person can clear. A person then clears it, and runs again.
func (st *story) settle(asPlanned bool) {
	for range maxCures {
		st.say("%s %s", st.goal, lazyJSON{&st.options})
		run := st.run
		if asPlanned {
			run = st.runAsPlanned
		}
		result := run(st.goal)
		if result.Outcome == events.Done {
			st.checkDone(asPlanned)
			return
		}
		if st.foundNothing(result) {
			return
		}
		st.checkTruth(result.Blockers)
		wipedOut := st.goal != events.GoalApply && !slices.ContainsFunc(st.hosts, func(h *host) bool { return h.plane != nil })
		if (st.goal == events.GoalApply || st.goal == events.GoalRotate || st.inUpkeep()) && (wipedOut || st.beyondRepair()) {
			st.say("the cluster is lost")
			return
		}
		if !st.cure(result) {
			failAs(Stuck, "the run ended "+summary(result)+", and nothing needs a person")
		}
	}
	fail(Stuck, "%d cures have not been enough", maxCures)
}

func (st *story) checkDone(asPlanned bool) {
	if st.goal == events.GoalReset {
		st.checkBlank()
		return
	}
	if st.goal == events.GoalRotate {
		st.checkRotated()
		return
	}
	if st.inUpkeep() {
		st.checkUpkeep()
		return
	}
	if st.goal == events.GoalRestore {
		st.settleRestored(asPlanned)
		return
	}
	if st.managed != nil {
		st.checkUpdated()
	} else {
		st.checkBuilt()
	}
	if st.options = (events.Options{}); asPlanned {
		if plan := st.plan(events.GoalApply); !plan.Idle() {
			fail(Forecast, "the run is done, and the plan is %+v", plan)
		}
	}
	if !st.hasty {
		st.audit()
	}
}

// summary is the same for results that differ only in their nodes.
func summary(r events.Result) string {
	var why []string
	for _, b := range r.Blockers {
		why = append(why, b.Check)
	}
	for _, f := range r.Failures {
		why = append(why, string(f.Step))
	}
	slices.Sort(why)
	return string(r.Outcome) + " (" + words(slices.Compact(why)).String() + ")"
}

// beyondRepair tells that the cluster has lost most of etcd's data, or the host that was its endpoint.
func (st *story) beyondRepair() bool {
	return slices.ContainsFunc(st.clusters, func(c *cluster) bool {
		// One that is on no host counts only if the log knows it, or the servers that it was on.
		vanished := c == st.clusters[len(st.clusters)-1] && slices.ContainsFunc(c.peers, func(h *host) bool { return h.gone && st.met(h) })
		if c.foreign || st.known != c.ca && (!c.used || !c.inUse(st.World) && !vanished) {
			return false
		}
		endpoint := st.byAddress[st.manifest.Endpoint.Host]
		return c == st.latest(c.ca) && (c.lost(st.World) || endpoint != nil && endpoint.cluster != c)
	})
}

// lost tells that no majority of etcd's voters has its data.
func (c *cluster) lost(w *World) bool {
	var voters, kept int
	for _, m := range c.members {
		if !m.Learner {
			voters++
			if h := w.byAddress[m.IP]; h.cluster == c && h.plane != nil {
				kept++
			}
		}
	}
	return 2*kept <= voters
}

// checkTruth requires that each failing check that a run names does fail.
func (st *story) checkTruth(blockers []events.Blocker) {
	for _, b := range blockers {
		passes, h := truths[b.Check], st.named(b.Node)
		if passes != nil && h != nil && passes(st, h) {
			fail(Untrue, "the run blames %s/%s, which passes: %s", b.Node, b.Check, b.Saw)
		}
	}
}

// truths tell whether a check of a host passes.
var truths = map[string]func(*story, *host) bool{
	// While the cloud is down, a name may stand for a server that pawl cannot have heard of.
	"ssh": func(st *story, h *host) bool {
		return !h.unreachable() && h.key == 0 && (st.outage == nil || st.met(h))
	},
	"runtime": func(_ *story, h *host) bool { return h.runtimeRuns() },
	"kubelet": func(_ *story, h *host) bool { return h.kubeletRuns() },
	"ready": func(_ *story, h *host) bool {
		return h.works() && h.cluster.networked() && !h.unreachable() && h.key == 0
	},
	"etcd":       func(_ *story, h *host) bool { return h.etcdServes() },
	"api-server": func(_ *story, h *host) bool { return h.serves() },
	"ports":      func(_ *story, h *host) bool { return !h.walled },
	"dns":        func(st *story, h *host) bool { return !h.walled && !st.deadDNS },
	"running":    func(_ *story, h *host) bool { return h.job == nil },
}
