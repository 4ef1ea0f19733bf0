package stream

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/nats-io/nats.go"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/pawl/pawl/events"
)

const (
	// importedHeader marks a request that was answered in another store.
	importedHeader = "Pawl-Imported"
	// importBatch is how many events go into one append.
	importBatch = 500
)

// ErrOtherHistory means that two logs of a cluster have gone different ways.
var ErrOtherHistory = errors.New("another history")

// ReadExport passes each event of an exported log to visit. That is one
// cluster's events as stored, one a line. It checks the chain as [Client.Replay] does.
func ReadExport(export io.Reader, visit func(Record)) (Head, error) {
	lines := bufio.NewScanner(transform.NewReader(export, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, maxEvent)
	var (
		head  Head
		first events.Event
	)
	for lines.Scan() {
		raw := bytes.Clone(bytes.TrimSpace(lines.Bytes()))
		if len(raw) == 0 {
			continue
		}
		if head.Sequence == 0 && (first.UnmarshalJSON(raw) != nil || !HasLog(first.Cluster)) {
			return head, errors.New("it is not an exported log: its first line is not an event of pawl's")
		}
		r, err := head.next(first.Cluster, storedMessage{Data: raw}.decode())
		if err != nil {
			return head, err
		}
		head = r.Head
		visit(r)
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return head, fmt.Errorf("the line after event %d is longer than any event", head.Sequence)
	case err == nil && head.Sequence == 0:
		return head, errors.New("it is empty")
	default:
		return head, err
	}
}

// Import stores a whole log from [ReadExport], byte for byte, and returns how
// many events were new. What the store has of that cluster must be the same
// history, so an import that was cut short can be repeated, and a log that was
// cut short is made whole.
func (c *Client) Import(ctx context.Context, log []Record) (added int, err error) {
	if len(log) == 0 {
		return 0, nil
	}
	cluster, end := log[0].Cluster, log[len(log)-1].Head
	x, err := c.reader.extent(ctx, cluster, extentRequest{Start: true})
	if err != nil {
		return 0, fmt.Errorf("reading the log of %s: %w", cluster, err)
	}
	// before is the last event that the file lacks, if it begins with a snapshot.
	before := log[0].Sequence - 1
	differs := func(h Head) bool {
		if h.Sequence == before {
			return h.Hash != log[0].Previous
		}
		return before < h.Sequence && h.Sequence <= end.Sequence && h.Hash != log[h.Sequence-before-1].Head.Hash
	}
	var (
		head  Head
		first uint64
	)
	switch err := c.walk(ctx, cluster, x, &head, func(r Record) bool { first = cmp.Or(first, r.Sequence); return !differs(r.Head) }); {
	case errors.Is(err, errStopReading):
		return 0, fmt.Errorf("the store has %w of %s, from event %d on", ErrOtherHistory, cluster, head.Sequence)
	case err != nil:
		return 0, err
	case first > end.Sequence:
		return 0, fmt.Errorf("the store's log of %s begins at event %d, and nothing can be put before that: keep the file, and read it with audit --file", cluster, first)
	case differs(x.Checkpoint) || x.Checkpoint.Sequence > max(head.Sequence, end.Sequence):
		return 0, fmt.Errorf("the store's log of %s once reached an event %d that the file does not have", cluster, x.Checkpoint.Sequence)
	case head.Sequence >= end.Sequence:
		return 0, nil
	case head.Sequence > 0 && head.Sequence < before:
		return 0, fmt.Errorf("the store's log of %s ends at event %d, and the file begins at %d: import the archive of those between first", cluster, head.Sequence, before+1)
	}
	// The log counts as damaged until it reaches its checkpoint. Writing that first keeps a
	// controller from resuming an old run from the middle of the history.
	if err := c.writeCheckpoint(ctx, cluster, end); err != nil {
		return 0, err
	}
	for rest := log[max(head.Sequence, before)-before:]; len(rest) > 0; {
		batch := rest[:min(len(rest), importBatch)]
		msgs := make([]*nats.Msg, len(batch))
		for i, r := range batch {
			msgs[i] = &nats.Msg{Subject: r.LogSubject(), Data: r.Raw, Header: nats.Header{contentType: {events.ContentType}, importedHeader: {"true"}}}
		}
		head, err = c.commit(ctx, cluster, head, msgs, batch[len(batch)-1].Head)
		if err != nil {
			return added, err
		}
		added, rest = added+len(batch), rest[len(batch):]
	}
	return added, nil
}
