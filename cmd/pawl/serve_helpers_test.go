package main

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/pawl/pawl/cmd/pawl/internal/manifest"
)

// A bus is a NATS server on loopback, which commands find through PAWL_NATS.
type bus struct {
	*server.Server
	t *testing.T
}

// newBus makes the workspace's key the secret of prod, and has the manifest name none.
func newBus(t *testing.T) *bus {
	t.Helper()
	check(t, os.MkdirAll("secrets/prod", 0o700))
	check(t, os.Link("key", "secrets/prod/ssh-key"))
	check(t, os.WriteFile(manifest.DefaultFile, []byte(strings.Replace(readFile(t, manifest.DefaultFile), "keyFile: ~/key, ", "", 1)), 0o600))
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "NATS_") || name == "PAWL_AS" {
			t.Setenv(name, "")
		}
	}
	srv, err := server.NewServer(&server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, JetStream: true, StoreDir: t.TempDir(), NoSigs: true})
	check(t, err)
	b := &bus{srv, t}
	t.Cleanup(b.stop)
	if b.Start(); !b.ReadyForConnections(time.Minute) {
		t.Fatal("NATS did not start")
	}
	t.Setenv("PAWL_NATS", b.ClientURL())
	return b
}

func (b *bus) stop() {
	b.Shutdown()
	b.WaitForShutdown()
}

func (b *bus) connect() *nats.Conn {
	conn, err := nats.Connect(b.ClientURL())
	check(b.t, err)
	b.t.Cleanup(conn.Close)
	return conn
}

func readFile(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(name)
	check(t, err)
	return string(text)
}

// A process is pawl, running beside the test with its output in a file.
type process struct {
	t   *testing.T
	log string
	// stop sends SIGTERM, and returns how the process ended.
	stop func() error
}

func spawn(t *testing.T, args ...string) *process {
	t.Helper()
	p := &process{t: t, log: filepath.Join(t.TempDir(), "log")}
	file, err := os.Create(p.log)
	check(t, err)
	defer file.Close()
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	cmd := exec.CommandContext(ctx, "pawl", args...) // TestMain has put this program there
	cmd.Stdout, cmd.Stderr = file, file
	check(t, cmd.Start())
	p.stop = sync.OnceValue(func() error {
		defer cancel()
		_ = cmd.Process.Signal(syscall.SIGTERM) // Wait tells if it had ended
		return cmd.Wait()
	})
	t.Cleanup(func() {
		if err := p.stop(); err != nil {
			t.Errorf("pawl %s ended with %v", args[0], err)
		}
		if t.Failed() {
			t.Logf("pawl %s printed:\n%s", strings.Join(args, " "), readFile(t, p.log))
		}
	})
	return p
}

// eventually polls until some text matches, and returns the pattern's last group.
func eventually(t *testing.T, pattern string, text func() string) string {
	t.Helper()
	for deadline, poll := time.Now().Add(time.Minute), time.Tick(50*time.Millisecond); ; <-poll {
		got := text()
		if match := regexp.MustCompile(pattern).FindStringSubmatch(got); match != nil {
			return match[len(match)-1]
		}
		if time.Now().After(deadline) {
			t.Fatalf("there is no %s in:\n%s", pattern, got)
		}
	}
}

func (p *process) prints(pattern string) string {
	p.t.Helper()
	return eventually(p.t, pattern, func() string { return readFile(p.t, p.log) })
}

func (p *process) address() string { return p.prints(`"msg":"listening","address":"(.*)"`) }

// answers waits until a path's status line and body match.
func (p *process) answers(path, pattern string) {
	p.t.Helper()
	eventually(p.t, pattern, func() string {
		response, err := http.Get("http://" + p.address() + path)
		check(p.t, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		check(p.t, err)
		return response.Status + "\n" + string(body)
	})
}

// stopsCleanly also requires that all it has printed is JSON.
func (p *process) stopsCleanly() {
	p.t.Helper()
	check(p.t, p.stop())
	var record struct{ Time, Level, Msg string }
	for line := range strings.Lines(readFile(p.t, p.log)) {
		if err := json.Unmarshal([]byte(line), &record); err != nil || record.Time == "" || record.Level == "" {
			p.t.Errorf("it logged %s", line)
		}
	}
	if record.Msg != "stopped" {
		p.t.Errorf("its last word is %q", record.Msg)
	}
}

// serveAll returns once the services are ready.
func serveAll(t *testing.T, flags ...string) *process {
	t.Helper()
	p := spawn(t, append([]string{"serve", "all", "--secrets-dir", "secrets", "--listen", "127.0.0.1:0"}, flags...)...)
	p.answers("/readyz", "^200")
	return p
}
