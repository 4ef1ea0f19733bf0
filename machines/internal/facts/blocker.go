package facts

import (
	"fmt"
	"slices"
	"strings"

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

// About returns blockers of one kind about a node, or about the cluster if n is nil.
func About(kind Kind, n *Node, found ...events.Blocker) (blockers Blockers) {
	for _, b := range found {
		if n != nil {
			b.Node = n.Name()
		}
		blockers = append(blockers, Blocker{Blocker: b, Kind: kind, Subject: n})
	}
	return blockers
}

// Block is [About] for one blocker.
func Block(kind Kind, n *Node, check, format string, args ...any) Blockers {
	return About(kind, n, events.Blocker{Check: check, Saw: fmt.Sprintf(format, args...)})
}

// Fix says what to do about the blocker that [Block] has made.
func (b Blockers) Fix(format string, args ...any) Blockers {
	b[0].Fix = fmt.Sprintf(format, args...)
	return b
}

// InCloud has the cloud asked again, whose next answer alone can clear that blocker.
func (b Blockers) InCloud() Blockers {
	b[0].Cloud = true
	return b
}

func (b Blockers) If(holds bool) Blockers {
	if !holds {
		return nil
	}
	return b
}

// Awaiting asks for a probe of a node, or of the cluster if n is nil.
func Awaiting(n *Node) Blockers {
	return About(Unseen, n, events.Blocker{Check: "probe", Saw: "no probe has answered yet", Fix: "check that a probe service is running"})
}

// AwaitingCloud asks for the cloud's answer.
func AwaitingCloud() Blockers {
	return Block(Unseen, nil, "cloud", "the cloud's service has not answered yet").Fix("check that it is running").InCloud()
}

func (b Blockers) Any(kinds ...Kind) bool {
	return slices.ContainsFunc(b, func(one Blocker) bool { return slices.Contains(kinds, one.Kind) })
}

func (b Blockers) Names(check string) bool {
	return slices.ContainsFunc(b, func(one Blocker) bool { return one.Check == check })
}

// All reports whether there are some, and each is of one check.
func (b Blockers) All(check string) bool {
	return b != nil && !slices.ContainsFunc(b, func(one Blocker) bool { return one.Check != check })
}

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

// Publish lists blockers for people. Missing evidence is routine, and is listed only when there is nothing else to say.
func (b Blockers) Publish() (list []events.Blocker) {
	known := b.Any(Temporary, Unhealthy, Unfit, Conflict)
	for _, one := range Filter(b, func(one Blocker) bool { return !known || one.Kind != Unseen }) {
		list = append(list, one.Blocker)
	}
	return events.FitBlockers(list)
}

func Filter[S ~[]T, T any](all S, keep func(T) bool) (kept S) {
	for _, item := range all {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

func Commas[S ~string](names []S) string {
	words := make([]string, len(names))
	for i, name := range names {
		words[i] = string(name)
	}
	return strings.Join(words, ", ")
}
