// Package sshtest is an SSH server for tests. It listens on loopback, answers
// from Go functions, and never starts a process or dials an address.
package sshtest

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/pawl/pawl/events/desired"
)

// Config says how a Server behaves. Its zero value accepts any script.
type Config struct {
	// Handler stands for each script.
	Handler Handler
	// Login stands for what comes before a script: rc files, a forced command
	// and sudo. If its status is not zero, the script does not start.
	Login Handler
	// Forward connects to an address as the host would. Nil refuses them all.
	Forward func(addr string) (net.Conn, error)
	// NoForwarding is sshd's DisableForwarding. Relays still reach Forward.
	NoForwarding bool
	// MaxSessions is sshd's limit for one connection, 10 by default.
	MaxSessions int
	// HostKeys default to one new ed25519 key.
	HostKeys []ssh.Signer
	// Authorize decides on each offered key. By default, any user may log in
	// with the server's KeyFile.
	Authorize func(user string, key ssh.PublicKey) bool
}

// Server is a running SSH server.
type Server struct {
	Addr    string // host:port
	Host    string
	Port    int
	HostKey string // the first one, in authorized_keys form
	KeyFile string // a client's private key

	config     Config
	ssh        ssh.ServerConfig
	handshakes atomic.Int64
	running    sync.WaitGroup

	mu    sync.Mutex
	conns map[*conn]bool
}

// Start runs a server until the test ends.
func Start(t testing.TB, c Config) *Server {
	t.Helper()
	if c.HostKeys == nil {
		signer, _ := NewKey(t)
		c.HostKeys = []ssh.Signer{signer}
	}
	client, keyFile := NewKey(t)
	if c.Authorize == nil {
		c.Authorize = func(_ string, key ssh.PublicKey) bool {
			return bytes.Equal(key.Marshal(), client.PublicKey().Marshal())
		}
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	s := &Server{
		Addr:    listener.Addr().String(),
		Host:    "127.0.0.1",
		Port:    listener.Addr().(*net.TCPAddr).Port,
		HostKey: strings.TrimSpace(string(ssh.MarshalAuthorizedKey(c.HostKeys[0].PublicKey()))),
		KeyFile: keyFile,
		config:  c,
		conns:   map[*conn]bool{},
	}
	// x/crypto forgives this many offers before it counts as many again, so
	// this is OpenSSH's limit of 6.
	s.ssh.MaxAuthTries = 3
	s.ssh.PublicKeyCallback = func(meta ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
		if !c.Authorize(meta.User(), key) {
			return nil, errors.New("not authorized")
		}
		return &ssh.Permissions{}, nil
	}
	for _, key := range c.HostKeys {
		s.ssh.AddHostKey(key)
	}

	ctx, stop := context.WithCancel(context.Background())
	t.Cleanup(func() {
		stop()
		_ = listener.Close()
		s.running.Wait()
	})
	s.running.Go(func() {
		for {
			c, err := listener.Accept()
			if err != nil {
				return
			}
			s.running.Go(func() { s.serve(ctx, c) })
		}
	})
	return s
}

// NewKey makes an ed25519 key, and a file that holds it until the test ends.
func NewKey(t testing.TB) (signer ssh.Signer, file string) {
	t.Helper()
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		t.Fatal(err)
	}
	block, err := ssh.MarshalPrivateKey(key, "")
	if err != nil {
		t.Fatal(err)
	}
	file = filepath.Join(t.TempDir(), "id_ed25519")
	if err := os.WriteFile(file, pem.EncodeToMemory(block), 0o600); err != nil {
		t.Fatal(err)
	}
	signer, err = ssh.NewSignerFromKey(key)
	if err != nil {
		t.Fatal(err)
	}
	return signer, file
}

// SSH returns the manifest's settings for logging in to s.Host as root.
func (s *Server) SSH() desired.SSH {
	return desired.SSH{User: "root", Port: s.Port, KeyFile: s.KeyFile}
}

// Handshakes counts the connections that s has accepted.
func (s *Server) Handshakes() int { return int(s.handshakes.Load()) }

// Drop cuts every open connection, as a reboot does.
func (s *Server) Drop() { s.each((*conn).drop) }

// Stall makes every open connection silent but leaves it open.
func (s *Server) Stall() { s.each(func(c *conn) { c.stalled.Store(true) }) }

func (s *Server) each(f func(*conn)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for c := range s.conns {
		f(c)
	}
}

// conn is one client's connection.
type conn struct {
	net.Conn
	stalled  atomic.Bool
	sessions atomic.Int64
}

func (c *conn) drop() { _ = c.Close() }

func (c *conn) Write(p []byte) (int, error) {
	if c.stalled.Load() {
		return len(p), nil
	}
	return c.Conn.Write(p)
}

func (s *Server) serve(ctx context.Context, raw net.Conn) {
	s.handshakes.Add(1)
	c := &conn{Conn: raw}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, c.drop)
	s.mu.Lock()
	s.conns[c] = true
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.conns, c)
	}()

	login, channels, requests, err := ssh.NewServerConn(c, &s.ssh)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	for channel := range channels {
		switch channel.ChannelType() {
		case "session":
			s.running.Go(func() { s.session(ctx, c, login.User(), channel) })
		case "direct-tcpip":
			s.running.Go(func() { s.directTCPIP(ctx, channel) })
		default:
			_ = channel.Reject(ssh.UnknownChannelType, "")
		}
	}
}
