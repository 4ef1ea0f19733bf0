package local

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/pawl/pawl/cmd/pawl/internal/actor"
	"github.com/pawl/pawl/cmd/pawl/internal/clouds"
	"github.com/pawl/pawl/events/stream"
	"github.com/pawl/pawl/services/cloud"
	"github.com/pawl/pawl/services/controller"
	"github.com/pawl/pawl/services/executor"
	"github.com/pawl/pawl/services/history"
	"github.com/pawl/pawl/services/probe"
)

// controllerName can be fixed because the folder's lock allows one process. After
// a crash, the next then leads at once.
const controllerName = "local"

// A serviceError says why the server or a service stopped before its command did.
type serviceError struct{ error }

// serve runs the server and the services for as long as use takes. They
// may act on one cluster, or on none if it is empty.
func (f Folder) serve(ctx context.Context, cluster string, use func(context.Context, *Store) error) (err error) {
	var unsaved error
	ctx, cancel := context.WithCancelCause(ctx)
	defer func() {
		if stopped, ok := errors.AsType[serviceError](context.Cause(ctx)); ok && err != nil {
			err = stopped.error
		}
		if cancel(nil); !errors.Is(err, history.ErrBusy) {
			err = errors.Join(err, unsaved)
		}
	}()
	dir, log := f.Dir, f.Log
	conn, stop, err := start(dir, cluster != "", func(err error) { cancel(serviceError{err}) })
	if err != nil {
		return err
	}
	defer stop()
	client, err := stream.CreateEmbedded(ctx, conn)
	if err != nil {
		return fmt.Errorf("opening the log in %s: %w", dir, err)
	}

	var (
		instance string
		keeper   *history.Writer
		services sync.WaitGroup
	)
	if cluster != "" {
		if instance, err = instanceOf(dir); err != nil {
			return err
		}
	}
	if cluster != "" && f.History != nil {
		if keeper, err = f.History.Join(ctx, client, cluster, client.StoreID()+"."+instance); err != nil {
			return err
		}
		defer func() { unsaved = keeper.Close(ctx) }()
	}
	defer services.Wait()
	defer cancel(nil)
	launch := func(name string, run func() error) {
		services.Go(func() { cancel(serviceError{fmt.Errorf("the %s stopped: %w", name, run())}) })
	}

	home, _ := os.UserHomeDir() // without one, keys must be named in full
	agent, user := f.Getenv("SSH_AUTH_SOCK"), actor.Login()
	approved := make(chan struct{})
	launch("controller", func() error { return controller.Run(ctx, controller.Config{Conn: conn, Log: log, ReadOnly: true}) })
	launch("probe", func() error {
		return probe.Run(ctx, probe.Config{Conn: conn, Log: log, Home: home, AgentSocket: agent, User: user, Getenv: f.Getenv, Only: cluster, Start: approved})
	})
	// A cloud's service does nothing until a manifest names it.
	for name, run := range clouds.Services {
		launch(name+" service", func() error {
			return run(ctx, cloud.Config{Conn: conn, Log: log, Getenv: f.Getenv, Home: home, Only: cluster, Start: approved})
		})
	}
	store := &Store{Stream: client}
	if cluster != "" {
		store.lead = func() {
			launch("controller", func() error {
				return controller.Run(ctx, controller.Config{Conn: conn, Log: log, Name: controllerName, Only: cluster, Private: true})
			})
		}
		store.Act = func() {
			if store.lead(); keeper == nil {
				close(approved)
			} else {
				services.Go(func() { cancel(serviceError{keeper.Keep(ctx, func() { close(approved) })}) })
			}
		}
	}
	launch("executor", func() error {
		return executor.Run(ctx, executor.Config{
			Conn: conn, Log: log, Home: home, AgentSocket: agent, User: user, Getenv: f.Getenv, Only: cluster, Instance: instance, Start: approved,
		})
	})
	return use(ctx, store)
}
