// Package executor changes hosts and clusters. It starts a step only when the
// controller has granted its claim.
package executor

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/stream"
	"github.com/pawl/pawl/services/executor/internal/addons"
	"github.com/pawl/pawl/services/executor/internal/host"
	"github.com/pawl/pawl/services/executor/internal/kubeadm"
	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/remote"
	"github.com/pawl/pawl/services/internal/ssh"
)

// Config is what an executor needs.
type Config struct {
	Conn *nats.Conn
	// Log defaults to slog's.
	Log *slog.Logger
	// Home holds the .ssh folder, AgentSocket is the SSH agent's, and User is
	// the login where nothing names one. Each may be empty.
	Home, AgentSocket, User string
	// Only, if set, names the one cluster whose requests it takes.
	Only string
}

// steps has each step's work. Their order belongs to the machines.
var steps = map[events.Step]step.Func{
	events.Lock:           host.Lock,
	events.Unlock:         host.Unlock,
	events.Prepare:        host.Prepare,
	events.Init:           kubeadm.Init,
	events.FinishInit:     kubeadm.FinishInit,
	events.UndoInit:       kubeadm.UndoInit,
	events.InstallNetwork: addons.InstallNetwork,
	events.Join:           kubeadm.Join,
	events.UndoJoin:       kubeadm.UndoJoin,
	events.Label:          kubeadm.Label,
	events.RevokeTokens:   kubeadm.RevokeTokens,
	events.Reset:          kubeadm.Reset,

	events.Restart:            host.Restart,
	events.StoreSettings:      kubeadm.StoreSettings,
	events.ConfigureKubeProxy: kubeadm.ConfigureKubeProxy,
	events.Fetch:              host.Fetch,
	events.Snapshot:           kubeadm.Snapshot,

	events.Configure:      kubeadm.Configure,
	events.RollBack:       kubeadm.RollBack,
	events.UpgradePlane:   kubeadm.UpgradePlane,
	events.UpgradeKubelet: kubeadm.UpgradeKubelet,
	events.Reboot:         host.Reboot,
	events.Remove:         kubeadm.Remove,

	events.BeforeDrain:  host.BeforeDrain,
	events.Drain:        kubeadm.Drain,
	events.LeaveEtcd:    kubeadm.LeaveEtcd,
	events.Uncordon:     kubeadm.Uncordon,
	events.AfterHealthy: host.AfterHealthy,
	events.Confirm:      host.Confirm,
}

// stepTimeout is longer than a job may run, and shorter than the machines wait.
const stepTimeout = 50 * time.Minute

type executor struct {
	stream *stream.Client
	pool   *ssh.Pool
	log    *slog.Logger
	// inHand has the ids of the steps being worked on here.
	inHand sync.Map
}

// Run serves until ctx ends or NATS fails it for good. Jobs on hosts go on, and
// the next executor attaches to them.
func Run(ctx context.Context, cfg Config) error {
	client, err := stream.Open(ctx, cfg.Conn)
	if err != nil {
		return err
	}
	x := &executor{
		stream: client,
		pool:   ssh.NewPool(ssh.Options{Home: cfg.Home, AgentSocket: cfg.AgentSocket, User: cfg.User}),
		log:    cmp.Or(cfg.Log, slog.Default()),
	}
	defer x.pool.Close()

	g, ctx := errgroup.WithContext(ctx)
	g.Go(func() error { return stream.Renew.Serve(ctx, client, x.renew) })
	g.Go(func() error {
		return client.Requests(ctx, x.log, cmp.Or(cfg.Only, events.Any), events.Executor, x.handle)
	})
	return g.Wait()
}

func (x *executor) handle(ctx context.Context, e events.Event) error {
	request, ok := e.Data.(events.StepRequested)
	if !ok {
		return nil // from a later version, for a later executor
	}
	if _, twice := x.inHand.LoadOrStore(request.ID, true); twice {
		return nil
	}
	defer x.inHand.Delete(request.ID)

	// Read before the claim: a grant then proves that this is the step's own run.
	run, err := x.stream.LatestRun(ctx, e.Cluster)
	if err != nil {
		return err
	}
	ref := events.StepRef{ID: request.ID, Step: request.Step}
	verdict, err := x.stream.Claim(ctx, e, ref)
	if err != nil {
		return err
	}
	var do step.Func
	switch verdict.(type) {
	case events.StepStarted:
		do = steps[request.Step]
	case events.StepAttached:
		do = step.Attach
	default:
		return nil
	}

	w := &step.Work{
		StepRequested: request,
		Manifest:      &run.Manifest,
		Owner:         step.Owner{Store: x.stream.StoreID(), Run: request.Owner, Who: run.Actor.String()},
		Pool:          x.pool,
		Say: func(message string) {
			progress := events.StepProgressed{StepRef: ref, Message: remote.Line(message)}
			if err := x.stream.Report(ctx, e.Answer(events.Executor, progress)); err != nil {
				x.log.Debug("progress was not reported", "cluster", e.Cluster, "error", err)
			}
		},
	}
	end := events.StepFinished{StepRef: ref}
	if err := perform(ctx, do, w); err != nil {
		end.Fault = remote.Fault(err)
	}
	end.Locked, end.Output = w.Locked, remote.Tail(w.Output)
	if ctx.Err() != nil {
		return ctx.Err() // stopped, not failed: leave the step to the next executor
	}
	return x.stream.Report(ctx, e.Answer(events.Executor, end))
}

func perform(ctx context.Context, do step.Func, w *step.Work) error {
	if do == nil {
		return fmt.Errorf("this executor has no step %q: use a newer pawl", w.Step)
	}
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	return do(ctx, w)
}

func (x *executor) renew(ctx context.Context, _ string, r events.Renewal) (struct{}, error) {
	return struct{}{}, host.Renew(ctx, x.pool, step.Owner{Store: x.stream.StoreID(), Run: r.Owner}, r.Hosts)
}
