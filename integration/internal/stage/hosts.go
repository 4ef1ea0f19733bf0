package stage

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/events/stream"
	"github.com/pawl/pawl/integration/internal/sim"
)

// A Cluster is a manifest, and a world of simulated hosts for it.
type Cluster struct {
	Manifest desired.Cluster
	// Head is how far [Cluster.Apply] has followed its log.
	Head stream.Head

	stage *Stage
	mu    sync.Mutex
	world *sim.World
}

// Add makes blank hosts for a cluster, behind a load balancer that works.
func (s *Stage) Add(name string, version desired.Version, planes, workers int) *Cluster {
	c := &Cluster{stage: s, world: sim.NewWorld(time.Now()), Manifest: desired.Cluster{
		Name: name, Kubernetes: version, Endpoint: desired.Endpoint{Host: sim.BalancerHost}, Network: desired.Network{Pods: "100.64.0.0/10"},
	}}
	for i := range planes {
		c.Manifest.ControlPlane = append(c.Manifest.ControlPlane, c.world.Host(fmt.Sprint("cp", i+1)))
	}
	for i := range workers {
		c.Manifest.Workers = append(c.Manifest.Workers, c.world.Host(fmt.Sprint("w", i+1)))
	}
	s.clusters.Store(name, c)
	return c
}

// Touch gives a function the cluster's world to itself.
func (c *Cluster) Touch(touch func(*sim.World)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	touch(c.world)
}

func (s *Stage) touch(cluster string, touch func(*sim.World)) {
	if c, ok := s.clusters.Load(cluster); ok {
		c.(*Cluster).Touch(touch)
	}
}

// A Beat is a moment in a service's work.
type Beat struct {
	Kind BeatKind
	At   time.Time
}

// BeatKind says which moment.
type BeatKind int

// The moments of a step and of a probe.
const (
	StepGranted BeatKind = iota // the verdict has come
	StepEnded                   // its end is about to be reported
	ProbeAsked                  // the request has come
	ProbeTold                   // every answer is in the inbox
)

func (s *Stage) beat(kind BeatKind) {
	if s.Trace != nil {
		s.Trace(Beat{kind, time.Now()})
	}
}

// serve stands in for the probe and the executor, whose steps take no time.
func (s *Stage) serve(ctx context.Context) {
	for _, run := range []func() error{
		func() error { return s.Requests(ctx, slog.Default(), events.Any, events.Probe, s.probe) },
		func() error { return s.Requests(ctx, slog.Default(), events.Any, events.Executor, s.execute) },
		func() error { return stream.Look(events.Probe).Serve(ctx, s.Client, s.look) },
		func() error { return stream.Renew.Serve(ctx, s.Client, s.renew) },
	} {
		s.services.Go(func() {
			if err := run(); ctx.Err() == nil {
				slog.Error("a simulated service stopped", "error", err)
			}
		})
	}
}

func (s *Stage) look(_ context.Context, cluster string, request events.Event) (answers []events.Event, _ error) {
	s.touch(cluster, func(w *sim.World) { answers = w.Answer(request) })
	for i := range answers {
		answers[i].ID = rand.Text()
	}
	return answers, nil
}

// maxLooks is the real probe's.
const maxLooks = 256

func (s *Stage) probe(ctx context.Context, request events.Event) error {
	s.beat(ProbeAsked)
	defer s.beat(ProbeTold)
	answers, err := s.look(ctx, request.Cluster, request)
	if err != nil {
		return err
	}
	var g errgroup.Group
	g.SetLimit(maxLooks)
	for _, answer := range answers {
		g.Go(func() error { return s.Report(ctx, answer) })
	}
	return g.Wait()
}

func (s *Stage) execute(ctx context.Context, e events.Event) error {
	request := e.Data.(events.StepRequested)
	release, err := s.Hold(ctx, e, request.ID)
	if err != nil {
		return err
	}
	defer release()
	run, err := s.RunOf(ctx, e)
	if err != nil {
		return err
	}
	verdict, err := s.Claim(ctx, e, events.StepRef{ID: request.ID, Step: request.Step})
	if err != nil {
		return err
	}
	var end events.StepFinished
	switch verdict.(type) {
	case events.StepStarted:
		s.beat(StepGranted)
		s.touch(e.Cluster, func(w *sim.World) { end = w.Begin(s.StoreID(), request, &run.Manifest).Finish() })
	case events.StepAttached:
		s.touch(e.Cluster, func(w *sim.World) { end = w.Attach(request).Finish() })
	default:
		return nil
	}
	s.beat(StepEnded)
	return s.Report(ctx, e.Answer(events.Executor, end))
}

func (s *Stage) renew(_ context.Context, cluster string, r events.Renewal) (answer events.Renewed, _ error) {
	s.touch(cluster, func(w *sim.World) {
		w.Renew(s.StoreID(), r)
		answer.Pause = w.SharePause(r)
	})
	return answer, nil
}
