package machines

import (
	"cmp"
	"reflect"
	"slices"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// A Preview is a run on a copy of the state, which nothing will execute.
type Preview struct {
	// Probes are the requests whose answers [Preview.Take] needs next.
	Probes []events.Event

	state *State
	now   time.Time
	// since is where the real log ended, and before is the status there.
	since  uint64
	before events.Status

	rounds  int
	answers []events.Event
	// said is what the run has said and no real service will answer.
	said []events.Event
	wake time.Time

	// shown, ailing and savable are as the answers left the nodes, before any step.
	shown           map[string]events.NodeState
	ailing, savable bool
	// logins are those that last worked, by node, and lockedOut is where a changed one fails.
	logins    map[string]desired.SSH
	lockedOut []events.Blocker
	plan      events.Plan
	// approval gathers the changes that the plan shows.
	approval approval
}

// Preview begins a run on a copy of s. Its error is a [desired.Problems].
func (s *State) Preview(now time.Time, want events.Desired) (*Preview, error) {
	p := s.preview(now)
	p.state.census = s.census // a run keeps the last one until it gets another
	p.logins = map[string]desired.SSH{}
	for _, n := range those(s.listed(), (*node).answers) {
		p.logins[n.id] = s.manifest.Login(n.host)
	}
	batch, _ := p.state.Decide(now, events.Event{ID: "preview", Data: want})
	for _, e := range batch {
		switch data := e.Data.(type) {
		case events.DesiredRefused:
			return nil, desired.Problems(data.Problems)
		case events.RunStarted:
			p.plan.Changes = data.Changes
		}
	}
	if s.run.active() {
		p.plan.Supersedes = p.before.Run
	}
	if found := s.downgradeMidway(p.state.run.asked, p.state.manifest.Kubernetes); found != nil {
		p.plan.Refusal = &events.Result{Outcome: events.Refused, Code: events.ManifestConflict, Blockers: publish(found)}
	}
	p.noteOvertaken(s)
	p.await(batch)
	return p, nil
}

func (s *State) preview(now time.Time) *Preview {
	return &Preview{state: s.idle(), now: now, since: s.sequence, before: s.history(), approval: approval{}}
}

// await sorts what the run has said. A cloud says where the hosts are, and the
// API where a node to prune is, so it can take several rounds to see everything.
func (p *Preview) await(batch []events.Event) {
	s := p.state
	// Waiting changes no step, so a plan does not wait for checks to hold or time to run out.
	s.run.options.StopAfter, s.run.timeout = 0, maxAge
	s.manifest.Rollout.Checks = slices.Clone(s.manifest.Rollout.Checks)
	for i := range s.manifest.Rollout.Checks {
		s.manifest.Rollout.Checks[i].For = 0
	}
	blind := p.rounds < maxRounds && s.run.result == nil && s.unsurveyed() != nil
	p.Probes = nil
	p.rounds++
	for _, e := range batch {
		if _, step := e.Data.(events.StepRequested); blind && !step && e.Service() != "" {
			p.Probes = append(p.Probes, e)
		} else {
			p.said = append(p.said, e)
		}
	}
}

// Take gives the preview the answers to its Probes, after which it may have more.
func (p *Preview) Take(answers []events.Event) {
	p.answers = append(p.answers, answers...)
	batch, wake := p.state.Decide(p.now, answers...)
	p.wake = wake
	p.await(batch)
}

// Plan runs the preview to its end, with the same decisions as a real run. It
// assumes that each step succeeds. Call it once there are no Probes left.
func (p *Preview) Plan() events.Plan {
	if p.shown != nil {
		return p.plan
	}
	s := p.state
	p.shown, p.ailing = make(map[string]events.NodeState, len(s.nodes)), s.ailing()
	p.savable = slices.ContainsFunc(s.voters(), etcdServes)
	if s.run.archive.Digest != "" {
		p.plan.Archive = new(s.run.archive)
	}
	var lockedOut []blocker
	for _, n := range s.nodes {
		p.shown[n.id] = n.state
		if worked, known := p.logins[n.id]; known && !n.dropped && n.fresh() && !n.answers() && !retriable(n.facts().Fault) &&
			!reflect.DeepEqual(worked, s.manifest.Login(n.host)) {
			lockedOut = append(lockedOut, block(unfit, n, "ssh", "%s", n.facts().Fault.Message).fix("%s", n.facts().Fault.Fix))
		}
	}
	p.lockedOut = publish(lockedOut)
	p.plan.Status, p.plan.Steps = s.Checked(), []events.PlannedStep{}
	p.plan.Status.Unfinished = p.before.Unfinished
	p.plan.Status.Run, p.plan.Status.Refused, p.plan.Status.Drift = p.before.Run, p.before.Refused, nil
	p.noteUnseen()
	guessed := p.foresee()
	switch result := s.run.result; {
	case result != nil && result.Outcome == events.Done:
	case result != nil && stopsAtOnce(*result) && !guessed: // what follows from a guess is no reason to refuse
		p.plan.Refusal = result
	default:
		p.noteHeldUp()
	}
	p.plan.Approval = &events.Approval{Work: p.approval.work()}
	if p.plan.Supersedes != nil {
		p.plan.Approval.Supersedes = p.plan.Supersedes.ID
	}
	return p.plan
}

func stopsAtOnce(r events.Result) bool {
	return r.Outcome == events.Failed || r.Outcome == events.Refused || r.Code == events.NotApproved
}

// foresee tells whether it had to assume that a gate opens, or what an API that is down holds.
func (p *Preview) foresee() (guessed bool) {
	s, plan, batch, wake := p.state, &p.plan, p.said, p.wake
	w := imagine(s)
	for waits, quiet := 0, 0; s.run.result == nil; quiet++ {
		var inputs []events.Event
		for _, e := range batch {
			inputs = append(inputs, w.respond(e)...)
			if start, ok := e.Data.(events.StepStarted); ok && !start.Step.Bookkeeping() {
				quiet = 0
				p.notePlanned(s.steps[start.ID])
			}
		}
		// The clock stands still here, so no deadline would end a run that only asks and asks.
		if len(inputs) == 0 && wake.After(p.now) || quiet > maxQuiet {
			quiet = 0
			// The run would wait here: first for a repair to fall due, and then for
			// its gates. Show what follows if they open.
			if waits++; waits%2 == 0 {
				for _, b := range s.run.blockers {
					if !slices.Contains(plan.Blockers, b) {
						plan.Blockers = append(plan.Blockers, b)
					}
				}
				if waits > 2 {
					if len(plan.Blockers) == 0 {
						plan.Blockers = publish([]blocker{awaiting(nil)}) // unknown is not idle
					}
					return w.guessed
				}
				w.hope()
			}
			p.now = p.now.Add(maxPause)
		}
		batch, wake = s.Decide(p.now, inputs...)
	}
	return w.guessed
}

// Vet returns what to pass to [State.Decide] for the request that was previewed:
// the request itself, or a refusal if its run would stop at once, or
// if it would lock pawl out of hosts that the manifest in force reaches.
func (p *Preview) Vet(want events.Desired) events.Data {
	refusal := cmp.Or(p.Plan().Refusal, &events.Result{Blockers: p.lockedOut})
	if len(refusal.Blockers) == 0 {
		return want
	}
	return refuseFor(want, *refusal)
}

// Planes returns a request that names the control planes and no target.
func (p *Preview) Planes() events.ProbeRequested { return p.state.inquiry() }
