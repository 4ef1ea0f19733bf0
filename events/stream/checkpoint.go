package stream

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/pawl/pawl/events"
)

// shutdownGrace is how long a write may go on once its writer has been told to stop.
const shutdownGrace = 5 * time.Second

func headSubject(cluster string) string { return "$KV." + headsBucket + "." + cluster }

// needsCheckpoint reports whether the head must be checkpointed after an event: the log may
// end there for a long time, or an operator is told that the event is stored.
func needsCheckpoint(e events.Event) bool {
	switch e.Data.(type) {
	case events.RunStarted, events.RunFinished, events.Paused, events.Resumed, events.Interrupted, events.DesiredRefused:
		return true
	}
	return e.Run == ""
}

// Checkpoint records a head from [Client.Replay] or [Client.Append], unless the same or a
// later one is recorded. It still does so if ctx has ended.
func (c *Client) Checkpoint(ctx context.Context, cluster string, head Head) error {
	if head.Sequence == 0 || head.Torn() {
		return nil
	}
	ctx, cancel := withShutdownGrace(ctx)
	defer cancel()
	checkpoint, err := c.readCheckpoint(ctx, cluster)
	if err != nil || checkpoint.Sequence >= head.Sequence {
		return err
	}
	return c.writeCheckpoint(ctx, cluster, head)
}

// writeCheckpoint records a head outside the log. JetStream silently truncates a corrupt file,
// and a hash chain cannot show that its own end is missing.
func (c *Client) writeCheckpoint(ctx context.Context, cluster string, head Head) error {
	value, _ := json.Marshal(head) // plain data
	writing, cancel := context.WithTimeout(ctx, appendTimeout)
	defer cancel()
	_, err := c.js.Publish(writing, headSubject(cluster), value)
	err = recordWrite(ctx, headsBucket, err)
	if err != nil {
		return fmt.Errorf("noting the head of %s: %w", cluster, err)
	}
	return nil
}

// readCheckpoint returns the head that was last recorded, or the zero head. A value that is
// not a head, such as the empty one that nats kv del leaves, is no sign of damage, and the
// next checkpoint replaces it.
func (c *Client) readCheckpoint(ctx context.Context, cluster string) (Head, error) {
	msg, err := c.last(ctx, "KV_"+headsBucket, headSubject(cluster))
	if err != nil {
		return Head{}, fmt.Errorf("reading the noted head of %s: %w", cluster, err)
	}
	var head Head
	if msg != nil && json.Unmarshal(msg.Data, &head) == nil && head.Hash != "" {
		return head, nil
	}
	return Head{}, nil
}

// withShutdownGrace returns a context that ends a little after ctx does.
func withShutdownGrace(ctx context.Context) (context.Context, context.CancelFunc) {
	extended, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(shutdownGrace, cancel) })
	return extended, func() { stop(); cancel() }
}
