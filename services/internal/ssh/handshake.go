package ssh

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/sync/semaphore"
)

// connect makes a new link to h. It runs under the pool's context, because
// several callers may be waiting for it.
func (p *Pool) connect(h *hop) (*link, error) {
	l := &link{
		hop:      h,
		timeouts: p.timeouts,
		sessions: semaphore.NewWeighted(maxSessions),
		relays:   semaphore.NewWeighted(maxRelays),
	}
	if h.via == nil {
		l.ctx, l.close = context.WithCancelCause(p.ctx)
	} else {
		via, err := p.link(p.ctx, h.via)
		if err != nil {
			return nil, err
		}
		l.via = via
		l.ctx, l.close = context.WithCancelCause(via.ctx)
		context.AfterFunc(l.ctx, via.release)
	}
	if err := p.login(l); err != nil {
		if l.ctx.Err() != nil {
			err = l.broken(Unreachable, context.Cause(l.ctx))
		}
		l.close(err)
		return nil, err
	}
	return l, nil
}

// login authenticates both ends of l.
func (p *Pool) login(l *link) error {
	server := p.server(l.hop)
	for _, limit := range []*semaphore.Weighted{server.handshakes, p.handshakes} {
		if err := limit.Acquire(l.ctx, 1); err != nil {
			return err
		}
		defer limit.Release(1)
	}
	check, err := newKeyCheck(l.hop, server)
	if err != nil {
		return err
	}
	ring, err := openKeyring(l.ctx, l.hop, 3*l.timeouts.connect)
	if err != nil {
		return err
	}
	defer ring.close()

	err = l.handshake(ring, check)
	// A fingerprint does not say which of the server's keys it is of.
	for check.tryAnother() {
		next := l.handshake(ring, check)
		if !errors.As(next, new(*ssh.AlgorithmNegotiationError)) {
			err = next
		}
	}
	return err
}

func (l *link) handshake(ring *keyring, check *keyCheck) error {
	raw, err := l.transport()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(l.ctx, l.timeouts.connect)
	defer cancel()
	stop := context.AfterFunc(ctx, func() { _ = raw.Close() })
	conn := &activityConn{Conn: raw}
	c, channels, requests, err := ssh.NewClientConn(conn, l.hop.addr, &ssh.ClientConfig{
		User:              l.hop.user,
		Auth:              []ssh.AuthMethod{ssh.PublicKeys(ring.signers...)},
		HostKeyCallback:   check.callback,
		HostKeyAlgorithms: check.algorithms,
	})
	if !stop() {
		return l.hop.unreachable(fmt.Errorf("no SSH login within %v", l.timeouts.connect))
	}
	if err != nil {
		return l.hop.handshakeError(err, ring)
	}
	l.client, l.key, l.lastUsed = ssh.NewClient(c, channels, requests), check.accepted(), time.Now()
	go l.watch(conn)
	return nil
}

// transport opens the TCP connection, from here or from the bastion.
func (l *link) transport() (net.Conn, error) {
	ctx, cancel := context.WithTimeout(l.ctx, l.timeouts.connect)
	defer cancel()
	if l.via == nil {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", l.hop.addr)
		if err != nil {
			return nil, l.hop.unreachable(err)
		}
		return conn, nil
	}
	stream, err := l.via.forward(ctx, l.hop.addr)
	if prohibited(err) {
		return nil, l.via.hop.fail(Config,
			"Allow it on the bastion: see DisableForwarding, AllowTcpForwarding and PermitOpen in sshd_config, and restrict in authorized_keys.",
			"sshd prohibits forwarding to %s", l.hop.addr)
	}
	if err != nil {
		return nil, l.hop.unreachable(fmt.Errorf("from %s: %w", l.via.hop.name, err))
	}
	return asConn(stream, func() {}), nil
}

func (h *hop) unreachable(err error) *Error {
	fix := "Check the address and port, that sshd is running, and that no firewall is in the way."
	if h.skippedProxy != "" {
		fix += " pawl cannot evaluate the Match around the proxy at " + h.skippedProxy + "; if the host needs it, set ssh.bastion."
	}
	return h.fail(Unreachable, fix, "%w", err)
}

// handshakeError classifies err. x/crypto gives a refused login no type.
func (h *hop) handshakeError(err error, ring *keyring) error {
	var ours *Error
	switch text := strings.ToLower(err.Error()); {
	case errors.As(err, &ours):
		return ours
	case errors.As(err, new(*ssh.AlgorithmNegotiationError)):
		return h.fail(Config, "Enable current algorithms in sshd_config.", "%w", err)
	case strings.Contains(text, "too many authentication failures"):
		return h.fail(Auth, "Name the right key in "+h.field+".keyFile, so that it is offered first. The .pub file of an agent's key will do.",
			"sshd's limit on attempts (MaxAuthTries, usually 6) ran out before %s was let in; each key counts as one%s", h.user, ring.summary())
	case strings.Contains(text, "unable to authenticate"):
		return h.fail(Auth, "Check "+h.field+".user and "+h.field+".keyFile, and that the key is in that user's authorized_keys. pawl does not use passwords.",
			"the login as %s was refused%s", h.user, ring.summary())
	case strings.Contains(text, "agent: "):
		return h.fail(Auth, "Unlock the SSH agent, or confirm the use of its key.", "%w", err)
	}
	return h.unreachable(err)
}
