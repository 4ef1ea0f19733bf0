package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

// watchSignals returns a context that ends at Ctrl-C or SIGTERM. While a run is
// in progress, the first of those only calls a.onSignal.
func (a *app) watchSignals(ctx context.Context) (context.Context, func()) {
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
				if gently := a.onSignal.Swap(nil); gently != nil {
					go (*gently)()
				} else {
					cancel()
				}
			}
		}
	}()
	return ctx, cancel
}
