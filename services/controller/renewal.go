package controller

import (
	"context"
	"sync"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/stream"
	"github.com/pawl/pawl/machines"
)

const (
	// renewTimeout is longer than the executor's own timeout for one host.
	renewTimeout = 25 * time.Second
	// otherRunWait is how long a pause waits for another store's run to renew its lock, which is
	// when that run sees the pause.
	otherRunWait = 3 * machines.RenewEvery
	otherRunPoll = 500 * time.Millisecond
)

// renew refreshes the run's lock, so that other stores see that the run is alive, and fetches
// the control planes' pause. The controller triggers it so that the lock expires when the
// controller stops or freezes.
func (s *session) renew(ctx context.Context, r events.Renewal) {
	for _, host := range r.Hosts {
		s.pendingCalls.Go(func() {
			answer := s.renewOn(ctx, s.cluster, r, host)
			if answer.Fault != nil {
				s.log.Debug("a control plane missed a renewal", "node", host.Name(), "error", answer.Fault)
			}
			if answer.Pause.Overrules(r.Pause) {
				select {
				case s.pauseMarks <- answer.Pause:
				case <-ctx.Done():
				}
			}
		})
	}
}

// renewOn renews on a single host, so that a hung host delays no other host's answer.
func (c *controller) renewOn(ctx context.Context, cluster string, r events.Renewal, host events.Target) events.Renewed {
	ctx, cancel := context.WithTimeout(ctx, renewTimeout)
	defer cancel()
	r.Hosts = []events.Target{host}
	answer, err := stream.Renew.Ask(ctx, c.stream, cluster, r)
	if err != nil {
		answer.Fault = &events.Fault{Kind: events.Transient, Message: err.Error(), Fix: "check that an executor service is running"}
	}
	return answer
}

// sharePause leaves the log's pause or resume on the control planes, and says which have it.
func (c *controller) sharePause(ctx context.Context, cluster string, want events.Desired) (events.PauseShared, error) {
	ctx, cancel := context.WithTimeout(ctx, questionTimeout)
	defer cancel()
	r, unreachable, err := c.pauseRenewal(ctx, cluster, want)
	if err != nil {
		return events.PauseShared{}, err
	}
	answers := make([]events.Renewed, len(r.Hosts))
	var asking sync.WaitGroup
	for i, host := range r.Hosts {
		asking.Go(func() {
			answers[i] = c.renewOn(ctx, cluster, r, host)
			if answers[i].Pause.Paused && answers[i].Rival != "" {
				c.awaitOtherRun(ctx, cluster, host, answers[i].Rival)
			}
		})
	}
	asking.Wait()

	shared := events.PauseShared{Latest: r.Pause, Missed: unreachable}
	for i, answer := range answers {
		name, fault := r.Hosts[i].Name(), answer.Fault
		if fault == nil && r.Pause.Overrules(answer.Pause) {
			fault = &events.Fault{Message: "the executor did not write the pause or resume to this host", Fix: "update the executor service"}
		}
		if fault != nil {
			shared.Missed = append(shared.Missed, events.Blocker{Node: name, Check: "pause", Saw: fault.Message, Fix: fault.Fix})
		} else {
			shared.Reached = append(shared.Reached, name)
		}
		if answer.Pause.Overrules(shared.Latest) {
			shared.Latest = answer.Pause
		}
	}
	return shared, nil
}

// pauseRenewal goes by the manifest if there is one, since the log may be empty or out of date.
func (c *controller) pauseRenewal(ctx context.Context, cluster string, want events.Desired) (events.Renewal, []events.Blocker, error) {
	if want.Manifest == "" && want.Digest == "" {
		state, err := c.replay(ctx, cluster)
		return state.PauseRenewal(), nil, err
	}
	// This goal is used because it probes only the control planes, and refuses them only if they
	// belong to another cluster.
	preview, err := c.preview(ctx, cluster, events.Desired{Manifest: want.Manifest, Digest: want.Digest, Goal: events.GoalRenew})
	if err == nil {
		err = c.probeAll(ctx, cluster, preview)
	}
	if err != nil {
		return events.Renewal{}, nil, err
	}
	return preview.PauseRenewal()
}

// awaitOtherRun waits until another store's lock on a host has changed. Its run has
// then read the host's pause, or ended. A run that has died never changes it.
func (c *controller) awaitOtherRun(ctx context.Context, cluster string, host events.Target, lock string) {
	ctx, cancel := context.WithTimeout(ctx, otherRunWait)
	defer cancel()
	for poll := time.Tick(otherRunPoll); c.renewOn(ctx, cluster, events.Renewal{}, host).Rival == lock; {
		select {
		case <-poll:
		case <-ctx.Done():
			return
		}
	}
}
