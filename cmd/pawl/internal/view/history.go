package view

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/pawl/pawl/events"
)

// History writes one event of the audit trail. Routine events are left out
// unless all are wanted.
func History(w io.Writer, e events.Event, all bool) {
	if routine(e.Data) && !all {
		return
	}
	summary, details := describe(e)
	fmt.Fprintf(w, "%5d  %s  %-12s %s\n", e.Sequence, e.Time.UTC().Format("2006-01-02T15:04:05.000Z"), subject(e), printable(summary))
	for _, detail := range details {
		fmt.Fprintf(w, "%48s%s\n", "", printable(detail))
	}
}

// Summary is the first line of what [History] says of an event, or "" for a routine one.
func Summary(e events.Event) string {
	if routine(e.Data) {
		return ""
	}
	summary, _ := describe(e)
	return summary
}

// MissingRun says what a control plane has shown of a run that the log lacks.
func MissingRun(m events.RunMark) string {
	return printable(fmt.Sprintf("run %s by %s is missing from the history, or its end is: its log reached event %d, head %s", m.Run, m.Who, m.Sequence, m.Hash))
}

func subject(e events.Event) string { return printable(cmp.Or(e.NodeName, e.Node, "-")) }

func routine(data events.Data) bool {
	switch data := data.(type) {
	case events.ProbeRequested, events.HostObserved, events.ClusterObserved, events.CloudRequested, events.CloudObserved,
		events.ServersMissing, events.NodesDeclared, events.RunEnding, events.RunApproved, events.ManifestReinstated,
		events.HostsUnchanged, events.SnapshotTaken, events.SnapshotPart:
		return true
	case events.RunBlocked:
		return len(data.Blockers) == 0
	}
	return false
}

// describe puts an event into a line, with more lines where it has more to say.
func describe(e events.Event) (summary string, details []string) {
	switch data := e.Data.(type) {
	case events.DesiredRefused:
		for _, p := range data.Problems {
			details = append(details, strings.TrimPrefix(p.Path+": "+p.Message, ": "))
		}
		return fmt.Sprintf("manifest %.12s from %s refused", data.Digest, Who(data.Actor)), details
	case events.Drifted:
		return drift(data), driftLines(data)
	case events.RunStarted:
		return describeStart(e.Run, data)
	case events.RunApproved:
		for _, w := range data.Work {
			details = append(details, fmt.Sprintf("%s on %s", strings.TrimSpace(string(w.Step)+" "+w.Item), nameOf(firstFew(w.Nodes))))
		}
		return "limited to its plan, and to repair", details
	case events.RunCompared:
		for _, d := range data.Differences {
			details = append(details, title(d)+":")
			for _, line := range differenceLines(d) {
				details = append(details, "  "+line)
			}
		}
		return "compared with the manifest", details
	case events.ManifestReinstated:
		return fmt.Sprintf("manifest %s stays in force", data.Digest), nil
	case events.RunBlocked:
		if len(data.Blockers) == 0 {
			return "no longer waiting", nil
		}
		return "waiting", blockerLines(data.Blockers)
	case events.RunEnding:
		return fmt.Sprintf("run %s is ending: %s", e.Run, data.Outcome), nil
	case events.RunFinished:
		return fmt.Sprintf("run %s %s", e.Run, ending(data.Result)), append(blockerLines(data.Blockers), failureLines(data.Failures)...)
	case events.ClusterIdentified:
		return fmt.Sprintf("the cluster's CA is %.12s", data.CA), nil
	case events.ClusterForgotten:
		return fmt.Sprintf("the cluster with CA %.12s is gone", data.CA), nil
	case events.NodesDeclared:
		for _, n := range data.Nodes {
			details = append(details, fmt.Sprintf("%s is %s %s", n.ID, n.Role, cmp.Or(n.Host.Address, n.Host.Name)))
		}
		return plural(len(data.Nodes), "host") + " declared", details
	case events.NodesDropped:
		return plural(len(data.Nodes), "host") + " dropped from the manifest", nil
	case events.NodeCondemned:
		return fmt.Sprintf("to be removed, by consent: %s", data.Consent), nil
	case events.NodeSpared:
		return "no longer to be removed: it has recovered", nil
	case events.ServersAssigned:
		for _, a := range data.Servers {
			details = append(details, fmt.Sprintf("%s has server %s", a.Node, a.Server))
		}
		return plural(len(data.Servers), "server") + " assigned", details
	case events.ServersMissing:
		return plural(len(data.Nodes), "host") + " with no address yet", nil
	case events.CredentialIssued:
		what := "a credential"
		if data.Admin {
			what = "the administrator's credential"
		}
		return fmt.Sprintf("%s for %s, in groups %q, until %s, was given to %s", what, data.User, data.Groups, data.Expires.UTC().Format(time.RFC3339), Who(data.Actor)),
			[]string{"SHA-256 " + data.Fingerprint}
	case events.Paused:
		return strings.TrimSuffix(fmt.Sprintf("paused by %s: %s", Who(data.Actor), data.Reason), ": "), nil
	case events.Resumed:
		return fmt.Sprintf("resumed by %s", Who(data.Actor)), nil
	case events.Interrupted:
		return fmt.Sprintf("interrupted by %s: running steps will end, and no more start", Who(data.Actor)), nil
	case events.NodeMoved:
		return fmt.Sprintf("%s -> %s: %s", data.From, data.To, data.Reason), nil
	case events.ProbeRequested:
		return "probe of " + plural(len(data.Targets), "host") + " requested", nil
	case events.HostObserved:
		if data.Fault != nil {
			return "probed: " + data.Fault.Message, nil
		}
		return "probed", nil
	case events.HostsUnchanged:
		return "probed: no news of " + plural(len(data.Nodes), "host"), nil
	case events.SnapshotTaken:
		return "a snapshot of the state, in " + plural(data.Parts, "part"), nil
	case events.SnapshotPart:
		return "a part of the snapshot", nil
	case events.RunMissing:
		return MissingRun(data.RunMark), nil
	case events.CloudRequested:
		return "a look at " + data.Cloud.Provider() + " requested", nil
	case events.CloudObserved:
		if data.Fault != nil {
			return "the cloud did not answer: " + data.Fault.Message, nil
		}
		return "the cloud answered", nil
	case events.ClusterObserved:
		return fmt.Sprintf("probed: API %s, etcd %s", verdict(data.API), verdict(data.Etcd)), nil
	}
	return describeStep(e.Data)
}

