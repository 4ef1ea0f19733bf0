// Package probe looks at hosts, etcd and the API, and fetches credentials. It leaves nothing changed.
package probe

import (
	"cmp"
	"context"
	"crypto/rand"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"
	"golang.org/x/sync/singleflight"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/stream"
	"github.com/pawl/pawl/services/internal/archive"
	"github.com/pawl/pawl/services/internal/remote"
	"github.com/pawl/pawl/services/internal/secrets"
	"github.com/pawl/pawl/services/internal/ssh"
)

// Config is what a probe needs.
type Config struct {
	Conn *nats.Conn
	// Log defaults to slog's.
	Log *slog.Logger
	// Home holds the .ssh folder, AgentSocket is the SSH agent's, and User is
	// the login where nothing names one. Each may be empty.
	Home, AgentSocket, User string
	// Getenv, if set, reads the operator's variables, for the secrets that open an archive.
	Getenv func(string) string
	// SecretsDir, if set, replaces the operator's home and variables. It has a folder for each
	// cluster, and nothing outside that folder is read for the cluster.
	SecretsDir string
	// BackupsDir has a folder for each cluster. With SecretsDir, no archive outside that is opened.
	BackupsDir string
	// Only, if set, names the one cluster whose requests it takes.
	Only string
	// Start, if not nil, delays the handling of the log's requests until it is closed. Questions
	// are answered from the beginning.
	Start <-chan struct{}
}

type prober struct {
	stream  *stream.Client
	pools   *remote.Pools
	secrets secrets.Source
	// slots are by cluster.
	slots     sync.Map
	entrances entrances
	looks     recentLooks

	archives func(cluster string) archive.Store
	// archiveReads are the checks of archives that are in progress. They run under serviceCtx,
	// which lasts as long as the probe.
	archiveReads singleflight.Group
	serviceCtx   context.Context
}

const maxConcurrentHosts = 256

