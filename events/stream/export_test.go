package stream

import (
	"bytes"
	"context"
	"errors"
	"net"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/pawl/pawl/events"
)

// exported returns a log of several batches of an import, as read from a file.
func exported(ctx context.Context, t *testing.T, c *Client, reason string) (log []Record) {
	t.Helper()
	head := grow(ctx, t, c, "prod", Head{}, moves(importBatch, "")...)
	head = grow(ctx, t, c, "prod", head, moves(importBatch, reason)...)
	var file bytes.Buffer
	for _, r := range wantLog(ctx, t, c, "prod", head) {
		file.Write(append(r.Raw, "\r\n"...))
	}
	_, err := ReadExport(&file, func(r Record) { log = append(log, r) })
	check(t, err)
	return log
}

// A cutter is a connection that ends a context once one batch has gone through it.
type cutter struct {
	net.Conn
	cut       func()
	committed bool
}

func (c *cutter) InProcessConn() (net.Conn, error) { return c, nil }

func (c *cutter) Write(p []byte) (int, error) {
	if c.committed {
		c.cut()
		return 0, errors.Join(net.ErrClosed, c.Close())
	}
	c.committed = bytes.Contains(p, []byte("Nats-Batch-Commit"))
	return c.Conn.Write(p)
}

func TestHalfAnImportCountsAsDamageUntilItIsRepeated(t *testing.T) {
	ctx, source := open(t)
	log := exported(ctx, t, source, "")
	srv, c := another(ctx, t)
	pipe, err := srv.InProcessConn()
	check(t, err)
	cutCtx, cut := context.WithCancel(ctx)
	defer cut()
	conn, err := nats.Connect("", nats.InProcessServer(&cutter{Conn: pipe, cut: cut}), nats.NoReconnect())
	check(t, err)
	defer conn.Close()
	doomed, err := Open(ctx, conn)
	check(t, err)
	if added, err := doomed.Import(cutCtx, log); err == nil || added != importBatch {
		t.Fatalf("the import that was to be cut added %d events: %v", added, err)
	}

	if head, err := c.Replay(ctx, "prod", func(Record) {}); !errors.As(err, new(*DamageError)) {
		t.Errorf("a controller would go on from event %d: %v", head.Sequence, err)
	}
	if _, err := c.Import(ctx, log[:importBatch+1]); err == nil || !strings.Contains(err.Error(), "that the file does not have") {
		t.Errorf("importing less than the log once had: %v", err)
	}
	for _, want := range []int{importBatch, 0} {
		if added, err := c.Import(ctx, log); err != nil || added != want {
			t.Errorf("added %d events, want %d: %v", added, want, err)
		}
	}
	if head, err := c.Replay(ctx, "prod", func(Record) {}); err != nil || head.Hash != log[len(log)-1].Head.Hash || head.Torn() {
		t.Errorf("the head is %+v: %v", head, err)
	}
}

func TestImportKeepsToOneHistory(t *testing.T) {
	ctx, source := open(t)
	_, c := another(ctx, t)
	theirs, ours := exported(ctx, t, source, "theirs"), exported(ctx, t, c, "ours")
	if _, err := c.Import(ctx, theirs); err == nil || !strings.Contains(err.Error(), "from event 501 on") {
		t.Errorf("importing another history: %v", err)
	}
	if added, err := c.Import(ctx, ours[:3]); err != nil || added != 0 {
		t.Errorf("an older export added %d events: %v", added, err)
	}
	if head, err := c.Replay(ctx, "prod", func(Record) {}); err != nil || head.Hash != ours[len(ours)-1].Head.Hash {
		t.Errorf("the head is %+v: %v", head, err)
	}
}

func TestAnImportedRequestIsNotWorkedAgain(t *testing.T) {
	ctx, source := open(t)
	_, c := another(ctx, t)
	_, err := c.Import(ctx, wantLog(ctx, t, source, "prod", grow(ctx, t, source, "prod", Head{}, events.ProbeRequested{})))
	check(t, err)
	head, err := c.Replay(ctx, "prod", func(Record) {})
	check(t, err)
	grow(ctx, t, c, "prod", head, events.ProbeRequested{})

	taken := make(chan uint64, 2)
	stop := background(ctx, t, func(ctx context.Context) error {
		return c.Requests(ctx, quiet, events.Any, events.Probe, func(_ context.Context, e events.Event) error {
			taken <- e.Sequence
			return nil
		})
	})
	first := receive(ctx, t, taken)
	if stop(); first != 2 || len(taken) > 0 {
		t.Errorf("the probe was handed event %d, and %d more", first, len(taken))
	}
}
