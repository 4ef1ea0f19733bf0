package stream

import (
	"context"
	"testing"

	"github.com/pawl/pawl/events"
)

func wantNoted(ctx context.Context, t *testing.T, c *Client, want Head) {
	t.Helper()
	if got, err := c.readCheckpoint(ctx, "prod"); err != nil || got.Sequence != want.Sequence || got.Hash != want.Hash {
		t.Fatalf("the noted head is %+v, with error %v; want %+v", got, err, want)
	}
}

// A command stops its controller as soon as it sees the event that it waits for.
func TestTheHeadIsNotedThoughTheWriterIsStoppedAtOnce(t *testing.T) {
	ctx, c := open(t)
	var head Head
	for range 10 {
		for _, last := range []events.Data{events.RunFinished{}, events.Paused{}, events.Resumed{}, events.DesiredRefused{}} {
			writing, stop := context.WithCancel(ctx)
			go func(from Head) {
				defer stop()
				_ = c.Follow(ctx, "prod", from, func(Record) bool { return false }) // the append shows what went wrong
			}(head)
			batch := following("prod", head, last)
			batch[0].Run = "run"
			var err error
			head, err = c.Append(writing, head, batch)
			check(t, err)
			wantNoted(ctx, t, c, head)
		}
	}
}

func TestANoteNeverMovesBack(t *testing.T) {
	ctx, c := open(t)
	earlier := grow(ctx, t, c, "prod", Head{}, events.Paused{})
	head := grow(ctx, t, c, "prod", earlier, events.Resumed{})
	check(t, c.Checkpoint(ctx, "prod", earlier))
	wantNoted(ctx, t, c, head)
}

func TestANoteThatIsNoHeadStopsNothing(t *testing.T) {
	ctx, c := open(t)
	heads, err := c.js.KeyValue(ctx, headsBucket)
	check(t, err)
	head := grow(ctx, t, c, "prod", Head{}, events.RunFinished{})
	put := func(value string) func() error {
		return func() error {
			_, err := heads.PutString(ctx, "prod", value)
			return err
		}
	}
	for _, spoil := range []func() error{
		func() error { return heads.Delete(ctx, "prod") },
		func() error { return heads.Purge(ctx, "prod") },
		put(""), put("junk"), put(`{"sequence":9}`),
	} {
		check(t, spoil())
		wantLog(ctx, t, c, "prod", head)
		check(t, c.Checkpoint(ctx, "prod", head))
		wantNoted(ctx, t, c, head)
	}
}
