package sim

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines"
)

// maxAppend is the most that JetStream takes in one atomic batch.
const maxAppend = 1000

// A controller drives the machines as services/controller does.
type controller struct {
	state *machines.State
	// twin, if any, was replayed from the log, and must decide as state does.
	twin *machines.State
	log  []events.Event
	wake time.Time
	// lastSnapshot is the place of that in the log.
	lastSnapshot int

	wishes, inbox mailbox
	// vetted is the id of the last wish that was tried on the hosts.
	vetted string
	look   look

	// These follow from the log.
	inForce *events.RunStarted
	runID   string
	active  bool
	result  events.Result
}

// A look is one between runs, whose probes have been made.
type look struct {
	*machines.Preview
	due time.Time
}

func newController(cluster string) controller {
	return controller{state: machines.New(cluster), log: make([]events.Event, 0, 256)}
}

// control makes one decision, if anything is due.
func (o *operator) control() (busy bool) {
	if o.frozen() {
		return false
	}
	if o.heedPause() {
		return true
	}
	if o.look.Preview != nil && !o.look.due.After(o.now) {
		o.notice()
		return true
	}
	inputs := o.nextInputs()
	if inputs == nil && (o.wake.IsZero() || o.wake.After(o.now)) {
		return false
	}
	o.decide(inputs...)
	o.snapshot()
	o.propose()
	return true
}

func (o *operator) nextInputs() []events.Event {
	if len(o.wishes) > 0 && !o.wishes[0].due.After(o.now) && o.vet(&o.wishes[0]) {
		return o.wishes.take(o.now, 1)
	}
	return o.inbox.take(o.now, machines.MaxInputs)
}

func (o *operator) decide(inputs ...events.Event) (batch []events.Event) {
	batch, o.wake = o.state.Decide(o.now, inputs...)
	if o.twin != nil {
		twins, wake := o.twin.Decide(o.now, inputs...)
		requireSame(batch, twins)
		requireSame(o.wake, wake)
	}
	o.append(batch)
	if o.active && o.wake.IsZero() {
		fail(Stuck, "a run is active, and no deadline would wake it if every input were lost")
	}
	return batch
}

func (o *operator) append(batch []events.Event) {
	if len(batch) > maxAppend {
		fail(Limit, "a batch has %d events", len(batch))
	}
	o.log = append(o.log, batch...)
	for _, e := range batch {
		o.watch(o, e)
		o.note(e)
		o.judgeMoves(e)
		o.judgeApproval(e)
		switch data := e.Data.(type) {
		case events.RunStarted:
			o.inForce, o.runID, o.active = new(data), e.Run, true
		case events.DesiredRefused:
			o.result = refusal(data)
		case events.Paused, events.Resumed:
			o.everPaused = true
			o.SharePause(o.state.PauseRenewal())
		case events.RunFinished:
			o.result, o.active = data.Result, false
		case events.ProbeRequested, events.CloudRequested, events.StepRequested:
			o.post(&o.outbox, e)
		case events.StepStarted, events.StepAttached, events.StepRejected:
			o.announce(e)
		}
	}
}

// refusal is how a run would have ended, had its manifest not been refused first.
func refusal(refused events.DesiredRefused) events.Result {
	result := events.Result{Outcome: events.Refused}
	for _, p := range refused.Problems {
		node, check, named := strings.Cut(p.Path, ": ")
		if !named {
			node, check = "", node
		}
		result.Blockers = append(result.Blockers, events.Blocker{Node: node, Check: check, Saw: p.Message})
	}
	return result
}

// crashDeciding kills the controller in its next decision, before or after the
// batch is appended. Either way its inputs come again, and no verdict goes out.
func (o *operator) crashDeciding(appended bool) {
	o.serve()
	wishes, inbox := slices.Clone(o.wishes), slices.Clone(o.inbox)
	if inputs := o.nextInputs(); appended {
		o.decide(inputs...)
	} else {
		o.state.Decide(o.now, inputs...)
	}
	o.wishes, o.inbox = wishes, inbox
	o.restartController()
	o.giveUpClaims()
}

// restartController drops all but the log and the inputs that await it.
func (o *operator) restartController() {
	o.state, o.twin, o.wake, o.vetted, o.look = o.replay(o.lastSnapshot), nil, o.now, "", look{}
}

// snapshot takes one after each run, and has a replay from it shadow the live state.
func (o *operator) snapshot() {
	if !o.snapshots || len(o.log) == 0 {
		return
	}
	if _, ended := o.log[len(o.log)-1].Data.(events.RunFinished); !ended {
		return
	}
	if batch, from := o.state.Snapshot(o.now), len(o.log); batch != nil {
		o.append(batch)
		o.replay(0)
		o.lastSnapshot = from
		o.audit()
	}
}

// replay folds the log from some event on, as it would be read from the stream.
func (o *operator) replay(from int) *machines.State {
	state := machines.New(o.manifest.Name)
	state.Verify()
	for _, e := range o.log[from:] {
		if !o.hasty {
			text := encode(e)
			e = events.Event{}
			must(json.Unmarshal(text, &e))
		}
		state.Apply(e)
	}
	if err := state.Err(); err != nil {
		fail(Replay, "%v", err)
	}
	return state
}

// audit requires that a replay is like the live state, now and in every later decision.
func (o *operator) audit() {
	o.twin = o.replay(o.lastSnapshot)
	requireSame(o.state.Status(), o.twin.Status())
}

func requireSame(live, replayed any) {
	if reflect.DeepEqual(live, replayed) {
		return
	}
	// An empty list may come back from JSON as none.
	if a, b := encode(live), encode(replayed); !bytes.Equal(a, b) {
		fail(Replay, "the live state gives\n%s\nand a replay\n%s", a, b)
	}
}
