// Package local runs NATS and pawl's services inside the CLI's process, with
// the log in a state folder.
package local

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/nats-io/nats.go"

	"github.com/pawl/pawl/events/stream"
	"github.com/pawl/pawl/services/history"
)

// The state folder's files, beside NATS's own jetstream folder.
const (
	// runLock is held by the one process that may start runs.
	runLock = "run.lock"
	// storeLock is held by the one process whose server has the files open.
	storeLock = "store.lock"
	// serverFile says how to reach that server while it runs.
	serverFile = "server.json"
)

const (
	lockPoll  = 20 * time.Millisecond
	watchPoll = 200 * time.Millisecond
	// lockWait is how long to wait for a pawl that has the store and starts no run.
	lockWait = 2 * time.Minute
)

// ErrBusy means that another pawl is using the state folder.
var ErrBusy = errors.New("another pawl is using the state folder")

// ErrNoRun means that no run has the state folder.
var ErrNoRun = errors.New("no run is using the state folder")

// Folder is a state folder, and what the services that run on it are given.
type Folder struct {
	Dir string
	Log *slog.Logger
	// Getenv reads the operator's variables.
	Getenv func(string) string
	// History, if set, is carried on by whoever owns the folder.
	History *history.Place
}

// Store is an open state folder, with services that answer questions.
type Store struct {
	Stream *stream.Client
	// Act starts the services that change things, once a run has been
	// approved. Call it at most once. It is nil for a visitor.
	Act func()
	// Live is true if another process serves the store, so that it can be followed.
	Live bool
	// lead starts the controller, and lets no service take a step.
	lead func()
}

// Own opens the state folder for a run on a cluster, creating it if need be, and calls use.
func (f Folder) Own(ctx context.Context, cluster string, use func(context.Context, *Store) error) error {
	if err := create(f.Dir); err != nil {
		return fmt.Errorf("making the state folder: %w", err)
	}
	run := flock.New(filepath.Join(f.Dir, runLock))
	defer run.Close()
	if ok, err := run.TryLock(); err != nil {
		return err
	} else if !ok {
		return fmt.Errorf("%w %s for a run%s: follow it with pawl status", ErrBusy, f.Dir, holder(f.Dir))
	}

	store := flock.New(filepath.Join(f.Dir, storeLock))
	defer store.Close()
	waiting, cancel := context.WithTimeout(ctx, lockWait)
	defer cancel()
	if _, err := store.TryLockContext(waiting, lockPoll); err != nil {
		return lockError(f.Dir, err)
	}
	return f.serve(ctx, cluster, use)
}

// Tell calls use with a store in which some controller takes the cluster's
// inputs: that of the run in progress, or else one whose executor takes no steps.
func (f Folder) Tell(ctx context.Context, cluster string, use func(context.Context, *Store) error) error {
	if _, err := os.Stat(f.Dir); err != nil {
		return fmt.Errorf("finding the state folder of the cluster's runs, which pawl apply makes and --state names: %w", err)
	}
	ticker := time.NewTicker(lockPoll)
	defer ticker.Stop()
	for deadline := time.Now().Add(lockWait); ; {
		err := f.Own(ctx, cluster, func(ctx context.Context, store *Store) error {
			store.lead()
			return use(ctx, store)
		})
		if !errors.Is(err, ErrBusy) {
			return err
		}
		if err := f.Join(ctx, use); !errors.Is(err, ErrNoRun) {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case now := <-ticker.C:
			if now.After(deadline) {
				return lockError(f.Dir, context.DeadlineExceeded)
			}
		}
	}
}

// Visit calls use with a private copy of the log, as it is now. So a reader keeps
// no run waiting, does not depend on one that is in progress, and needs no right
// to write in the folder. Where there is no folder the log is empty.
func (f Folder) Visit(ctx context.Context, use func(context.Context, *Store) error) error {
	tryRemoveSecrets(f.Dir)
	scratch, err := os.MkdirTemp("", "pawl-")
	if err == nil {
		defer os.RemoveAll(scratch)
		err = copyLog(f.Dir, scratch)
	}
	if err != nil {
		return fmt.Errorf("copying the log in %s to %s (TMPDIR), to read it: %w", f.Dir, os.TempDir(), err)
	}
	f.Dir = scratch
	return f.serve(ctx, "", use)
}

// Join calls use through the server of the run that has the folder. It gives
// [ErrNoRun] if there is none, or if that ends before use does.
func (f Folder) Join(ctx context.Context, use func(context.Context, *Store) error) error {
	host, err := readAddress(f.Dir)
	if err != nil {
		return ErrNoRun
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	conn, err := nats.Connect(host.URL, nats.Token(host.Token), nats.NoReconnect(), stream.ShortQueues(), nats.ClosedHandler(func(*nats.Conn) { cancel() }))
	if err != nil {
		return ErrNoRun
	}
	defer conn.Close()
	client, err := stream.Open(ctx, conn)
	if err == nil {
		err = use(ctx, &Store{Stream: client, Live: true})
	}
	// A server that is stopping fails requests before it hangs up, but only after its address is gone.
	if now, _ := readAddress(f.Dir); err != nil && (conn.IsClosed() || now != host) {
		return ErrNoRun
	}
	return err
}

// Watch returns a function that waits until a run has opened or closed the
// state folder since Watch was called.
func Watch(dir string) (changed func(context.Context) error) {
	// Each run makes and removes a file there.
	stamp := func() time.Time {
		if info, err := os.Stat(dir); err == nil {
			return info.ModTime()
		}
		return time.Time{}
	}
	before := stamp()
	return func(ctx context.Context) error {
		for poll := time.Tick(watchPoll); stamp().Equal(before); {
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-poll:
			}
		}
		return nil
	}
}

func lockError(dir string, err error) error {
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("%w %s, and has not let go of it in %v", ErrBusy, dir, lockWait)
	}
	return err
}
