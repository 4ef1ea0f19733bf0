package services_test

import (
	"bytes"
	"context"
	"log/slog"
	"net"
	"strings"
	"sync"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/controller"
)

func TestASecondStoreIsLockedOutAndToldTheHolder(t *testing.T) {
	h, ada, bob := newHosts(t), newStore(t), newStore(t)
	release := hold(t, h.cp1, events.Prepare)
	run := ada.ask(h.desire())
	midStep(ada, h.cp1, events.Prepare)

	rival := h.desire()
	rival.Actor = events.Actor{User: "bob"}
	result := bob.ends(bob.ask(rival), events.LockedOut, events.OwnedByAnother)

	if f := result.Failures; len(f) != 1 || !strings.Contains(f[0].Fault.Message, "run "+run+", started by ada@laptop") {
		t.Errorf("the failures do not name the holder: %+v", f)
	}
	if owner := h.cp1.Owner(); !strings.HasPrefix(owner, ada.StoreID()+"/"+run+" ") {
		t.Errorf("the loser has left the lock as %q", owner)
	}
	release()
	ada.ends(run, events.Done, "")
	h.wantBuiltOnce(ada)
}

// A freezer is a connection that stops in the act of committing its first append.
type freezer struct {
	net.Conn
	freeze func()
	thawed <-chan struct{}
}

func (f *freezer) InProcessConn() (net.Conn, error) { return f, nil }

func (f *freezer) Write(p []byte) (int, error) {
	if bytes.Contains(p, []byte("Nats-Batch-Commit")) {
		f.freeze()
		<-f.thawed
	}
	return f.Conn.Write(p)
}

func TestAFrozenControllerCannotAppendAfterItsSuccessor(t *testing.T) {
	h, s := newHosts(t), openStore(t)
	pipe, err := s.server.InProcessConn()
	check(t, err)
	// It does nothing more once frozen, but its write is still on its way.
	awake, freeze := context.WithCancel(s.ctx)
	defer freeze()
	thawed := make(chan struct{})
	thaw := sync.OnceFunc(func() { close(thawed) })
	defer thaw()
	conn := s.connect(nats.InProcessServer(&freezer{pipe, freeze, thawed}), nats.CustomInboxPrefix("frozen"))
	go func() {
		_ = controller.Run(awake, controller.Config{Conn: conn, Name: leader, Log: slog.New(slog.DiscardHandler)})
	}()
	id, err := s.Desire(s.ctx, cluster, h.desire())
	check(t, err)
	<-awake.Done()

	s.start()
	run := await(s, func(e events.Event, _ events.RunStarted) bool { return e.Cause == id }).Run
	replies, err := s.conn.SubscribeSync("frozen.>")
	check(t, err)
	check(t, s.conn.Flush())
	thaw()
	for refused := false; !refused; {
		reply, err := replies.NextMsgWithContext(s.ctx)
		check(t, err)
		refused = bytes.Contains(reply.Data, []byte("wrong last sequence"))
	}

	s.ends(run, events.Done, "")
	h.wantBuiltOnce(s)
	if n := count(s, func(events.Event, events.RunStarted) bool { return true }); n != 1 {
		t.Errorf("one request started %d runs", n)
	}
}
