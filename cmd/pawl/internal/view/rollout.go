package view

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// Rollouts writes a row for each.
func Rollouts(w io.Writer, all []events.RolloutStatus) {
	if len(all) == 0 {
		fmt.Fprintln(w, "There is no rollout.")
		return
	}
	rows := [][]string{{"ROLLOUT", "STATE", "CHANGED", "CHANGE", "STARTED", ""}}
	for _, r := range all {
		rows = append(rows, []string{r.Name, string(r.State), Changed(r.Waves...), r.Summary, r.Started.UTC().Format(time.RFC3339), r.Waiting})
	}
	table(w, "", rows)
}

// Changed says how many of the clusters in some waves have the change, as 3/10.
func Changed(waves ...events.WaveStatus) string {
	var changed, all int
	for _, w := range waves {
		for _, m := range w.Clusters {
			if all++; m.State == events.RolloutSoaking || m.State == events.RolloutDone {
				changed++
			}
		}
	}
	return fmt.Sprintf("%d/%d", changed, all)
}

// Terms says how a wave goes.
func Terms(w events.WaveStatus) string {
	terms := fmt.Sprintf("%s, %d at a time, soak %s", w.Wave.Selector, w.Wave.MaxConcurrent.Of(len(w.Clusters)), w.Wave.Soak)
	switch {
	case w.Approved:
		return terms + ", approved"
	case w.Wave.Approval:
		return terms + ", needs an approval"
	}
	return terms
}

// Rollout writes one with its waves. Clusters that are alike share a row.
func Rollout(w io.Writer, r events.RolloutStatus) {
	fmt.Fprintln(w, printable(fmt.Sprintf("Rollout %s (%s), started by %s, is %s.", r.Name, r.Summary, Who(r.Actor), r.State)))
	if r.Waiting != "" {
		indent(w, []string{r.Waiting})
	}
	for _, wave := range r.Waves {
		fmt.Fprintf(w, "\nWave %s is %s: %s\n", wave.Wave.Name, wave.State, printable(Terms(wave)))
		var rows [][]string
		for _, g := range alike(wave.Clusters, func(m events.MemberStatus) []string { return []string{string(m.State), m.Note} }) {
			rows = append(rows, []string{g.lines[0], firstFew(g.names), g.lines[1]})
		}
		table(w, "  ", rows)
	}
}

// RolloutPlan writes each wave's clusters, and what changes in them.
func RolloutPlan(w io.Writer, p events.RolloutPlan) {
	if p.Exists {
		fmt.Fprintf(w, "Rollout %s is there already, and is %s: nothing new starts.\n", p.Name, p.State)
		return
	}
	fmt.Fprintf(w, "Rollout %s changes %s.\n", p.Name, printable(p.Summary))
	for _, wave := range p.Waves {
		fmt.Fprintf(w, "\nWave %s, of %s: %s\n", wave.Wave.Name, plural(len(wave.Clusters), "cluster"), printable(Terms(wave)))
		for _, g := range alike(wave.Clusters, plannedLines) {
			fmt.Fprintf(w, "  %s:\n", firstFew(g.names))
			for _, line := range g.lines {
				fmt.Fprintln(w, "   ", printable(line))
			}
		}
	}
	if len(p.Unread) > 0 {
		warnings(w, []string{"in no wave, since their logs cannot be read: " + firstFew(p.Unread)})
	}
}

func plannedLines(m events.MemberStatus) []string {
	lines := append(differenceLines(events.Difference{Changes: m.Changes}), desired.Problems(m.Problems).Lines()...)
	if len(lines) == 0 {
		lines = []string{"has the change already"}
	}
	if m.Note != "" {
		lines = append(lines, "for now it would wait: "+m.Note)
	}
	return lines
}

// A likeness is the clusters of which the same is said.
type likeness struct{ names, lines []string }

func alike(members []events.MemberStatus, describe func(events.MemberStatus) []string) (groups []*likeness) {
	byText := map[string]*likeness{}
	for _, m := range members {
		lines := describe(m)
		text := strings.Join(lines, "\n")
		if byText[text] == nil {
			byText[text] = &likeness{lines: lines}
			groups = append(groups, byText[text])
		}
		byText[text].names = append(byText[text].names, m.Name)
	}
	return groups
}

func describeRollout(data events.Data) (summary string, details []string) {
	switch data := data.(type) {
	case events.RolloutStarted:
		for _, w := range data.Waves {
			details = append(details, fmt.Sprintf("wave %s: %s", w.Wave.Name, strings.Join(w.Clusters, ", ")))
		}
		return fmt.Sprintf("rollout %s started by %s: %s", data.Rollout, Who(data.Actor), data.Summary), append(details, reasonLine(data.Reason)...)
	case events.RolloutSteered:
		return fmt.Sprintf("rollout %s: %s, by %s", data.Rollout, strings.TrimSpace(string(data.Action)+" "+data.Wave), Who(data.Actor)), reasonLine(data.Reason)
	case events.RolloutMoved:
		what := strings.TrimRight(strings.Join([]string{data.Rollout, data.Wave, data.Cluster}, "/"), "/")
		return fmt.Sprintf("%s: %s -> %s: %s", what, data.From, data.To, data.Reason), nil
	}
	return string(data.Type()), nil
}

func reasonLine(reason string) []string {
	if reason == "" {
		return nil
	}
	return []string{"reason: " + reason}
}
