package run

import (
	"fmt"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines/internal/facts"
	"github.com/pawl/pawl/machines/internal/steps"
)

const (
	// grantLife is for how long a grant may still start its step. It is longer than a standby takes to lead.
	grantLife = 30 * time.Second
	// stepDeadline is when a silent step is given up. Executors stop theirs sooner.
	stepDeadline = time.Hour
)

// claim gives the verdict on a step that a service is about to start.
func (d *decision) claim(in events.Event, ref events.StepRef) {
	if d.AnsweredClaim(in.ID) || d.Run == nil {
		return
	}
	n, st := d.Node(in.Node), d.InFlight[ref.ID]
	if st != nil && (st.Step != ref.Step || st.Node != n || st.Service() != in.Source) {
		st = nil
	}
	reject := func(code events.Code, blockers facts.Blockers, format string, args ...any) {
		d.answer(in.ID, n, events.StepRejected{StepRef: ref, Code: code, Reason: fmt.Sprintf(format, args...), Blockers: blockers.Publish()})
	}
	event, legal := steps.Event(d.State, ref.Step), true
	if n != nil {
		_, legal = d.After(n, event)
	}
	switch {
	case st != nil && st.Running:
		d.answer(in.ID, n, events.StepAttached{StepRef: ref})
	case !legal && event == facts.Join && n.Member():
		reject(events.JoinWhenJoined, nil, "the node has already joined, and is %s", n.State)
	case !legal:
		reject(events.IllegalTransition, nil, "a node that is %s cannot take this step", n.State)
	case st == nil && d.Paused != nil: // the pause has withdrawn the request
		reject(events.ClusterPaused, d.Evidence(d.now, nil).Pause(), "the cluster is paused")
	case st == nil:
		reject(events.StaleRequest, nil, "the step has ended, or its run or manifest is no longer in force")
	default:
		if permit, shut := d.check(&st.StepRequested, n, st); shut != nil {
			reject(codeOf(shut), shut, "its gate is shut")
		} else {
			d.answer(in.ID, n, permit.Grant(ref))
		}
	}
}

// Recall returns the verdicts on those inputs that are claims already granted. A verdict is announced once and may be lost.
func Recall(s *facts.State, now time.Time, inputs []events.Event) (verdicts []events.Event) {
	for _, in := range inputs {
		claim, ok := in.Data.(events.StepClaimed)
		if st := s.InFlight[claim.ID]; ok && st != nil && st.Running && st.Verdict.Cause == in.ID {
			verdict := st.Verdict
			if now.Sub(verdict.Time) > grantLife {
				// The guard might refuse it now. The claimant will find nothing running, and report that.
				verdict.Data = events.StepAttached(claim)
			}
			verdicts = append(verdicts, verdict)
		}
	}
	return verdicts
}

func (d *decision) finish(in events.Event, st *facts.Step, end events.StepFinished) {
	n := st.Node
	listed := n != nil && !n.Unlisted
	d.record(in, n)
	switch {
	case end.Fault == nil && n != nil && st.Step == events.DeleteServer && st.Operation == "" && n.Consent != "":
		d.fire(n, facts.Leave, "its server is deleted, and it was in no cluster")
	case end.Observed != nil && end.Observed.Occupied() && (st.Step == events.Prepare || st.Effects.Has(events.Wipes, events.SetsAside)): // the host has been used since
	case end.Fault == nil && n != nil:
		d.fire(n, steps.Event(d.State, st.Step), string(st.Step)+" succeeded")
	case end.Fault == nil, end.Fault.Retriable(), st.Run != d.Run.ID, st.Step == events.Unlock: // what to do next is for a probe to show
	case end.Fault.Kind == events.NotOwner:
		d.end(events.LockedOut, events.OwnedByAnother, nil)
	default:
		d.end(events.Failed, events.StepFailed, nil)
	}
	if listed && n.State == events.Removed {
		d.succeed(n)
	} else if end.Observed != nil && n != nil && n.Fresh() {
		d.judge(n)
	}
}

// abandon ends a step with an unknown outcome, which the next probe is to show.
func (d *decision) abandon(st *facts.Step, why string) {
	end := events.StepFinished{StepRef: st.Ref(), Fault: &events.Fault{Kind: events.Uncertain, Message: why}}
	d.finish(events.Event{Source: events.Controller, Cause: st.ID, Data: end}, st, end)
}

func (d *decision) earlierSteps() []*facts.Step {
	return facts.Filter(d.Steps(), func(st *facts.Step) bool { return st.Run != d.Run.ID })
}

// awaitEarlierSteps reports whether the run must still wait for steps of an earlier one.
//
// It need not see them end: with an empty log it would not know of them, and the hosts' marks
// and locks would protect it. So it abandons a step whose host is dead, at once if the
// operator has named that host for removal, and otherwise after its timeout.
func (d *decision) awaitEarlierSteps() (waiting bool) {
	var jobs, overdue, doubts facts.Blockers
	for _, st := range d.earlierSteps() {
		n, o := st.Node, &d.Run.Options
		if n == nil || st.Order != nil || !d.Addressable(n) {
			waiting = true // it runs on no host, and has a limit of its own
			continue
		}
		job, late := n.StillRunning(st.Step), st.Attached && d.due(d.Run.Started.Time.Add(d.Run.Timeout))
		switch doubted := late || n.Among(o.Prune) || n.Among(o.Replace) || n.Among(o.Lost); {
		case doubted && n.Fresh() && !n.Answers():
			d.abandon(st, "it was abandoned, since its host does not answer: "+n.Last().Fault.Message)
			continue
		case late && n.Fresh():
			overdue = append(overdue, job...)
		case doubted:
			doubts = append(doubts, job...)
		}
		waiting, jobs = true, append(jobs, job.If(st.Attached)...)
	}
	if overdue != nil {
		d.end(events.Halted, events.GateShut, overdue)
	} else if waiting {
		d.announce(jobs)
		// The cluster is not looked at, since a running step may be changing it.
		for _, part := range events.Chunks(d.targets(doubts)) {
			request := d.Inquiry()
			request.Targets = part
			d.askProbe(request)
		}
	}
	return waiting
}
