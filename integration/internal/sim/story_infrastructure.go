package sim

import (
	"slices"
	"strconv"

	"github.com/pawl/pawl/events"
)

// fromAToken is a cluster for which pawl makes everything in its cloud, and whose pools are rolled.
var fromAToken = genre{
	draw: (*story).drawFromAToken,
	edits: []act{
		{12, (*story).rollPool},
		{2, (*story).scaleUp},
		{2, set(`{"kubernetes": "1.35.1"}`)},
		{2, func(st *story) { st.do("allow", office, "192.0.2.0/24") }},
		{2, (*story).move},
		{4, (*story).resetAll},
	},
	ailments: append(slices.Clip(inCloud.ailments),
		act{4, func(st *story) { st.do("open-port") }},
		act{2, func(st *story) { st.do("delete-part", "firewall") }},
	),
	accidents: hostAccidents,
}

func (st *story) drawFromAToken() {
	st.do("create")
	st.do("pool", "cp", strconv.Itoa(pick(st, 1, 1, 2, 3, 3)))
	st.do("pool", "w", strconv.Itoa(pick(st, 0, 1, 2, 3, 4)))
	if st.oneIn(2) {
		st.do("set", `{"cloud": {"controller": "install"}}`)
	}
	st.drawHosts(0, 0)
}

func (st *story) rollPool() {
	pool := pick(st, "cp", "w", "w")
	st.fresh++
	st.do("image", pool, "debian-"+strconv.Itoa(st.fresh))
	if st.goal == events.GoalApply && !events.NamesPool(st.options.Replace, pool) {
		st.options.Replace = append(slices.Clip(st.options.Replace), events.PoolPrefix+pool)
	}
}

// move has the firewall admit an address that the operator no longer has.
func (st *story) move() {
	st.say("the operator has moved")
	st.tamper([]string{"203.0.113.0/24"})
}

func (st *story) resetAll() {
	st.reset()
	st.do("rent", string(events.LoadBalancers), "default/web")
	st.do("rent", string(events.Volumes), "pvc-1")
	st.do("rent", string(events.Volumes), "pvc-2", "retained")
	st.options.Remove = pick(st, []events.LeftoverKind{events.LoadBalancers}, []events.LeftoverKind{events.LoadBalancers, events.Volumes})
}
