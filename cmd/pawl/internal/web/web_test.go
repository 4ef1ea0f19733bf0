package web

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/events/stream"
	"github.com/pawl/pawl/services/controller"
)

const hostile = `<script>document.title="x"</script><img src=/x>`

// A bench is the page, and a real controller that only answers. The test writes the logs.
type bench struct {
	*testing.T
	url            string
	client         *stream.Client
	heads          map[string]stream.Head
	stopController func()
	questions      atomic.Int64
}

func (b *bench) check(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b *bench) keep(run func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(b.Context())
	var running sync.WaitGroup
	running.Go(func() {
		if err := run(ctx); ctx.Err() == nil {
			b.Errorf("it stopped by itself: %v", err)
		}
	})
	b.Cleanup(running.Wait)
	return func() { cancel(); running.Wait() }
}

// newBench has healthy clusters of one node, c0 and so on.
func newBench(t *testing.T, clusters int) *bench {
	b := &bench{T: t, heads: map[string]stream.Head{}}
	srv, err := server.NewServer(&server.Options{DontListen: true, JetStream: true, StoreDir: t.TempDir(), NoSigs: true})
	b.check(err)
	srv.Start()
	t.Cleanup(srv.Shutdown)
	conn, err := nats.Connect("", nats.InProcessServer(srv))
	b.check(err)
	t.Cleanup(conn.Close)
	b.client, err = stream.Create(t.Context(), conn, 1)
	b.check(err)
	for i := range clusters {
		b.log(fmt.Sprint("c", i), events.RunStarted{Goal: events.GoalApply, Manifest: desired.Cluster{Labels: map[string]string{"zone": fmt.Sprint(i % 20)}}},
			events.NodesDeclared{Nodes: []events.Declaration{{ID: "n1", Role: events.Worker, Host: desired.Host{Name: "w1", Address: "192.0.2.1"}}}},
			events.NodeMoved{To: events.Healthy}, events.RunFinished{Result: events.Result{Outcome: events.Done}})
	}
	_, err = conn.Subscribe("pawl.ask.*.status", func(*nats.Msg) { b.questions.Add(1) })
	b.check(err)

	quiet := slog.New(slog.DiscardHandler)
	stop := b.keep(func(ctx context.Context) error {
		return controller.Run(ctx, controller.Config{Conn: conn, Log: quiet, ReadOnly: true})
	})
	stopRollouts := b.keep(func(ctx context.Context) error {
		return stream.Rollouts.ServeFleet(ctx, b.client, func(context.Context, string) ([]events.RolloutStatus, error) {
			return []events.RolloutStatus{stoppedRollout(clusters)}, nil
		})
	})
	b.stopController = func() { stop(); stopRollouts() }
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	b.check(err)
	b.url = "http://" + listener.Addr().String()
	b.keep(func(ctx context.Context) error {
		return Serve(ctx, listener, []string{"pawl.example.com"}, conn, quiet)
	})
	b.shows("/readyz", "^200")
	return b
}

// stoppedRollout has been through c0, and has stopped at c1 with all the others still to come.
func stoppedRollout(clusters int) events.RolloutStatus {
	waves := []events.WaveStatus{
		{Wave: desired.Wave{Name: "test", Selector: "zone=0", Soak: desired.Duration(time.Hour)}, State: events.RolloutDone,
			Clusters: []events.MemberStatus{{Name: "c0", State: events.RolloutDone}}},
		{Wave: desired.Wave{Name: "staging", Selector: "zone=1"}, State: events.RolloutStopped,
			Clusters: []events.MemberStatus{{Name: "c1", State: events.RolloutStopped, Note: hostile}}},
		{Wave: desired.Wave{Name: "production", Selector: "zone notin (0,1)", Approval: true}, State: events.RolloutPending},
	}
	for i := 2; i < clusters; i++ {
		waves[2].Clusters = append(waves[2].Clusters, events.MemberStatus{Name: fmt.Sprint("c", i), State: events.RolloutPending})
	}
	return events.RolloutStatus{
		Name: "spring", State: events.RolloutStopped, Summary: "kubernetes", Started: time.Now(),
		Actor: events.Actor{User: "ci"}, Reason: hostile, Waiting: "c1 has halted", Waves: waves,
	}
}

