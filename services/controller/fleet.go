package controller

import (
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/events/stream"
	"github.com/pawl/pawl/machines/rollouts"
)

const (
	// rollCall is how long a new controller waits for every cluster's labels before it chooses a rollout's clusters without some.
	rollCall = 2 * time.Minute
	// maxPlannedChanges caps those that a plan shows for one cluster.
	maxPlannedChanges = 20
)

// A fleet drives the rollouts, as a driver does a cluster.
type fleet struct {
	*desk
	board    *board
	deadline time.Time

	// view guards what questions are answered from. Either state is set, or failure says why not.
	view    sync.Mutex
	state   *rollouts.Fleet
	failure error
}

var errStarting = errors.New("the controller is still reading its logs: ask again")

func newFleet(t *term) *fleet {
	f := &fleet{desk: newDesk(t, events.Fleet), deadline: time.Now().Add(rollCall), failure: errStarting}
	f.board = &board{standings: rollouts.Standings{}, changed: f.notify}
	return f
}

// A fleetSession lasts from one replay of the fleet's log to the next error.
type fleetSession struct {
	*fleet
	head stream.Head
	// changes has the texts that are in use, by digest.
	changes map[string]desired.Overlay
}

func (f *fleet) drive(ctx context.Context) (err error) {
	s, state := &fleetSession{fleet: f, changes: map[string]desired.Overlay{}}, rollouts.New()
	defer func() { f.publish(nil, err) }()
	defer recoverPanic(&err)
	if s.head, err = f.stream.Replay(ctx, events.Fleet, func(r stream.Record) { state.Apply(r.Event) }); err != nil {
		return err
	}
	f.publish(state, nil)
	f.metrics.setRollouts(state.Status("", nil))
	for calledOff := time.After(time.Until(f.deadline)); ; {
		if err := s.decide(ctx); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-f.arrived:
		case <-calledOff:
		}
	}
}

// publish also takes back the orders of a state that is dropped, since its last decision may have been to stop.
func (f *fleet) publish(state *rollouts.Fleet, failure error) {
	f.view.Lock()
	defer f.view.Unlock()
	if f.state, f.failure = state, failure; state == nil {
		f.board.issue(nil)
	}
}

// standings returns them, and whether clusters can be chosen by them yet.
func (f *fleet) standings() (_ rollouts.Standings, ready bool) {
	standings, complete := f.board.read()
	return standings, complete || !time.Now().Before(f.deadline)
}

func (s *fleetSession) decide(ctx context.Context) error {
	s.view.Lock()
	defer s.view.Unlock()
	request, _ := s.next(func(string) bool { return false })
	if request == nil && len(s.state.Changes()) == 0 {
		return nil
	}
	standings, ready := s.standings()
	var inputs []events.Event
	if request != nil && (ready || !is[events.RolloutDesired](request.Input)) {
		if err := s.storeChange(ctx, request.Data); err != nil {
			return err
		}
		inputs = []events.Event{request.Event}
	}
	batch, more := s.state.Decide(time.Now(), standings, inputs...)
	var err error
	if s.head, err = s.stream.Append(ctx, s.head, batch); err != nil {
		return err
	}
	if inputs != nil {
		s.ack([]stream.Input{request.Input})
	}
	if more {
		s.notify()
	}
	s.report(ctx, batch, inputs != nil)
	return s.issueOrders(ctx)
}

// storeChange comes before the decision, so that no rollout starts without its text, and the same one sent again brings back a lost text.
func (s *fleetSession) storeChange(ctx context.Context, request events.Data) error {
	want, _ := request.(events.RolloutDesired)
	spec, invalid := desired.ParseRollout([]byte(want.Rollout))
	if invalid == nil {
		clear(s.changes)
		return s.stream.StoreText(ctx, events.Fleet, string(spec.Change))
	}
	return nil
}

func (s *fleetSession) report(ctx context.Context, batch []events.Event, news bool) {
	for _, e := range batch {
		s.metrics.events.WithLabelValues(e.Data.Type().Name()).Inc()
		if move, ok := e.Data.(events.RolloutMoved); ok && move.Wave == "" {
			s.log.Info("rollout moved", "rollout", move.Rollout, "to", move.To, "reason", move.Reason)
			news = true
		}
	}
	if !news {
		return
	}
	s.metrics.setRollouts(s.state.Status("", nil))
	if err := s.stream.DeleteUnusedChanges(ctx, s.state.Changes()); err != nil && ctx.Err() == nil {
		s.log.Warn("the texts of rollouts that have ended were not deleted", "error", err)
	}
}

func (s *fleetSession) issueOrders(ctx context.Context) error {
	orders := map[string]order{}
	for cluster, o := range s.state.Orders() {
		if _, asked := s.changes[o.Change]; !asked {
			text, err := s.stream.Text(ctx, events.Fleet, o.Change)
			if err != nil {
				return err
			}
			s.changes[o.Change] = desired.Overlay(text)
		}
		orders[cluster] = order{o, s.changes[o.Change]}
	}
	for _, cluster := range s.board.issue(orders) {
		s.wake(cluster)
	}
	return nil
}

func (f *fleet) status(_ context.Context, name string) ([]events.RolloutStatus, error) {
	standings, _ := f.standings()
	f.view.Lock()
	defer f.view.Unlock()
	if f.state == nil {
		return nil, f.failure
	}
	return f.state.Status(name, standings), nil
}

func (f *fleet) plan(ctx context.Context, want events.RolloutDesired) (events.RolloutPlan, error) {
	plan, err := f.choose(want)
	if err != nil || plan.Exists {
		return plan, err
	}
	spec, err := desired.ParseRollout([]byte(want.Rollout))
	if err != nil {
		return plan, err
	}
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(maxReplays / 2) // the clusters' own drivers need the rest
	for _, w := range plan.Waves {
		for i := range w.Clusters {
			g.Go(func() (err error) {
				defer recoverPanic(&err)
				member := &w.Clusters[i]
				state, err := f.replay(ctx, member.Name)
				if err == nil {
					member.Changes, member.Problems = state.Amend(spec.Change)
					member.Changes = desired.Mask(member.Changes[:min(len(member.Changes), maxPlannedChanges)])
				}
				return err
			})
		}
	}
	return plan, g.Wait()
}

func (f *fleet) choose(want events.RolloutDesired) (events.RolloutPlan, error) {
	standings, ready := f.standings()
	f.view.Lock()
	defer f.view.Unlock()
	switch {
	case f.state == nil:
		return events.RolloutPlan{}, f.failure
	case !ready:
		return events.RolloutPlan{}, errStarting
	}
	return f.state.Plan(want, standings)
}
