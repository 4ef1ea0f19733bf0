// Package services_test runs the whole spine: the controller, the probe and the
// executor on a real JetStream, against scripted hosts.
package services_test

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/stream"
	"github.com/pawl/pawl/machines"
	"github.com/pawl/pawl/services/controller"
	"github.com/pawl/pawl/services/executor"
	"github.com/pawl/pawl/services/internal/ssh/sshtest"
	"github.com/pawl/pawl/services/probe"
)

// patience turns a story that hangs into one that fails with its log.
const patience = time.Minute

// A store is one operator's log, with the services that work from it.
type store struct {
	*stream.Client
	t         *testing.T
	ctx       context.Context
	dir, home string
	// instance is the executor's, from its next start.
	instance string
	server   *server.Server
	conn     *nats.Conn
	// stop ends the services, and waits for them.
	stop func()
}

// newStore returns a store whose services are running.
func newStore(t *testing.T) *store {
	t.Helper()
	s := openStore(t)
	s.start()
	return s
}

func openStore(t *testing.T) *store {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	t.Cleanup(cancel)
	s := &store{t: t, ctx: ctx, dir: t.TempDir(), home: t.TempDir()}
	_, key := sshtest.NewKey(t)
	check(t, os.Rename(key, filepath.Join(s.home, "key")))

	var err error
	s.server, err = server.NewServer(&server.Options{DontListen: true, JetStream: true, StoreDir: s.dir, NoSigs: true})
	check(t, err)
	s.server.Start()
	t.Cleanup(s.server.Shutdown)
	s.conn = s.connect(nats.InProcessServer(s.server))
	s.Client, err = stream.Create(ctx, s.conn, 1)
	check(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			_, err := s.Replay(context.Background(), cluster, func(r stream.Record) { t.Logf("%.900s", r.Raw) })
			check(t, err)
		}
	})
	return s
}

func (s *store) connect(options ...nats.Option) *nats.Conn {
	conn, err := nats.Connect("", append(options, nats.Timeout(patience))...)
	check(s.t, err)
	s.t.Cleanup(conn.Close)
	return conn
}

func (s *store) start() {
	log := slog.New(slog.NewTextHandler(s.t.Output(), nil))
	s.stop = s.serve(
		func(ctx context.Context) error {
			return controller.Run(ctx, controller.Config{Conn: s.conn, Log: log, Name: leader})
		},
		func(ctx context.Context) error {
			return probe.Run(ctx, probe.Config{Conn: s.conn, Log: log, Home: s.home})
		},
		func(ctx context.Context) error {
			return executor.Run(ctx, executor.Config{Conn: s.conn, Log: log, Home: s.home, Instance: s.instance})
		},
	)
}

// leader is the name of every controller, so that a new one leads at once.
const leader = "leader"

func (s *store) serve(services ...func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(s.ctx)
	var running sync.WaitGroup
	for _, run := range services {
		running.Go(func() {
			if err := run(ctx); ctx.Err() == nil {
				s.t.Errorf("a service stopped by itself: %v", err)
			}
		})
	}
	stop = func() { cancel(); running.Wait() }
	s.t.Cleanup(stop)
	return stop
}

// ask asks for a run, and returns its id once it has started.
func (s *store) ask(want events.Desired) string {
	s.t.Helper()
	id, err := s.Desire(s.ctx, cluster, want)
	check(s.t, err)
	return await(s, func(e events.Event, _ events.RunStarted) bool { return e.Cause == id }).Run
}

// result waits for a run to finish.
func (s *store) result(run string) events.Result {
	s.t.Helper()
	end := await(s, func(e events.Event, _ events.RunFinished) bool { return e.Run == run })
	return end.Data.(events.RunFinished).Result
}

// ends waits for a run, which must finish in a certain way.
func (s *store) ends(run string, outcome events.Outcome, code events.Code) events.Result {
	s.t.Helper()
	result := s.result(run)
	if result.Outcome != outcome || result.Code != code {
		s.t.Fatalf("the run ended as %+v, want %s %s", result, outcome, code)
	}
	return result
}

// apply takes a run to its end, which must be done.
func (s *store) apply(want events.Desired) (run string) {
	s.t.Helper()
	run = s.ask(want)
	s.ends(run, events.Done, "")
	return run
}

// await returns the log's first event of type T that matches, once there is one.
func await[T events.Data](s *store, match func(events.Event, T) bool) (found events.Event) {
	s.t.Helper()
	err := s.Follow(s.ctx, cluster, stream.Head{}, func(r stream.Record) bool {
		found = r.Event
		data, ok := r.Data.(T)
		return !ok || !match(r.Event, data)
	})
	if err != nil {
		s.t.Fatalf("waiting for a %T: %v", *new(T), err)
	}
	return found
}

// log replays the log, which must be whole.
func (s *store) log() (records []stream.Record) {
	s.t.Helper()
	_, err := s.Replay(s.ctx, cluster, func(r stream.Record) { records = append(records, r) })
	check(s.t, err)
	return records
}

// count counts the events of type T that match.
func count[T events.Data](s *store, match func(events.Event, T) bool) (n int) {
	s.t.Helper()
	for _, r := range s.log() {
		if data, ok := r.Data.(T); ok && match(r.Event, data) {
			n++
		}
	}
	return n
}

func (s *store) status() events.Status {
	s.t.Helper()
	state := machines.New(cluster)
	for _, r := range s.log() {
		state.Apply(r.Event)
	}
	return state.Status()
}
