package request

import (
	"context"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
)

// Signals turns Ctrl-C and SIGTERM into the end of a context, or into a request to stop a run.
type Signals struct {
	// onFirst, if set, takes the next signal.
	onFirst atomic.Pointer[func()]
}

// Watch returns a context that ends at Ctrl-C or SIGTERM. While a run is
// in progress, the first signal only asks the run to stop.
func (s *Signals) Watch(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancel(ctx)
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		defer signal.Stop(signals)
		for {
			select {
			case <-ctx.Done():
				return
			case <-signals:
				if stopRun := s.onFirst.Swap(nil); stopRun != nil {
					go (*stopRun)()
				} else {
					cancel()
				}
			}
		}
	}()
	return ctx, cancel
}
