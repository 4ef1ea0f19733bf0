package services_test

import (
	"bytes"
	"context"
	"encoding/json"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/stream"
)

func cloudEvent(t *testing.T, id, cluster string, source events.Source, data events.Data) string {
	wire, err := json.Marshal(events.Event{ID: id, Source: source, Cluster: cluster, Data: data})
	check(t, err)
	return strings.ReplaceAll(string(wire), `\u003c`, "<") // as other languages spell it
}

func TestGarbageStopsNeitherARunNorTheNext(t *testing.T) {
	h := newHosts(t)
	s := newServed(t, h)
	release := hold(t, h.cp1, events.Init)
	run := s.accepted("build", h.desire().Manifest)
	midStep(s.store, h.cp1, events.Init)

	later := events.Unknown{Of: "pawl.cluster.hibernated.v2", Raw: []byte("{}")}
	swelling := h.desire()
	swelling.Prune = slices.Repeat([]string{strings.Repeat("<", 253)}, 1000)
	huge := strings.Repeat("k", 7<<20)
	for request, junk := range map[string]struct{ body, why string }{
		"empty":           {"", "empty"},
		"binary":          {"\xff\x00\xfe", ""},
		"a huge word":     {huge, ""},
		"a huge key":      {"? " + huge + "\n: 1", ""},
		"a huge version":  {"name: prod\nkubernetes: " + huge, "kubernetes"},
		"a broken event":  {`{"specversion":"1.0","id":"a broken event"}`, "not a valid event"},
		"a later type":    {cloudEvent(t, "a later type", cluster, events.CLI, later), "takes no"},
		"a verdict":       {cloudEvent(t, "a verdict", cluster, events.Controller, events.StepStarted{}), "takes no"},
		"another cluster": {cloudEvent(t, "another cluster", "other", events.CLI, events.Paused{}), "another cluster"},
		"swelling":        {cloudEvent(t, "swelling", cluster, events.CLI, swelling), "larger than an event may be"},
	} {
		wantRefusal(t, s.send(request, junk.body), junk.why)
	}
	step := await(s.store, func(_ events.Event, r events.StepStarted) bool { return r.Step == events.Init }).Data.(events.StepStarted)
	for _, report := range []string{
		"", "\xff", huge,
		cloudEvent(t, "later", cluster, events.Executor, later),
		cloudEvent(t, "swelling", cluster, events.Executor, events.StepProgressed{StepRef: step.StepRef, Message: strings.Repeat("<", 700<<10)}),
	} {
		s.publish(events.ReportSubject(cluster, events.Executor), report)
	}
	for _, question := range []string{"plan", "status", "kubeconfig", "describe", "credentials", "look.probe", "renew", "log.page"} {
		reply, err := s.conn.RequestWithContext(s.ctx, "pawl.ask.prod."+question, []byte("\xff"))
		if err != nil || !bytes.Contains(reply.Data, []byte(`"error"`)) {
			t.Errorf("garbage as a question for %s: %v, %v", question, reply, err)
		}
	}

	release()
	s.ends(run, events.Done, "")
	s.apply(h.desire())
	h.wantBuiltOnce(s.store)
}

func TestALaterOrDamagedLogStopsNoOtherCluster(t *testing.T) {
	h := newHosts(t)
	s := openServed(t, h)
	// A later controller wrote prod's beginning, and requests that these services cannot read.
	later := events.Event{ID: "1", Source: events.Controller, Cluster: cluster, Sequence: 1, Data: events.Unknown{Of: "pawl.cluster.hibernated.v2", Raw: []byte("{}")}}
	_, err := s.Append(s.ctx, stream.Head{}, []events.Event{later})
	check(t, err)
	for _, service := range []events.Source{events.Probe, events.Executor} {
		for _, request := range []string{"\xff", cloudEvent(t, "1", "broken", events.Controller, later.Data)} {
			s.publish(events.RequestSubject("broken", service), request, "Content-Type", events.ContentType)
		}
	}
	s.publish(events.DesiredSubject("broken"), "name: broken")

	s.startController(s.conn, time.Hour)
	s.startWorkers()
	s.apply(h.desire())
	h.wantBuiltOnce(s.store)
	if _, err := stream.Status.Ask(s.ctx, s.Client, "broken", struct{}{}); err == nil || !strings.Contains(err.Error(), "damaged at event 1") {
		t.Errorf("the status of the damaged one: %v", err)
	}
}

