package machines

import (
	"slices"

	"github.com/pawl/pawl/events"
)

// A run takes over only when the last one's steps have ended. It need not see them
// end: with an empty log it would not know of them, and the hosts' marks and locks
// would protect it. So it abandons a step whose host is dead, at once if the operator
// has named that host for removal, and otherwise after its timeout.

// awaitEarlierSteps tells whether the run must still wait for steps of an earlier one.
func (d *decision) awaitEarlierSteps() (waiting bool) {
	var (
		jobs, overdue []blocker
		targets       []events.Target
	)
	for _, st := range d.earlierSteps() {
		n, late := st.node, false
		if n == nil || st.Order != nil || !d.addressable(n) {
			waiting = true // it runs on no host, and has a limit of its own
			continue
		}
		job := stillRunning(n, st.Step)
		if st.attached {
			late = d.due(d.run.started.time.Add(d.run.timeout))
		}
		switch doubted := late || d.namedForRemoval(n); {
		case doubted && n.fresh() && !n.answers():
			d.abandon(st, "it was abandoned, since its host does not answer: "+n.facts().Fault.Message)
			continue
		case late && n.fresh():
			overdue = append(overdue, job)
		case doubted && lookAgain(d, &n.seen, n.voided, job):
			targets = append(targets, d.target(n))
		}
		if waiting = true; st.attached {
			jobs = append(jobs, job)
		}
	}
	switch {
	case overdue != nil:
		d.end(events.Result{Outcome: events.Halted, Code: events.GateShut, Blockers: publish(overdue)})
	case waiting:
		d.announce(jobs)
		d.askHosts(targets)
	}
	return waiting
}

func (s *State) earlierSteps() []*step {
	for _, st := range s.steps {
		if st.run != s.run.id {
			return slices.DeleteFunc(s.inFlight(), func(st *step) bool { return st.run == s.run.id })
		}
	}
	return nil
}

// leftToItself tells that a run may end while a step goes on: a job of an earlier
// run, which no executor does more than watch. The next run attaches to it again.
func (s *State) leftToItself(st *step) bool {
	return st.attached && st.run != s.run.id && st.node != nil && st.Order == nil
}

func (s *State) namedForRemoval(n *node) bool {
	o := s.run.options
	return n.among(o.Prune) || n.among(o.Replace) || n.among(o.Lost)
}

// askHosts probes some hosts and not the cluster, which a running step may be changing.
func (d *decision) askHosts(targets []events.Target) {
	for _, part := range chunks(targets) {
		request := d.inquiry()
		request.Targets = part
		d.say(d.latest(), nil, request)
		d.due(d.now.Add(probeDeadline))
	}
}

// abandon ends a step with an unknown outcome, which the next probe is to show.
func (d *decision) abandon(st *step, why string) {
	end := events.StepFinished{StepRef: st.ref(), Fault: &events.Fault{Kind: events.Uncertain, Message: why}}
	d.finishStep(events.Event{Source: events.Controller, Cause: st.ID, Data: end}, st, end)
}

func stillRunning(n *node, step events.Step) blocker {
	return block(passing, n, "running", "%s, started by an earlier run, is still running on the host", step).
		fix("wait for it to end; its output is under /var/lib/pawl/jobs. If it is hung, reboot the host or switch it off")
}
