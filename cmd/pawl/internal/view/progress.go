package view

import (
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines"
)

// Progress writes a run as it happens: a line whenever a node's state changes,
// or what it is doing or waiting for.
type Progress struct {
	w       io.Writer
	state   *machines.State
	all     bool
	began   time.Time
	states  map[string]events.NodeState
	waiting map[events.Blocker]bool
	// timeout is the run's.
	timeout time.Duration
}

// NewProgress returns a view of the run that follows a state. It leaves out
// routine events unless all are wanted.
func NewProgress(w io.Writer, state *machines.State, all bool) *Progress {
	p := &Progress{w: w, state: state, all: all, states: map[string]events.NodeState{}}
	for _, n := range state.Status().Nodes {
		p.states[n.Name] = n.State
	}
	return p
}

// Take folds the log's next event into the state, and shows it if it is the run's.
func (p *Progress) Take(e events.Event, show bool) {
	p.state.Apply(e)
	if show {
		p.show(e)
	}
}

// Close does nothing, since the lines stay.
func (*Progress) Close() {}

func (p *Progress) show(e events.Event) {
	if p.began.IsZero() {
		p.began = e.Time
		fmt.Fprintln(p.w)
	}
	switch data := e.Data.(type) {
	case events.RunStarted:
		p.timeout = time.Duration(data.Timeout)
	case events.NodeMoved:
		p.states[e.NodeName] = data.To
		p.line(e, e.NodeName, data.Reason)
		return
	case events.RunBlocked:
		p.wait(e, data.Blockers)
		return
	case events.StepRejected:
		p.reject(e, data)
		return
	case events.RunFinished, events.RunCompared:
		return // the report follows, and the plan came before
	}
	if _, requested := e.Data.(events.StepRequested); p.all || !requested && !routine(e.Data) {
		summary, _ := describe(e)
		p.line(e, e.NodeName, summary)
	}
	if end, ok := e.Data.(events.StepFinished); ok {
		for _, line := range quoted(end.Output) {
			p.line(e, e.NodeName, line)
		}
	}
}

// reject shows a rejection that needs the operator: to cure a node, approve a plan or resume. After any
// other the run looks again and goes on, and says what it waits for if a gate stays shut.
func (p *Progress) reject(e events.Event, rejected events.StepRejected) {
	if !p.all && !slices.Contains([]events.Code{events.ContinueAfterUnhealthy, events.NotApproved, events.ClusterPaused}, rejected.Code) {
		return
	}
	summary, causes := describe(e)
	if len(causes) > 0 {
		summary += " (" + causes[0] + ")"
	}
	p.line(e, e.NodeName, summary)
}

// wait shows the blockers that are new.
func (p *Progress) wait(e events.Event, blockers []events.Blocker) {
	was := p.waiting
	p.waiting = map[events.Blocker]bool{}
	for _, b := range blockers {
		key := events.Blocker{Node: b.Node, Check: b.Check, Fix: b.Fix}
		p.waiting[key] = true
		if !was[key] {
			p.line(e, b.Node, fmt.Sprintf("waiting for %s: %s", b.Check, b.Saw))
		}
	}
	if len(was) == 0 && len(blockers) > 0 {
		p.line(e, "", fmt.Sprintf("the run halts after %v without progress (--timeout)", p.timeout))
	}
}

func (p *Progress) line(e events.Event, node, text string) {
	fmt.Fprintf(p.w, "%6s  %-12s %-12s %s\n", clock(e.Time.Sub(p.began)), printable(nameOf(node)), p.states[node], printable(text))
}
