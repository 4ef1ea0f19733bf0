// Package stage runs the real controller on a real JetStream that syncs every
// write, each in a process of its own, against simulated hosts.
package stage

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/events/stream"
)

// watchEvery is pawl serve's default.
const watchEvery = 30 * time.Second

// A Stage is a NATS server, a controller, and the services that speak for the hosts.
type Stage struct {
	*stream.Client
	Conn *nats.Conn
	// Trace, if set before the first run, is told when the services do things.
	Trace func(Beat)

	options          Options
	dir              string
	nats, controller *process
	services         sync.WaitGroup
	cancel           context.CancelFunc
	clusters         sync.Map
}

// Options say how a stage differs from pawl serve's defaults.
type Options struct {
	// Watch is how often the controller looks at each cluster.
	Watch time.Duration
	// NoHosts leaves out the services, so that nobody takes the requests in the log.
	NoHosts bool
}

// Start sets a stage, which must be closed. The program must call [Understudy].
func Start(ctx context.Context, options Options) (*Stage, error) {
	options.Watch = cmp.Or(options.Watch, watchEvery)
	s := &Stage{options: options}
	ctx, s.cancel = context.WithCancel(ctx)
	if err := s.set(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Stage) set(ctx context.Context) (err error) {
	if s.dir, err = os.MkdirTemp("", "pawl-stage-"); err != nil {
		return err
	}
	if s.nats, err = spawn("nats", s.dir); err != nil {
		return err
	}
	var url string
	if err := s.nats.out.Decode(&url); err != nil {
		return fmt.Errorf("starting NATS: %w", err)
	}
	if s.Conn, err = nats.Connect(url); err != nil {
		return err
	}
	if s.Client, err = stream.Create(ctx, s.Conn, 1); err != nil {
		return err
	}
	if !s.options.NoHosts {
		s.serve(ctx)
	}
	return s.StartController()
}

// StartController starts one, where none is running.
func (s *Stage) StartController() (err error) {
	s.controller, err = spawn("controller", s.Conn.ConnectedUrl()+" "+s.options.Watch.String())
	return err
}

// KillController sends it SIGKILL.
func (s *Stage) KillController() error {
	p := s.controller
	s.controller = nil
	err := p.cmd.Process.Kill()
	_ = p.cmd.Wait() // it reports the signal
	return err
}

// Usage returns what the controller and the NATS server have used so far.
func (s *Stage) Usage() (controller, server Usage, err error) {
	if controller, err = s.controller.usage(); err == nil {
		server, err = s.nats.usage()
	}
	return controller, server, err
}

// Close stops everything and removes the store.
func (s *Stage) Close() (err error) {
	s.cancel()
	s.services.Wait()
	s.Conn.Close()
	for _, p := range []*process{s.controller, s.nats} {
		if p != nil {
			err = errors.Join(err, p.stop())
		}
	}
	return errors.Join(err, os.RemoveAll(s.dir))
}

// Apply publishes a cluster's manifest, and follows the run to its end. Each
// event on the way goes to visit, if that is not nil.
func (c *Cluster) Apply(ctx context.Context, timeout time.Duration, visit func(stream.Record)) (result events.Result, err error) {
	text, err := json.Marshal(c.Manifest)
	if err != nil {
		return result, err
	}
	want := events.Desired{Manifest: string(text), Timeout: desired.Duration(timeout), Actor: events.Actor{User: "you"}}
	id, err := c.stage.Desire(ctx, c.Manifest.Name, want)
	if err != nil {
		return result, err
	}
	var (
		run     string
		refusal error
	)
	err = c.stage.Follow(ctx, c.Manifest.Name, c.Head, func(r stream.Record) bool {
		if c.Head = r.Head; visit != nil {
			visit(r)
		}
		switch data := r.Data.(type) {
		case events.DesiredRefused:
			refusal = desired.Problems(data.Problems)
		case events.RunStarted:
			if r.Cause == id {
				run = r.Run
			}
		case events.RunFinished:
			if r.Run == run {
				result = data.Result
			}
		}
		return result.Outcome == "" && refusal == nil
	})
	return result, errors.Join(err, refusal)
}
