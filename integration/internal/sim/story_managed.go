package sim

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pawl/pawl/events"
)

// providerRun is a cluster that its provider runs. It is locked by its log alone,
// so it has no second operator.
var providerRun = genre{
	draw: (*story).drawManaged,
	edits: []act{
		{8, set(`{"kubernetes": "1.35.1"}`)},
		{1, set(`{"kubernetes": "1.36.0"}`)},
	},
	ailments: []act{
		{4, (*story).upsetCloud},
		{6, func(st *story) { st.do("worker", st.someWorker().id, pick(st, "sick", "sick", "well", "budget")) }},
		{1, func(st *story) { st.do("worker", "master", pick(st, "sick", "well")) }},
		{3, func(st *story) { st.do("spoil") }},
		{1, func(st *story) { st.do("rebalancing", "off") }},
	},
	accidents: accidents,
}

func (st *story) drawManaged() {
	st.timeout = time.Minute // longer than the provider takes
	st.do("managed", pick(st, "vpc", "vpc", "classic"), strconv.Itoa(1+st.dice.IntN(4)), pick(st, "0s", "10s", "30s"))
	st.drawBudget()
	st.act(st.edits)
}

func (st *story) someWorker() *worker {
	if len(st.managed.workers) == 0 {
		return &st.managed.master
	}
	return pick(st, st.managed.workers...)
}

func (st *story) cureManaged(c complaint) bool {
	m := st.managed
	if m == nil {
		return false
	}
	w := m.worker(c.node)
	switch {
	case m.master.sick && (c.is("api") || w == &m.master):
		st.do("worker", "master", "well")
	case m.unbalanced && strings.Contains(c.fix, "worker-pool rebalance"):
		st.do("rebalancing", "on")
	case w != nil && w.sick:
		st.do("worker", w.id, "well")
	case w != nil && w.budgeted && c.is(string(events.Drain)):
		st.do("worker", w.id, "free")
	case c.is("kubernetes") && !slices.Contains([]int{0, 1}, st.manifest.Kubernetes.Minor-m.master.version.Minor):
		st.do("set", `{"kubernetes": "`+m.master.version.String()+`"}`)
	default:
		return false
	}
	return true
}
