package sim

import (
	"slices"
	"strconv"
	"strings"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// inCloud has hosts that are a cloud's servers: static, pooled, or some of each.
var inCloud = genre{
	draw: (*story).drawCloud,
	edits: append(slices.Clip(edits),
		act{8, set(`{"cloud": {"controller": "install"}}`)},
		act{8, (*story).scaleUp},
	),
	ailments: append(slices.Clip(ailments),
		act{10, (*story).upsetCloud},
		act{6, func(st *story) {
			if h := st.someHost(pooled); h != nil {
				st.do("miss", h.name, pick(st, "1", "2", "5"))
			}
		}},
		act{5, onHost("vanish", pooled)},
	),
	accidents: hostAccidents,
}

func pooled(h *host) bool { return h.pool != "" }

func (st *story) drawCloud() {
	planes, workers := pick(st, 1, 2, 3, 3), pick(st, 0, 1, 2, 3)
	if st.oneIn(3) {
		st.do("cloud")
	} else {
		st.do("cloud", "balancer")
	}
	if st.oneIn(2) {
		st.do("pool", "cp", strconv.Itoa(planes))
		planes = 0
	}
	if !st.oneIn(4) {
		st.do("pool", "w", strconv.Itoa(workers))
		workers = 0
	}
	if st.oneIn(3) {
		st.manifest.Cloud.Controller = desired.InstallController
	}
	st.drawHosts(planes, workers)
}

func (st *story) scaleUp() {
	if len(st.manifest.Pools) > 0 {
		pool := pick(st, st.manifest.Pools...)
		st.do("pool", pool.Name, strconv.Itoa(pool.Count+1))
	}
}

func (st *story) upsetCloud() {
	st.do("outage", pick(st, string(events.Transient), string(events.Transient), string(events.Permanent), "off"))
}

// cureCloud ends an outage, and consents to the replacement of a server that is gone.
func (st *story) cureCloud(c complaint) bool {
	gone := slices.ContainsFunc(st.listed(), func(want desired.Host) bool { return want.Name == c.node && st.hostOf(want) == nil })
	switch {
	case st.outage != nil && strings.Contains(c.text, st.outage.Message):
		st.do("outage", "off")
	case c.is("server") && strings.Contains(c.text, "may have gone through") && st.timeout > 0:
		st.say("drop the short timeout") // a cloud gets a minute to list a server
		st.timeout = 0
	case strings.Contains(c.fix, "to trust a new key") && c.host != nil && c.host.key > 0:
		st.unname(c.node)
		st.do("lose-log")
	case gone && c.is("ssh") && st.goal == events.GoalReset:
		// Without most of the control planes there is no lock, and so no reset of a static host.
		h := st.someHost(func(h *host) bool { return !pooled(h) && (h.cluster != nil || h.mark.Stage != "") })
		if h == nil {
			return false
		}
		st.do("wipe", h.name)
	case gone && c.is("ssh") && !slices.Contains(st.options.Replace, c.node):
		st.options.Replace = append(slices.Clip(st.options.Replace), c.node)
	default:
		return false
	}
	return true
}

// placeInPool is the number that ends the name of a pooled host.
func (h *host) placeInPool() int { return number(h.name[strings.LastIndex(h.name, "-")+1:]) }
