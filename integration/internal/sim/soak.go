package sim

import (
	"cmp"
	"context"
	"io"
	"maps"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
)

// A Report sums up a range of seeds.
type Report struct {
	Seeds, Events, Steps int
	// Failures has one entry for each check that failed, the most frequent first.
	Failures []Failure
}

// A Failure is the seeds that broke one check in one way.
type Failure struct {
	Count int
	// Shortest is the one with the fewest events.
	Shortest Outcome
}

// Soak runs count seeds from first on, by [Run] or [RunHostile], on every core. It goes on past
// failures, until ctx ends. It shows each outcome to see, one at a time.
func Soak(ctx context.Context, run func(uint64, io.Writer) Outcome, first, count uint64, see func(Outcome)) Report {
	var (
		report  Report
		byRule  = map[string]Failure{}
		taken   atomic.Uint64
		mu      sync.Mutex
		workers sync.WaitGroup
	)
	add := func(o Outcome) {
		mu.Lock()
		defer mu.Unlock()
		see(o)
		report.Seeds, report.Events, report.Steps = report.Seeds+1, report.Events+o.Events, report.Steps+o.Steps
		if o.Violation == nil {
			return
		}
		f := byRule[o.Violation.Rule]
		if f.Count++; f.Count == 1 || shorter(o, f.Shortest) < 0 {
			f.Shortest = o
		}
		byRule[o.Violation.Rule] = f
	}
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for n := taken.Add(1); n <= count && ctx.Err() == nil; n = taken.Add(1) {
				add(run(first+n-1, nil))
			}
		})
	}
	workers.Wait()
	report.Failures = slices.SortedFunc(maps.Values(byRule), func(a, b Failure) int {
		return cmp.Or(b.Count-a.Count, shorter(a.Shortest, b.Shortest))
	})
	return report
}

func shorter(a, b Outcome) int { return cmp.Or(a.Events-b.Events, cmp.Compare(a.Seed, b.Seed)) }
