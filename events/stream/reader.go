package stream

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/synadia-io/orbit.go/jetstreamext"
	"golang.org/x/sync/errgroup"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// pageSize is how many events one read asks for.
const pageSize = 2000

// ShortQueues is an option for every connection. Each open question and claim has a subscription, and by
// default each of those takes 512 KiB at once. A queue must hold a whole page; what else overflows is asked for again.
func ShortQueues() nats.Option { return nats.SyncQueueLen(2 * pageSize) }

// A reader fetches what a log stores, and checks none of it.
type reader interface {
	extent(ctx context.Context, cluster string, ask extentRequest) (extent, error)
	// page returns some of the cluster's messages from a position on.
	page(ctx context.Context, cluster string, from uint64) ([]storedMessage, error)
	clusters(ctx context.Context) ([]string, error)
}

// storedMessage is a message and its place in the stream, as the JetStream API names them.
type storedMessage struct {
	Position uint64 `json:"seq"`
	Data     []byte `json:"data,omitempty"`
	// Stray marks a message that is no part of the log.
	Stray bool `json:"stray,omitempty"`
	// MidBatch marks a message that was not the last of its batch.
	MidBatch bool `json:"midBatch,omitempty"`
}

type extentRequest struct {
	// Start asks for that too. Only a read from the beginning needs it.
	Start bool `json:"start,omitempty"`
}

// An extent is how far a cluster's log reaches.
type extent struct {
	// Start is the position after which it begins, if an earlier log was set aside.
	Start uint64 `json:"start,omitempty"`
	// End is the position of its last message.
	End uint64 `json:"end"`
	// Checkpoint is an earlier head of the log, which is recorded outside it.
	Checkpoint Head `json:"anchor"`
}

// directReader reads through the JetStream API.
type directReader struct{ *Client }

func (d directReader) extent(ctx context.Context, cluster string, ask extentRequest) (x extent, err error) {
	// The checkpoint is read first, so that it is never past the end of an undamaged log.
	x.Checkpoint, err = d.readCheckpoint(ctx, cluster)
	if err != nil {
		return x, err
	}
	if ask.Start {
		if _, x.Start, err = d.lastOf(ctx, cluster, events.LogSetAside{}); err != nil {
			return x, err
		}
	}
	end, err := d.last(ctx, logStream, events.LogSubjects(cluster))
	if end != nil {
		x.End = end.Position
	}
	return x, err
}

func (d directReader) page(ctx context.Context, cluster string, from uint64) ([]storedMessage, error) {
	if err := d.pageReads.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer d.pageReads.Release(1)
	return hedgedRead(ctx, func(ctx context.Context) ([]storedMessage, error) { return d.batch(ctx, cluster, from) })
}

func (d directReader) batch(ctx context.Context, cluster string, from uint64) (page []storedMessage, err error) {
	msgs, err := jetstreamext.GetBatch(ctx, d.js, logStream, pageSize, jetstreamext.GetBatchSeq(from),
		jetstreamext.GetBatchSubject(events.LogSubjects(cluster)), jetstreamext.GetBatchMaxBytes(8*maxPart))
	if err != nil {
		return nil, err
	}
	for msg, err := range msgs {
		if errors.Is(err, jetstreamext.ErrNoMessages) {
			break
		}
		if err != nil {
			return nil, err
		}
		// NATS lets any client name any subject for a reply, so an acknowledgement can land in the
		// log. A real event is never taken for one, since it has a content type or at least decodes.
		stray := msg.Header.Get(contentType) == "" && json.Unmarshal(msg.Data, new(events.Event)) != nil
		midBatch := msg.Header.Get(jetstreamext.BatchIDHeader) != "" && msg.Header.Get(jetstreamext.BatchCommitHeader) == ""
		page = append(page, storedMessage{msg.Sequence, msg.Data, stray, midBatch})
	}
	return page, ctx.Err()
}

func (d directReader) clusters(ctx context.Context) (names []string, err error) {
	for stream, subjects := range map[string]string{logStream: events.LogSubjects(events.Any), "KV_" + headsBucket: headSubject(events.Any)} {
		s, err := d.stream(ctx, stream)
		if err != nil {
			return nil, err
		}
		info, err := s.Info(ctx, jetstream.WithSubjectFilter(subjects))
		if err != nil {
			return nil, err
		}
		for subject := range info.State.Subjects {
			names = append(names, clusterOf(subject))
		}
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return !desired.ValidName(name) }), nil
}

// controllerReader reads through a controller.
type controllerReader struct{ *Client }

var (
	askExtent   = Question[extentRequest, extent]{"log.extent"}
	askPage     = Question[uint64, []storedMessage]{"log.page"}
	askClusters = Question[struct{}, []string]{"clusters"}
)

func (a controllerReader) extent(ctx context.Context, cluster string, ask extentRequest) (extent, error) {
	return askExtent.askWithTimeout(ctx, a.Client, cluster, ask)
}

func (a controllerReader) page(ctx context.Context, cluster string, from uint64) ([]storedMessage, error) {
	return askPage.askWithTimeout(ctx, a.Client, cluster, from)
}

func (a controllerReader) clusters(ctx context.Context) ([]string, error) {
	return askClusters.askWithTimeout(ctx, a.Client, events.Fleet, struct{}{})
}

// ServeLog reads the log for the clients of [Visit], until ctx ends.
func (c *Client) ServeLog(ctx context.Context) error {
	g, ctx := errgroup.WithContext(ctx)
	g.Go(func() error { return askPage.serveAny(ctx, c, HasLog, c.reader.page) })
	g.Go(func() error { return askExtent.serveAny(ctx, c, HasLog, c.reader.extent) })
	g.Go(func() error {
		return askClusters.ServeFleet(ctx, c, func(ctx context.Context, _ struct{}) ([]string, error) { return c.reader.clusters(ctx) })
	})
	return g.Wait()
}
