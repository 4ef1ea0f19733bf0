package ssh

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/sync/errgroup"

	"github.com/pawl/pawl/services/internal/ssh/sshtest"
)

func connectAll(ctx context.Context, p *Pool, n int, to func(i int) Target) error {
	var callers errgroup.Group
	for i := range n {
		callers.Go(func() error {
			_, err := p.Connect(ctx, to(i))
			return err
		})
	}
	return callers.Wait()
}

func TestCallersShareOneDial(t *testing.T) {
	s, p := sshtest.Start(t, sshtest.Config{}), newPool(t)
	equal(t, "error", connectAll(t.Context(), p, 50, func(int) Target { return target(s) }), nil)
	recorded := target(s)
	recorded.Known = connect(t, p, target(s)).Keys()
	connect(t, p, recorded)
	equal(t, "handshakes", s.Handshakes(), 1)
}

func TestHostsShareOneBastionConnection(t *testing.T) {
	const hosts = 200
	node, nodes := sshtest.Start(t, sshtest.Config{}), map[string]*sshtest.Server{}
	for i := range hosts {
		nodes[fmt.Sprintf("node%d:22", i)] = node
	}
	bastion := startBastion(t, sshtest.Config{}, nodes)
	err := connectAll(t.Context(), newPool(t), hosts, func(i int) Target {
		to := behind(bastion, node)
		to.Address += fmt.Sprint(i)
		return to
	})
	equal(t, "error", err, nil)
	equal(t, "bastion's handshakes", bastion.Handshakes(), 1)
	equal(t, "nodes' handshakes", node.Handshakes(), hosts)
}

func TestHandshakesStayBelowMaxStartups(t *testing.T) {
	var s *sshtest.Server
	var admitted, over atomic.Int32
	ready := make(chan struct{}) // orders the write of s before its reads
	s = sshtest.Start(t, sshtest.Config{Authorize: func(string, ssh.PublicKey) bool {
		<-ready
		if s.Handshakes()-int(admitted.Add(1)) >= 10 {
			over.Add(1)
		}
		return true
	}})
	close(ready)
	err := connectAll(t.Context(), newPool(t), 40, func(i int) Target {
		to := target(s)
		to.Login.User = fmt.Sprint("user", i)
		return to
	})
	equal(t, "error", err, nil)
	equal(t, "logins beside 10 others", over.Load(), 0)
}

func TestRefusedLoginIsNotRepeated(t *testing.T) {
	s, p := sshtest.Start(t, sshtest.Config{}), newPool(t)
	to := target(s)
	_, to.Login.KeyFile = sshtest.NewKey(t)
	for range 5 {
		refused(t, p, to, Auth, "root", to.Login.KeyFile)
	}
	equal(t, "handshakes", s.Handshakes(), 1)
	connect(t, p, target(s)) // a corrected login does not wait
}

func TestUnreachable(t *testing.T) {
	for name, serve := range map[string]func(net.Conn){
		"dropped": func(c net.Conn) { _ = c.Close() },
		"silent":  func(c net.Conn) { context.AfterFunc(t.Context(), func() { _ = c.Close() }) },
	} {
		t.Run(name, func(t *testing.T) {
			listener := must(net.Listen("tcp", "127.0.0.1:0"))
			defer func() { _ = listener.Close() }()
			go func() {
				if c, err := listener.Accept(); err == nil {
					serve(c)
				}
			}()
			p, to := newPool(t), Target{Address: "127.0.0.1"}
			p.timeouts.connect = 100 * time.Millisecond
			to.Login.Port = listener.Addr().(*net.TCPAddr).Port
			_, to.Login.KeyFile = sshtest.NewKey(t)
			refused(t, p, to, Unreachable)
		})
	}
	t.Run("behind a bastion", func(t *testing.T) {
		bastion := startBastion(t, sshtest.Config{}, nil)
		e := refused(t, newPool(t), behind(bastion, bastion), Unreachable, "no route", bastion.Addr)
		equal(t, "hop", e.Hop, "node:22")
	})
}