func (b *bench) log(cluster string, all ...events.Data) {
	b.Helper()
	var batch []events.Event
	for i, data := range all {
		sequence := b.heads[cluster].Sequence + uint64(i) + 1
		batch = append(batch, events.Event{ID: fmt.Sprint(sequence), Source: events.Controller, Time: time.Now(), Cluster: cluster, Run: "r", Node: "n1", Sequence: sequence, Data: data})
	}
	head, err := b.client.Append(b.Context(), b.heads[cluster], batch)
	b.check(err)
	b.heads[cluster] = head
}

// block leaves a cluster degraded, with a run that waits, and hostile text wherever a publisher or a host can put some.
func (b *bench) block(cluster string) {
	b.log(cluster, events.RunStarted{Goal: events.GoalApply, Actor: events.Actor{User: hostile}, Options: events.Options{Reason: hostile}},
		events.NodeMoved{To: events.Unhealthy, Reason: hostile}, events.RunBlocked{Blockers: []events.Blocker{{Node: "w1", Check: "kubelet", Saw: hostile, Fix: hostile}}})
}

func (b *bench) ask(method, host, path string) string {
	b.Helper()
	request, err := http.NewRequestWithContext(b.Context(), method, b.url+path, nil)
	b.check(err)
	request.Host = host
	response, err := http.DefaultClient.Do(request)
	b.check(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	b.check(err)
	return response.Status + "\n" + string(body)
}

func (b *bench) shows(path, pattern string) string {
	b.Helper()
	for deadline, poll := time.Now().Add(time.Minute), time.Tick(50*time.Millisecond); ; <-poll {
		page := b.ask(http.MethodGet, "", path)
		if regexp.MustCompile("(?s)" + pattern).MatchString(page) {
			return page
		}
		if time.Now().After(deadline) {
			b.Fatalf("%s has no %s:\n%s", path, pattern, page)
		}
	}
}

func TestThePageFollowsTheLogAndAsksOnlyAboutNews(t *testing.T) {
	b := newBench(t, 30)
	b.shows("/clusters/c7", "c7 .*healthy.*Runs.*done")
	b.block("c7")
	b.shows("/", `Needing attention<dd class="bad">1<.*/clusters/c7".*/clusters/c0"`)
	if page := b.shows("/clusters/c7", "Blockers.*kubelet.*&lt;script.*waiting.*Runs.*unfinished"); strings.Contains(page, "<img") {
		t.Errorf("text has become markup:\n%s", page)
	}
	if page := b.shows("/?q=ZONE%3D1+healthy", "c21"); strings.Count(page, "/clusters/") != 2 {
		t.Errorf("the filter leaves:\n%s", page)
	}
	if asked := b.questions.Load(); asked > 33 {
		t.Errorf("the controller was asked for %d statuses", asked)
	}

	b.stopController()
	b.shows("/", "may be out of date.*/clusters/c7")
	b.shows("/readyz", "^503")
}

func TestARolloutsPageShowsEachWave(t *testing.T) {
	b := newBench(t, 4)
	b.shows("/rollouts", `/rollouts/spring".*stopped.*c1 has halted`)
	page := b.shows("/rollouts/spring", `^200.*c1 has halted.*Wave test.*/clusters/c0".*Wave staging.*/clusters/c1".*&lt;script.*Wave production.*/clusters/c3".*</main>`)
	if strings.Contains(page, "<img") {
		t.Errorf("text has become markup:\n%s", page)
	}
}

func TestThePageTakesOnlyReadsByItsOwnNames(t *testing.T) {
	b := newBench(t, 1)
	for _, c := range [][4]string{
		{"GET", "localhost:8080", "/", "200"},
		{"GET", "[::1]:8080", "/rollouts", "200"},
		{"GET", "Pawl.example.com", "/static/live.js", "200"},
		{"GET", "rebound.example.net", "/", "421"},
		{"POST", "localhost", "/", "405"},
		{"GET", "localhost", "/clusters/*", "404"},
		{"GET", "localhost", "/rollouts/none", "404"},
		{"GET", "localhost", "/pages/frame.html", "404"},
	} {
		if got := b.ask(c[0], c[1], c[2]); !strings.HasPrefix(got, c[3]) {
			t.Errorf("%q gives %.60s", c, got)
		}
	}
}
