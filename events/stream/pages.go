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

// A link is a stored message, with all the work done on it that needs no other.
type link struct {
	stored
	event events.Event
	hash  string
	err   error
}

func (s stored) decode() link {
	l := link{stored: s, hash: hash(s.Data)}
	l.err = l.event.UnmarshalJSON(s.Data)
	return l
}

// pages yields a cluster's messages after one position, up to another or beyond.
// Decoding is most of a replay's work, so pages are decoded side by side while
// the next is fetched.
func (c *Client) pages(ctx context.Context, cluster string, after, end uint64) iter.Seq2[[]link, error] {
	return func(yield func([]link, error) bool) {
		var (
			workers sync.WaitGroup
			ahead   = make(chan chan []link, readAhead)
			err     error
		)
		defer workers.Wait()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		workers.Go(func() {
			defer close(ahead)
			for after < end {
				var page []stored
				page, err = c.fullPage(ctx, cluster, after+1)
				if err != nil {
					return
				}
				after = page[len(page)-1].Position
				decoded := make(chan []link, 1)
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

func decodeAll(page []stored) []link {
	links := make([]link, len(page))
	for i, s := range page {
		links[i] = s.decode()
	}
	return links
}

// fullPage reads where there is known to be more, waiting out a replica that lags.
func (c *Client) fullPage(ctx context.Context, cluster string, from uint64) ([]stored, error) {
	return backoff.Retry(ctx, func() ([]stored, error) {
		page, err := c.reader.page(ctx, cluster, from)
		if err == nil && len(page) == 0 {
			return nil, errors.New("no server has the events that the stream's leader has")
		}
		return page, backoff.Permanent(err)
	}, backoff.WithBackOff(briskly()), backoff.WithMaxElapsedTime(callTimeout))
}