func TestA5DeadLinkEndsCommandsAndIsRedialled(t *testing.T) {
	for _, c := range []struct {
		name              string
		bastion, itsFault bool
		fault             func(*sshtest.Server)
	}{
		{"reboot", false, false, (*sshtest.Server).Drop},
		{"stall", false, false, (*sshtest.Server).Stall},
		{"reboot behind a bastion", true, false, (*sshtest.Server).Drop},
		{"stall behind a bastion", true, false, (*sshtest.Server).Stall},
		{"reboot of the bastion", true, true, (*sshtest.Server).Drop},
		{"stall of the bastion", true, true, (*sshtest.Server).Stall},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			started := make(chan struct{})
			node := sshtest.Start(t, sshtest.Config{Handler: func(ctx context.Context, r sshtest.Request) sshtest.Reply {
				if r.Name == "long" {
					return hang(started)(ctx, r)
				}
				return sshtest.Reply{Stdout: "back"}
			}})
			to, victim, hop := target(node), node, node.Addr
			if c.bastion {
				bastion := startBastion(t, sshtest.Config{}, map[string]*sshtest.Server{"node:22": node})
				if to, hop = behind(bastion, node), "node:22"; c.itsFault {
					victim, hop = bastion, "bastion "+bastion.Addr
				}
			}
			p := newPool(t)
			p.timeouts.keepalive, p.timeouts.silence = 50*time.Millisecond, 500*time.Millisecond
			h := connect(t, p, to)
			go func() {
				<-started
				c.fault(victim)
			}()

			_, err := h.Run(t.Context(), Script{Name: "long"})
			equal(t, "hop", wantError(t, err, Lost).Hop, hop)
			equal(t, "stdout", string(must(h.Run(t.Context(), Script{}))), "back")
			equal(t, "handshakes", node.Handshakes(), 2)
		})
	}
}

func TestQuietCommandOutlivesSilenceAndIdleLimits(t *testing.T) {
	t.Parallel()
	started, finish := make(chan struct{}), make(chan struct{})
	busy := sshtest.Start(t, sshtest.Config{Handler: func(context.Context, sshtest.Request) sshtest.Reply {
		close(started)
		<-finish
		return sshtest.Reply{}
	}})
	node := sshtest.Start(t, sshtest.Config{})
	bastion := startBastion(t, sshtest.Config{}, map[string]*sshtest.Server{"node:22": node})
	p := newPool(t)
	p.timeouts.keepalive, p.timeouts.silence, p.timeouts.idle = 20*time.Millisecond, 400*time.Millisecond, 300*time.Millisecond
	var quiet errgroup.Group
	h := connect(t, p, target(busy))
	quiet.Go(func() error {
		_, err := h.Run(t.Context(), Script{})
		return err
	})
	<-started

	// A node and then its bastion go idle, which takes longer than either limit.
	l := must(p.link(t.Context(), must(p.route(t.Context(), behind(bastion, node)))))
	l.release()
	<-l.via.ctx.Done()
	equal(t, "the node's end", context.Cause(l.ctx), errIdle)
	equal(t, "the bastion's end", context.Cause(l.via.ctx), errIdle)

	close(finish)
	equal(t, "error", quiet.Wait(), nil)
}

func TestCloseEndsEverything(t *testing.T) {
	started := make(chan struct{})
	s, p := sshtest.Start(t, sshtest.Config{Handler: hang(started)}), newPool(t)
	h := connect(t, p, target(s))
	go func() {
		<-started
		p.Close()
	}()
	_, err := h.Run(t.Context(), Script{})
	wantError(t, err, Lost)
	_, err = p.Connect(t.Context(), target(s))
	equal(t, "refused as closed", errors.Is(err, errClosed), true)
}