// An outage begins during one step and lasts until that has ended on its host.
func testOutage(t *testing.T, h *hosts, s *served, begin, end func()) {
	release := hold(t, h.cp1, events.Init)
	run := s.accepted("build", h.desire().Manifest)
	midStep(s.store, h.cp1, events.Init)
	await(s.store, func(e events.Event, f events.StepFinished) bool {
		return e.NodeName == "w1" && f.Step == events.Prepare
	})

	begin()
	release()
	// By the time that an operator's word has been given up, the next step would have begun.
	briefly, cancel := context.WithTimeout(s.ctx, 3*time.Second)
	defer cancel()
	if _, err := s.Submit(briefly, cluster, events.Resumed{}); err == nil {
		t.Error("a message was acknowledged during the outage")
	}
	wantJobs(t, h.cp1, events.Prepare, events.Init)

	end()
	s.ends(run, events.Done, "")
	h.wantBuiltOnce(s.store)
}

func TestNoStepStartsWhileNATSIsDown(t *testing.T) {
	h := newHosts(t)
	s := newServed(t, h)
	testOutage(t, h, s, s.stopNATS, s.startNATS)
}

func TestNoStepStartsWhileTheStoreIsFull(t *testing.T) {
	h := newHosts(t)
	s := newServed(t, h)
	var free func()
	testOutage(t, h, s, func() { free = s.fill(-1 << 20) }, func() { free() })
}

// fill has another stream take all of the store but so many bytes.
func (s *served) fill(spare int) (free func()) {
	js, err := jetstream.New(s.conn, jetstream.WithDefaultTimeout(patience))
	check(s.t, err)
	_, err = js.CreateStream(s.ctx, jetstream.StreamConfig{Name: "ballast"})
	check(s.t, err)
	for {
		account, err := js.AccountInfo(s.ctx)
		check(s.t, err)
		room := capacity - int(account.Store) - spare
		if room <= 0 {
			return func() { check(s.t, js.DeleteStream(s.ctx, "ballast")) }
		}
		_, err = js.Publish(s.ctx, "ballast", make([]byte, min(room, 7<<20)))
		check(s.t, err)
	}
}

func TestARunWhoseStartWasCutShortChangesNothing(t *testing.T) {
	h := newHosts(t)
	s := openServed(t, h)
	// Its first event overflows the store, which leaves the hosts undeclared.
	h.manifest.ControlPlane[0].Annotations = map[string]string{"ballast": strings.Repeat("#", 7000)}
	s.publish(events.DesiredSubject(cluster), h.desire().Manifest, "Pawl-Request", "build")
	free := s.fill(4 << 10)
	stop := s.startController(s.conn, time.Hour)
	run := await(s.store, func(events.Event, events.RunStarted) bool { return true }).Run
	stop()
	if log := s.log(); len(log) != 1 || !log[0].Head.Torn() {
		t.Fatalf("NATS stored %d events of the batch, and no longer cuts one short", len(log))
	}

	free()
	s.startController(s.conn, time.Hour)
	s.startWorkers()
	s.ends(run, events.Halted, events.RunInterrupted)
	wantJobs(t, h.cp1)
	s.ends(s.accepted("again", h.desire().Manifest), events.Done, "")
	h.wantBuiltOnce(s.store)
}

// A gag is a connection whose first verdict is lost, or that dies in the act of sending it.
type gag struct {
	net.Conn
	fatal  bool
	gagged chan struct{}
	once   sync.Once
}

func (g *gag) InProcessConn() (net.Conn, error) { return g, nil }

func (g *gag) Write(p []byte) (int, error) {
	if verdict := []byte("PUB pawl.verdict."); bytes.Contains(p, verdict) {
		g.once.Do(func() {
			p = bytes.Replace(p, verdict, []byte("PUB pawl.nowhere."), 1)
			if close(g.gagged); g.fatal {
				_ = g.Close() // the write reports it
			}
		})
	}
	return g.Conn.Write(p)
}

func TestAVerdictThatWasStoredAndNotHeardIsAnnouncedAgain(t *testing.T) {
	t.Parallel()
	for name, fatal := range map[string]bool{"by the next controller": true, "by the same": false} {
		t.Run(name, func(t *testing.T) {
			h := newHosts(t)
			s := openServed(t, h)
			pipe, err := s.InProcessConn()
			check(t, err)
			link := &gag{Conn: pipe, fatal: fatal, gagged: make(chan struct{})}
			stop := s.startController(s.connect(nats.InProcessServer(link), nats.NoReconnect()), time.Hour)
			s.startWorkers()
			run := s.accepted("build", h.desire().Manifest)
			if <-link.gagged; fatal {
				stop()
				s.startController(s.conn, time.Hour)
			}

			s.ends(run, events.Done, "")
			if n := count(s.store, func(events.Event, events.StepAttached) bool { return true }); n > 0 {
				t.Errorf("the executor gave up waiting, and claimed %d steps anew", n)
			}
		})
	}
}
