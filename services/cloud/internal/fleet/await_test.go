package fleet

import (
	"context"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// A stuck cloud gives one answer for ever. The census calls it one at a time.
type stuck struct {
	Cloud
	err      error
	listings int
}

func (c *stuck) List(context.Context, bool) ([]Server, error) {
	time.Sleep(100 * time.Millisecond)
	c.listings++
	return nil, c.err
}

func (*stuck) Explain(err error) error { return err }

func TestHundredStepsShareTheirListings(t *testing.T) {
	for name, test := range map[string]struct {
		err      error
		fault    string
		listings int
	}{
		// 3,600 an hour would be 900 in the time.
		"slow":    {nil, "after 15m0s, still waiting for it", 150},
		"failing": {Transient("no answer"), "no answer", 15},
		"refused": {Permanent("mend it", "no entry"), "no entry", 6},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				cloud := &stuck{err: test.err}
				p := &project{Cloud: cloud, listing: Cached[[]Server]{minInterval: minPollInterval}}
				var steps sync.WaitGroup
				for range 100 {
					time.Sleep(10 * time.Millisecond)
					steps.Go(func() {
						w := &work{project: p, say: func(string) {}}
						err := w.watch(t.Context(), func([]Server) (string, error) { return "it", nil })
						if err == nil || !strings.Contains(err.Error(), test.fault) {
							t.Errorf("got %v, want %q", err, test.fault)
						}
					})
				}
				if steps.Wait(); cloud.listings > test.listings {
					t.Errorf("it listed %d times, want at most %d", cloud.listings, test.listings)
				}
			})
		})
	}
}
