package sim

import (
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl/events"
)

// worstDay is a cluster that was backed up, and then lost its control planes or its data.
var worstDay = genre{
	draw:  (*story).drawDisaster,
	edits: []act{{1, (*story).label}},
	ailments: []act{
		{8, onHost("down", anyHost)},
		{8, onHost("up", (*host).unreachable)},
		{3, onHost("wipe", anyHost)},
		{1, onHost("rebuild", anyHost)},
		{3, onHost("stop-kubelet", (*host).joined)},
		{2, onHost("stop-pods", (*host).joined)},
		{2, onHost("sick", (*host).joined)},
		{1, onHost("foreign", anyHost)},
		{2, func(st *story) { st.do("balancer", string(pick(st, Working, Broken))) }},
	},
	accidents: append(slices.Clip(accidents), act{4, (*story).intrude}, act{3, (*story).applyMeanwhile}),
}

func (st *story) drawDisaster() {
	st.listHosts(pick(st, 1, 2, 3, 3, 3), pick(st, 0, 1, 2))
	st.do("built")
	if st.oneIn(2) {
		st.ask(events.GoalApply)
		st.pass(forever)
	}
	st.do("backup")
	switch {
	case st.outcome.Seed%3 == 2:
		st.rotateOthers()
		st.wish(events.Interrupted{})
		st.pass(forever)
	case st.oneIn(12): // the archive is then another cluster's
		st.do("reset")
		st.do("apply")
	case st.oneIn(3):
		version := st.manifest.Kubernetes
		st.act([]act{{3, set(`{"kubernetes": "1.35.1"}`)}, {1, (*story).grow}})
		st.ask(events.GoalApply)
		st.proceed(st.dice.IntN(300))
		st.wish(events.Interrupted{})
		st.pass(forever)
		st.manifest.Kubernetes = version
	}
	for _, want := range st.manifest.ControlPlane {
		if harm := pick(st, "", "", "down", "down", "wipe", "rebuild"); harm != "" {
			st.do(harm, want.Name)
		}
	}
	if st.oneIn(3) {
		st.do("lose-log")
	}
	st.goal = events.GoalRestore
	st.chooseOrigin(st.oneIn(2))
}

// chooseOrigin gives the command that an operator would: a rebuild if that is wanted and can be, or else a restore.
func (st *story) chooseOrigin(rebuild bool) {
	o, m := &st.options, &st.manifest
	*o = events.Options{Origin: &events.Origin{Archive: "a1", Identity: "key"}}
	m.Kubernetes = st.archives["a1"].Kubernetes
	survivor := st.someHost(func(h *host) bool {
		return h.plane != nil && h.joined() && !h.down && h.key == 0 && st.lists(h) && h.cluster == st.latest(h.ca()) && !h.cluster.quorate()
	})
	if rebuild = rebuild && survivor != nil && (m.Endpoint.Host == BalancerHost || m.Endpoint.Host == survivor.ip); rebuild {
		o.Origin = &events.Origin{Member: survivor.name}
		for _, h := range st.hosts {
			if h.binary.Compare(m.Kubernetes) > 0 || h.plane != nil && h.plane.version.Compare(m.Kubernetes) > 0 {
				m.Kubernetes.Minor, m.Kubernetes.Patch = 35, 1
			}
		}
	}
	for _, want := range m.ControlPlane {
		if h := st.hostOf(want); rebuild && h != survivor || !rebuild && (h.key > 0 || h.down && h.ip != m.Endpoint.Host) {
			o.Lost = append(o.Lost, h.name)
		}
	}
}

// applyMeanwhile is the pipeline that nobody remembered to stop.
func (st *story) applyMeanwhile() {
	options := st.options
	st.options = events.Options{}
	st.ask(events.GoalApply)
	st.options = options
	st.pass(time.Duration(st.dice.IntN(60)) * time.Second)
}

// cureOrigin names a rebuilt host as lost, and gives another command where the origin has come to harm.
func (st *story) cureOrigin(c complaint) bool {
	if st.goal != events.GoalRestore {
		return false
	}
	o := &st.options
	switch h := c.host; {
	case c.is("ssh") && h != nil && h.key > 0 && !slices.Contains(o.Lost, h.name) && h.name != o.Origin.Member:
		o.Lost = append(slices.Clip(o.Lost), h.name)
	case c.is("lost") && slices.ContainsFunc(st.hosts, (*host).unreachable):
		st.do("up", st.someHost((*host).unreachable).name)
	case strings.Contains(c.text, "has a quorum") && slices.ContainsFunc(st.hosts, (*host).etcdServes):
		st.goal, *o = events.GoalApply, events.Options{}
	case strings.Contains(c.text, "named as lost are back") && slices.ContainsFunc(o.Lost, func(name string) bool { return st.named(name).etcdServes() }):
		st.do("down", o.Lost...)
	case strings.Contains(c.text, "already holds the restored cluster") && h.mark.Stage != "":
		st.goal, *o = events.GoalApply, events.Options{Replace: []string{h.name}}
	case c.is("from-member") && st.named(o.Origin.Member).plane == nil, c.is("ssh") && c.node == o.Origin.Member && h.key > 0:
		st.chooseOrigin(true)
	case c.is("archive", "cluster") && st.outdone():
		for _, h := range st.hosts {
			st.do("wipe", h.name)
		}
		st.do("lose-log")
	case st.quorumLostAgain():
		st.chooseOrigin(true)
	default:
		return false
	}
	return true
}

// outdone tells that the archive is of an earlier cluster than the last that pawl built.
func (st *story) outdone() bool {
	return slices.ContainsFunc(st.clusters, func(c *cluster) bool { return !c.foreign && c.ca != st.archives["a1"].CA })
}

// quorumLostAgain tells that the cluster was restored, and that members which had joined it are gone.
func (st *story) quorumLostAgain() bool {
	i := slices.IndexFunc(st.hosts, func(h *host) bool { return h.joined() && h.lineage.Unfinished != "" && h.cluster == st.latest(h.ca()) })
	if i < 0 || !st.hosts[i].cluster.lost(st.World) {
		return false
	}
	st.do("wipe", st.hosts[i].name) // or the same command would take it for its own work
	return true
}

// settleRestored has the lost hosts come back, and the next apply take them in.
func (st *story) settleRestored(asPlanned bool) {
	st.checkRestored()
	for _, name := range st.options.Lost {
		st.do("up", name)
	}
	st.goal, st.options = events.GoalApply, events.Options{}
	st.settle(asPlanned)
}
