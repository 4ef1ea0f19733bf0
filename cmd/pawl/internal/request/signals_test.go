package request

import (
	"context"
	"os"
	"syscall"
	"testing"
	"time"
)

func TestOnlyTheFirstSignalIsGentle(t *testing.T) {
	patience, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var signals Signals
	ctx, stop := signals.Watch(patience)
	defer stop()
	gentle := make(chan struct{})
	signals.onFirst.Store(new(func() {
		close(gentle)
		<-ctx.Done() // a store that hangs must not hold up the second signal
	}))

	check(t, syscall.Kill(os.Getpid(), syscall.SIGINT))
	select {
	case <-gentle:
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		t.Fatalf("the first signal was not gentle: %v", ctx.Err())
	}

	check(t, syscall.Kill(os.Getpid(), syscall.SIGINT))
	if <-ctx.Done(); patience.Err() != nil {
		t.Error("the second signal did not end the command")
	}
}
