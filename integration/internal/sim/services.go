package sim

import (
	"math"
	"slices"
	"time"

	"github.com/pawl/pawl/events"
)

// redelivery is how long a request that was not acknowledged takes to come again.
const redelivery = 20 * time.Second

// services are the probe, the executor and the cloud's service.
type services struct {
	// outbox has the requests and verdicts on their way to them.
	outbox mailbox
	hands  []hand
}

// A hand holds a request for a step, until it is refused or its end is reported.
type hand struct {
	request events.Event
	step    string
	// claim is the id of the claim that awaits a verdict, if one does.
	claim string
	// job is there from the moment that the claim is granted.
	job *Job
}

// serve takes the messages that have arrived.
func (o *operator) serve() (busy bool) {
	if o.frozen() {
		return false
	}
	arrived := o.outbox.take(o.now, math.MaxInt)
	for _, e := range arrived {
		switch data := e.Data.(type) {
		case events.ProbeRequested, events.CloudRequested:
			for _, answer := range o.Answer(e) {
				o.report(answer)
			}
		case events.StepRequested:
			o.take(e, data)
		default:
			o.obey(e)
		}
	}
	return len(arrived) > 0
}

// report sends the controller an input, and returns its id unless it is lost.
func (o *operator) report(e events.Event) (id string) {
	e.ID, e.Cluster = o.newID("input-"), clusterName
	if !o.post(&o.inbox, e) {
		return ""
	}
	return e.ID
}

func (o *operator) take(request events.Event, r events.StepRequested) {
	if slices.ContainsFunc(o.hands, func(h hand) bool { return h.step == r.ID }) {
		return
	}
	id := o.report(request.Answer(r.Service(), events.StepClaimed{StepRef: events.StepRef{ID: r.ID, Step: r.Step}}))
	if id == "" {
		o.redeliver(request)
		return
	}
	o.hands = append(o.hands, hand{request: request, step: r.ID, claim: id})
}

func (o *operator) redeliver(request events.Event) {
	o.outbox = append(o.outbox, letter{request, o.now.Add(redelivery)})
}

func (o *operator) claimant(verdict events.Event) int {
	return slices.IndexFunc(o.hands, func(h hand) bool { return h.claim == verdict.Cause })
}

// announce sends a verdict to its claimant. A grant is judged here, at the moment that it is made.
func (o *operator) announce(verdict events.Event) {
	i := o.claimant(verdict)
	if i < 0 {
		return
	}
	h := &o.hands[i]
	if _, granted := verdict.Data.(events.StepStarted); granted {
		h.job = o.start(h.request.Data.(events.StepRequested))
		h.job.held = true // until the verdict arrives
	}
	if !o.post(&o.outbox, verdict) {
		o.drop(i)
	}
}

func (o *operator) start(r events.StepRequested) *Job {
	j := o.Begin(o.store, r, &o.inForce.Manifest)
	o.checkGrant(j)
	o.running = append(o.running, running{j, o, o.now})
	return j
}

func (o *operator) obey(verdict events.Event) {
	i := o.claimant(verdict)
	if i < 0 {
		return
	}
	h := &o.hands[i]
	h.claim = ""
	switch verdict.Data.(type) {
	case events.StepStarted:
		h.job.held = false
		h.job.suffer("granted")
	case events.StepAttached:
		if h.job = o.attach(h.request.Data.(events.StepRequested)); h.job.ended() {
			o.conclude(h.job)
		}
	default:
		o.hands = slices.Delete(o.hands, i, i+1)
	}
}

// attach awaits a step that was granted before, and starts no second copy.
func (o *operator) attach(r events.StepRequested) *Job { return o.Attach(r) }

// conclude reports the end of a job, if a service is there to see it.
func (o *operator) conclude(j *Job) {
	if i := slices.IndexFunc(o.hands, func(h hand) bool { return h.job == j }); i >= 0 {
		if j.mute || o.report(o.hands[i].request.Answer(j.Service(), o.finish(j))) == "" {
			j.mute = false
			o.redeliver(o.hands[i].request)
		}
		o.hands = slices.Delete(o.hands, i, i+1)
	}
}

// drop lets go of a request without acknowledging it.
func (o *operator) drop(i int) {
	if j := o.hands[i].job; j != nil && !j.ended() {
		j.orphan()
	}
	o.redeliver(o.hands[i].request)
	o.hands = slices.Delete(o.hands, i, i+1)
}

func (o *operator) stopServices() {
	for len(o.hands) > 0 {
		o.drop(0)
	}
}

// giveUpClaims drops the requests whose verdicts will never come.
func (o *operator) giveUpClaims() {
	for i := len(o.hands) - 1; i >= 0; i-- {
		if o.hands[i].claim != "" {
			o.drop(i)
		}
	}
}

// stopProbe loses the rounds that were asked for, and the answers that are on their way.
func (o *operator) stopProbe() {
	o.outbox = slices.DeleteFunc(o.outbox, func(l letter) bool { return l.Service() == events.Probe })
	o.inbox = slices.DeleteFunc(o.inbox, func(l letter) bool { return l.Source == events.Probe && l.due.After(o.now) })
}
