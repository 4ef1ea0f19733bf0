package view

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pawl/pawl/events"
)

// differencesOf returns those of a plan that have something to show, with the manifest's own changes first.
func differencesOf(p events.Plan) []events.Difference {
	own, rest := events.Difference{Of: events.OfManifest}, p.Differences
	if len(rest) > 0 && rest[0].Of == events.OfManifest {
		own, rest = rest[0], rest[1:]
	}
	if own.Revealed != nil {
		own.Revealed = slices.Concat(own.Revealed, p.Changes[min(len(own.Changes), len(p.Changes)):]) // the new hosts
	}
	if own.Changes = p.Changes; len(own.Changes) == 0 {
		return rest
	}
	return append([]events.Difference{own}, rest...)
}

func title(d events.Difference) string {
	what := d.Of + ", as the cluster stores it"
	switch addon, isAddon := strings.CutPrefix(d.Of, events.AddonPrefix); {
	case d.Of == events.OfManifest:
		return "Changed in the manifest since the last apply"
	case isAddon:
		what = "add-on " + addon
	case d.Nodes != nil:
		what = d.Of + " on " + firstFew(d.Nodes)
	}
	switch {
	case d.Manual != "":
		return "Changed by hand in " + what + ", and no step can put it back"
	case d.Edited:
		return "Changed by hand in " + what + ", and to be put back"
	}
	return "To change in " + what
}

func differenceLines(d events.Difference) (lines []string) {
	changes := d.Changes
	if d.Revealed != nil {
		changes = d.Revealed
	}
	for _, c := range changes {
		lines = append(lines, c.String())
		for line := range strings.Lines(c.Diff) {
			lines = append(lines, "  "+strings.TrimSuffix(line, "\n"))
		}
	}
	if d.More > 0 {
		lines = append(lines, "and "+plural(d.More, "more change"))
	}
	if d.Unknown != "" {
		lines = append(lines, fmt.Sprintf("not all could be compared: %s", d.Unknown))
	}
	return lines
}
