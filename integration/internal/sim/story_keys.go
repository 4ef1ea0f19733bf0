package sim

import (
	"slices"
	"strings"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// rotation is a cluster whose keys of some kind are to be replaced.
var rotation = genre{
	draw: func(st *story) {
		st.listHosts(pick(st, 1, 2, 3, 3, 3), pick(st, 0, 1, 2, 3))
		st.manifest.Encryption = nil
		st.ask(events.GoalApply)
		st.pass(forever)
		st.goal, st.options = events.GoalRotate, st.drawRotation()
	},
	edits:     []act{{1, (*story).label}, {2, (*story).grow}},
	ailments:  ailments,
	accidents: append(slices.Clip(accidents), act{4, (*story).intrude}, act{6, (*story).applyMeanwhile}, act{3, (*story).rotateOthers}),
}

func (st *story) drawRotation() events.Options {
	keys := pick(st, events.KeysCA, events.KeysCA, events.KeysCA, events.KeysServiceAccount, events.KeysEncryption)
	return events.Options{Keys: keys, RestartPods: keys != events.KeysEncryption && !st.oneIn(4)}
}

// rotateOthers has a rotation of any kind go some way, or to its end.
func (st *story) rotateOthers() {
	options := st.options
	st.options = st.drawRotation()
	st.options.Until = pick(st, events.Passes...)
	st.ask(events.GoalRotate)
	st.proceed(st.dice.IntN(pick(st, 60, 600)))
	st.options = options
}

// cureKeys gives the consent that a run asks for.
func (st *story) cureKeys(c complaint) bool {
	switch o := &st.options; {
	case c.is(events.CheckOldKeys) && st.goal == events.GoalRestore && o.OldKeys == nil:
		o.OldKeys = events.AllKeys
	case c.is(events.CheckOldKeys) && st.goal == events.GoalRotate && o.Waivers == nil:
		o.Waivers, o.Reason = []events.Waiver{{Check: c.about, Node: "cluster"}}, "they can go"
	case c.is(events.CheckKeys) && strings.Contains(c.text, "cannot be upgraded") && st.goal == events.GoalApply:
		st.aside(events.GoalRotate, events.Options{Keys: events.KeysCA, RestartPods: true})
	default:
		return false
	}
	return true
}

// cureByApply is for what a rotation or upkeep leaves to apply, such as a host to join again.
func (st *story) cureByApply(complaint) bool {
	sound := !slices.ContainsFunc(st.listed(), func(want desired.Host) bool {
		h := st.hostOf(want)
		return h == nil || !h.works() || h.key > 0 || h.cluster.outOfSpace() || st.expelled(h) || st.inUpkeep() && (st.taken(h) || h.operation.Kind != "") ||
			st.goal == events.GoalRotate && h.plane != nil && h.plane.encryption != events.Encrypting
	})
	if st.goal != events.GoalRotate && !st.inUpkeep() || sound {
		return false
	}
	st.aside(events.GoalApply, events.Options{})
	return true
}

// aside sees another command through, and comes back to the story's own.
func (st *story) aside(goal events.Goal, options events.Options) {
	if st.asides++; st.asides > maxCures {
		fail(Stuck, "each command asks for another first")
	}
	goalBefore, optionsBefore := st.goal, st.options
	st.goal, st.options = goal, options
	st.settle(false)
	st.goal, st.options = goalBefore, optionsBefore
}
