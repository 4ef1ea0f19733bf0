package events

import (
	"encoding/json"
	"slices"

	"github.com/pawl/pawl/events/desired"
)

// A Difference is how one thing that runs is not as the manifest wants it.
type Difference struct {
	// Of is a [Part], an add-on's name after [AddonPrefix], [OfManifest] or [OfFiles].
	Of string `json:"of"`
	// Nodes are those that have it, in a plan. With none, it is in what the cluster stores.
	Nodes []string `json:"nodes,omitempty"`
	// Edited reports whether pawl had put the manifest's in force, so that someone else has changed it since.
	Edited bool `json:"edited,omitempty"`
	// Changes lead from what is there to what the manifest wants. More counts those left out.
	Changes []desired.Change `json:"changes,omitempty"`
	More    int              `json:"more,omitempty"`
	// Revealed is Changes with the values that may hold a secret, for the operator's terminal. It is never stored.
	Revealed []desired.Change `json:"revealed,omitempty"`
	// Manual is what an operator must do, if no step can undo the edit.
	Manual string `json:"manual,omitempty"`
	// Unknown says why it could not be compared, or not all of it.
	Unknown string `json:"unknown,omitempty"`
}

// What a [Difference] can be of, beside parts and add-ons.
const (
	// OfManifest is the manifest that was last applied, as the control planes keep it.
	OfManifest = "manifest"
	// OfFiles is the files in which pawl keeps a host's kernel settings.
	OfFiles = "kernel-files"
)

// CheckSettings is that no edit by hand is left in what the manifest sets.
const CheckSettings = "settings"

// Mendable reports whether it is an edit that a step can undo.
func (d Difference) Mendable() bool { return d.Edited && d.Manual == "" }

// maxDifferenceBytes caps the JSON of the changes in one event.
const maxDifferenceBytes = 192 << 10

// FitDifferences leaves out the changes that one event has no room for, and counts them.
func FitDifferences(all []Difference) []Difference {
	all = slices.Clone(all)
	room := maxDifferenceBytes
	fit := func(changes []desired.Change, share int) (kept []desired.Change, size int) {
		for _, c := range changes {
			encoded, _ := json.Marshal(c) // plain data, which always encodes
			if size+len(encoded) > share {
				break
			}
			kept, size = append(kept, c), size+len(encoded)
		}
		return kept, size
	}
	for i := range all {
		d, share := &all[i], room/min(len(all)-i, 2) // half is left for those that follow
		kept, size := fit(d.Changes, share)
		d.Changes, d.More, room = kept, d.More+len(d.Changes)-len(kept), room-size
		// One change may be revealed as several, so those are kept only as a whole.
		if whole, _ := fit(d.Revealed, 2*share); d.More > 0 || len(whole) < len(d.Revealed) || slices.Equal(d.Revealed, kept) {
			d.Revealed = nil
		}
	}
	return all
}

// Loggable returns the differences without what they reveal.
func Loggable(all []Difference) []Difference {
	all = slices.Clone(all)
	for i := range all {
		all[i].Revealed = nil
	}
	return all
}

// Loggable returns an observation without what its differences reveal, and any other event as it is.
func (e Event) Loggable() Event {
	switch seen := e.Data.(type) {
	case HostObserved:
		seen.Differences = Loggable(seen.Differences)
		e.Data = seen
	case ClusterObserved:
		seen.Differences = Loggable(seen.Differences)
		e.Data = seen
	}
	return e
}

// RunCompared records how the cluster differed from the manifest before a run's first change.
type RunCompared struct {
	Differences []Difference `json:"differences"`
}

// Type implements [Data].
func (RunCompared) Type() Type { return "pawl.run.compared.v1" }
