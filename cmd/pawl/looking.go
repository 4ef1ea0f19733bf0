package main

import (
	"context"
	"fmt"
	"time"

	"github.com/pawl/pawl/cmd/pawl/internal/view"
	"github.com/pawl/pawl/events/stream"
)

const (
	// minLook is the least time that hosts get to answer before a run, whose short
	// --timeout is meant for its gates. maxLook is within a controller's own limit.
	minLook = time.Minute
	maxLook = 14 * time.Minute
	// sayEvery spaces the lines of progress where there is no terminal.
	sayEvery = 10 * time.Second
)

// lookWithin returns a context for questions that probe hosts. Those that have not
// answered within the limit are reported as such.
func lookWithin(ctx context.Context, limit time.Duration) context.Context {
	return stream.WithAsker(ctx, stream.Asker{Deadline: time.Now().Add(min(limit, maxLook))})
}

// showLook has a question show how far it has got, until done is called. Unless
// ctx is from [lookWithin], it is taken for the look before a run.
func (a *app) showLook(ctx context.Context, cluster string) (_ context.Context, done func()) {
	if stream.AskerOf(ctx).Deadline.IsZero() {
		ctx = lookWithin(ctx, max(a.timeout, minLook))
	}
	asker := stream.AskerOf(ctx)
	screen, onTerminal := a.errw.(*view.Screen)
	if done = func() {}; onTerminal {
		done = screen.Meanwhile("Looking at " + cluster + "…")
	}
	var said time.Time
	asker.Progress = func(seen, total int) {
		line := fmt.Sprintf("Looking at %s: %d of %d hosts done, at most %v left", cluster, seen, total, max(time.Until(asker.Deadline), 0).Round(time.Second))
		switch {
		case seen == total:
		case onTerminal:
			screen.Meanwhile(line)
		case time.Since(said) >= sayEvery:
			said = time.Now()
			fmt.Fprintln(a.errw, line)
		}
	}
	return stream.WithAsker(ctx, asker), done
}
