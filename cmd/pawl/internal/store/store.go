// Package store opens the place that holds the logs: a state folder, or with
// --nats a NATS cluster. Commands work the same way on both.
package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/nats-io/nats.go"

	"github.com/pawl/pawl/cmd/pawl/internal/exit"
	"github.com/pawl/pawl/cmd/pawl/internal/local"
	"github.com/pawl/pawl/cmd/pawl/internal/remote"
	"github.com/pawl/pawl/cmd/pawl/internal/view"
	"github.com/pawl/pawl/events/stream"
	"github.com/pawl/pawl/services/history"
)

// A Location says where the store is.
type Location struct {
	// Dir is the state folder, which is used unless Server has a URL.
	Dir    string
	Server remote.Server
	// Console and Getenv are for the services that run on a state folder.
	Console *view.Console
	Getenv  func(string) string
	// History returns the place of the shared history, if there is one, and the cluster that is meant. With none, all are.
	History func() (to, cluster string)
	// NeedsHistory gives a reader that and nothing else, or an error. Otherwise the folder's own log may add to it, or stand in.
	NeedsHistory bool
}

// A Use is what a command does with an open store.
type Use = func(context.Context, *local.Store) error

// Served reports whether the store is a NATS cluster with services of its own.
func (l *Location) Served() bool { return l.Server.URL != "" }

// String names the store for people.
func (l *Location) String() string {
	if l.Served() {
		return l.Server.String()
	}
	return l.Dir
}

func (l *Location) folder() local.Folder {
	return local.Folder{Dir: l.Dir, Log: l.Console.Logger(), Getenv: l.Getenv}
}

// Own opens the store for a run on a cluster.
func (l *Location) Own(ctx context.Context, cluster string, do Use) error {
	if l.Served() {
		return l.Visit(ctx, do)
	}
	return l.explain(l.folderWithHistory().Own(ctx, cluster, do))
}

// Visit runs a command that starts no run, beside a running apply if there is one.
func (l *Location) Visit(ctx context.Context, do Use) error {
	if l.Served() {
		return l.connect(ctx, func(_ context.Context, conn *nats.Conn) (*stream.Client, error) { return stream.Visit(conn), nil }, do)
	}
	// The result is printed once the copy of the log is deleted. A pager may be open
	// for days, and closing it kills this process.
	out, result := l.Console.Out, new(bytes.Buffer)
	l.Console.Out = result
	err := l.explain(l.folder().Visit(ctx, l.withHistory(do)))
	l.Console.Out = out
	_, unwritten := result.WriteTo(out)
	return errors.Join(err, unwritten)
}

// Tell opens the store so that a controller takes the cluster's inputs, with or
// without a run in progress. With temporary, a missing folder is not an error, and is not created.
// It leaves the history alone, which another runner may have, or which may be out of reach.
func (l *Location) Tell(ctx context.Context, cluster string, temporary bool, do Use) error {
	if l.Served() {
		return l.Visit(ctx, do)
	}
	folder := l.folder()
	if _, err := os.Stat(folder.Dir); errors.Is(err, fs.ErrNotExist) && temporary {
		folder.Dir, err = os.MkdirTemp("", "pawl-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(folder.Dir)
	}
	return l.explain(folder.Tell(ctx, cluster, do))
}

// Record is [Location.Tell] for what must stay in the log. It makes a folder that is missing.
func (l *Location) Record(ctx context.Context, cluster string, do Use) error {
	if l.Served() {
		return l.Visit(ctx, do)
	}
	if _, err := os.Stat(l.Dir); errors.Is(err, fs.ErrNotExist) {
		if err := l.folder().Own(ctx, cluster, func(context.Context, *local.Store) error { return nil }); err != nil {
			return l.explain(err)
		}
	}
	return l.explain(l.folderWithHistory().Tell(ctx, cluster, do))
}

// Create is [Location.Own] that also makes a server's streams if they are missing.
func (l *Location) Create(ctx context.Context, cluster string, do Use) error {
	if !l.Served() {
		return l.Own(ctx, cluster, do)
	}
	return l.connect(ctx, func(ctx context.Context, conn *nats.Conn) (*stream.Client, error) { return stream.Create(ctx, conn, 0) }, do)
}

// Administer opens a server's streams through the JetStream API, with no controller.
func (l *Location) Administer(ctx context.Context, do Use) error {
	return l.connect(ctx, stream.Open, do)
}

// Follow is [Location.Read] for a command that goes on until ctx ends. A folder has
// a server only during a run, so do is called for each run and after each change.
func (l *Location) Follow(ctx context.Context, do Use) error {
	if l.Served() {
		return l.Read(ctx, do)
	}
	for {
		changed := local.Watch(l.Dir)
		err := l.explain(l.folder().Join(ctx, do))
		if errors.Is(err, local.ErrNoRun) {
			err = l.Visit(ctx, do)
		}
		if err == nil {
			err = changed(ctx)
		}
		if err != nil {
			return err
		}
	}
}

// Read is [Location.Visit] for a command that needs only the log, and so no controller.
func (l *Location) Read(ctx context.Context, do Use) error {
	err := l.Visit(ctx, do)
	if l.Served() && errors.Is(err, nats.ErrNoResponders) {
		return l.Administer(ctx, do)
	}
	return err
}

func (l *Location) connect(ctx context.Context, open func(context.Context, *nats.Conn) (*stream.Client, error), do Use) error {
	return l.explain(l.Server.Use(ctx, func(ctx context.Context, conn *nats.Conn) error {
		client, err := open(ctx, conn)
		if err != nil {
			return err
		}
		client.As = l.Server.As
		return do(ctx, &local.Store{Stream: client, Act: func() {}, Live: true})
	}))
}

// explain gives a busy folder its exit code, and adds the way forward to an error about a damaged log.
func (l *Location) explain(err error) error {
	way := fmt.Sprintf("Move %s aside", l.Dir)
	switch {
	case errors.Is(err, local.ErrBusy), errors.Is(err, history.ErrBusy):
		return exit.With(exit.Locked, err)
	case !errors.As(err, new(*stream.DamageError)):
		return err
	case l.Served():
		way = "Set it aside with pawl log set-aside"
	}
	return fmt.Errorf("%w\npawl changes nothing from a damaged log. %s, and the next apply adopts the cluster from its hosts", err, way)
}
