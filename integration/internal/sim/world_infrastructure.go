package sim

import (
	"slices"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// surroundings are what a cloud has around the servers.
type surroundings struct {
	// made has the parts that pawl has made, by name, and admits what the firewall lets in.
	made   []string
	admits []string
	// tampered is when a part was last deleted, or changed by hand. Only the invariants read it.
	tampered time.Time
	// leftovers are what the cluster's controllers have made, and claimed those of them that a reset has marked.
	leftovers, claimed []events.Leftover
}

// office is the range that the operator's requests come from.
const office = "198.51.100.0/24"

var parts = []struct {
	name string
	of   events.Anchor
}{{"network", events.NetworkAnchor}, {"firewall", ""}, {"balancer", events.EndpointAnchor}}

func (w *World) lacksPart(name string) bool { return !slices.Contains(w.made, name) }

// shutsOut tells that the firewall keeps the operator from a host.
func (w *World) shutsOut(h *host) bool {
	return h.pool != "" && !w.lacksPart("firewall") && !slices.Contains(w.admits, office)
}

func (w *World) surveyInfrastructure(c desired.Cloud, destroying bool) (due events.Infrastructure) {
	if c.Create == nil {
		return due
	}
	for _, part := range parts {
		switch lacks := w.lacksPart(part.name) || w.astray; {
		case destroying && !lacks:
			due.Changes = append(due.Changes, events.CloudChange{What: "delete the " + part.name, Of: part.of})
		case !destroying && lacks:
			due.Changes = append(due.Changes, events.CloudChange{What: "create the " + part.name, Of: part.of})
		}
	}
	if !destroying && !w.lacksPart("firewall") && !slices.Equal(w.admits, c.Create.Allow) {
		due.Changes = append(due.Changes, events.CloudChange{What: "set the firewall's rules"})
	}
	return due
}

func setUpCloud(j *Job) (phases []phase) {
	create := j.manifest.Cloud.Create
	for _, part := range parts {
		phases = append(phases, j.order(part.name, func() {
			if create != nil && j.lacksPart(part.name) {
				j.made = append(j.made, part.name)
			}
			if create != nil && part.name == "firewall" {
				j.admit(create.Allow)
			}
		}))
	}
	return phases
}

func (w *World) admit(ranges []string) {
	w.admits = ranges
	for _, h := range w.hosts {
		if shut := w.shutsOut(h); shut != h.firewalled {
			h.firewalled, h.struck = shut, w.now
		}
	}
}

func markLeftovers(j *Job) []phase {
	return []phase{j.order("marked", func() {
		for _, l := range j.Order.Leftovers {
			if slices.Contains(j.leftovers, l) && !slices.Contains(j.claimed, l) {
				j.claimed = append(slices.Clip(j.claimed), l)
			}
		}
	})}
}

func tearDownCloud(j *Job) []phase {
	ordered := func(l events.Leftover) bool { return slices.Contains(j.Order.Leftovers, l) }
	phases := []phase{j.order("swept", func() {
		j.leftovers, j.claimed = slices.DeleteFunc(slices.Clone(j.leftovers), ordered), slices.DeleteFunc(slices.Clone(j.claimed), ordered)
	})}
	for _, part := range slices.Backward(parts) {
		phases = append(phases, j.order(part.name, func() {
			j.deletePart(part.name)
		}))
	}
	return phases
}

func (w *World) deletePart(name string) {
	w.made = slices.DeleteFunc(w.made, func(part string) bool { return part == name })
	w.tamper(w.admits)
}

func (w *World) tamper(admits []string) {
	w.tampered = w.now
	w.admit(admits)
}
