// Package service puts a cloud's client on NATS.
package service

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/events/stream"
	"github.com/pawl/pawl/services/cloud"
	"github.com/pawl/pawl/services/internal/grant"
	"github.com/pawl/pawl/services/internal/remote"
	"github.com/pawl/pawl/services/internal/secrets"
)

// Secrets is where one cluster's credentials are.
type Secrets = secrets.Store

// A Provider is one cloud's side of the requests, for any number of clusters at
// once. Its errors are [*events.Fault]s, or else count as permanent.
type Provider interface {
	// Observe gives a complete answer, or an error.
	Observe(context.Context, Secrets, events.CloudRequested) (events.CloudObserved, error)
	// Do performs a step. It may be interrupted anywhere and called again, so it checks the
	// current state before it acts.
	Do(context.Context, Secrets, *grant.Step) error
}

// An Installer is a [Provider] that has a cloud controller manager.
type Installer interface {
	// Controller returns its Kubernetes objects, in the order to apply them.
	Controller(context.Context, Secrets, desired.Cluster) ([]json.RawMessage, error)
}

// observeTimeout is shorter than the time after which the machines ask again.
const observeTimeout = time.Minute

type service struct {
	cloud.Config
	provider Provider
	source   events.Source
	name     string
}

// Run serves a provider's requests until ctx ends or NATS fails it.
func Run(ctx context.Context, cfg cloud.Config, name string, provider Provider) error {
	client, err := stream.Open(ctx, cfg.Conn)
	if err != nil {
		return err
	}
	s := &service{cfg, provider, events.CloudSource(name), name}
	handler := &grant.Handler{Stream: client, Log: cmp.Or(cfg.Log, slog.Default()), Do: s.do}

	g, ctx := errgroup.WithContext(ctx)
	g.Go(func() error { return stream.Look(s.source).Serve(ctx, client, s.answer) })
	g.Go(func() error { return stream.CloudController(name).Serve(ctx, client, s.controller) })
	g.Go(func() error {
		if cfg.Start != nil {
			select {
			case <-cfg.Start:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return client.Requests(ctx, handler.Log, cmp.Or(cfg.Only, events.Any), s.source, func(ctx context.Context, e events.Event) error {
			if _, ok := e.Data.(events.CloudRequested); !ok {
				return handler.Handle(ctx, e)
			}
			answers, err := s.answer(ctx, e.Cluster, e)
			if err != nil {
				return err
			}
			return client.Report(ctx, answers[0])
		})
	})
	return g.Wait()
}

func (s *service) secrets(cluster string) Secrets {
	return secrets.Source{Dir: s.SecretsDir, Home: s.Home, Getenv: s.Getenv}.For(cluster)
}

var errNotOurs = errors.New("the request is not for this cloud")

func (s *service) answer(ctx context.Context, cluster string, request events.Event) ([]events.Event, error) {
	ask, ok := request.Data.(events.CloudRequested)
	if !ok || ask.Cloud.Provider() != s.name {
		return nil, errNotOurs
	}
	observing, cancel := context.WithTimeout(ctx, observeTimeout)
	defer cancel()
	facts, err := s.provider.Observe(observing, s.secrets(cluster), ask)
	if err != nil {
		facts = events.CloudObserved{Fault: remote.Fault(err)}
	}
	answer := request.Answer(s.source, facts)
	answer.ID = request.ID + "-" + s.name
	// What a service saw while it was being stopped says nothing about the cloud.
	return []events.Event{answer}, ctx.Err()
}

func (s *service) do(ctx context.Context, step *grant.Step) error {
	// A step that outlived its run is attached to under the next run's manifest.
	if step.Order == nil || step.Run.Manifest.Cloud.Provider() != s.name {
		return errNotOurs
	}
	return s.provider.Do(ctx, s.secrets(step.Cluster), step)
}

func (s *service) controller(ctx context.Context, cluster string, manifest desired.Cluster) ([]json.RawMessage, error) {
	installer, ok := s.provider.(Installer)
	if !ok || manifest.Cloud.Provider() != s.name {
		return nil, errNotOurs
	}
	return installer.Controller(ctx, s.secrets(cluster), manifest)
}
