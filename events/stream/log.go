package stream

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/synadia-io/orbit.go/jetstreamext"

	"github.com/pawl/pawl/events"
)

// replayBatch is how many events one request of a replay asks for.
const replayBatch = 2000

// Head is the end of a cluster's log, as far as it has been read. The zero
// value is the head of an empty log.
type Head struct {
	Sequence uint64 `json:"sequence"`
	// Hash is the SHA-256 of the last event as stored. Each event holds the
	// hash of the one before, so it vouches for them all.
	Hash string `json:"hash"`
	// position is the last event's place in the stream, which clusters share.
	position uint64
}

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

// next checks that raw is the event that follows h.
func (h Head) next(cluster string, raw []byte, position uint64) (Record, error) {
	r := Record{Raw: raw}
	want := h.Sequence + 1
	switch err := r.UnmarshalJSON(raw); {
	case err != nil:
		return r, &DamageError{cluster, want, "it cannot be read: " + err.Error()}
	case r.Sequence != want:
		return r, &DamageError{cluster, want, fmt.Sprintf("event %d stands in its place", r.Sequence)}
	case r.Previous != h.Hash:
		return r, &DamageError{cluster, max(h.Sequence, 1), "its hash is not the one that the next event holds"}
	}
	r.Head = Head{Sequence: want, Hash: hash(raw), position: position}
	return r, nil
}

// Append chains a batch of one cluster's events to head and stores all of them
// or none. It fails if the log has grown past head. After any error the batch
// may still have landed: replay to find out.
func (c *Client) Append(ctx context.Context, head Head, batch []events.Event) (Head, error) {
	if len(batch) == 0 {
		return head, nil
	}
	cluster := batch[0].Cluster
	next, milestone := head, false
	msgs := make([]*nats.Msg, len(batch))
	for i, e := range batch {
		if e.Cluster != cluster || e.Sequence != next.Sequence+1 {
			return head, fmt.Errorf("event %d of %s cannot follow event %d of %s", e.Sequence, e.Cluster, next.Sequence, cluster)
		}
		e.Previous = next.Hash
		var err error
		if msgs[i], err = message(e.LogSubject(), e); err != nil {
			return head, err
		}
		next = Head{Sequence: e.Sequence, Hash: hash(msgs[i].Data)}
		switch e.Data.(type) {
		case events.RunStarted, events.RunFinished:
			milestone = true
		}
	}
	msgs[0].Header.Set(jetstream.ExpectedLastSubjSeqHeader, strconv.FormatUint(head.position, 10))
	msgs[0].Header.Set(jetstream.ExpectedLastSubjSeqSubjHeader, events.LogSubjects(cluster))
	ack, err := jetstreamext.PublishMsgBatch(ctx, c.js, msgs)
	if err != nil {
		return head, fmt.Errorf("appending to the log of %s: %w", cluster, err)
	}
	next.position = ack.Sequence
	if milestone {
		return next, c.anchor(ctx, cluster, next)
	}
	return next, nil
}

// anchor notes a head outside the log. JetStream cuts a corrupt file short in
// silence, and a chain cannot show that its own end is missing.
func (c *Client) anchor(ctx context.Context, cluster string, head Head) error {
	value, err := json.Marshal(head)
	if err == nil {
		_, err = c.heads.Put(ctx, cluster, value)
	}
	if err != nil {
		return fmt.Errorf("noting the head of %s: %w", cluster, err)
	}
	return nil
}

func (c *Client) anchored(ctx context.Context, cluster string) (head Head, err error) {
	entry, err := c.heads.Get(ctx, cluster)
	if errors.Is(err, jetstream.ErrKeyNotFound) {
		return Head{}, nil
	}
	if err == nil {
		err = json.Unmarshal(entry.Value(), &head)
	}
	if err != nil {
		return head, fmt.Errorf("reading the noted head of %s: %w", cluster, err)
	}
	return head, nil
}

