package services_test

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/stream"
)

var (
	restarts = flag.Int("restarts", 3, "how many times TestServeSurvivesRestartsOfNATS restarts a server")
	seed     = flag.Uint64("seed", 1, "chooses the moments of those restarts, and the servers")
)

// The real command builds a cluster, and keeps applying its manifest, while its
// NATS servers stop and start.
func TestServeSurvivesRestartsOfNATS(t *testing.T) {
	t.Parallel()
	pawl := filepath.Join(t.TempDir(), "pawl")
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-o", pawl, "../cmd/pawl").CombinedOutput(); err != nil {
		t.Fatalf("building pawl: %v\n%s", err, out)
	}
	for _, size := range []int{1, 3} {
		t.Run(fmt.Sprint(size, " servers"), func(t *testing.T) {
			h := newHosts(t)
			ctx, cancel := context.WithTimeout(t.Context(), 5*patience+time.Duration(*restarts)*patience/4)
			defer cancel()
			s := &served{store: &store{t: t, ctx: ctx}, secrets: t.TempDir()}
			s.addKey(cluster)
			h.manifest.SSH.KeyFile = "ssh-key"
			servers := startServers(t, size)
			p := startServe(t, pawl, servers.urls(), s.secrets)
			p.await(ctx, "/readyz")

			conn, err := nats.Connect(servers.urls(), nats.MaxReconnects(-1), nats.ReconnectWait(100*time.Millisecond), nats.ReconnectBufSize(-1))
			check(t, err)
			defer conn.Close()
			s.Client, err = stream.Open(ctx, conn)
			check(t, err)

			var (
				operator sync.WaitGroup
				calm     = make(chan struct{})
			)
			defer operator.Wait()
			defer cancel()
			operator.Go(func() { keepApplying(s.store, h.desire(), calm) })
			random := rand.New(rand.NewPCG(*seed, uint64(size)))
			for i := range *restarts {
				// Most come while pawl still recovers from the one before, and some once it has.
				if random.IntN(4) == 0 {
					p.await(ctx, "/readyz")
				}
				time.Sleep(time.Duration(random.Int64N(int64(4 * time.Second))))
				chosen := random.Perm(size)[:[]int{1, 1, min(2, size), size}[random.IntN(4)]]
				servers.restart(chosen, time.Duration(random.Int64N(int64(time.Second))))
				if err := p.get(ctx, "/healthz"); err != nil {
					t.Fatalf("after restart %d: %v", i+1, err)
				}
			}
			close(calm)
			operator.Wait()

			p.await(ctx, "/readyz")
			h.manifest.Workers = append(h.manifest.Workers, entry(h.Add("w2")))
			s.apply(h.desire())
			h.wantBuiltOnce(s.store)
			check(t, p.get(ctx, "/healthz"))
			t.Logf("%d restarts with seed %d: %d runs, %d events, %d restarts of a service", *restarts, *seed,
				count(s.store, func(events.Event, events.RunFinished) bool { return true }), len(s.log()), bytes.Count(p.output(), []byte("will start again")))
		})
	}
}

// keepApplying asks for one run after another until calm. Each manifest that NATS
// acknowledged must get its run, and that must end.
func keepApplying(s *store, want events.Desired, calm <-chan struct{}) {
	for s.ctx.Err() == nil {
		select {
		case <-calm:
			return
		default:
		}
		id, err := s.Desire(s.ctx, cluster, want)
		if err != nil {
			continue // it has tried for half a minute
		}
		var run string
		err = s.Follow(s.ctx, cluster, stream.Head{}, func(r stream.Record) bool {
			if _, starts := r.Data.(events.RunStarted); starts && r.Cause == id {
				run = r.Run
			}
			_, ends := r.Data.(events.RunFinished)
			return !ends || r.Run != run
		})
		if err != nil {
			s.t.Errorf("awaiting run %q for request %s: %v", run, id, err)
			return
		}
	}
}

