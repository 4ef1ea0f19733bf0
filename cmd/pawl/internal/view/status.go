// Package view writes pawl's results for people.
package view

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// Status writes a table of the nodes, and what blocks or deserves a warning.
func Status(w io.Writer, s events.Status) { status(w, s, false) }

// WideStatus also has what each host runs.
func WideStatus(w io.Writer, s events.Status) { status(w, s, true) }

func status(w io.Writer, s events.Status, wide bool) {
	fmt.Fprint(w, headline(s))
	if voters, learners := countMembers(s.Etcd); voters > 0 {
		fmt.Fprintf(w, "; etcd has %s", plural(voters, "voter"))
		if learners > 0 {
			fmt.Fprintf(w, " and %s", plural(learners, "learner"))
		}
	}
	fmt.Fprintln(w, ".")
	if p := s.Paused; p != nil {
		fmt.Fprintln(w, printable(strings.TrimSuffix(fmt.Sprintf("It was paused by %s: %s", p.Actor, p.Reason), ": ")))
	}
	if r := s.Run; r != nil && r.Result == nil {
		fmt.Fprintf(w, "Run %s, started by %s, has not finished.\n", r.ID, printable(r.Actor.String()))
	}
	rows := [][]string{{"NODE", "ADDRESS", "ROLE", "STATE", "VERSION", ""}}
	for _, n := range s.Nodes {
		version, note := "-", ""
		if !n.Version.IsZero() {
			version = n.Version.String()
		}
		switch {
		case n.Dropped:
			note = "not in the manifest; as last seen"
		case n.Maintenance != nil:
			note = printable(n.Maintenance.String())
		case n.Unchecked:
			n.State, note = "-", "not checked"
		case n.Step != "":
			note = "running " + string(n.Step)
		case n.Operation != "":
			note = "its " + string(n.Operation) + " is not finished"
		}
		rows = append(rows, []string{n.Name, cmp.Or(n.Address, "-"), string(n.Role), string(n.State), version, note})
	}
	if rows = withExpiries(rows, s.Nodes); wide {
		rows = withHosts(rows, s.Nodes)
	}
	table(w, "", rows)
	machineDeployments(w, s.MachineDeployments)
	serviceExpiry(w, s.ServiceCertificates)
	addons(w, s.Addons)
	etcdAndBackup(w, s, time.Now())
	rotations(w, s.Rotations)
	unfinished(w, s.Unfinished)
	if s.Refused != nil {
		fmt.Fprintf(w, "\nThe latest manifest, from %s, was refused:\n", printable(Who(s.Refused.Actor)))
		indent(w, strings.Split(desired.Problems(s.Refused.Problems).Error(), "\n"))
	}
	if s.Drift != nil {
		fmt.Fprintf(w, "\nIt has %s:\n", drift(*s.Drift))
		indent(w, driftLines(*s.Drift))
	}
	if len(s.Blockers) > 0 {
		fmt.Fprintf(w, "\nBlockers:\n%s", blockers(s.Blockers))
	}
	warnings(w, s.Warnings)
}

func withHosts(rows [][]string, nodes []events.NodeStatus) [][]string {
	rows[0] = slices.Insert(rows[0], len(rows[0])-1, "GROUP", "OS", "KERNEL", "RUNTIME", "CORDON", "REBOOT")
	for i, n := range nodes {
		reboot := ""
		if n.RebootRequired {
			reboot = "pending"
		}
		for _, cell := range []string{n.Group, n.OS, n.Kernel, strings.Replace(n.Runtime, "://", " ", 1), n.Cordoned, reboot} {
			rows[i+1] = slices.Insert(rows[i+1], len(rows[i+1])-1, printable(cmp.Or(cell, "-")))
		}
	}
	return rows
}

func addons(w io.Writer, applied []events.AddonFacts) {
	var names []string
	for _, a := range applied {
		if a.Digest == "" {
			a.Name += " (unfinished)"
		}
		names = append(names, a.Name)
	}
	if len(names) > 0 {
		fmt.Fprintln(w, "Add-ons:", printable(strings.Join(names, ", ")))
	}
}

func rotations(w io.Writer, all []events.RotationStatus) {
	for _, r := range all {
		left := ""
		if len(r.Left) > 0 {
			left = ", on " + firstFew(r.Left)
		}
		fmt.Fprintln(w, printable(fmt.Sprintf("A rotation of the %s to %s is in progress. Next is its %s pass%s: pawl rotate %[1]s", r.Keys, r.Key, r.Pass, left)))
	}
}

func countMembers(members []events.Member) (voters, learners int) {
	for _, m := range members {
		if m.Learner {
			learners++
		}
	}
	return len(members) - learners, learners
}