// Run serves until ctx ends or NATS fails it.
func Run(ctx context.Context, cfg Config) error {
	client, err := stream.Open(ctx, cfg.Conn)
	if err != nil {
		return err
	}
	source := secrets.Source{Dir: cfg.SecretsDir, Home: cfg.Home, Getenv: cfg.Getenv}
	p := &prober{
		stream:     client,
		pools:      &remote.Pools{Operator: ssh.Options{Home: cfg.Home, AgentSocket: cfg.AgentSocket, User: cfg.User}, SecretsDir: cfg.SecretsDir},
		secrets:    source,
		serviceCtx: ctx,
		archives: func(cluster string) archive.Store {
			return archive.Store{Secrets: source.For(cluster), Dir: cfg.BackupsDir}
		},
	}
	defer p.pools.Close()

	g, ctx := errgroup.WithContext(ctx)
	g.Go(func() error { return stream.Look(events.Probe).Serve(ctx, client, p.answer) })
	g.Go(func() error { return stream.Credentials.Serve(ctx, client, p.credentials) })
	g.Go(func() error { return stream.Sign.Serve(ctx, client, p.sign) })
	g.Go(func() error { return stream.Describe.Serve(ctx, client, p.describe) })
	g.Go(func() error {
		if cfg.Start != nil {
			select {
			case <-cfg.Start:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return client.Requests(ctx, cmp.Or(cfg.Log, slog.Default()), cmp.Or(cfg.Only, events.Any), events.Probe, p.report)
	})
	return g.Wait()
}

// report answers a request from the log, each host as soon as it has been seen.
func (p *prober) report(ctx context.Context, request events.Event) error {
	request, err := p.stream.Unseal(ctx, request)
	if err != nil {
		return err
	}
	emit := func(e events.Event) error { return p.stream.Report(ctx, e.Loggable()) }
	seen := p.looks.take(request)
	if seen == nil {
		return p.probe(ctx, request, emit)
	}
	var g errgroup.Group
	g.SetLimit(maxConcurrentHosts)
	for _, e := range seen {
		g.Go(func() error { return emit(answerOf(request, e.Node, e.Data)) })
	}
	return g.Wait()
}

func answerOf(request events.Event, node string, facts events.Data) events.Event {
	e := request.Answer(events.Probe, facts)
	e.Node = node
	return e
}

// answer answers a request that is not in any log.
func (p *prober) answer(ctx context.Context, cluster string, request events.Event) ([]events.Event, error) {
	request.Cluster = cluster // the subject, which NATS guards, says whose secrets to use
	var (
		mu      sync.Mutex
		answers []events.Event
	)
	p.looks.take(request) // this one replaces it, whatever it finds
	err := p.probe(ctx, request, func(e events.Event) error {
		mu.Lock()
		defer mu.Unlock()
		e.ID = rand.Text()
		answers = append(answers, e)
		return nil
	})
	if err == nil {
		p.looks.keep(request, answers)
	}
	return answers, err
}

func (p *prober) probe(ctx context.Context, request events.Event, emit func(events.Event) error) error {
	ask, ok := request.Data.(events.ProbeRequested)
	if !ok {
		return nil // from a later version, for a later probe
	}
	came, asker, probeCtx := time.Now(), stream.AskerOf(ctx), ctx
	if !asker.Deadline.IsZero() {
		var cancel context.CancelFunc
		probeCtx, cancel = context.WithDeadline(ctx, asker.Deadline)
		defer cancel()
	}
	r := p.newRound(probeCtx, request.Cluster, ask)
	defer r.close()

	emitFacts := func(node string, facts events.Data) error {
		// What a probe saw while it was being stopped says nothing about the host.
		if err := ctx.Err(); err != nil {
			return err
		}
		return emit(answerOf(request, node, facts))
	}
	r.running.Go(func() { r.api() }) // every answer needs it, and it need not wait for the hosts
	var g errgroup.Group
	if ask.Cluster {
		g.Go(func() error {
			var archive *events.ArchiveFacts
			if ask.Origin != nil && ask.Origin.Archive != "" {
				archive = p.checkArchive(ctx, request.Cluster, *ask.Origin)
			}
			facts := p.cluster(probeCtx, request.Cluster, r)
			facts.Archive = archive
			return emitFacts("", facts)
		})
	}
	var done atomic.Int32
	slots, watches := p.slotsOf(request.Cluster), semaphore.NewWeighted(maxWatches)
	asker.Progress(0, len(ask.Targets))
	for _, t := range ask.Targets {
		report := func(facts events.HostObserved) error {
			if probeCtx.Err() != nil {
				facts = events.HostObserved{Fault: errTimedOut}
			}
			asker.Progress(int(done.Add(1)), len(ask.Targets))
			return emitFacts(t.ID, facts)
		}
		if slots.Acquire(probeCtx, 1) != nil {
			g.Go(func() error { return report(events.HostObserved{}) })
			continue
		}
		g.Go(func() error {
			h, in := r.host(probeCtx, t)
			slots.Release(1)
			h.Watched = ask.UnderWay && comingUp(in, h) && watches.TryAcquire(1)
			if err := report(h); err != nil || !h.Watched || r.awaitUp(probeCtx, in, t, h.Name) != nil {
				return err
			}
			return emitFacts(t.ID, p.lookAgain(probeCtx, request, ask, t, time.Since(came)))
		})
	}
	return g.Wait()
}

var errTimedOut = &events.Fault{Kind: events.Transient, Message: "it had not answered when --timeout ran out", Fix: "check that the host is up, or raise --timeout"}

// slotsOf returns the semaphore that limits how many of a cluster's hosts are probed at once,
// over all its rounds. Each cluster has its own, so that one with many unresponsive hosts
// slows no other.
func (p *prober) slotsOf(cluster string) *semaphore.Weighted {
	slots, _ := p.slots.LoadOrStore(cluster, semaphore.NewWeighted(maxConcurrentHosts))
	return slots.(*semaphore.Weighted)
}
