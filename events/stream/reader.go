package stream

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/synadia-io/orbit.go/jetstreamext"
	"golang.org/x/sync/errgroup"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// pageSize is how many events one read asks for.
const pageSize = 2000

// A reader fetches what a log stores, and checks none of it.
type reader interface {
	extent(ctx context.Context, cluster string) (extent, error)
	// page returns some of the cluster's messages from a position on.
	page(ctx context.Context, cluster string, from uint64) ([]stored, error)
	clusters(ctx context.Context) ([]string, error)
}

// stored is a message and its place in the stream, as the JetStream API names them.
type stored struct {
	Position uint64 `json:"seq"`
	Data     []byte `json:"data,omitempty"`
	// Stray marks a message that is no part of the log.
	Stray bool `json:"stray,omitempty"`
	// MidBatch marks one that was not the last of its batch.
	MidBatch bool `json:"midBatch,omitempty"`
}

// An extent is how far a cluster's log reaches.
type extent struct {
	// End is the position of its last message.
	End uint64 `json:"end"`
	// Anchor is a head that it had at some time, noted outside it.
	Anchor Head `json:"anchor"`
}

// direct reads through the JetStream API.
type direct struct{ *Client }

func (d direct) extent(ctx context.Context, cluster string) (x extent, err error) {
	// In this order, the anchor is never past the end of a whole log.
	x.Anchor, err = d.noted(ctx, cluster)
	if err != nil {
		return x, err
	}
	end, err := d.last(ctx, logStream, events.LogSubjects(cluster))
	if end != nil {
		x.End = end.Position
	}
	return x, err
}

func (d direct) page(ctx context.Context, cluster string, from uint64) ([]stored, error) {
	if err := d.pageReads.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer d.pageReads.Release(1)
	return insist(ctx, func(ctx context.Context) ([]stored, error) { return d.batch(ctx, cluster, from) })
}

func (d direct) batch(ctx context.Context, cluster string, from uint64) (page []stored, err error) {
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
		// NATS lets any client name any subject for a reply, so an acknowledgement
		// can land in the log. Nothing that was ever an event passes for one.
		stray := msg.Header.Get(contentType) == "" && json.Unmarshal(msg.Data, new(events.Event)) != nil
		midBatch := msg.Header.Get(jetstreamext.BatchIDHeader) != "" && msg.Header.Get(jetstreamext.BatchCommitHeader) == ""
		page = append(page, stored{msg.Sequence, msg.Data, stray, midBatch})
	}
	return page, ctx.Err()
}

func (d direct) clusters(ctx context.Context) (names []string, err error) {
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

// asking reads through a controller.
type asking struct{ *Client }

var (
	askExtent   = Question[struct{}, extent]{"log.extent"}
	askPage     = Question[uint64, []stored]{"log.page"}
	askClusters = Question[struct{}, []string]{"clusters"}
)

// fleet stands in a subject for all clusters. It is no cluster's name.
const fleet = "_fleet"

func (a asking) extent(ctx context.Context, cluster string) (extent, error) {
	return askExtent.askBriefly(ctx, a.Client, cluster, struct{}{})
}

func (a asking) page(ctx context.Context, cluster string, from uint64) ([]stored, error) {
	return askPage.askBriefly(ctx, a.Client, cluster, from)
}

func (a asking) clusters(ctx context.Context) ([]string, error) {
	return askClusters.askBriefly(ctx, a.Client, fleet, struct{}{})
}

// ServeLog reads the log for the clients of [Visit], until ctx ends.
func (c *Client) ServeLog(ctx context.Context) error {
	g, ctx := errgroup.WithContext(ctx)
	g.Go(func() error { return askPage.Serve(ctx, c, c.reader.page) })
	g.Go(func() error {
		return askExtent.Serve(ctx, c, func(ctx context.Context, cluster string, _ struct{}) (extent, error) {
			return c.reader.extent(ctx, cluster)
		})
	})
	g.Go(func() error {
		return askClusters.serve(ctx, c, fleet, func(ctx context.Context, _ string, _ struct{}) ([]string, error) {
			return c.reader.clusters(ctx)
		})
	})
	return g.Wait()
}