// natsServers keep their ports and their stores when they restart.
type natsServers struct {
	t       *testing.T
	options []*server.Options
	running []*server.Server
}

func startServers(t *testing.T, size int) *natsServers {
	n := &natsServers{t: t, running: make([]*server.Server, size)}
	var routes []*url.URL
	for i := range size {
		o := &server.Options{ServerName: fmt.Sprint("n", i), Host: "127.0.0.1", Port: freePort(t), JetStream: true, StoreDir: t.TempDir(), NoSigs: true}
		if size > 1 {
			o.Cluster = server.ClusterOpts{Name: "pawl", Host: o.Host, Port: freePort(t)}
			routes = append(routes, &url.URL{Scheme: "nats", Host: fmt.Sprint(o.Host, ":", o.Cluster.Port)})
		}
		n.options = append(n.options, o)
	}
	for i, o := range n.options {
		o.Routes = routes
		n.start(i)
		t.Cleanup(func() { n.stop(i) })
	}
	return n
}

// freePort is below the range from which the kernel picks, so that no other
// connection takes it while its server is down.
func freePort(t *testing.T) int {
	for range 100 {
		address := &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 20000 + rand.IntN(10000)}
		if listener, err := net.ListenTCP("tcp", address); err == nil {
			check(t, listener.Close())
			return address.Port
		}
	}
	t.Fatal("no port is free")
	return 0
}

func (n *natsServers) urls() string {
	var urls []string
	for _, o := range n.options {
		urls = append(urls, fmt.Sprintf("nats://%s:%d", o.Host, o.Port))
	}
	return strings.Join(urls, ",")
}

func (n *natsServers) start(i int) {
	srv, err := server.NewServer(n.options[i].Clone())
	check(n.t, err)
	n.running[i] = srv
	if srv.Start(); !srv.ReadyForConnections(patience) {
		n.t.Fatal("NATS did not start")
	}
}

func (n *natsServers) stop(i int) {
	n.running[i].Shutdown()
	n.running[i].WaitForShutdown()
}

func (n *natsServers) restart(chosen []int, downFor time.Duration) {
	for _, i := range chosen {
		n.stop(i)
	}
	time.Sleep(downFor)
	for _, i := range chosen {
		n.start(i)
	}
}

// serveProcess is pawl serve all, with its output in a file.
type serveProcess struct {
	t            *testing.T
	address, log string
}

func startServe(t *testing.T, pawl, urls, secrets string) *serveProcess {
	home := t.TempDir()
	p := &serveProcess{t: t, address: fmt.Sprint("127.0.0.1:", freePort(t)), log: filepath.Join(home, "log")}
	file, err := os.Create(p.log)
	check(t, err)
	defer file.Close()
	cmd := exec.CommandContext(t.Context(), pawl, "serve", "all", "--nats", urls, "--secrets-dir", secrets, "--listen", p.address)
	cmd.Env, cmd.Stderr, cmd.WaitDelay = []string{"HOME=" + home}, file, patience
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	check(t, cmd.Start())
	t.Cleanup(func() {
		if err := cmd.Wait(); !cmd.ProcessState.Success() {
			t.Errorf("pawl serve ended with %v", err)
		}
		if t.Failed() {
			t.Logf("pawl serve printed:\n%s", p.output())
		}
	})
	return p
}

func (p *serveProcess) output() []byte {
	text, err := os.ReadFile(p.log)
	check(p.t, err)
	return text
}

func (p *serveProcess) get(ctx context.Context, path string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+p.address+path, nil)
	check(p.t, err)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s fails: %s", path, body)
	}
	return err
}

// await returns once a path passes.
func (p *serveProcess) await(ctx context.Context, path string) {
	p.t.Helper()
	for poll, deadline := time.Tick(100*time.Millisecond), time.Now().Add(3*patience); ; <-poll {
		err := p.get(ctx, path)
		if err == nil {
			return
		}
		if ctx.Err() != nil || time.Now().After(deadline) {
			p.t.Fatal(err)
		}
	}
}
