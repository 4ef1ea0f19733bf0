package sim

import (
	"slices"
	"strings"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// rolls tells that the consent to roll a pool covers the removal of a job's node: its server is outdated, gone or the spare.
func (o *operator) rolls(j *Job) bool {
	name, m := j.Target.Host.Name, &o.inForce.Manifest
	return slices.ContainsFunc(m.Pools, func(p desired.Pool) bool {
		spare := m.PoolHost(p, 0).Name
		inPool := strings.HasPrefix(name, strings.TrimSuffix(spare, "0"))
		return inPool && events.NamesPool(o.inForce.Replace, p.Name) && (name == spare || j.host.image != p.Image || j.host.gone || j.Lost)
	})
}

// checkInfrastructure requires that no server is made without its network, that no cluster loses that, and that nothing rented is deleted unasked.
func (o *operator) checkInfrastructure(j *Job) {
	run := o.inForce
	switch j.Step {
	case events.CreateServer:
		if run.Manifest.Cloud.Create != nil && o.lacksPart("network") && !o.since(o.sightedCloud, o.tampered) {
			fail(Guess, "%s, which has no network", j)
		}
	case events.TearDownCloud:
		if run.Goal != events.GoalReset || slices.ContainsFunc(j.Order.Leftovers, func(l events.Leftover) bool { return l.Retained || !slices.Contains(run.Remove, l.Kind) }) {
			fail(Consent, "%s, which nobody consented to", j)
		}
		if h := o.someInUse(); h != nil {
			fail(Consent, "%s, while %s still needs the network", j, h.name)
		}
	}
}

func (o *operator) someInUse() *host {
	for _, h := range o.concerned {
		if !h.gone && h.id != "" && (h.pool != "" || h.joined() && o.lists(h)) && !o.unseen(h) {
			return h
		}
	}
	return nil
}

// checkSurroundings requires that an apply has made and mended all of them, and has rolled the pools that it was told to.
func (o *operator) checkSurroundings() {
	run := o.inForce
	if due := o.surveyInfrastructure(run.Manifest.Cloud, false); due.Changes != nil {
		fail(Untrue, "the run is done, and has yet to %s", due.Summary())
	}
	for _, h := range o.hosts {
		if events.NamesPool(run.Replace, h.pool) && (h.placeInPool() == 0 || o.lists(h) && h.image != o.pool(h.pool).Image) {
			fail(Untrue, "the run is done, and %s has the image %s", h.name, h.image)
		}
	}
}

func (o *operator) checkDismantled() {
	if run := o.inForce; run.Manifest.Cloud.Create != nil && len(o.made) > 0 || slices.ContainsFunc(o.claimed, run.Removes) {
		fail(Untrue, "the reset is done, and the cloud has %v and %v", o.made, o.claimed)
	}
}
