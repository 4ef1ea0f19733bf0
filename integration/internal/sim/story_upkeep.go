package sim

import (
	"slices"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// upkeep is a cluster whose hosts have groups and a setup, are patched, and go into maintenance.
var upkeep = genre{
	draw: (*story).drawUpkeep,
	edits: []act{
		{4, func(st *story) { st.setGroup(`"kubelet": {"maxPods": ` + pick(st, "40", "60") + `}`) }},
		{2, func(st *story) { st.setGroup(`"labels": {"tier": "data"}`) }},
		{2, set(`{"sysctl": {"vm.swappiness": "1"}}`)},
		{2, setAdmission("strict")},
		{2, set(`{"kubernetes": "1.35.1"}`)},
		{2, (*story).regroup},
		{2, func(st *story) { st.do("revert") }},
		{1, (*story).grow},
		{1, (*story).replace},
		{1, (*story).prune},

		// These are mistakes.
		{1, func(st *story) { st.setGroup(`"kubelet": {"cpuManagerPolicy": "bad"}`) }},
		{1, setAdmission("bad")},
	},
	ailments:  ailments,
	accidents: append(slices.Clip(hostAccidents), act{6, (*story).upkeepMeanwhile}, act{3, (*story).applyMeanwhile}),
}

func (st *story) inUpkeep() bool {
	return st.goal == events.GoalPatch || st.goal == events.GoalMaintain || st.goal == events.GoalEndMaintenance
}

func (st *story) setGroup(fields string) {
	st.manifest.Groups = slices.Clone(st.manifest.Groups)
	st.do("set", `{"groups": [{"name": "db", `+fields+`}]}`)
}

func setAdmission(content string) func(*story) {
	return set(`{"files": [{"path": "/etc/admission/policy", "content": "` + content + `", "restarts": "kube-apiserver"}]}`)
}

func (st *story) regroup() {
	if h := st.someHost(st.lists); h != nil {
		st.do("group", pick(st, "db", "db", "-"), h.name)
	}
}

func (st *story) drawUpkeep() {
	st.listHosts(pick(st, 1, 2, 3, 3, 3, 5), pick(st, 0, 1, 2, 3, 4))
	st.setGroup(`"maxUnavailable": ` + pick(st, "null", `"1"`, `"2"`))
	if st.oneIn(3) {
		st.manifest.Rollout.AfterDrain = &desired.Hook{Run: "true"}
	}
	for range st.dice.IntN(4) {
		st.regroup()
	}
	st.do("apply")
	for _, h := range st.hosts {
		if news := pick(st, "", "updates", "updates", "new-kernel"); news != "" {
			st.do(news, h.name)
		}
	}
	if st.oneIn(2) {
		name := pick(st, st.listed()...).Name
		st.do("maintain", "--reason", "repair", "--only", name)
		st.do(pick(st, "down", "up", "stop-kubelet"), name)
	}
	if st.oneIn(3) {
		st.do("lose-log")
	}
	if st.goal, st.options = events.GoalApply, (events.Options{}); st.oneIn(2) {
		st.goal, st.options = st.drawUpkeepRun()
		return
	}
	for range 1 + st.dice.IntN(3) {
		st.act(st.edits)
	}
}

func (st *story) drawUpkeepRun() (events.Goal, events.Options) {
	only := []string{pick(st, st.listed()...).Name}
	switch marked := st.someHost(func(h *host) bool { return st.lists(h) && st.inMaintenance(h) }); {
	case st.oneIn(2):
		return events.GoalPatch, events.Options{Only: pick(st, nil, nil, only)}
	case marked != nil && !st.oneIn(3):
		return events.GoalEndMaintenance, events.Options{Only: []string{marked.name}}
	}
	return events.GoalMaintain, events.Options{Only: only, Reason: "repair"}
}

// upkeepMeanwhile has such a run go some way, or to its end.
func (st *story) upkeepMeanwhile() {
	options := st.options
	var goal events.Goal
	goal, st.options = st.drawUpkeepRun()
	st.ask(goal)
	st.proceed(st.dice.IntN(pick(st, 30, 300)))
	st.options = options
}

// cureMaintenance ends that of a node which a run cannot do without.
func (st *story) cureMaintenance(c complaint) bool {
	h := st.someHost(func(h *host) bool { return st.lists(h) && st.inMaintenance(h) && c.implicates(h) })
	switch {
	case h == nil:
		return false
	case h.stopped != "" && !h.down && !st.apiListed(): // whoever works on it can start it
		st.say("start the kubelet of %s", h.name)
		h.restart()
		h.struck = st.now
	case h.key > 0 && st.inUpkeep():
		st.aside(events.GoalApply, events.Options{Replace: []string{h.name}})
	case h.key > 0 && !slices.Contains(st.options.Replace, h.name):
		st.options.Replace = append(slices.Clip(st.options.Replace), h.name)
	case h.key > 0, st.goal == events.GoalEndMaintenance && slices.Contains(st.options.Only, h.name):
		return false
	default:
		st.aside(events.GoalEndMaintenance, events.Options{Only: []string{h.name}})
	}
	return true
}
