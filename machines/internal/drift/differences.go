package drift

import (
	"slices"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/machines/internal/facts"
)

// Differences returns all that the run has found to differ from the manifest, with the nodes that
// share one named together. That of the manifest itself comes first, even if it has no change.
func Differences(s *facts.State) (all []events.Difference) {
	shown := func(d events.Difference) bool { return len(d.Changes)+d.More > 0 || d.Unknown != "" }
	for _, d := range s.Run.Compared.Differences() {
		if d.Of == events.OfManifest {
			all = slices.Insert(all, 0, d)
		} else if shown(d) {
			all = append(all, d)
		}
	}
	index := map[string]int{}
	for _, n := range facts.Filter(s.Listed(), func(n *facts.Node) bool { return n.Member() && n.Consent == "" && s.Selected(n) }) {
		for _, d := range facts.Filter(append(n.Compared.Differences(), alteredFiles(n)), shown) {
			key := events.Digest(d)
			if _, known := index[key]; !known {
				index[key], all = len(all), append(all, d)
			}
			all[index[key]].Nodes = append(all[index[key]].Nodes, n.Name())
		}
	}
	return all
}

func alteredFiles(n *facts.Node) events.Difference {
	d := events.Difference{Of: events.OfFiles, Edited: true}
	for _, file := range n.Last().Altered {
		d.Changes = append(d.Changes, desired.Change{Path: file, From: "gone, or lacking a line", To: "as pawl wrote it"})
	}
	return d
}
