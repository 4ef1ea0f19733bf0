package sim

import (
	"slices"
	"strconv"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// ownHosts is a cluster on hosts that no cloud knows.
var ownHosts = genre{
	draw: func(st *story) { st.drawHosts(pick(st, 1, 1, 2, 2, 3, 3, 3, 3, 3, 4), pick(st, 0, 1, 1, 2, 2, 3, 4)) },

	edits: edits, ailments: ailments, accidents: hostAccidents,
}

// longWay is such a cluster that is to go through several minor versions, behind firewalls.
var longWay = genre{
	draw: func(st *story) { ownHosts.draw(st); aimFar(st) },

	edits: append(slices.Clip(edits), act{10, aimFar}), accidents: hostAccidents,
	ailments: append(slices.Clip(ailments), act{4, onHost("wall", anyHost)}, act{2, func(st *story) { st.do("dns", "dead") }}),
}

func aimFar(st *story) {
	st.do("set", `{"kubernetes": "`+pick(st, "1.36.3", "1.37.2", "1.37.2", "1.38.0")+`", "upgrade": {"via": [`+pick(st, ``, ``, `"1.35.6"`)+`]}}`)
}

func (st *story) listHosts(planes, workers int) {
	var names []string
	for i := range planes {
		names = append(names, "cp"+strconv.Itoa(i+1))
	}
	for i := range workers {
		names = append(names, "w"+strconv.Itoa(i+1))
	}
	st.dice.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
	st.fresh = len(names)
	st.list(names...)
	st.drawRules()
	st.say("manifest %s", lazyJSON{&st.manifest})
}

// drawHosts lists static hosts. Mostly it then makes a cluster of all, and edits the manifest.
func (st *story) drawHosts(planes, workers int) {
	st.listHosts(planes, workers)
	if st.oneIn(4) {
		return // it is to be installed
	}
	st.do("built")
	if st.oneIn(2) {
		st.ask(events.GoalApply) // so that the log knows the cluster
		st.pass(forever)
	}
	for range pick(st, 0, 1, 1, 1, 1, 1, 2, 2, 3) {
		st.act(st.edits)
	}
}

func (st *story) drawBudget() {
	st.do("set", `{"rollout": {"maxUnavailable": "`+pick(st, "1", "1", "2", "50%")+`"}}`)
}

func (st *story) drawRules() {
	m := &st.manifest
	st.drawBudget()
	if st.oneIn(5) {
		m.Network.CNI = desired.External
	}
	if st.oneIn(12) && len(m.ControlPlane) > 0 && !st.balanced {
		m.Endpoint.Host, m.Endpoint.SingleHost = m.ControlPlane[0].Address, true
	}
	// Only a cluster that began without encryption has stages to go through.
	if st.oneIn(2) {
		m.Encryption = &desired.Encryption{Disabled: true}
	}
	if st.oneIn(6) {
		m.Rollout.BeforeDrain, m.Rollout.AfterHealthy = &desired.Hook{Run: "true"}, &desired.Hook{Run: "true"}
	}
	if st.oneIn(6) {
		m.Rollout.Checks = []desired.Check{{
			Name: "ceph", Object: desired.Object{APIVersion: "v1", Kind: "Pod", Name: "ceph"}, Condition: "Ready", For: desired.Duration(time.Second),
		}}
	}
	if st.oneIn(6) {
		st.do("back-up-every", "1m")
	}
	if st.oneIn(6) || st.served && st.oneIn(2) {
		m.Remediation = &desired.Remediation{After: desired.Duration(5 * time.Second), Converge: st.oneIn(2)}
	}
}
