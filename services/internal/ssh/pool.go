// Package ssh runs scripts on hosts as root, and dials through them.
package ssh

import (
	"context"
	"errors"
	"maps"
	"net"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/sync/semaphore"
	"golang.org/x/sync/singleflight"

	"github.com/pawl/pawl/events/desired"
)

const (
	// sshd's MaxStartups begins to drop connections at 10.
	maxServerHandshakes = 6
	// Each handshake may call the agent, whose backlog is 128.
	maxHandshakes = 100
)

var errClosed = errors.New("ssh: the pool is closed")

// Options stand in for the environment, which this package never reads.
type Options struct {
	Home        string // holds .ssh; with none, only absolute key files are read
	AgentSocket string // empty for no agent
	User        string // the login when none is configured; root if empty
	// Secrets, if set, is the only folder from which anything is read. The
	// manifest's files are names in it, as is known_hosts.
	Secrets string
}

// Target is a host and how to log in to it.
type Target struct {
	Address string
	Login   desired.SSH       // already merged for this host
	Known   map[string]string // from earlier runs: a hop's "host:port" to its key, in authorized_keys form
	// Instance distinguishes a host from earlier ones with the same address. If it is set, keys
	// that are listed for the address count only under strict checking.
	Instance string
}

type timeouts struct {
	connect   time.Duration // for TCP, and again for the handshake
	start     time.Duration // for a session to reach its script
	shell     time.Duration // for which a shell takes scripts, before sudo is asked again
	keepalive time.Duration
	silence   time.Duration // before a link counts as dead
	idle      time.Duration // before an unused link is closed
	refusal   time.Duration // before a refused login is tried again
}

// Pool shares connections among its callers. It is safe for concurrent use.
type Pool struct {
	options    Options
	timeouts   timeouts
	config     configCache
	lookupHost func(ctx context.Context, name string) ([]string, error)

	ctx        context.Context
	cancel     context.CancelCauseFunc
	dials      singleflight.Group
	handshakes *semaphore.Weighted

	mu       sync.Mutex
	links    map[string]*link   // by hop.id
	servers  map[string]*server // by hop.path
	refusals map[string]error   // by attempt; see Pool.link
}

// A server is one sshd, whoever logs in to it.
type server struct {
	handshakes *semaphore.Weighted

	mu  sync.Mutex
	key ssh.PublicKey // the last one accepted
}

// forget drops the remembered key, so that the caller's records decide. Unlike this cache,
// they can also show that the host was rebuilt.
func (s *server) forget() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.key = nil
}

// NewPool returns an empty pool. It must be closed.
func NewPool(o Options) *Pool {
	ctx, cancel := context.WithCancelCause(context.Background())
	return &Pool{
		options:    o,
		lookupHost: net.DefaultResolver.LookupHost,
		timeouts: timeouts{
			connect:   15 * time.Second,
			start:     time.Minute,
			shell:     time.Minute,
			keepalive: 5 * time.Second,
			silence:   20 * time.Second,
			idle:      5 * time.Minute,
			refusal:   20 * time.Second,
		},
		ctx:        ctx,
		cancel:     cancel,
		handshakes: semaphore.NewWeighted(maxHandshakes),
		links:      map[string]*link{},
		servers:    map[string]*server{},
		refusals:   map[string]error{},
	}
}

// Close ends every connection.
func (p *Pool) Close() { p.cancel(errClosed) }

// Host is a target that has been logged in to. It needs no closing, and
// outlives its connection: Run and Dial redial one that has ended.
type Host struct {
	pool *Pool
	hop  *hop
	keys map[string]string
	own  presentedKey
}

// Keys returns the key that each hop showed, in the form of Target.Known.
func (h *Host) Keys() map[string]string { return maps.Clone(h.keys) }

// Connect logs in to t, or finds the live connection that already did.
func (p *Pool) Connect(ctx context.Context, t Target) (*Host, error) {
	last, err := p.route(ctx, t)
	if err != nil {
		return nil, err
	}
	l, err := p.link(ctx, last)
	if err != nil {
		return nil, err
	}
	defer l.release()
	keys, own := map[string]string{}, l.key
	for ; l != nil; l = l.via {
		keys[l.hop.recordedAs] = authorized(l.key.key)
	}
	for h := last; h != nil; h = h.via {
		if h.known != "" {
			p.server(h).forget()
		}
	}
	return &Host{pool: p, hop: last, keys: keys, own: own}, nil
}

// link returns a live link to h, which the caller must release.
func (p *Pool) link(ctx context.Context, h *hop) (*link, error) {
	if err := errors.Join(ctx.Err(), context.Cause(p.ctx)); err != nil {
		return nil, err
	}
	// Callers share a link whatever keys they know, but not a verdict on its key.
	attempt := h.id
	for via := h; via != nil; via = via.via {
		attempt += "\n" + via.known
	}
	l := p.held(h)
	if l == nil {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case r := <-p.dials.DoChan(attempt, func() (any, error) { return p.dial(h, attempt) }):
			if r.Err != nil {
				return nil, r.Err
			}
			l = r.Val.(*link)
			if !l.hold() {
				return nil, l.broken(Unreachable, context.Cause(l.ctx))
			}
		}
	}
	if err := l.checkRecordedKeys(h); err != nil {
		l.release()
		return nil, err
	}
	return l, nil
}

// held returns the live link to h, held, or nil.
func (p *Pool) held(h *hop) *link {
	p.mu.Lock()
	defer p.mu.Unlock()
	if l := p.links[h.id]; l != nil && l.hold() {
		return l
	}
	return nil
}

// dial makes a link and adds it to the pool. It repeats a recent refusal
// without asking again, because sshd bans a source that keeps failing.
func (p *Pool) dial(h *hop, attempt string) (*link, error) {
	p.mu.Lock()
	l, err := p.links[h.id], p.refusals[attempt]
	p.mu.Unlock()
	if l != nil && l.ctx.Err() == nil {
		return l, nil // another dial finished just now
	}
	if err != nil {
		return nil, err
	}

	l, err = p.connect(h)

	p.mu.Lock()
	defer p.mu.Unlock()
	if err != nil {
		if h.refusedLogin(err) {
			p.refusals[attempt] = err
			time.AfterFunc(p.timeouts.refusal, func() {
				p.mu.Lock()
				defer p.mu.Unlock()
				delete(p.refusals, attempt)
			})
		}
		return nil, err
	}
	p.links[h.id] = l
	context.AfterFunc(l.ctx, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.links[h.id] == l {
			delete(p.links, h.id)
		}
	})
	return l, nil
}

// refusedLogin reports whether err is a failure of authentication or of the host
// key at this hop itself, and not at a bastion before it.
func (h *hop) refusedLogin(err error) bool {
	e, ok := errors.AsType[*Error](err)
	if !ok || e.Hop != h.name {
		return false
	}
	return e.Kind == Auth || e.Kind == HostKey
}

func (p *Pool) server(h *hop) *server {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.servers[h.path] == nil {
		p.servers[h.path] = &server{handshakes: semaphore.NewWeighted(maxServerHandshakes)}
	}
	return p.servers[h.path]
}
