package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/pawl/pawl/cmd/pawl/internal/actor"
	"github.com/pawl/pawl/cmd/pawl/internal/local"
	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/events/stream"
)

const defaultManifest = "pawl.yaml"

// A manifest is a valid one, with the text that a controller is sent.
type manifest struct {
	*desired.Cluster
	text string
}

// hasManifest tells whether one was named, or the default one is there.
func (a *app) hasManifest() bool {
	_, err := os.Stat(defaultManifest)
	return a.manifest != "" || !errors.Is(err, fs.ErrNotExist)
}

// load reads and validates the manifest, the same way for every command.
func (a *app) load() (*manifest, error) {
	if !a.hasManifest() {
		return nil, badInput("there is no %s here: name a manifest with -m", defaultManifest)
	}
	name := cmp.Or(a.manifest, defaultManifest)
	source, err := a.read(name)
	if err != nil {
		return nil, badInput("reading the manifest: %w", err)
	}
	cluster, err := desired.Parse(source)
	if err != nil {
		return nil, badInput("%s is not a valid manifest:\n  %w", name, indented{err})
	}
	// Sent as JSON, since the file may be in an encoding that an event cannot carry.
	text, err := json.Marshal(cluster)
	return &manifest{cluster, string(text)}, err
}

// read stops one byte past the limit, which is enough for Parse to refuse.
func (a *app) read(name string) ([]byte, error) {
	if name == "-" {
		return io.ReadAll(io.LimitReader(a.in, desired.MaxSize+1))
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, desired.MaxSize+1))
}

type indented struct{ error }

func (e indented) Error() string { return strings.ReplaceAll(e.error.Error(), "\n", "\n  ") }
func (e indented) Unwrap() error { return e.error }

func (a *app) warn(m *manifest) {
	for _, warning := range m.Warnings() {
		fmt.Fprintln(a.errw, "warning:", warning)
	}
}

func (a *app) desire(m *manifest, goal events.Goal) events.Desired {
	return events.Desired{
		Manifest: m.text,
		Goal:     goal,
		Timeout:  desired.Duration(a.timeout),
		Actor:    actor.Current(os.Getenv, version()),
		Options:  a.options,
	}
}

// preview asks the store's controller what a run would do.
func (a *app) preview(ctx context.Context, store *local.Store, m *manifest, goal events.Goal) (events.Plan, error) {
	plan, err := stream.Plan.Ask(ctx, store.Stream, m.Name, a.desire(m, goal))
	return plan, explainDamage(err, a.state)
}

// visit runs a command that changes nothing, beside a running apply if there is one.
func (a *app) visit(ctx context.Context, use func(context.Context, *local.Store) error) error {
	return local.Visit(ctx, a.state, a.logger(), use)
}
