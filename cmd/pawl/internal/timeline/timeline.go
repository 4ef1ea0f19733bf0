// Package timeline lays a run's events out in time: what ran where, what was
// waited for, and the chain of those that set the run's length.
package timeline

import (
	"cmp"
	"slices"
	"time"

	"golang.org/x/text/collate"
	"golang.org/x/text/language"

	"github.com/pawl/pawl/events"
)

// A Span is a stretch of a run, on a node or on the cluster as a whole.
type Span struct {
	Kind Kind `json:"kind"`
	// Node is a name, or empty for the cluster.
	Node string `json:"node,omitempty"`
	// What is the step, the check or the state.
	What   string    `json:"what,omitempty"`
	Detail string    `json:"detail,omitempty"`
	Start  time.Time `json:"start"`
	End    time.Time `json:"end"`
	// Event is the number of the event at which it began.
	Event uint64 `json:"event,omitempty"`

	lane      string
	operation events.Step
	// requested and finished are the numbers of those events of a step.
	requested, finished uint64
}

// Took is the span's length.
func (s *Span) Took() time.Duration { return s.End.Sub(s.Start) }

// Kind is what a span was spent on.
type Kind string

// The kinds of span. A rejection has no length.
const (
	Step      Kind = "step"
	Failure   Kind = "failed-step"
	Wait      Kind = "wait"
	Rejection Kind = "rejection"
	State     Kind = "state"
	// Decision is the time between steps that no shut gate accounts for: probes, the log and the claim.
	Decision Kind = "decision"
)

// A Lane is one node's spans, in order of their start.
type Lane struct {
	Node  string
	Spans []*Span

	state *Span
}

// A Run is one run's lanes. The first is the cluster's.
type Run struct {
	ID string
	events.RunStarted
	Start, End time.Time
	// Result is nil if the log ends first.
	Result *events.Result
	Lanes  []*Lane

	byNode   map[string]*Lane
	requests map[string]events.Event
	running  map[string]*Span
	waits    map[[2]string]*Span
	// completed are the steps in the order of their ends.
	completed, waited []*Span
}

// A Log gathers runs from events, which must come in order.
type Log struct {
	Runs []*Run

	// names and states are by node, and outlast a run.
	names  map[string]string
	states map[string]events.NodeState
}

// Add takes the next event.
func (l *Log) Add(e events.Event) {
	if l.names == nil {
		l.names, l.states = map[string]string{}, map[string]events.NodeState{}
	}
	if start, ok := e.Data.(events.RunStarted); ok {
		l.Runs = append(l.Runs, &Run{
			ID: e.Run, RunStarted: start, Start: e.Time, Lanes: []*Lane{{}},
			byNode: map[string]*Lane{}, requests: map[string]events.Event{}, running: map[string]*Span{}, waits: map[[2]string]*Span{},
		})
	}
	if e.NodeName != "" {
		l.names[e.NodeName] = e.Node
	}
	if last := len(l.Runs) - 1; last >= 0 && l.Runs[last].ID == e.Run {
		l.Runs[last].add(l, e)
	}
	if move, ok := e.Data.(events.NodeMoved); ok {
		l.states[e.Node] = move.To
	}
}

// Finish closes what is still open at the end of each run. Call it once, after the last event.
func (l *Log) Finish() {
	byNumber := collate.New(language.Und, collate.Numeric) // w2 before w10
	for _, r := range l.Runs {
		for _, lane := range r.Lanes {
			for _, s := range lane.Spans {
				s.Node = lane.Node
				if s.End.IsZero() {
					s.End = r.End
				}
			}
		}
		slices.SortStableFunc(r.Lanes[1:], func(a, b *Lane) int { return byNumber.CompareString(a.Node, b.Node) })
	}
}

func (r *Run) add(l *Log, e events.Event) {
	r.End = e.Time
	lane := r.lane(l, e.Node, e.NodeName)
	begin := func(kind Kind, what, detail string) *Span {
		s := &Span{Kind: kind, What: what, Detail: detail, Start: e.Time, Event: e.Sequence, lane: e.Node}
		lane.Spans = append(lane.Spans, s)
		return s
	}
	switch data := e.Data.(type) {
	case events.StepRequested:
		r.requests[data.ID] = e
	case events.StepStarted:
		request := r.requests[data.ID]
		asked, _ := request.Data.(events.StepRequested)
		s := begin(Step, string(data.Step), asked.Reason)
		s.requested, s.operation, r.running[data.ID] = request.Sequence, asked.Operation, s
	case events.StepFinished:
		s := r.running[data.ID]
		if s == nil { // the run before began it
			s = begin(Step, string(data.Step), "begun by an earlier run")
			s.Start = r.Start
		}
		s.End, s.finished = e.Time, e.Sequence
		if data.Fault != nil {
			s.Kind, s.Detail = Failure, data.Fault.Message
		}
		delete(r.running, data.ID)
		r.completed = append(r.completed, s)
	case events.StepRejected:
		begin(Rejection, string(data.Step), string(data.Code)+": "+data.Reason).End = e.Time
	case events.NodeMoved:
		if lane.state != nil {
			lane.state.End = e.Time
		}
		lane.state = begin(State, string(data.To), data.Reason)
	case events.RunBlocked:
		r.wait(l, e, data.Blockers)
	case events.RunEnding:
		r.wait(l, e, nil)
	case events.RunFinished:
		r.Result = &data.Result
	}
}

// lane returns a node's, which begins in the state that the last run left it in.
func (r *Run) lane(l *Log, id, name string) *Lane {
	if id == "" {
		return r.Lanes[0]
	}
	lane := r.byNode[id]
	if lane == nil {
		lane = &Lane{state: &Span{Kind: State, What: string(cmp.Or(l.states[id], events.Pending)), Start: r.Start}}
		lane.Spans = []*Span{lane.state}
		r.byNode[id], r.Lanes = lane, append(r.Lanes, lane)
	}
	lane.Node = name // a probe may have found it a better one than its address
	return lane
}

// wait begins a span for each blocker that is new, and ends those that have cleared.
func (r *Run) wait(l *Log, e events.Event, blockers []events.Blocker) {
	was := r.waits
	r.waits = map[[2]string]*Span{}
	for _, b := range blockers {
		key := [2]string{b.Node, b.Check}
		s := cmp.Or(r.waits[key], was[key])
		if s == nil {
			s = &Span{Kind: Wait, What: b.Check, Detail: b.Saw, Start: e.Time, Event: e.Sequence}
			lane := r.lane(l, l.names[b.Node], b.Node)
			lane.Spans, r.waited = append(lane.Spans, s), append(r.waited, s)
		}
		r.waits[key] = s
	}
	for key, s := range was {
		if r.waits[key] == nil {
			s.End = e.Time
		}
	}
}
