package main

import (
	"context"
	"os"
	"syscall"
	"testing"
	"time"
)

// raise signals the test's own process, so its caller must not be parallel.
func raise(t *testing.T, signal os.Signal) {
	t.Helper()
	self, err := os.FindProcess(os.Getpid())
	check(t, err)
	check(t, self.Signal(signal))
}

func TestTheFirstSignalEndsARunInOrder(t *testing.T) {
	workspace(t)
	wait := startApply(t.Context(), t)

	raise(t, syscall.SIGTERM)
	code, stderr := wait()
	if code != exitHalted {
		t.Errorf("it exits %d, want %d", code, exitHalted)
	}
	wantText(t, stderr, "running steps will end, and no more start", "pawl: halted")
}

func TestOnlyTheFirstSignalIsGentle(t *testing.T) {
	patience, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var a app
	ctx, stop := a.watchSignals(patience)
	defer stop()
	gentle := make(chan struct{})
	a.onSignal.Store(new(func() {
		close(gentle)
		<-ctx.Done() // a store that hangs must not hold up the second signal
	}))

	raise(t, os.Interrupt)
	select {
	case <-gentle:
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		t.Fatalf("the first signal was not gentle: %v", ctx.Err())
	}

	raise(t, os.Interrupt)
	if <-ctx.Done(); patience.Err() != nil {
		t.Error("the second signal did not end the command")
	}
}
