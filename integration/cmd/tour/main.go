// Tour shows what pawl does about faults, on simulated hosts. It needs only Go.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/events/stream"
	"github.com/pawl/pawl/integration/internal/sim"
	"github.com/pawl/pawl/integration/internal/stage"
)

func main() {
	stage.Understudy()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "tour:", err)
		os.Exit(1)
	}
}

const name = "tour"

type tour struct {
	*stage.Stage
	cluster *stage.Cluster
	out     io.Writer
}

func run(ctx context.Context, out io.Writer) (err error) {
	fmt.Fprintln(out, "The hosts in this tour are SIMULATED. The controller, its decisions and its log on NATS JetStream are real.")
	fmt.Fprintln(out, "A line that begins with a number is that event of the log.")
	s, err := stage.Start(ctx, stage.Options{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	t := tour{s, s.Add(name, desired.Version{Major: 1, Minor: 33, Patch: 4}, 3, 2), out}
	for i, scene := range []struct {
		title string
		play  func(context.Context) error
	}{
		{"An install behind a broken load balancer stops, and says why", t.brokenBalancer},
		{"With the balancer mended, the same manifest finishes the install", t.install},
		{"A stale message asks to join w1 a second time", t.secondJoin},
		{"The controller is killed in mid-upgrade, and the next one replays the log", t.crash},
		{"The log is the audit trail: here is the life of w1", t.audit},
	} {
		fmt.Fprintf(out, "\n%d. %s\n\n", i+1, scene.title)
		if err := scene.play(ctx); err != nil {
			return err
		}
	}
	fmt.Fprintln(out, "\nFor real kubeadm and etcd, in containers: make demo")
	return nil
}

func (t tour) brokenBalancer(ctx context.Context) error {
	t.cluster.Touch(func(w *sim.World) { w.Balancer = sim.Broken })
	return t.apply(ctx, 2*time.Second, events.Halted, t.headline)
}

func (t tour) install(ctx context.Context) error {
	t.cluster.Touch(func(w *sim.World) { w.Balancer = sim.Working })
	return t.apply(ctx, time.Minute, events.Done, t.headline)
}

// secondJoin claims the join that w1 has already made, as an executor would on a redelivery.
func (t tour) secondJoin(ctx context.Context) error {
	var request events.Event
	var step events.StepRef
	_, err := t.Replay(ctx, name, func(r stream.Record) {
		if asked, ok := r.Data.(events.StepRequested); ok && asked.Step == events.Join && r.NodeName == "w1" {
			request, step = r.Event, events.StepRef{ID: asked.ID, Step: asked.Step}
		}
	})
	if err != nil {
		return err
	}
	if _, err := t.Claim(ctx, request, step); err != nil {
		return err
	}
	t.cluster.Head, err = t.Replay(ctx, name, func(r stream.Record) {
		if r.Sequence > t.cluster.Head.Sequence {
			t.headline(r)
		}
	})
	return err
}

func (t tour) crash(ctx context.Context) error {
	t.cluster.Manifest.Kubernetes = desired.Version{Major: 1, Minor: 34, Patch: 3}
	var (
		crashed bool
		crash   error
	)
	err := t.apply(ctx, time.Minute, events.Done, func(r stream.Record) {
		step, started := r.Data.(events.StepStarted)
		if !started || step.Step == events.UpgradePlane || step.Step == events.UpgradeKubelet {
			t.headline(r)
		}
		if started && step.Step == events.UpgradePlane && r.NodeName == "cp2" && !crashed {
			crashed = true
			fmt.Fprintln(t.out, "   ---- SIGKILL. A new controller starts, with nothing but the log ----")
			crash = errors.Join(t.KillController(), t.StartController())
		}
	})
	return errors.Join(crash, err)
}

func (t tour) audit(ctx context.Context) error {
	head, err := t.Replay(ctx, name, func(r stream.Record) {
		if moved, ok := r.Data.(events.NodeMoved); ok && r.NodeName == "w1" {
			t.line(r, "%s -> %s: %s", moved.From, moved.To, moved.Reason)
		} else if r.NodeName == "w1" {
			t.headline(r)
		}
	})
	if err == nil {
		fmt.Fprintf(t.out, "\n   All %d events check against their hash chain, whose head is %.16s.\n", head.Sequence, head.Hash)
	}
	return err
}

func (t tour) apply(ctx context.Context, timeout time.Duration, want events.Outcome, show func(stream.Record)) error {
	result, err := t.cluster.Apply(ctx, timeout, show)
	if err == nil && result.Outcome != want {
		err = fmt.Errorf("the run was to end as %s, and ended with %+v", want, result)
	}
	return err
}

// headline shows steps, rejections and the end of a run.
func (t tour) headline(r stream.Record) {
	switch data := r.Data.(type) {
	case events.StepStarted:
		if !data.Step.Bookkeeping() {
			t.line(r, "%s", data.Step)
		}
	case events.StepRejected:
		t.line(r, "%s REJECTED, %s: %s", data.Step, data.Code, data.Reason)
	case events.RunFinished:
		t.line(r, "the run is %s", data.Outcome)
		for _, b := range data.Blockers {
			fmt.Fprintf(t.out, "%15s%s: %s\n%15snext: %s\n", "", data.Code, b.Saw, "", b.Fix)
		}
	}
}

func (t tour) line(r stream.Record, format string, args ...any) {
	fmt.Fprintf(t.out, "   %4d  %-4s  %s\n", r.Sequence, r.NodeName, fmt.Sprintf(format, args...))
}
