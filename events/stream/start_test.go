package stream

import (
	"bytes"
	"context"
	"errors"
	"io"
	"testing"

	"github.com/pawl/pawl/events"
)

var snapshot = []events.Data{events.SnapshotTaken{Format: 1, Parts: 1}, events.SnapshotPart{Text: "{}"}}

func records(ctx context.Context, t *testing.T, c *Client, after Head) (log []Record) {
	t.Helper()
	_, err := c.ReplayAfter(ctx, "prod", after, func(r Record) { log = append(log, r) })
	check(t, err)
	return log
}

func TestAnArchivedLogBeginsAtItsSnapshotAndJoinsItsArchive(t *testing.T) {
	ctx, c := open(t)
	other := grow(ctx, t, c, "dev", Head{}, moves(3, "")...)
	head := grow(ctx, t, c, "prod", Head{}, moves(5, "")...)
	head = grow(ctx, t, c, "prod", grow(ctx, t, c, "prod", head, snapshot...), moves(2, "")...)
	whole := wantLog(ctx, t, c, "prod", head)

	from, err := c.BeforeSnapshot(ctx, "prod", 1)
	check(t, err)
	if tail := records(ctx, t, c, from); len(tail) != 4 || tail[0].Sequence != 6 {
		t.Fatalf("from the snapshot there are %d events", len(tail))
	}
	if from, err := c.BeforeSnapshot(ctx, "prod", 2); err != nil || from != (Head{}) {
		t.Errorf("for another format it starts at %+v, with error %v", from, err)
	}

	if c.DropBefore(ctx, whole[4]) == nil {
		t.Fatal("the log may begin at any event")
	}
	check(t, c.DropBefore(ctx, whole[5]))
	head = grow(ctx, t, c, "prod", head, moves(1, "")...)
	left := records(ctx, t, c, Head{})
	if len(left) != 5 || left[4].Head != head {
		t.Fatalf("%d events are left", len(left))
	}
	wantLog(ctx, t, c, "dev", other)

	// What is left moves by itself, or after its archive, but not across a gap.
	for _, first := range [][]Record{nil, whole[:5], whole[:3]} {
		_, elsewhere := another(ctx, t)
		_, err := elsewhere.Import(ctx, first)
		check(t, err)
		if added, err := elsewhere.Import(ctx, left); (err == nil) != (len(first) != 3) || err == nil && (added != 5 || len(records(ctx, t, elsewhere, Head{})) != len(first)+5) {
			t.Errorf("after %d events, %d were added, with error %v", len(first), added, err)
		}
	}
}

func TestALogThatIsSetAsideBeginsAnew(t *testing.T) {
	ctx, c := open(t)
	other := grow(ctx, t, c, "dev", Head{}, moves(3, "")...)
	old := grow(ctx, t, c, "prod", grow(ctx, t, c, "prod", Head{}, moves(5, "")...), snapshot...)

	full := errors.New("the disk is full")
	if err := c.SetAside(ctx, "prod", events.LogSetAside{}, func(func(io.Writer) error) error { return full }); !errors.Is(err, full) {
		t.Fatalf("got %v", err)
	}
	wantLog(ctx, t, c, "prod", old)

	var kept bytes.Buffer
	check(t, c.SetAside(ctx, "prod", events.LogSetAside{}, func(write func(io.Writer) error) error { return write(&kept) }))
	if head, err := ReadExport(&kept, func(Record) {}); err != nil || head.Hash != old.Hash {
		t.Errorf("what was kept ends at %+v, with error %v", head, err)
	}
	if _, err := c.Append(ctx, old, following("prod", old, moves(1, "")...)); err == nil {
		t.Error("the old log can still grow")
	}
	if from, err := c.BeforeSnapshot(ctx, "prod", 1); err != nil || from != (Head{}) {
		t.Errorf("the old log's snapshot is used: %+v, with error %v", from, err)
	}

	background(ctx, t, c.ServeLog)
	empty, err := Visit(c.conn).Replay(ctx, "prod", func(r Record) { t.Errorf("event %d is still there", r.Sequence) })
	check(t, err)
	wantLog(ctx, t, c, "prod", grow(ctx, t, c, "prod", empty, moves(2, "anew")...))
	wantLog(ctx, t, c, "dev", other)
}
