package stream

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/synadia-io/orbit.go/jetstreamext"

	"github.com/pawl/pawl/events"
)

const (
	// appendTimeout is longer than the time after which NATS abandons a batch.
	appendTimeout = 15 * time.Second
	// maxAppends keeps a client below the limit of 50 open batches on a stream.
	maxAppends = 32
	// maxEvent is NATS's default limit on a message, so that any server can import
	// a log. headerRoom is the part of it that an event leaves free.
	maxEvent   = 1 << 20
	headerRoom = 1 << 10
)

// Head is the end of a cluster's log, as far as it has been read. The zero
// value is the head of an empty log.
type Head struct {
	Sequence uint64 `json:"sequence"`
	// Hash is the SHA-256 of the last event as stored. Each event holds the
	// hash of the one before, so it vouches for them all.
	Hash string `json:"hash"`
	// position is the last event's place in the stream, which clusters share.
	position uint64
	midBatch bool
}

// Torn reports whether only the beginning of the last batch was stored, for a head from
// [Client.Replay]. A single NATS server does that when the batch fills its store.
func (h Head) Torn() bool { return h.midBatch }

// Record is an event as the log stores it.
type Record struct {
	events.Event
	// Raw is the stored JSON, and Head the head of the log up to this event.
	Raw  []byte
	Head Head
}

// DamageError says where a log stops being trustworthy.
type DamageError struct {
	Cluster string `json:"cluster"`
	// Sequence is the first event that is missing or altered.
	Sequence uint64 `json:"sequence"`
	Reason   string `json:"reason"`
}

func (e *DamageError) Error() string {
	return fmt.Sprintf("the log of %s is damaged at event %d: %s", e.Cluster, e.Sequence, e.Reason)
}

// next checks that l is the event that follows h.
func (h Head) next(cluster string, l decodedMessage) (Record, error) {
	r := Record{Event: l.event, Raw: l.Data}
	if _, snapshot := r.Data.(events.SnapshotTaken); snapshot && h.Sequence == 0 && r.Sequence > 0 {
		h.Sequence, h.Hash = r.Sequence-1, r.Previous // what came before it is archived
	}
	want := h.Sequence + 1
	switch {
	case l.err != nil:
		return r, &DamageError{cluster, want, "it cannot be read: " + l.err.Error()}
	case r.Cluster != cluster:
		return r, &DamageError{cluster, want, "an event of another cluster stands in its place"}
	case r.Sequence != want:
		return r, &DamageError{cluster, want, fmt.Sprintf("event %d stands in its place", r.Sequence)}
	case r.Previous != h.Hash:
		return r, &DamageError{cluster, max(h.Sequence, 1), "its hash is not the one that the next event holds"}
	}
	r.Head = Head{Sequence: want, Hash: l.hash, position: l.Position, midBatch: l.MidBatch}
	return r, nil
}

// Append chains a batch of one cluster's events to head and stores all of them
// or none. It fails if the log has grown past head. After any error the batch
// may still have landed: replay to find out. An event that is too large for the
// log gives [nats.ErrMaxPayload]. A manifest's free text is logged by digest.
func (c *Client) Append(ctx context.Context, head Head, batch []events.Event) (Head, error) {
	if len(batch) == 0 {
		return head, nil
	}
	batch, err := c.seal(ctx, batch)
	if err != nil {
		return head, err
	}
	cluster := batch[0].Cluster
	next := head
	msgs := make([]*nats.Msg, len(batch))
	for i, e := range batch {
		if e.Cluster != cluster || e.Sequence != next.Sequence+1 {
			return head, fmt.Errorf("event %d of %s cannot follow event %d of %s", e.Sequence, e.Cluster, next.Sequence, cluster)
		}
		e.Previous = next.Hash
		msgs[i], err = message(e.LogSubject(), e)
		if err != nil {
			return head, err
		}
		if size := int64(len(msgs[i].Data)); size > min(maxEvent, c.conn.MaxPayload())-headerRoom {
			return head, fmt.Errorf("event %d of %s, a %s of %d bytes: %w", e.Sequence, cluster, e.Data.Type(), size, nats.ErrMaxPayload)
		}
		next = Head{Sequence: e.Sequence, Hash: hash(msgs[i].Data)}
	}
	if err := ctx.Err(); err != nil {
		return head, err
	}
	// A command stops as soon as it sees its last event, which can be before the acknowledgement
	// arrives here. The checkpoint must still be written.
	ctx, cancel := withShutdownGrace(ctx)
	defer cancel()
	next, err = c.commit(ctx, cluster, head, msgs, next)
	if err == nil && slices.ContainsFunc(batch, needsCheckpoint) {
		err = c.writeCheckpoint(ctx, cluster, next)
	}
	return next, err
}

// commit stores the messages that lead from one head to the next.
func (c *Client) commit(ctx context.Context, cluster string, head Head, msgs []*nats.Msg, next Head) (Head, error) {
	// The timeout starts only once a slot is free, because a batch that is abandoned halfway still
	// occupies a slot on the server.
	if err := c.appends.Acquire(ctx, 1); err != nil {
		return head, err
	}
	defer c.appends.Release(1)
	msgs[0].Header.Set(jetstream.ExpectedLastSubjSeqHeader, strconv.FormatUint(head.position, 10))
	msgs[0].Header.Set(jetstream.ExpectedLastSubjSeqSubjHeader, events.LogSubjects(cluster))
	ack, err := c.publishBatch(ctx, msgs)
	err = recordWrite(ctx, logStream, err)
	if err != nil {
		return head, fmt.Errorf("appending to the log of %s: %w", cluster, err)
	}
	next.position = ack.Sequence
	return next, nil
}

// publishBatch returns when ctx ends. The library awaits its first acknowledgement
// without regard to ctx, but then sends no commit.
func (c *Client) publishBatch(ctx context.Context, msgs []*nats.Msg) (*jetstreamext.BatchAck, error) {
	ctx, cancel := context.WithTimeout(ctx, appendTimeout)
	defer cancel()
	var ack *jetstreamext.BatchAck
	done := make(chan error, 1)
	go func() {
		var err error
		ack, err = jetstreamext.PublishMsgBatch(ctx, c.js, msgs)
		done <- err
	}()
	select {
	case err := <-done:
		return ack, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
