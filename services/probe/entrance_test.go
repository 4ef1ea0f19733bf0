package probe

import (
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pawl/pawl/events"
)

func TestControlPlanesAreAskedInTurn(t *testing.T) {
	errStale, errNotReady := errors.New("stale"), errors.New("not ready")
	for name, tt := range map[string]struct {
		// Each plane is named for what it does. The first is recalled.
		planes, asked []string
		err           error
		took          time.Duration
	}{
		"the first works":      {[]string{"works", "works"}, []string{"works"}, nil, 0},
		"the first fails":      {[]string{"stale", "works", "hangs"}, []string{"stale", "works"}, nil, 0},
		"two are dead":         {[]string{"hangs", "hangs", "works"}, []string{"hangs", "hangs", "works"}, nil, 2 * hedgeAfter},
		"none works":           {[]string{"stale", "not ready", "blank"}, []string{"stale", "not ready", "blank"}, errNotReady, 0},
		"the cluster has gone": {[]string{"stale", "blank"}, []string{"stale", "blank"}, errNoCluster, 0},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var planes []*plane
				for i, id := range tt.planes {
					planes = append(planes, &plane{target: events.Target{ID: id}, recalled: i == 0})
				}
				calls, began := make(chan string, len(planes)), time.Now()
				_, err := firstSuccess(new(round), planes, func(pl *plane) (struct{}, error) {
					if calls <- pl.target.ID; pl.target.ID == "hangs" {
						<-t.Context().Done()
					}
					return struct{}{}, map[string]error{"stale": errStale, "not ready": errNotReady, "blank": errNoCluster}[pl.target.ID]
				})
				var asked []string
				for len(calls) > 0 {
					asked = append(asked, <-calls)
				}
				if !errors.Is(err, tt.err) || !slices.Equal(asked, tt.asked) || time.Since(began) != tt.took {
					t.Errorf("got %v from %q after %v, want %v from %q after %v", err, asked, time.Since(began), tt.err, tt.asked, tt.took)
				}
			})
		})
	}
}

func TestALookIsKeptBrieflyAndOnlyForTheSameQuestion(t *testing.T) {
	ask := func(cluster string, opens uint64) events.Event {
		return events.Event{Cluster: cluster, Data: events.ProbeRequested{Opens: opens}}
	}
	for name, tt := range map[string]struct {
		plan, run events.Event
		seen      events.HostObserved
		after     time.Duration
		taken     bool
	}{
		"at once":              {plan: ask("a", 7), run: ask("a", 7), taken: true},
		"later":                {plan: ask("a", 7), run: ask("a", 7), after: lookLife + time.Millisecond},
		"another cluster":      {plan: ask("a", 7), run: ask("b", 7)},
		"the log has moved on": {plan: ask("a", 7), run: ask("a", 8)},
		"in mid-run":           {plan: ask("a", 0), run: ask("a", 0)},
		"a host was silent":    {plan: ask("a", 7), run: ask("a", 7), seen: events.HostObserved{Fault: errTimedOut}},
		"a job was running":    {plan: ask("a", 7), run: ask("a", 7), seen: events.HostObserved{Running: events.Join}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var looks recentLooks
				looks.keep(tt.plan, []events.Event{{Data: tt.seen}})
				time.Sleep(tt.after)
				if first, second := looks.take(tt.run), looks.take(tt.run); (first != nil) != tt.taken || second != nil {
					t.Errorf("got %v and then %v; want the answers once: %v", first, second, tt.taken)
				}
			})
		})
	}
}
