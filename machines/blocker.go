package machines

import (
	"fmt"
	"slices"

	"github.com/pawl/pawl/events"
)

// A blocker is a reason to wait or to stop. Its node, or else the cluster, is
// what must be probed again for it to clear.
type blocker struct {
	events.Blocker
	node *node
	kind blockerKind
	// cloud tells that the cloud must be asked instead.
	cloud bool
}

type blockerKind int

const (
	unseen    blockerKind = iota // evidence is missing or out of date
	passing                      // it may clear, and says nothing about health
	unhealthy                    // a health or endpoint check fails
	unfit                        // only a person can clear it, on a host
	conflict                     // only a person can clear it, in the manifest
)

// block begins a blocker about a node, or about the cluster if n is nil.
func block(kind blockerKind, n *node, check, format string, args ...any) blocker {
	b := blocker{Blocker: events.Blocker{Check: check, Saw: fmt.Sprintf(format, args...)}, node: n, kind: kind}
	if n != nil {
		b.Node = n.name()
	}
	return b
}

func (b blocker) fix(format string, args ...any) blocker {
	b.Fix = fmt.Sprintf(format, args...)
	return b
}

func awaiting(n *node) blocker {
	b := blocker{Blocker: events.Blocker{Check: "probe", Saw: "no probe has answered yet", Fix: "check that a probe service is running"}, node: n}
	if n != nil {
		b.Node = n.name()
	}
	return b
}

func anyOf(blockers []blocker, kinds ...blockerKind) bool {
	return slices.ContainsFunc(blockers, func(b blocker) bool { return slices.Contains(kinds, b.kind) })
}

// codeOf gives the reason code for a claim or run that these blockers stopped.
func codeOf(blockers []blocker) events.Code {
	switch {
	case slices.ContainsFunc(blockers, func(b blocker) bool { return b.Check == "paused" }):
		return events.ClusterPaused
	case slices.ContainsFunc(blockers, func(b blocker) bool { return b.Check == checkApproval }):
		return events.NotApproved
	case anyOf(blockers, unhealthy):
		return events.ContinueAfterUnhealthy
	}
	return events.GateShut
}

// publish lists blockers for people, each once. Missing evidence is routine,
// and is listed only when there is nothing else to say.
func publish(blockers []blocker) []events.Blocker {
	routine := anyOf(blockers, passing, unhealthy, unfit, conflict)
	var list []events.Blocker
	listed := map[events.Blocker]bool{}
	for _, b := range blockers {
		if !listed[b.Blocker] && (b.kind != unseen || !routine) {
			listed[b.Blocker] = true
			list = append(list, b.Blocker)
		}
	}
	if len(list) == 0 {
		return nil
	}
	head := chunks(list[:min(len(list), maxBlockers)])[0]
	if more := len(list) - len(head); more > 0 {
		head = append(head, events.Blocker{Check: "more", Saw: fmt.Sprintf("%d more blockers", more), Fix: "clear those above first"})
	}
	return head
}

// saw is what a failed check saw, which is nothing if it was never made.
func saw(c events.Check) string {
	if c.Saw == "" {
		return "unknown"
	}
	return c.Saw
}

// sameBlocker leaves out what was seen, which may hold a time or a port.
func sameBlocker(a, b events.Blocker) bool {
	return a.Node == b.Node && a.Check == b.Check && a.Fix == b.Fix
}
