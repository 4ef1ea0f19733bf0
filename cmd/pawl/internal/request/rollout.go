package request

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/pawl/pawl/cmd/pawl/internal/exit"
	"github.com/pawl/pawl/cmd/pawl/internal/local"
	"github.com/pawl/pawl/cmd/pawl/internal/view"
	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/events/stream"
)

// rolloutPoll is how often a rollout that is waited for is asked about.
const rolloutPoll = time.Second

func (r *Runner) withFleet(ctx context.Context, do func(context.Context, *stream.Client) error) error {
	if !r.Store.Served() {
		return exit.BadInput("a rollout needs --nats: it outlasts any one command, so pawl serve runs it")
	}
	return r.Store.Visit(ctx, func(ctx context.Context, opened *local.Store) error { return do(ctx, opened.Stream) })
}

// PlanRollout prints what a rollout would do.
func (r *Runner) PlanRollout(ctx context.Context, text string) error {
	return r.withFleet(ctx, func(ctx context.Context, client *stream.Client) error {
		plan, err := stream.RolloutPlan.Ask(ctx, client, events.Fleet, events.RolloutDesired{Rollout: text})
		if err != nil {
			return err
		}
		return errors.Join(r.Console.Show(plan, func(w io.Writer) { view.RolloutPlan(w, plan) }), unfit(plan))
	})
}

// unfit refuses a plan by which some cluster would stop the rollout half-way.
func unfit(plan events.RolloutPlan) error {
	for _, w := range plan.Waves {
		if i := slices.IndexFunc(w.Clusters, func(m events.MemberStatus) bool { return m.Problems != nil }); i >= 0 {
			return exit.BadInput("with the change, the manifest of %s is not valid:\n  %w", w.Clusters[i].Name, exit.Indent(desired.Problems(w.Clusters[i].Problems)))
		}
	}
	return nil
}

// ApplyRollout shows a rollout's plan, gets approval, and starts it.
func (r *Runner) ApplyRollout(ctx context.Context, text string, yes, wait bool) error {
	return r.withFleet(ctx, func(ctx context.Context, client *stream.Client) error {
		want := events.RolloutDesired{Rollout: text, Reason: r.Options.Reason, Actor: r.Actor}
		plan, err := stream.RolloutPlan.Ask(ctx, client, events.Fleet, want)
		if err != nil {
			return err
		}
		view.RolloutPlan(r.Console.Err, plan)
		if err = unfit(plan); err == nil && !yes && !plan.Exists {
			err = r.approve(ctx, bufio.NewReader(r.Console.In), "", events.GoalApply)
		}
		if want.Approval = plan.Approval; err == nil {
			err = r.tellFleet(ctx, client, want) // even if it exists, since that brings back a text which the store has lost
		}
		if err != nil {
			return err
		}
		return r.showRollout(ctx, client, plan.Name, wait)
	})
}

// SteerRollout sends an operator's word, and prints the rollout after it.
func (r *Runner) SteerRollout(ctx context.Context, word events.RolloutSteered) error {
	word.Reason, word.Actor = r.Options.Reason, r.Actor
	return r.withFleet(ctx, func(ctx context.Context, client *stream.Client) error {
		if err := r.tellFleet(ctx, client, word); err != nil {
			return err
		}
		return r.showRollout(ctx, client, word.Rollout, false)
	})
}

func (r *Runner) tellFleet(ctx context.Context, client *stream.Client, request events.Data) error {
	ctx, cancel := context.WithTimeout(ctx, r.Timeout)
	defer cancel()
	head, err := client.Replay(ctx, events.Fleet, func(stream.Record) {})
	if err != nil {
		return err
	}
	answer, err := send(ctx, client, events.Fleet, head, rand.Text(), request)
	if refusal, refused := answer.Data.(events.DesiredRefused); err == nil && refused && refusal.Code != events.Unchanged {
		return desired.Problems(refusal.Problems)
	}
	return err
}

// rolloutList is the JSON output of rollout status with no name.
type rolloutList struct {
	Rollouts []events.RolloutStatus `json:"rollouts"`
}

// ShowRollouts prints the rollout of a name, or with none lists them. With wait, it first waits until that can go no further by itself.
func (r *Runner) ShowRollouts(ctx context.Context, name string, wait bool) error {
	return r.withFleet(ctx, func(ctx context.Context, client *stream.Client) error {
		if name != "" {
			return r.showRollout(ctx, client, name, wait)
		}
		all, err := stream.Rollouts.Ask(ctx, client, events.Fleet, "")
		if err != nil {
			return err
		}
		return r.Console.Show(rolloutList{all}, func(w io.Writer) { view.Rollouts(w, all) })
	})
}

func (r *Runner) showRollout(ctx context.Context, client *stream.Client, name string, wait bool) error {
	var (
		told     string
		answered time.Time
	)
	for poll := time.Tick(rolloutPoll); ; {
		found, err := stream.Rollouts.Ask(ctx, client, events.Fleet, name)
		switch {
		case err != nil && time.Since(answered) > r.Timeout:
			return err
		case err != nil: // another controller may be taking over
		case len(found) == 0:
			return exit.BadInput("there is no rollout %q: pawl rollout status lists them", name)
		case !wait || found[0].State != events.RolloutRolling || found[0].Held():
			return errors.Join(r.Console.Show(found[0], func(w io.Writer) { view.Rollout(w, found[0]) }), unfinished(found[0], wait))
		default:
			if answered = time.Now(); found[0].Waiting != told && found[0].Waiting != "" {
				told = found[0].Waiting
				fmt.Fprint(r.Console.Err, view.Indented([]string{told}))
			}
		}
		select {
		case <-ctx.Done():
			return exit.With(exit.Halted, errors.New("no longer waiting. The rollout goes on, and pawl rollout status shows how"))
		case <-poll:
		}
	}
}

func unfinished(status events.RolloutStatus, waited bool) error {
	if !waited || status.State == events.RolloutDone {
		return nil
	}
	return exit.With(exit.Halted, fmt.Errorf("the rollout %s is not done", status.Name))
}
