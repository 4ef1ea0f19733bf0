package machines

import (
	"cmp"
	"reflect"
	"slices"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/machines/internal/facts"
	"github.com/pawl/pawl/machines/internal/ops"
	"github.com/pawl/pawl/machines/internal/preflight"
	"github.com/pawl/pawl/machines/internal/run"
	"github.com/pawl/pawl/machines/internal/status"
	"github.com/pawl/pawl/machines/internal/steps"
)

const (
	// maxRounds is how many rounds of real probes a plan may take, and maxQuiet how many decisions in a row with no step.
	maxRounds, maxQuiet = 5, 100
	// previewTimeout is long enough for every wait that a plan skips.
	previewTimeout = 2 * time.Minute
)

// A Preview is a run on a copy of the state, which nothing will execute.
type Preview struct {
	// Probes are the requests whose answers [Preview.Take] needs next.
	Probes []events.Event

	copy             *facts.State
	began, now, wake time.Time
	// since is where the real log ended, and before is the status there.
	since  uint64
	before events.Status
	rounds int
	// said is what the run has said and no real service will answer.
	said []events.Event
	// logins are those that last worked, by node, and lockedOut is where a changed one fails.
	logins    map[string]desired.SSH
	lockedOut facts.Blockers
	// look has the plan, and approval gathers the work that it shows.
	look     run.Look
	approval events.WorkSet
}

// Preview begins a run on a copy of s. Its error is a [desired.Problems].
func (s *State) Preview(now time.Time, want events.Desired) (*Preview, error) {
	p, known := s.preview(now), s.known
	p.copy.Census = known.Census // a run keeps the last one until it gets another
	for _, n := range facts.Filter(known.Listed(), (*facts.Node).Answers) {
		p.logins[n.ID] = known.Manifest.Login(n.Host)
	}
	batch, _ := run.Decide(p.copy, now, []events.Event{{ID: "preview", Data: want}})
	if refused := p.copy.Refused; refused != nil {
		return nil, desired.Problems(refused.Problems)
	}
	p.look.Plan.Changes = batch[0].Data.(events.RunStarted).Changes
	if found := preflight.Downgrade(known, p.copy.Run.Asked, p.copy.Manifest.Kubernetes); found != nil {
		p.look.Plan.Refusal = &events.Result{Outcome: events.Refused, Code: events.ManifestConflict, Blockers: found.Publish()}
	}
	for _, st := range facts.Filter(known.Steps(), func(st *facts.Step) bool { return st.Effects.Has(events.Joins) }) {
		p.expect(st.Node.Name(), "an earlier run is joining it")
	}
	if known.Run.Active() {
		p.look.Plan.Supersedes = p.before.Run
		p.noteOvertaken(known)
	}
	p.await(batch)
	for i, request := range p.Probes {
		if ask, ok := request.Data.(events.ProbeRequested); ok {
			ask.Opens = p.copy.Run.Started.Sequence
			p.Probes[i].Data = ask
		}
	}
	return p, nil
}

func (s *State) preview(now time.Time) *Preview {
	return &Preview{
		copy: s.known.CopyIdle(), began: now, now: now, since: s.known.Sequence, before: status.History(s.known),
		logins: map[string]desired.SSH{}, look: run.Look{Moves: map[string][]events.NodeMoved{}}, approval: events.WorkSet{},
	}
}

// await sorts what the run has said. A cloud says where the hosts are, and the
// API where a node to prune is, so it can take several rounds to see everything.
func (p *Preview) await(batch []events.Event) {
	s := p.copy
	// Waiting changes no step, so a plan does not wait for checks to hold or time to run out.
	s.Run.Previewed = true
	s.Run.Options.StopAfter, s.Run.Timeout, s.Manifest.Rollout.Checks = 0, previewTimeout, slices.Clone(s.Manifest.Rollout.Checks)
	for i := range s.Manifest.Rollout.Checks {
		s.Manifest.Rollout.Checks[i].For = 0
	}
	looking := p.rounds < maxRounds && s.Run.Result == nil && preflight.Unsurveyed(s) != nil
	p.Probes, p.rounds = nil, p.rounds+1
	for _, e := range batch {
		if move, ok := e.Data.(events.NodeMoved); ok {
			p.look.Moves[e.Node] = append(p.look.Moves[e.Node], move)
		} else if _, step := e.Data.(events.StepRequested); looking && !step && e.Service() != "" {
			p.Probes = append(p.Probes, e)
		} else {
			p.said = append(p.said, e)
		}
	}
}

// Take gives the preview the answers to its Probes, after which it may have more.
func (p *Preview) Take(answers []events.Event) {
	batch, wake := run.Decide(p.copy, p.now, answers)
	p.look.Answers, p.wake = append(p.look.Answers, answers...), wake
	p.await(batch)
}

