package machines

import (
	"fmt"

	"github.com/pawl/pawl/events"
)

// request asks for a task's step, unless the run has tried it too often.
func (d *decision) request(cause string, t task) {
	r := events.StepRequested{ID: eventID(d.run.id, d.sequence+1), Step: t.step, Reason: t.reason, Owner: d.run.id}
	if n := t.node; n != nil {
		r.Target = settle(n, d.target(n))
		r.MachineID, r.CA = n.facts().System.MachineID, n.facts().CA
	}
	switch t.step {
	case events.Lock:
		r.Hosts, r.Held = d.toLock(), len(d.majority(locked)) == 0
	case events.Unlock:
		r.Owner, r.Hosts = d.holder, d.inquiry().Planes
	case events.Prepare:
		r.Version, r.Digest = d.manifest.Kubernetes, d.preparation(t.node)
	case events.Init, events.FinishInit:
		r.Version, r.Digest = d.manifest.Kubernetes, d.configuration(t.node)
	case events.Join:
		r.Version, r.Digest = d.manifest.Kubernetes, d.configuration(t.node)
		fallthrough
	case events.UndoJoin, events.InstallNetwork, events.Label, events.RevokeTokens:
		via := d.via(nil)
		r.Via = settle(via, d.contact(via))
	}

	if tried := d.run.attempts[attemptOf(r)]; tried.count >= maxAttempts && t.step != events.Unlock {
		d.giveUp(t, tried)
		return
	}
	d.say(cause, t.node, r)
}

// toLock returns the control planes that answer, on which the lock is decided,
// and as many of the unlocked workers as one event holds.
func (s *State) toLock() []events.Target {
	var hosts []events.Target
	for _, n := range s.listed() {
		if unlocked(n) || n.isPlane() && n.answers() {
			hosts = append(hosts, s.contact(n))
		}
	}
	return chunks(hosts)[0]
}

func (d *decision) giveUp(t task, tried tries) {
	fault := events.Fault{
		Kind:    events.Permanent,
		Message: "it succeeded, but the host does not show its result",
		Fix:     "find out what undoes it on the host, then run the same command again",
	}
	if tried.fault != nil {
		fault = *tried.fault
	}
	fault.Message = fmt.Sprintf("%s (tried %d times)", fault.Message, tried.count)
	failure := events.Failure{Step: t.step, Fault: fault}
	if t.node != nil {
		failure.Node = t.node.name()
	}
	d.end(events.Result{Outcome: events.Failed, Code: events.StepFailed, Failures: []events.Failure{failure}})
}

// claim gives the verdict on a step that an executor is about to start.
func (d *decision) claim(in events.Event, ref events.StepRef) {
	if d.claims[in.ID] || d.run == nil {
		return
	}
	n, st := d.byID[in.Node], d.steps[ref.ID]
	if st != nil && (st.Step != ref.Step || st.node != n) {
		st = nil
	}
	reject := func(code events.Code, blockers []blocker, format string, args ...any) {
		d.say(in.ID, n, events.StepRejected{StepRef: ref, Code: code, Reason: fmt.Sprintf(format, args...), Blockers: publish(blockers)})
	}
	switch {
	case st != nil && st.running:
		d.say(in.ID, n, events.StepAttached{StepRef: ref})
	case n != nil && ref.Step == events.Join && n.member():
		reject(events.JoinWhenJoined, nil, "the node has already joined, and is %s", n.state)
	case n != nil && !allows(n.state, ref.Step):
		reject(events.IllegalTransition, nil, "a node that is %s cannot take this step", n.state)
	case st == nil:
		reject(events.StaleRequest, nil, "the step has ended, or its run or manifest is no longer in force")
	default:
		if shut := d.gate(st.Step, n, d.now); len(shut) > 0 {
			reject(codeOf(shut), shut, "its gate is shut")
			return
		}
		d.say(in.ID, n, events.StepStarted{StepRef: ref})
	}
}

func (d *decision) finishStep(in events.Event, st *step, end events.StepFinished) {
	d.record(in, st.node)
	switch {
	case end.Fault == nil:
		if leaves := stepRules[st.Step].leaves; leaves != "" {
			d.moveTo(st.node, leaves, string(st.Step)+" succeeded")
		}
	case retriable(end.Fault) || st.run != d.run.id || st.Step == events.Unlock:
		// What to do next is for the probe to show.
	case end.Fault.Kind == events.NotOwner:
		d.end(events.Result{Outcome: events.LockedOut, Code: events.OwnedByAnother})
	default:
		d.end(events.Result{Outcome: events.Failed, Code: events.StepFailed})
	}
}
