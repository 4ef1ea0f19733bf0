package stream

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/pawl/pawl/events"
)

// A log need not be read from its first event. It can be read from a snapshot, what comes
// before a snapshot can be archived, and a log that is damaged can be set aside for a new one.

// lastOf returns a cluster's latest event of the same type as some data, and its position. That is zero if there is none.
func (c *Client) lastOf(ctx context.Context, cluster string, like events.Data) (e events.Event, position uint64, _ error) {
	msg, err := c.last(ctx, logStream, events.Event{Cluster: cluster, Data: like}.LogSubject())
	if msg == nil || e.UnmarshalJSON(msg.Data) != nil || e.Data.Type() != like.Type() {
		return events.Event{}, 0, err
	}
	return e, msg.Position, nil
}

// BeforeSnapshot returns the head after which a log's latest snapshot begins, if that has a format. Otherwise it returns the zero head.
func (c *Client) BeforeSnapshot(ctx context.Context, cluster string, format int) (Head, error) {
	e, position, err := c.lastOf(ctx, cluster, events.SnapshotTaken{})
	if taken, _ := e.Data.(events.SnapshotTaken); position < 2 || taken.Format != format {
		return Head{}, err
	}
	_, start, err := c.lastOf(ctx, cluster, events.LogSetAside{})
	if err != nil || start > position {
		return Head{}, err
	}
	return Head{Sequence: e.Sequence - 1, Hash: e.Previous, position: position - 1}, nil
}

// ErrNoPurge means that the log's stream was made so that nothing can ever leave it.
var ErrNoPurge = errors.New("the stream " + logStream + " was made with deny_purge, which NATS cannot take back")

// CheckPurge returns [ErrNoPurge] if [Client.DropBefore] cannot work.
func (c *Client) CheckPurge(ctx context.Context) error {
	log, err := c.stream(ctx, logStream)
	if err == nil && log.CachedInfo().Config.DenyPurge {
		return ErrNoPurge
	}
	return err
}

// DropBefore deletes all of a cluster's log that comes before a snapshot from [Client.Replay]. The log then begins with that.
func (c *Client) DropBefore(ctx context.Context, snapshot Record) error {
	if _, ok := snapshot.Data.(events.SnapshotTaken); !ok || snapshot.Head.position < 2 {
		return fmt.Errorf("the log of %s cannot begin at event %d", snapshot.Cluster, snapshot.Sequence)
	}
	log, err := c.stream(ctx, logStream)
	if err != nil {
		return err
	}
	return log.Purge(ctx, jetstream.WithPurgeSubject(events.LogSubjects(snapshot.Cluster)), jetstream.WithPurgeSequence(snapshot.Head.position))
}

// SetAside has a cluster's log begin anew. It first gives keep a function that writes out every message of the old one, unchecked.
func (c *Client) SetAside(ctx context.Context, cluster string, why events.LogSetAside, keep func(write func(io.Writer) error) error) error {
	x, err := c.reader.extent(ctx, cluster, extentRequest{Start: true})
	if err != nil {
		return fmt.Errorf("reading the log of %s: %w", cluster, err)
	}
	if err := keep(func(w io.Writer) error { return c.dump(ctx, cluster, x, w) }); err != nil {
		return err
	}
	mark := events.Event{ID: newID(), Source: events.CLI, Cluster: cluster, Time: time.Now(), Data: why}
	msg, err := message(mark.LogSubject(), mark)
	if err != nil {
		return err
	}
	msg.Header.Set(jetstream.ExpectedLastSubjSeqHeader, strconv.FormatUint(x.End, 10))
	msg.Header.Set(jetstream.ExpectedLastSubjSeqSubjHeader, events.LogSubjects(cluster))
	if _, err := c.js.PublishMsg(ctx, msg); err != nil {
		return fmt.Errorf("setting the log of %s aside: %w", cluster, err)
	}
	// Until the noted head is gone too, the new log counts as cut short.
	return c.writeCheckpoint(ctx, cluster, Head{})
}

// KeepSetAside gives keep a function that writes out the logs that were set aside, with the events that say so, if there are any.
func (c *Client) KeepSetAside(ctx context.Context, cluster string, keep func(write func(io.Writer) error) error) error {
	x, err := c.reader.extent(ctx, cluster, extentRequest{Start: true})
	if err != nil || x.Start == 0 {
		return err
	}
	return keep(func(w io.Writer) error { return c.dump(ctx, cluster, extent{End: x.Start}, w) })
}

func (c *Client) dump(ctx context.Context, cluster string, x extent, w io.Writer) error {
	for page, err := range c.pages(ctx, cluster, x.Start, x.End) {
		if err != nil {
			return fmt.Errorf("reading the log of %s: %w", cluster, err)
		}
		for _, l := range page {
			if l.Stray {
				continue
			}
			if _, err := fmt.Fprintf(w, "%s\n", l.Data); err != nil {
				return err
			}
		}
	}
	return nil
}
