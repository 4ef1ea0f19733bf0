package machines_test

import (
	"cmp"
	"slices"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// A job is a step that an executor has begun.
type job struct {
	*world
	events.StepRequested
	manifest *desired.Cluster
	owner    owner
	host     *host // nil if the step concerns the whole cluster

	phases []phase
	held   bool
	// orphaned tells that its executor died. Only what runs on the host goes on.
	orphaned bool
	minted   *cluster

	locked []string
	fault  *events.Fault
}

// A mishap befalls a job after one of its phases. Empty fields match anything.
type mishap struct {
	step        events.Step
	node, phase string
	// spare is how many matches it lets pass, and times how many it then strikes.
	spare, times int
	strike       func(*job)
}

func cut(j *job) { j.stop(events.Uncertain, "killed") }

func (j *job) ended() bool { return j.fault != nil || len(j.phases) == 0 }

// advance does the job's next phase.
func (j *job) advance() {
	next := j.phases[0]
	j.phases = j.phases[1:]
	next.do()
	j.suffer(next.name)
	if !j.ended() {
		return
	}
	if j.detached() {
		j.host.job = nil
	}
	if j.minted != nil && !j.orphaned {
		delete(j.minted.tokens, j.host.name)
	}
}

func (j *job) suffer(phase string) {
	for _, m := range j.mishaps {
		switch {
		case m.times == 0, cmp.Or(m.step, j.Step) != j.Step, cmp.Or(m.phase, phase) != phase:
		case m.node != "" && (j.host == nil || j.host.name != m.node):
		case m.spare > 0:
			m.spare--
		default:
			m.times--
			m.strike(j)
		}
	}
}

func (j *job) detached() bool { return j.host != nil && j.host.job == j }

func (j *job) stop(kind events.FaultKind, message string) {
	j.fault = &events.Fault{Kind: kind, Message: message}
}

// need stops the job unless ok, which it returns.
func (j *job) need(ok bool, kind events.FaultKind, otherwise string) bool {
	if !ok {
		j.stop(kind, otherwise)
	}
	return ok
}

func (j *job) owns(h *host) bool {
	return j.need(!h.unreachable(), events.Transient, "no route to "+h.name) &&
		j.need(h.owner == j.owner, events.NotOwner, h.name+" is locked by another run")
}

// launch takes the host's lock, if the host is still the one that was probed.
func (j *job) launch() phase {
	return phase{"launched", func() {
		h := j.host
		if j.owns(h) && j.need(h.job == nil, events.Transient, "the host is busy") &&
			j.need(h.system.MachineID == j.MachineID && h.ca() == j.CA, events.Transient, "the host has changed") {
			h.job = j
		}
	}}
}

// call is a phase that the executor does itself, through a control plane.
func (j *job) call(name string, do func(*cluster)) phase {
	return phase{name, func() {
		via := cmp.Or(j.at(j.Via), j.host)
		if !j.orphaned && j.owns(via) && j.need(via.serves(), events.Transient, "the API server is not ready") {
			do(via.cluster)
		}
	}}
}

func (j *job) mintToken(c *cluster) { j.minted, c.tokens[j.host.name] = c, true }

func (j *job) mark(stage events.Stage) { j.host.mark = events.Mark{Stage: stage, Digest: j.Digest} }

func (j *job) marked(stages ...events.Stage) bool { return slices.Contains(stages, j.host.mark.Stage) }

func (j *job) settle() phase {
	return phase{"settled", func() { j.record(&j.host.configuration); j.host.mark = events.Mark{} }}
}

// operate is the phase that leaves the operation's mark on the host.
func (j *job) operate(progress events.Progress, aim string) phase {
	return phase{string(progress), func() { j.host.operation = events.Operation{Kind: j.Operation, Progress: progress, Aim: aim} }}
}

func (j *job) wipe() phase {
	return phase{"wiped", func() { j.host.holdings = holdings{mark: j.host.mark} }}
}

func (j *job) unmark() phase {
	return phase{"unmarked", func() { j.host.mark = events.Mark{} }}
}
