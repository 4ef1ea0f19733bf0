package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/pawl/pawl/cmd/pawl/internal/local"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/events/stream"
)

// A use is what a command does with a store: the state folder, or with --nats a server.
type use = func(context.Context, *local.Store) error

func (a *app) served() bool { return a.server.URL != "" }

// place names the store for people.
func (a *app) place() string {
	if a.served() {
		return a.server.String()
	}
	return a.state
}

func (a *app) folder() local.Folder {
	return local.Folder{Dir: a.state, Log: a.logger(), Getenv: a.getenv}
}

// own opens the store for a run on a cluster.
func (a *app) own(ctx context.Context, cluster string, do use) error {
	if a.served() {
		return a.visit(ctx, do)
	}
	return a.explainDamage(a.folder().Own(ctx, cluster, do))
}

// visit runs a command that starts no run, beside a running apply if there is one.
func (a *app) visit(ctx context.Context, do use) error {
	if a.served() {
		return a.connect(ctx, func(_ context.Context, conn *nats.Conn) (*stream.Client, error) { return stream.Visit(conn), nil }, do)
	}
	// The result is printed once the copy of the log is deleted. A pager may be open
	// for days, and closing it kills this process.
	out, result := a.out, new(bytes.Buffer)
	a.out = result
	err := a.explainDamage(a.folder().Visit(ctx, do))
	a.out = out
	_, unwritten := result.WriteTo(out)
	return errors.Join(err, unwritten)
}

// read is [app.visit] for a command that needs only the log, and so no controller.
func (a *app) read(ctx context.Context, do use) error {
	err := a.visit(ctx, do)
	if a.served() && errors.Is(err, nats.ErrNoResponders) {
		return a.connect(ctx, stream.Open, do)
	}
	return err
}

func (a *app) connect(ctx context.Context, open func(context.Context, *nats.Conn) (*stream.Client, error), do use) error {
	return a.explainDamage(a.server.Use(ctx, func(ctx context.Context, conn *nats.Conn) error {
		client, err := open(ctx, conn)
		if err != nil {
			return err
		}
		client.As = a.server.As
		return do(ctx, &local.Store{Stream: client, Act: func() {}, Live: true})
	}))
}

// named returns the cluster that --cluster or the manifest names, if either does.
func (a *app) named(ctx context.Context) (string, error) {
	if a.cluster != "" || !a.hasManifest() {
		return a.cluster, nil
	}
	// The name is all that is needed, and a KubeOne manifest may leave even that to Terraform.
	switch result, err := a.gather(ctx); {
	case err != nil && a.manifest == "":
		return "", fmt.Errorf("%w\nWith --cluster NAME, this command needs no manifest", err)
	case err != nil:
		return "", err
	case desired.ValidName(result.Cluster.Name):
		return result.Cluster.Name, nil
	case a.manifest != "":
		return "", a.invalid(result.Err())
	}
	return "", nil
}

// choose returns the cluster named, or else the store's only one. On a server
// it takes a name on trust, since a user may have no right to list the others.
func (a *app) choose(ctx context.Context, store *local.Store, name string) (string, error) {
	if name != "" && a.served() {
		return name, nil
	}
	clusters, err := store.Stream.Clusters(ctx)
	switch {
	case err != nil:
		return "", err
	case len(clusters) == 0:
		return "", errors.New("there is no log in " + a.place())
	case name == "" && len(clusters) == 1:
		return clusters[0], nil
	case name == "":
		return "", badInput("%s has the logs of %s: choose one with -m or --cluster", a.place(), strings.Join(clusters, ", "))
	case !slices.Contains(clusters, name):
		return "", fmt.Errorf("%w, only of %s", a.noLogOf(name), strings.Join(clusters, ", "))
	}
	return name, nil
}

func (a *app) noLogOf(cluster string) error {
	return badInput("%s has no log of a cluster %s", a.place(), cluster)
}
