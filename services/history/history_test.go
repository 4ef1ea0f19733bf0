package history

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/stream"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func inEachPlace(t *testing.T, test func(*testing.T, Place)) {
	t.Parallel()
	warn := func(words ...string) { t.Log(words) }
	t.Run("folder", func(t *testing.T) { t.Parallel(); test(t, Place{To: t.TempDir() + "/new", Warn: warn}) })
	t.Run("s3", func(t *testing.T) {
		t.Parallel()
		backend := s3mem.New()
		check(t, backend.CreateBucket("logs"))
		s3 := httptest.NewServer(gofakes3.New(backend).Server())
		t.Cleanup(s3.Close)
		env := map[string]string{"AWS_ENDPOINT_URL": s3.URL, "AWS_ACCESS_KEY_ID": "ada", "AWS_SECRET_ACCESS_KEY": "secret"}
		test(t, Place{To: "s3://logs/pawl/", Getenv: func(name string) string { return env[name] }, Warn: warn})
	})
}

// A runner has a store of its own.
type runner struct {
	*testing.T
	*stream.Client
}

func newRunner(t *testing.T) runner {
	srv, err := server.NewServer(&server.Options{DontListen: true, JetStream: true, StoreDir: t.TempDir(), NoSigs: true})
	check(t, err)
	srv.Start()
	t.Cleanup(srv.Shutdown)
	conn, err := nats.Connect("", nats.InProcessServer(srv))
	check(t, err)
	t.Cleanup(conn.Close)
	client, err := stream.CreateEmbedded(t.Context(), conn)
	check(t, err)
	return runner{t, client}
}

func (r runner) join(p Place) *Writer {
	r.Helper()
	w, err := p.Join(r.Context(), r.Client, "prod", r.StoreID())
	check(r.T, err)
	return w
}

// runs returns the reasons of those in its log.
func (r runner) runs() (reasons string, _ stream.Head) {
	r.Helper()
	head, err := r.Replay(r.Context(), "prod", func(e stream.Record) { reasons += e.Data.(events.RunStarted).Reason })
	check(r.T, err)
	return reasons, head
}

func (r runner) start(reason string) {
	r.Helper()
	_, head := r.runs()
	start := events.Event{ID: reason, Source: events.Controller, Cluster: "prod", Sequence: head.Sequence + 1, Data: events.RunStarted{Options: events.Options{Reason: reason}}}
	_, err := r.Append(r.Context(), head, []events.Event{start})
	check(r.T, err)
}

func wantHistory(t *testing.T, p Place, want string) {
	t.Helper()
	reader := newRunner(t)
	check(t, p.Load(t.Context(), reader.Client, "prod", true))
	if got, _ := reader.runs(); got != want {
		t.Errorf("the history has %q, want %q", got, want)
	}
}

func TestRunnersCarryOnOneChain(t *testing.T) {
	inEachPlace(t, func(t *testing.T, p Place) {
		laptop := newRunner(t)
		laptop.start("0") // from before the history
		for i, r := range []runner{laptop, newRunner(t), newRunner(t), laptop} {
			w := r.join(p)
			r.start(fmt.Sprint(i + 1))
			check(t, w.Close(t.Context()))
		}
		wantHistory(t, p, "01234")
		if clusters, err := p.Clusters(t.Context()); err != nil || fmt.Sprint(clusters) != "[prod]" {
			t.Errorf("it lists %v, with error %v", clusters, err)
		}

		shelf, err := p.shelf("prod")
		check(t, err)
		check(t, shelf.Remove(t.Context(), segmentName(3)))
		if _, err := p.Join(t.Context(), newRunner(t).Client, "prod", "x"); err == nil || !strings.Contains(err.Error(), "damaged at event 3") {
			t.Errorf("with a segment gone: %v", err)
		}
	})
}

func TestOfTwoRunnersOneMayBeginAndNothingIsLost(t *testing.T) {
	inEachPlace(t, func(t *testing.T, p Place) {
		a, b := newRunner(t), newRunner(t)
		first, second := a.join(p), b.join(p)
		a.start("a")
		b.start("b")
		running, stop := context.WithCancel(t.Context())
		begun, ended := make(chan struct{}), make(chan error)
		go func() { ended <- first.Keep(running, func() { close(begun) }) }()
		<-begun
		if err := second.Keep(t.Context(), func() { t.Error("both have begun") }); !errors.Is(err, ErrBusy) {
			t.Errorf("the second got %v", err)
		}
		if _, err := p.Join(t.Context(), newRunner(t).Client, "prod", "third"); !errors.Is(err, ErrBusy) {
			t.Errorf("a third, during the run, got %v", err)
		}
		stop()
		if err := <-ended; !errors.Is(err, context.Canceled) {
			t.Errorf("the first ended with %v", err)
		}
		check(t, first.Close(running))

		second = b.join(p)
		b.start("c")
		check(t, second.Close(t.Context()))
		wantHistory(t, p, "ac")
		names, err := second.shelf.Names(t.Context())
		check(t, err)
		branch, err := second.shelf.Read(t.Context(), names[len(names)-1])
		if err != nil || !strings.Contains(string(branch), `"reason":"b"`) {
			t.Errorf("of %q, the last has %s, with error %v", names, branch, err)
		}
	})
}

func TestASaveWhoseAnswerWasLostIsNoConflict(t *testing.T) {
	inEachPlace(t, func(t *testing.T, p Place) {
		r := newRunner(t)
		w := r.join(p)
		r.start("a")
		check(t, w.save(t.Context()))
		w.saved = stream.Head{}
		r.start("b")
		check(t, w.Close(t.Context()))
		wantHistory(t, p, "ab")
	})
}