// Replay passes each event of a cluster's log to visit, in order, and returns
// the head. It checks the chain as it goes, and stops with a [*DamageError]
// where it breaks.
func (c *Client) Replay(ctx context.Context, cluster string, visit func(Record)) (Head, error) {
	anchor, err := c.anchored(ctx, cluster)
	if err != nil {
		return Head{}, err
	}
	var head Head
	for more := true; more; {
		var batch []*jetstream.RawStreamMsg
		if batch, more, err = c.read(ctx, cluster, head.position+1); err != nil {
			return head, fmt.Errorf("reading the log of %s after event %d: %w", cluster, head.Sequence, err)
		}
		for _, msg := range batch {
			r, err := head.next(cluster, msg.Data, msg.Sequence)
			if err != nil {
				return head, err
			}
			if r.Sequence == anchor.Sequence && r.Head.Hash != anchor.Hash {
				return head, &DamageError{cluster, r.Sequence, "its hash is not the one noted when it was written"}
			}
			head = r.Head
			visit(r)
		}
	}
	if head.Sequence < anchor.Sequence {
		reason := fmt.Sprintf("the log ends here, and it once reached event %d", anchor.Sequence)
		return head, &DamageError{cluster, head.Sequence + 1, reason}
	}
	return head, nil
}

// read returns some of the cluster's events from a position on, and whether
// there may be more.
func (c *Client) read(ctx context.Context, cluster string, from uint64) (batch []*jetstream.RawStreamMsg, more bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	msgs, err := jetstreamext.GetBatch(ctx, c.js, logStream, replayBatch, jetstreamext.GetBatchSeq(from),
		jetstreamext.GetBatchSubject(events.LogSubjects(cluster)), jetstreamext.GetBatchMaxBytes(16*maxPart))
	if err != nil {
		return nil, false, err
	}
	for msg, err := range msgs {
		if errors.Is(err, jetstreamext.ErrNoMessages) {
			return batch, false, nil
		}
		if err != nil {
			return nil, false, err
		}
		batch = append(batch, msg)
	}
	// Only the server's "no messages" ends a log: silence does not.
	return batch, true, ctx.Err()
}

// Follow passes each event after head to visit as it is stored, until visit
// returns false or ctx ends.
func (c *Client) Follow(ctx context.Context, cluster string, head Head, visit func(Record) bool) error {
	consumer, err := c.log.OrderedConsumer(ctx, jetstream.OrderedConsumerConfig{
		FilterSubjects:    []string{events.LogSubjects(cluster)},
		DeliverPolicy:     jetstream.DeliverByStartSequencePolicy,
		OptStartSeq:       head.position + 1,
		InactiveThreshold: 30 * time.Second,
	})
	if err != nil {
		return fmt.Errorf("following the log of %s: %w", cluster, err)
	}
	return drain(ctx, consumer, func(msg jetstream.Msg) (bool, error) {
		meta, err := msg.Metadata()
		if err != nil {
			return false, err
		}
		r, err := head.next(cluster, msg.Data(), meta.Sequence.Stream)
		if err != nil {
			return false, err
		}
		head = r.Head
		return visit(r), nil
	})
}

// Clusters lists, in order, the clusters that have or once had a log.
func (c *Client) Clusters(ctx context.Context) ([]string, error) {
	// Asking a fresh handle leaves the shared one's cached state alone.
	log, err := c.js.Stream(ctx, logStream)
	if err != nil {
		return nil, err
	}
	info, err := log.Info(ctx, jetstream.WithSubjectFilter(events.LogSubjects(events.Any)))
	if err != nil {
		return nil, fmt.Errorf("listing clusters: %w", err)
	}
	names, err := c.heads.Keys(ctx)
	if err != nil && !errors.Is(err, jetstream.ErrNoKeysFound) {
		return nil, fmt.Errorf("listing clusters: %w", err)
	}
	for subject := range maps.Keys(info.State.Subjects) {
		names = append(names, clusterOf(subject))
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// clusterOf returns the third token, where every subject of pawl's has the cluster.
func clusterOf(subject string) string { return strings.Split(subject, ".")[2] }

// drain passes a consumer's messages to handle until it says to stop or ctx ends.
func drain(ctx context.Context, consumer jetstream.Consumer, handle func(jetstream.Msg) (more bool, err error)) error {
	msgs, err := consumer.Messages(jetstream.WithMessagesErrOnMissingHeartbeat(false))
	if err != nil {
		return err
	}
	defer msgs.Stop()
	for {
		msg, err := msgs.Next(jetstream.NextContext(ctx))
		if err != nil {
			return err
		}
		if more, err := handle(msg); err != nil || !more {
			return err
		}
	}
}