func describeStart(run string, data events.RunStarted) (summary string, details []string) {
	details = differenceLines(events.Difference{Changes: data.Changes, More: data.MoreChanges})
	option := func(name string, values []string) {
		if len(values) > 0 {
			details = append(details, name+" "+strings.Join(values, ", "))
		}
	}
	option("prune", data.Prune)
	option("replace", data.Replace)
	option("only", data.Only)
	option("lost", data.Lost)
	if from := data.Origin; from != nil {
		details = append(details, "from "+cmp.Or(from.Archive, "the member "+from.Member))
	}
	for _, w := range data.Waivers {
		details = append(details, fmt.Sprintf("waive %s: %s", w, data.Reason))
	}
	if len(data.Waivers) == 0 {
		details = append(details, reasonLine(data.Reason)...)
	}
	if data.Continues != "" {
		details = append(details, "goes on with run "+data.Continues)
	}
	if data.StopAfter > 0 {
		details = append(details, "stop after "+data.StopAfter.String())
	}
	by := Who(data.Actor)
	if data.Unasked {
		by = data.Actor.String()
	}
	if data.Temporary {
		return fmt.Sprintf("run %s started by %s: %s, with a manifest for this run alone", run, by, data.Goal), details
	}
	return fmt.Sprintf("run %s started by %s: %s, manifest generation %d", run, by, data.Goal, data.Generation), details
}

func describeStep(data events.Data) (summary string, details []string) {
	switch data := data.(type) {
	case events.StepRequested:
		return fmt.Sprintf("%s requested: %s", data.Step, data.Reason), nil
	case events.StepStarted:
		if len(data.Exceptions) > 0 {
			details = []string{"as an exception: " + strings.Join(data.Exceptions, ", ")}
		}
		return fmt.Sprintf("%s started", data.Step), details
	case events.StepAttached:
		return fmt.Sprintf("%s had already started: attached to it", data.Step), nil
	case events.StepRejected:
		return fmt.Sprintf("%s rejected: %s: %s", data.Step, data.Code, data.Reason), blockerLines(data.Blockers)
	case events.StepProgressed:
		return fmt.Sprintf("%s: %s", data.Step, data.Message), nil
	case events.StepFinished:
		if f := data.Fault; f != nil {
			return fmt.Sprintf("%s failed (%s): %s", data.Step, f.Kind, f.Message), quoted(f.Output)
		}
		return fmt.Sprintf("%s succeeded", data.Step), quoted(data.Output)
	}
	return describeRollout(data)
}

func quoted(output string) (lines []string) {
	for line := range strings.Lines(output) {
		lines = append(lines, "| "+strings.TrimSuffix(line, "\n"))
	}
	return lines
}

func verdict(c events.Check) string {
	if c.OK {
		return "answers"
	}
	return "fails (" + c.Saw + ")"
}
