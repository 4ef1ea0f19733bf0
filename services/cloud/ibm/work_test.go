package ibm

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/pawl/pawl/services/internal/grant"
)

func TestAwaitConcludesNothingFromAFault(t *testing.T) {
	for name, test := range map[string]struct {
		// The provider is down until up, and shows the thing from shows.
		up, shows     time.Duration
		shown, failed bool
	}{
		"it shows in time":                 {shows: visibilityTimeout / 2, shown: true},
		"it never shows":                   {shows: time.Hour},
		"an outage goes past the deadline": {up: visibilityTimeout + time.Minute, shows: visibilityTimeout, shown: true},
		"the outage lasts":                 {up: time.Hour, shows: time.Hour, failed: true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w, start := work{Step: &grant.Step{Say: func(string) {}}}, time.Now()
				visible, err := w.await(t.Context(), start.Add(visibilityTimeout), "it", func() (bool, error) {
					if now := time.Since(start); now > visibilityTimeout/2 && now < test.up {
						return false, transient("down")
					}
					return time.Since(start) >= test.shows, nil
				})
				if visible != test.shown || isTransient(err) != test.failed {
					t.Errorf("got %v and error %v", visible, err)
				}
			})
		})
	}
}
