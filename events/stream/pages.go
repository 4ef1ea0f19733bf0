package stream

import (
	"context"
	"errors"
	"iter"
	"sync"

	"github.com/cenkalti/backoff/v5"

	"github.com/pawl/pawl/events"
)

// readAhead is how many pages may be fetched and decoded ahead of their reader.
const readAhead = 4

// A decodedMessage is a stored message with its event and hash, which can be computed without
// any other message.
type decodedMessage struct {
	storedMessage
	event events.Event
	hash  string
	err   error
}

func (s storedMessage) decode() decodedMessage {
	l := decodedMessage{storedMessage: s, hash: hash(s.Data)}
	l.err = l.event.UnmarshalJSON(s.Data)
	return l
}

// pages yields a cluster's messages after one position, up to another or beyond.
// Decoding is most of a replay's work, so pages are decoded side by side while
// the next is fetched.
func (c *Client) pages(ctx context.Context, cluster string, after, end uint64) iter.Seq2[[]decodedMessage, error] {
	return func(yield func([]decodedMessage, error) bool) {
		var (
			workers sync.WaitGroup
			ahead   = make(chan chan []decodedMessage, readAhead)
			err     error
		)
		defer workers.Wait()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		workers.Go(func() {
			defer close(ahead)
			for after < end {
				var page []storedMessage
				page, err = c.nonEmptyPage(ctx, cluster, after+1)
				if err != nil {
					return
				}
				after = page[len(page)-1].Position
				decoded := make(chan []decodedMessage, 1)
				select {
				case ahead <- decoded:
					workers.Go(func() { decoded <- decodeAll(page) })
				case <-ctx.Done():
					err = ctx.Err()
					return
				}
			}
		})
		for decoded := range ahead {
			if !yield(<-decoded, nil) {
				return
			}
		}
		if err != nil {
			yield(nil, err)
		}
	}
}

func decodeAll(page []storedMessage) []decodedMessage {
	links := make([]decodedMessage, len(page))
	for i, s := range page {
		links[i] = s.decode()
	}
	return links
}

// nonEmptyPage reads from a position at which there are known to be more events. It retries
// while a replica lags.
func (c *Client) nonEmptyPage(ctx context.Context, cluster string, from uint64) ([]storedMessage, error) {
	return backoff.Retry(ctx, func() ([]storedMessage, error) {
		page, err := c.reader.page(ctx, cluster, from)
		if err == nil && len(page) == 0 {
			return nil, errors.New("no server has the events that the stream's leader has")
		}
		return page, backoff.Permanent(err)
	}, backoff.WithBackOff(fastBackOff()), backoff.WithMaxElapsedTime(callTimeout))
}
