package timeline

import (
	"cmp"
	"slices"
	"sort"
	"time"
)

// CriticalPath returns spans that cover the run from its start to its end, with no gap.
//
// The log does not say which step held another up, so the path goes back from the end:
// to the same node's step before, within an operation, and otherwise to the last
// step that ended before this one was requested.
func (r *Run) CriticalPath() []*Span {
	var path []*Span
	until, step := r.End, r.last()
	for ; step != nil; until, step = step.Start, r.before(step) {
		path = append(append(path, r.between(step.End, until)...), step)
	}
	path = append(path, r.between(r.Start, until)...)
	slices.Reverse(path)
	return path
}

func (r *Run) last() *Span {
	var last *Span
	for _, s := range r.running { // the log ends in the middle of these
		if last == nil || s.Event < last.Event {
			last = s
		}
	}
	if last == nil && len(r.completed) > 0 {
		return r.completed[len(r.completed)-1]
	}
	return last
}

func (r *Run) before(step *Span) *Span {
	earlier := r.completed[:sort.Search(len(r.completed), func(i int) bool { return r.completed[i].finished > step.requested })]
	if len(earlier) == 0 {
		return nil
	}
	if lane := r.byNode[step.lane]; lane != nil && step.operation != "" {
		for _, own := range slices.Backward(lane.Spans) {
			if own.finished != 0 && own.finished < step.requested {
				if own.operation == step.operation {
					return own
				}
				break
			}
		}
	}
	return earlier[len(earlier)-1]
}

// between accounts, the latest first, for a time in which no step of the path ran.
// A wait is put down to the blocker that cleared last.
func (r *Run) between(from, to time.Time) (spans []*Span) {
	var held *Span
	for _, s := range r.waited {
		if s.Start.Before(to) && s.End.After(from) &&
			(held == nil || cmp.Or(earliest(s.End, to).Compare(earliest(held.End, to)), held.Start.Compare(s.Start)) > 0) {
			held = s
		}
	}
	add := func(s Span) {
		if s.End.After(s.Start) {
			spans = append(spans, &s)
		}
	}
	if held == nil {
		add(Span{Kind: Decision, Start: from, End: to})
		return spans
	}
	wait := *held
	wait.End = earliest(wait.End, to)
	if wait.Start.Before(from) {
		wait.Start = from
	}
	add(Span{Kind: Decision, Start: wait.End, End: to})
	add(wait)
	if wait.Start.After(from) {
		spans = append(spans, r.between(from, wait.Start)...)
	}
	return spans
}

func earliest(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}
