package sim

import (
	"maps"
	"slices"
	"strings"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// edited ends the settings of a part in which someone has changed what the manifest sets.
const edited = " by hand"

// edit changes a part by hand, if pawl has put any of its settings in force.
func (c *configuration) edit(part events.Part) {
	if c.content[part] != "" && !strings.HasSuffix(c.content[part], edited) {
		c.content = maps.Clone(c.content)
		c.content[part] += edited
	}
}

func handEdit(of string) events.Difference {
	return events.Difference{Of: of, Edited: true, Changes: []desired.Change{{Path: "setting", From: "theirs", To: "ours"}}}
}

// differences has one for each of some parts that is in force by its record, and was edited.
func (r round) differences(c *configuration, parts []events.Part) (found []events.Difference) {
	for _, part := range parts {
		if r.ask.Wanted != nil && strings.HasSuffix(c.content[part], edited) && c.digests[part] == r.ask.Wanted.Settings[part] {
			found = append(found, handEdit(string(part)))
		}
	}
	return found
}

func (r round) compareHost(h *host, seen *events.HostObserved) {
	if h.lostFile && h.enrolled {
		seen.Altered = []string{"/etc/sysctl.d/zz-pawl.conf"}
	}
	if seen.Compared = r.ask.Compare; !seen.Compared || !h.joined() {
		return
	}
	seen.Differences = r.differences(&h.configuration, events.PlaneParts)
	if h.overridden && r.ask.Wanted != nil {
		seen.Differences = []events.Difference{handEdit(string(events.PartKubelet))}
		seen.Differences[0].Manual = "take the flag out of the unit"
	}
	if h.plane != nil && r.ask.Wanted != nil && r.ask.Wanted.Manifest.APIServer.ExtraArgs["unknown"] != "" {
		seen.Refusals = []events.Blocker{{Check: "apiServer", Saw: "unknown flag", Fix: "correct it"}}
	}
}

func (r round) compareCluster(seen *events.ClusterObserved) {
	c := r.entry.cluster
	if r.ask.Census {
		seen.Hazards = c.hazards
	}
	if r.ask.Compare && r.ask.Wanted != nil {
		for _, part := range events.StoredParts {
			d := append(r.differences(&c.configuration, []events.Part{part}), events.Difference{Of: string(part)})
			seen.Differences = append(seen.Differences, d[0])
		}
	}
	for _, name := range r.ask.Addons {
		d := events.Difference{Of: events.AddonPrefix + name}
		if slices.Contains(c.editedAddons, name) {
			d = handEdit(d.Of)
		}
		seen.Differences = append(seen.Differences, d)
	}
}

func restoreFiles(j *Job) []phase {
	return []phase{j.launch(), {"restored", func() { j.host.lostFile = false }}}
}

// addHazard takes CHECK EXPOSURE stops|warns [NODE].
func (tr *Transcript) addHazard(args []string) {
	h := events.Hazard{Blocker: events.Blocker{Check: args[0], Saw: "it is in the way", Fix: "remove it"}, Meets: events.Exposure(args[1]), Stops: args[2] == "stops"}
	if len(args) > 3 {
		h.Node = args[3]
	}
	tr.clusters[0].hazards = append(tr.clusters[0].hazards, h)
}

// EditKubelet changes a host's kubelet settings by hand.
func (w *World) EditKubelet(host string) { w.byName[host].edit(events.PartKubelet) }
