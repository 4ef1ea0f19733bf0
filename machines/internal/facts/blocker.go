package facts

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/pawl/pawl/events"
)

// A Blocker is a reason to wait or to stop.
type Blocker struct {
	events.Blocker
	Kind Kind
	// Subject, or else the cluster, must be probed again for it to clear. With Cloud set, the cloud must be asked.
	Subject *Node
	Cloud   bool
}

// A Kind says what it takes to clear a [Blocker].
type Kind int

// The kinds of blocker.
const (
	Unseen    Kind = iota // evidence is missing or out of date
	Temporary             // it may clear, and says nothing about health
	Unhealthy             // a check of health or of the endpoint fails
	Unfit                 // only a person can clear it, on a host
	Conflict              // only a person can clear it, in the manifest
)

// Blockers is nil if the way is clear.
type Blockers []Blocker

// Block returns one blocker about a node, or about the cluster if n is nil.
func Block(kind Kind, n *Node, check, format string, args ...any) Blockers {
	b := Blocker{Blocker: events.Blocker{Check: check, Saw: fmt.Sprintf(format, args...)}, Kind: kind, Subject: n}
	if n != nil {
		b.Node = n.Name()
	}
	return Blockers{b}
}

// Fix says what to do about the blocker that [Block] has made.
func (b Blockers) Fix(format string, args ...any) Blockers {
	b[0].Fix = fmt.Sprintf(format, args...)
	return b
}

// InCloud marks that blocker as one that only the cloud's next answer can clear.
func (b Blockers) InCloud() Blockers {
	b[0].Cloud = true
	return b
}

// If returns the blockers if a condition holds, and otherwise none.
func (b Blockers) If(holds bool) Blockers {
	if !holds {
		return nil
	}
	return b
}

// Awaiting asks for a probe of a node, or of the cluster if n is nil.
func Awaiting(n *Node) Blockers {
	b := Blocker{Blocker: events.Blocker{Check: "probe", Saw: "no probe has answered yet", Fix: "check that a probe service is running"}, Subject: n}
	if n != nil {
		b.Node = n.Name()
	}
	return Blockers{b}
}

// AwaitingCloud asks for the cloud's answer.
func AwaitingCloud() Blockers {
	return Block(Unseen, nil, "cloud", "the cloud's service has not answered yet").Fix("check that it is running").InCloud()
}

// Any reports whether some blocker is of one of the kinds.
func (b Blockers) Any(kinds ...Kind) bool {
	return slices.ContainsFunc(b, func(one Blocker) bool { return slices.Contains(kinds, one.Kind) })
}

// Names reports whether some blocker is about a check.
func (b Blockers) Names(check string) bool {
	return slices.ContainsFunc(b, func(one Blocker) bool { return one.Check == check })
}

// Only returns the blockers of some kinds.
func (b Blockers) Only(kinds ...Kind) Blockers {
	return Filter(b, func(one Blocker) bool { return slices.Contains(kinds, one.Kind) })
}

// Each gathers the blockers of several nodes or hosts.
func Each[T any](all []T, blockers func(T) Blockers) (found Blockers) {
	for _, one := range all {
		found = append(found, blockers(one)...)
	}
	return found
}

// MaxBlockers caps the list of them in one event.
const MaxBlockers = 500

// Publish lists blockers for people, each once. Missing evidence is routine,
// and is listed only when there is nothing else to say.
func (b Blockers) Publish() (list []events.Blocker) {
	if known := b.Only(Temporary, Unhealthy, Unfit, Conflict); known != nil {
		b = known
	}
	listed := map[events.Blocker]bool{}
	for _, one := range b {
		if !listed[one.Blocker] {
			listed[one.Blocker], list = true, append(list, one.Blocker)
		}
	}
	head := Head(list[:min(len(list), MaxBlockers)])
	if more := len(list) - len(head); more > 0 {
		head = append(head, events.Blocker{Check: "more", Saw: fmt.Sprintf("%d more blockers", more), Fix: "clear those above first"})
	}
	return head
}

// SameBlockers leaves out what was seen, which may hold a time or a port.
func SameBlockers(a, b []events.Blocker) bool {
	return slices.EqualFunc(a, b, func(x, y events.Blocker) bool { return x.Node == y.Node && x.Check == y.Check && x.Fix == y.Fix })
}

// Saw is what a failed check saw. One that was never made saw nothing.
func Saw(c events.Check) string { return cmp.Or(c.Saw, "unknown") }
