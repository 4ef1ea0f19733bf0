package request

import (
	"context"
	"io"
	"testing"

	"github.com/pawl/pawl/cmd/pawl/internal/local"
	"github.com/pawl/pawl/cmd/pawl/internal/store"
	"github.com/pawl/pawl/cmd/pawl/internal/view"
	"github.com/pawl/pawl/events"
)

func stateFolder(t *testing.T) *store.Location {
	return &store.Location{Dir: t.TempDir(), Console: &view.Console{Out: io.Discard, Err: t.Output()}, Getenv: func(string) string { return "" }}
}

// A pause starts again if the run whose server it used ends in mid-command.
func TestAPauseThatStartsAgainIsLoggedOnce(t *testing.T) {
	folder := stateFolder(t)
	pause := &pauseChange{Runner: &Runner{Store: folder}, cluster: "prod", mark: events.PauseMark{Paused: true}, managed: true, id: "once"}
	var logged [2]events.Event
	for i := range logged {
		check(t, folder.Tell(t.Context(), "prod", false, func(ctx context.Context, opened *local.Store) (err error) {
			logged[i], _, err = pause.log(ctx, opened.Stream)
			return err
		}))
	}
	if logged[0].Sequence == 0 || logged[1].Sequence != logged[0].Sequence {
		t.Errorf("the pause was logged as events %d and %d", logged[0].Sequence, logged[1].Sequence)
	}
}
