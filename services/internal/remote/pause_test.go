package remote

import (
	"testing"
	"time"

	"github.com/pawl/pawl/events"
)

// Hosts keep these lines across releases.
func TestPauseOfFormat1(t *testing.T) {
	at, ada := time.Date(2026, 3, 1, 12, 0, 0, 7e6, time.UTC), events.Actor{User: "ada", Host: "laptop"}
	for line, mark := range map[string]events.PauseMark{
		`1772366400007 paused {"reason":"it's $(late)\nnow","actor":{"user":"ada","host":"laptop"}}`: {At: at, Paused: true, Reason: "it's $(late)\nnow", Actor: ada},
		`1772366400007 resumed {}`: {At: at},
		``:                         {},
	} {
		if got := DecodePause(line + "\n"); got != mark {
			t.Errorf("%s was read as %+v", line, got)
		}
		if got := EncodePause(mark); got != line {
			t.Errorf("%s was written as %s", line, got)
		}
	}
	if got := DecodePause(`1772366400007 res`); !got.Paused || !got.At.Equal(at) {
		t.Errorf("a damaged mark was read as %+v, want a pause", got)
	}
}
