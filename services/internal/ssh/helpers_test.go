package ssh

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"errors"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/internal/ssh/sshtest"
)

// must is for set-up that cannot fail.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// newPool returns a pool with an empty home and no agent.
func newPool(t *testing.T) *Pool {
	p := NewPool(Options{Home: t.TempDir()})
	t.Cleanup(p.Close)
	return p
}

// save writes a file under the pool's ~/.ssh.
func save(t *testing.T, p *Pool, name, text string) {
	t.Helper()
	path := filepath.Join(p.options.Home, ".ssh", name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
}

func contents(path string) string { return string(must(os.ReadFile(path))) }

func target(s *sshtest.Server) Target { return Target{Address: s.Host, Login: s.SSH()} }

// startBastion returns a bastion that reaches nodes, and nothing else, by name.
func startBastion(t *testing.T, c sshtest.Config, nodes map[string]*sshtest.Server) *sshtest.Server {
	c.Forward = func(addr string) (net.Conn, error) {
		if node := nodes[addr]; node != nil {
			return net.Dial("tcp", node.Addr)
		}
		return nil, errors.New("no route to host")
	}
	return sshtest.Start(t, c)
}

// behind is node as "node:22" behind bastion.
func behind(bastion, node *sshtest.Server) Target {
	return Target{Address: "node", Login: desired.SSH{
		KeyFile: node.KeyFile,
		Bastion: &desired.Bastion{Address: bastion.Host, Port: bastion.Port, KeyFile: bastion.KeyFile},
	}}
}

func connect(t *testing.T, p *Pool, to Target) *Host {
	t.Helper()
	h, err := p.Connect(t.Context(), to)
	if err != nil {
		t.Fatal(err)
	}
	return h
}

func refused(t *testing.T, p *Pool, to Target, kind Kind, words ...string) Error {
	t.Helper()
	_, err := p.Connect(t.Context(), to)
	return wantError(t, err, kind, words...)
}

// wantError checks err's kind, and that its message or its fix has words.
func wantError(t *testing.T, err error, kind Kind, words ...string) Error {
	t.Helper()
	var e *Error
	if !errors.As(err, &e) || e.Kind != kind || e.Hop == "" || e.Fix == "" {
		t.Fatalf("got %v (%#v), want a whole Error of kind %s", err, e, kind)
	}
	for _, word := range words {
		if !strings.Contains(e.Error()+e.Fix, word) {
			t.Errorf("%q, fix %q: want %q", e, e.Fix, word)
		}
	}
	return *e
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func answer(r sshtest.Reply) sshtest.Handler {
	return func(context.Context, sshtest.Request) sshtest.Reply { return r }
}

// hang is a script that never ends, and tells of each start.
func hang(started chan<- struct{}) sshtest.Handler {
	return func(ctx context.Context, _ sshtest.Request) sshtest.Reply {
		started <- struct{}{}
		<-ctx.Done()
		return sshtest.Reply{}
	}
}

// A gate admits one key and records the offers.
type gate struct {
	key ssh.PublicKey

	mu     sync.Mutex
	offers []string
}

func (g *gate) authorize(user string, key ssh.PublicKey) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.offers = append(g.offers, user+" "+authorized(key))
	return sameKey(key, g.key)
}

// sawOnly checks that nothing but the gate's own key was offered, as user.
func (g *gate) sawOnly(t *testing.T, user string) {
	t.Helper()
	g.mu.Lock()
	defer g.mu.Unlock()
	if want := []string{user + " " + authorized(g.key)}; !slices.Equal(g.offers, want) {
		t.Errorf("offers = %q, want %q", g.offers, want)
	}
}

// startAgent serves the keys in files, and returns its socket.
func startAgent(t *testing.T, files ...string) string {
	t.Helper()
	keys := agent.NewKeyring()
	for _, file := range files {
		if err := keys.Add(agent.AddedKey{PrivateKey: must(ssh.ParseRawPrivateKey([]byte(contents(file))))}); err != nil {
			t.Fatal(err)
		}
	}
	dir := must(os.MkdirTemp("", "agent")) //nolint:usetesting // t.TempDir can be too long for a socket
	listener := must(net.Listen("unix", filepath.Join(dir, "socket")))
	t.Cleanup(func() { _, _ = listener.Close(), os.RemoveAll(dir) })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() { _, _ = agent.ServeAgent(keys, conn), conn.Close() }()
		}
	}()
	return listener.Addr().String()
}

func newSigner(t *testing.T) ssh.Signer {
	signer, _ := sshtest.NewKey(t)
	return signer
}

func newECDSA() ssh.Signer {
	return must(ssh.NewSignerFromKey(must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))))
}

func certify(t *testing.T, authority ssh.Signer, cert ssh.Certificate) *ssh.Certificate {
	t.Helper()
	if cert.ValidPrincipals == nil {
		cert.ValidPrincipals = []string{"root"}
	}
	if cert.ValidBefore == 0 {
		cert.ValidBefore = ssh.CertTimeInfinity
	}
	if err := cert.SignCert(rand.Reader, authority); err != nil {
		t.Fatal(err)
	}
	return &cert
}