// Plan runs the preview to its end, with the same decisions as a real run. It
// assumes that each step succeeds. Call it once there are no Probes left.
func (p *Preview) Plan() events.Plan {
	s, plan := p.copy, &p.look.Plan
	if plan.Approval != nil {
		return *plan
	}
	p.look.Pause, p.look.Ailing, p.look.Savable = s.PauseMark, ops.NeedsRepair(s), slices.ContainsFunc(s.Voters(), (*facts.Node).ServesEtcd)
	if s.Run.Archive.Digest != "" {
		plan.Archive = new(s.Run.Archive)
	}
	for _, n := range s.Listed() {
		worked, known := p.logins[n.ID]
		if fault := n.Last().Fault; known && n.Fresh() && fault != nil && !fault.Retriable() && !reflect.DeepEqual(worked, s.Manifest.Login(n.Host)) {
			p.lockedOut = append(p.lockedOut, facts.Block(facts.Unfit, n, "ssh", "%s", fault.Message).Fix("%s", fault.Fix)...)
		}
	}
	plan.Status, plan.Steps = status.Checked(s), []events.PlannedStep{}
	plan.Status.Run, plan.Status.Unfinished, plan.Status.Refused, plan.Status.Drift = p.before.Run, p.before.Unfinished, p.before.Refused, nil
	plan.Status.CA = cmp.Or(plan.Status.CA, s.ClusterCA())
	p.noteUnseen()
	p.noteDifferences()
	forecast := steps.NewForecast(s)
	p.foresee(forecast)
	tidyImpact(&plan.Impact)
	if closed := s.Manifest.Rollout.Closed(p.began); closed != "" && len(plan.Steps) > 0 && !s.Waived(events.CheckWindow, nil) {
		plan.Status.Warnings = append(plan.Status.Warnings, closed+": until then, no node that is in service is started on")
	}
	result := cmp.Or(s.Run.Result, &events.Result{})
	switch stops := result.Outcome == events.Failed || result.Outcome == events.Refused || result.Code == events.NotApproved; {
	case stops && !forecast.Guessed: // what follows from a guess is no reason to refuse
		plan.Refusal = result
	case result.Outcome != events.Done:
		if result.Code == events.GateShut && plan.Blockers == nil { // it would halt without waiting
			plan.Blockers = result.Blockers
		}
		p.noteHeldUp()
	}
	plan.Approval = &events.Approval{Work: p.approval.List(), Supersedes: cmp.Or(plan.Supersedes, &events.RunStatus{}).ID}
	return *plan
}

func (p *Preview) foresee(forecast *steps.Forecast) {
	s, plan, batch, wake := p.copy, &p.look.Plan, p.said, p.wake
	for waits, quiet := 0, 0; s.Run.Result == nil; quiet++ {
		var inputs []events.Event
		for _, e := range batch {
			inputs = append(inputs, forecast.Respond(e)...)
			if start, ok := e.Data.(events.StepStarted); ok && !start.Step.Bookkeeping() {
				quiet = 0
				p.notePlanned(s.InFlight[start.ID])
			}
		}
		// The clock stands still here, so no deadline would end a run that only asks and asks. The run would
		// wait first for a repair to fall due, and then for its blockers. The plan shows what follows if they clear.
		if len(inputs) == 0 && wake.After(p.now) || quiet > maxQuiet {
			waits, quiet, p.now = waits+1, 0, p.now.Add(run.MaxPause)
			if waits%2 == 0 {
				plan.Blockers = append(plan.Blockers, facts.Filter(s.Run.Blockers, func(b events.Blocker) bool { return !slices.Contains(plan.Blockers, b) })...)
			}
			switch waits {
			case 2:
				forecast.AssumeRecovered()
			case 4:
				plan.Blockers = append(plan.Blockers, facts.Awaiting(nil).If(plan.Blockers == nil).Publish()...) // unknown is not idle
				return
			}
		}
		batch, wake = run.Decide(s, p.now, inputs)
	}
}

// noteHop adds a step of the forecast to the plan's route, if it is the first of its hop.
func (p *Preview) noteHop(st *facts.Step) {
	hop, route := events.Hop{Etcd: st.Etcd}, &p.look.Plan.Route
	if st.Effects.Has(events.InstallsAPI) {
		hop.Kubernetes = st.Version
	}
	if st.Effects.Has(events.InstallsEtcd, events.InstallsAPI) && !slices.Contains(*route, hop) {
		*route = append(*route, hop)
	}
}

// Vet returns what to pass to [State.Decide] for the request that was previewed: the request itself, or a
// refusal if its run would stop at once, or if it would lock pawl out of hosts that the manifest in force reaches.
func (p *Preview) Vet(want events.Desired) events.Data {
	refusal := p.Plan().Refusal
	if refusal := cmp.Or(refusal, &events.Result{Blockers: p.lockedOut.Publish()}); len(refusal.Blockers) > 0 {
		return want.RefuseFor(*refusal)
	}
	return want
}

// Planes returns a request that names the control planes and no target.
func (p *Preview) Planes() events.ProbeRequested { return p.copy.Inquiry() }

// Contact returns the way to the listed node with a name, an address or an id. It may take probes to know that.
func (p *Preview) Contact(name string) (target events.Target, known bool) {
	s := p.copy
	n := facts.First(s.Listed(), func(n *facts.Node) bool { return n.ID == name || n.Is(name) })
	if n == nil || !s.Addressable(n) {
		return target, false
	}
	target = s.Contact(n)
	target.Host.Name = n.Name()
	return target, true
}

// Manifest returns the previewed one, without its workers.
func (p *Preview) Manifest() *desired.Cluster { return &p.copy.Manifest }

// PauseRenewal is [State.PauseRenewal] for the previewed manifest's control planes, once they have been
// probed, with those that did not answer set apart. Its error lists the hosts that are not the manifest's cluster.
func (p *Preview) PauseRenewal() (r events.Renewal, silent []events.Blocker, err error) {
	s := p.copy
	if result := s.Run.Result; result != nil && len(result.Blockers) > 0 {
		return r, nil, result.Problems()
	}
	r.Pause = s.PauseMark
	for _, n := range s.Planes() {
		if n.Fresh() && n.Answers() {
			r.Hosts = append(r.Hosts, s.Contact(n))
			continue
		}
		fault := cmp.Or(n.Last().Fault, &events.Fault{Message: "its address is not known", Fix: "see pawl status"})
		silent = append(silent, events.Blocker{Node: n.Name(), Check: "ssh", Saw: fault.Message, Fix: fault.Fix})
	}
	return r, silent, nil
}
