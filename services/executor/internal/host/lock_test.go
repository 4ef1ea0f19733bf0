package host

import (
	"errors"
	"testing"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/executor/internal/step"
)

func TestWatchingAnotherStoresLock(t *testing.T) {
	const dead, renewed, free, fails = "other/r1 7 ada", "other/r1 8 ada", "", "fails"
	type round struct {
		second int
		lines  [2]string
	}
	for name, tt := range map[string]struct {
		rounds    []round
		displaced bool
	}{
		"it lapses":      {rounds: []round{{0, [2]string{dead, dead}}, {29, [2]string{dead, dead}}, {31, [2]string{dead, dead}}}},
		"it is released": {rounds: []round{{0, [2]string{dead, dead}}, {1, [2]string{free, free}}}},
		"it is renewed":  {rounds: []round{{0, [2]string{dead, dead}}, {5, [2]string{dead, renewed}}}, displaced: true},
		"a free host is taken meanwhile": {
			rounds: []round{{0, [2]string{dead, free}}, {1, [2]string{dead, dead}}}, displaced: true,
		},
		"a failed first read is no renewal, and that host gets a watch of its own": {
			rounds: []round{{0, [2]string{dead, fails}}, {10, [2]string{dead, dead}}, {31, [2]string{dead, dead}}, {41, [2]string{dead, dead}}},
		},
		"a failed read is no release": {
			rounds: []round{{0, [2]string{dead, free}}, {1, [2]string{fails, free}}, {5, [2]string{renewed, free}}}, displaced: true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := lockWatch{locker: locker{owner: step.Owner{Store: "ours", Run: "r2"}}, first: map[*hostLock]string{}}
			planes := hostLocks(make([]events.Target, 2))
			for i, r := range tt.rounds {
				for j, c := range planes {
					if c.err = errors.New("no route"); r.lines[j] != fails {
						c.line, c.err = r.lines[j], nil
					}
				}
				at, last := time.Unix(int64(r.second), 0), i == len(tt.rounds)-1
				if over, err := w.observe(planes, at, at); over != (last && !tt.displaced) || (err != nil) != (last && tt.displaced) {
					t.Fatalf("at second %d the wait is over: %v, with error %v", r.second, over, err)
				}
			}
		})
	}
}
