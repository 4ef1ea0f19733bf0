package sim

import (
	"cmp"
	"slices"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// A Job is a step that a service has begun.
type Job struct {
	*World
	events.StepRequested
	manifest *desired.Cluster
	owner    owner
	host     *host // nil if the step concerns the whole cluster

	phases []phase
	// held keeps it from its next phase for good, and delay for a while.
	held  bool
	delay time.Duration
	// orphaned tells that its service died. Only what runs on the host goes on.
	orphaned bool
	minted   *cluster
	// launched tells that it has begun on its host, and restarting that the host's static pods are restarting.
	launched, restarting bool
	// mute loses the report of its end, and consented tells that an operator let it destroy its node.
	mute, consented bool
	// wiped is set once it has emptied its host.
	wiped bool

	locked     []string
	unlockable map[string]events.Fault
	fault      *events.Fault
}

// Begin starts a step whose claim was granted. The store names the log that asked
// for it, and the manifest is that of its run.
func (w *World) Begin(store string, r events.StepRequested, manifest *desired.Cluster) *Job {
	if r.Endpoint != "" {
		manifest = new(*manifest)
		manifest.Endpoint.Host = r.Endpoint
	}
	known := steps
	if w.managed != nil {
		known = managedSteps
	}
	j := &Job{World: w, StepRequested: r, manifest: manifest, owner: owner{store, r.Owner}, host: w.at(r.Target)}
	if r.Order != nil && j.host != nil && j.host.id == "" {
		j.host.name = cmp.Or(r.Order.Name, r.Order.Server) // it has no address
	}
	j.phases, w.jobs[r.ID] = known[r.Step](j), j
	return j
}

// Attach returns the job of a step that was granted before. It never starts another.
func (w *World) Attach(r events.StepRequested) *Job {
	if w.jobs[r.ID] == nil {
		w.jobs[r.ID] = &Job{StepRequested: r}
		w.jobs[r.ID].stop(events.Uncertain, "it never reached the host")
	}
	return w.jobs[r.ID]
}

// Finish takes the job to its end, and returns the report on it.
func (j *Job) Finish() events.StepFinished {
	for !j.ended() {
		j.advance()
	}
	return events.StepFinished{StepRef: events.StepRef{ID: j.ID, Step: j.Step}, Fault: j.fault, Locked: j.locked, Unlockable: j.unlockable}
}

// A mishap befalls a job after one of its phases. Empty fields match anything.
type mishap struct {
	step        events.Step
	node, phase string
	// spare is how many matches it lets pass, and times how many it then strikes.
	spare, times int
	strike       func(*Job)
}

func cut(j *Job) { j.stop(events.Uncertain, "killed") }

// String names the step and its node.
func (j *Job) String() string {
	if j.host == nil {
		return string(j.Step)
	}
	return subject(j.Step, j.host.name)
}

// ended tells that the job has succeeded or failed.
func (j *Job) ended() bool { return j.fault != nil || len(j.phases) == 0 }

// advance does the next phase of a job that has not ended.
func (j *Job) advance() {
	next := j.phases[0]
	j.phases, j.delay = j.phases[1:], 0
	next.do()
	j.suffer(next.name)
	if j.ended() {
		j.release()
	}
}

// release gives up what a job that has ended still holds.
func (j *Job) release() {
	if j.detached() {
		j.host.job = nil
	}
	if j.minted != nil && !j.orphaned {
		delete(j.minted.tokens, j.host.name)
	}
}

// orphan is what becomes of a job when its service dies.
func (j *Job) orphan() {
	if j.orphaned = true; !j.detached() {
		cut(j)
	}
}

func (j *Job) suffer(phase string) {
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

func (j *Job) detached() bool { return j.host != nil && j.host.job == j }

func (j *Job) stop(kind events.FaultKind, message string) {
	j.fault = &events.Fault{Kind: kind, Message: message}
}

// need stops the job unless ok, which it returns.
func (j *Job) need(ok bool, kind events.FaultKind, otherwise string) bool {
	if !ok {
		j.stop(kind, otherwise)
	}
	return ok
}

func (j *Job) owns(h *host) bool {
	return j.need(!h.unreachable(), events.Transient, "no route to "+h.name) &&
		j.need(j.isOwner(h), events.NotOwner, h.name+" is locked by another run")
}

func (h *host) isIdle() bool { return h.job == nil }

// displaced tells that another run has a host that the job needs, so that it can do nothing.
func (j *Job) displaced() bool {
	first := j.host
	if j.Via != nil && !slices.Contains([]events.Step{events.BeforeDrain, events.AfterDrain, events.AfterHealthy, events.Prepare, events.CheckFetch, events.Fetch, events.CheckUpdates}, j.Step) &&
		(j.Step != events.Configure || j.host.plane != nil) {
		first = j.at(j.Via)
	}
	// A control plane that was away when the other run took over still has the old owner, and would mint a token.
	if first != nil && (first.unreachable() || j.Step == events.Join && !j.host.unreachable() && !j.isOwner(j.host)) {
		first = j.host
	}
	return j.Order == nil && first != nil && (!first.unreachable() || j.Step == events.Init) && !j.isOwner(first)
}

func (j *Job) isOwner(h *host) bool { return h.owner == j.owner }

// isAsProbed tells that the host has the machine-id and CA that the machines saw.
func (j *Job) isAsProbed() bool { return j.host.system.MachineID == j.MachineID && j.host.ca() == j.CA }

// launch takes the host's lock, if the host is still the one that was probed.
func (j *Job) launch() phase {
	return phase{"launched", func() {
		h := j.host
		if j.owns(h) && j.need(h.isIdle(), events.Transient, "the host is busy") && j.need(j.isAsProbed(), events.Transient, "the host has changed") && j.canStop() {
			h.job, j.launched = j, true
		}
	}}
}

// call is a phase that the executor does itself, through a control plane.
func (j *Job) call(name string, do func(*cluster)) phase {
	return phase{name, func() {
		via := cmp.Or(j.at(j.Via), j.host)
		if j.orphaned {
			j.need(j.Step != events.LeaveEtcd, events.Uncertain, "killed") // no probe shows what is left of it
		} else if j.owns(via) && j.need(via.serves(), events.Transient, "the API server is not ready") &&
			j.need(!via.cluster.outOfSpace(), events.Transient, "database space exceeded") {
			do(via.cluster)
		}
	}}
}

func (j *Job) mintToken(c *cluster) { j.minted, c.tokens[j.host.name] = c, true }

func (j *Job) mark(stage events.Stage) {
	j.host.mark, j.host.named = events.Mark{Stage: stage, Digest: j.Digest}, nameMark{j.manifest.Name, j.CA}
}

func (j *Job) marked(stages ...events.Stage) bool { return slices.Contains(stages, j.host.mark.Stage) }

func (j *Job) settle() phase {
	return phase{"settled", func() { j.record(&j.host.configuration); j.host.mark = events.Mark{} }}
}

// operate is the phase that leaves the operation's mark on the host.
func (j *Job) operate(progress events.Progress, aim string) phase {
	return phase{string(progress), func() { j.host.operation = events.Operation{Kind: j.Operation, Progress: progress, Aim: aim} }}
}

func (j *Job) wipe() phase {
	return phase{"wiped", func() { j.host.holdings, j.host.etcdData, j.wiped = holdings{mark: j.host.mark}, false, true }}
}

func (j *Job) unmark() phase {
	return phase{"unmarked", func() { j.host.mark = events.Mark{} }}
}
