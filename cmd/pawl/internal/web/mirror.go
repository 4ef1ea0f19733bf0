package web

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/stream"
)

const (
	// A pass asks about the clusters that have logged something. The pause after it is at least
	// minPause, and longer after a slow one, so that the page never takes much of the controller's time.
	minPause, maxPause = time.Second, 15 * time.Second
	// listEvery is how often the clusters are listed, and sweepEvery how often all are asked about, in case an event was missed.
	listEvery, sweepEvery = 30 * time.Second, 10 * time.Minute
	maxParallel           = 8
)

// A fleetView is what is known at one moment. It is never changed, so any number of viewers cost the controller nothing.
type fleetView struct {
	clusters map[string]clusterView
	rollouts []events.RolloutStatus
	// stale says why it may be out of date.
	stale string
}

type clusterView struct {
	events.Status
	// asked is when, and failure says why that had no answer.
	asked   time.Time
	failure string
}

// A mirror keeps the fleet's status up to date.
type mirror struct {
	conn      *nats.Conn
	client    *stream.Client
	histories histories
	current   atomic.Pointer[fleetView]

	// changed has the clusters that have logged something since they were asked about.
	changed       sync.Map
	listed, swept time.Time
	reconnects    uint64
}

func newMirror(conn *nats.Conn, client *stream.Client) *mirror {
	m := &mirror{conn: conn, client: client}
	m.current.Store(&fleetView{clusters: map[string]clusterView{}, stale: "The fleet has not been read yet."})
	return m
}

func (m *mirror) view() fleetView { return *m.current.Load() }

func (m *mirror) keep(ctx context.Context) error {
	sub, err := m.conn.Subscribe(events.StoredSubjects(events.Any), func(msg *nats.Msg) {
		// Only an event that is stored has a header from JetStream. A refusal of garbage has none.
		if cluster := strings.Split(msg.Subject, ".")[2]; cluster != events.Fleet && msg.Header.Get(nats.JSSequence) != "" {
			m.changed.Store(cluster, true)
		}
	})
	if err != nil {
		return err
	}
	defer sub.Unsubscribe() //nolint:errcheck // the connection is about to close
	for {
		began := time.Now()
		m.refresh(ctx)
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(min(max(3*time.Since(began), minPause), maxPause)):
		}
	}
}

func (m *mirror) refresh(ctx context.Context) {
	next := m.view()
	next.clusters, next.stale = maps.Clone(next.clusters), ""
	asking, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	if err := m.list(asking, next.clusters); err != nil {
		next.stale = "The controller does not answer, so this may be out of date: " + err.Error()
		m.current.Store(&next)
		return
	}
	if rollouts, err := stream.Rollouts.Ask(asking, m.client, events.Fleet, ""); err != nil {
		next.stale = "The active controller does not answer about rollouts, so this may be out of date: " + err.Error()
	} else {
		next.rollouts = rollouts
	}
	m.askChanged(ctx, next.clusters)
	m.current.Store(&next)
}

// list marks the clusters that must be asked about although no event has said so.
func (m *mirror) list(ctx context.Context, known map[string]clusterView) error {
	reconnects := m.conn.Stats().Reconnects
	sweep := reconnects != m.reconnects || time.Since(m.swept) > sweepEvery
	switch {
	case !m.conn.IsConnected():
		return errors.New("there is no connection to NATS")
	case !sweep && time.Since(m.listed) < listEvery:
		return nil
	}
	names, err := m.client.Clusters(ctx)
	if err != nil {
		return err
	}
	for _, name := range names {
		if c, seen := known[name]; sweep || !seen || c.failure != "" {
			m.changed.Store(name, true)
		}
	}
	if m.listed, m.reconnects = time.Now(), reconnects; sweep {
		m.swept = m.listed
	}
	return nil
}

func (m *mirror) askChanged(ctx context.Context, into map[string]clusterView) {
	var names []string
	for name := range m.changed.Range {
		m.changed.Delete(name)
		names = append(names, name.(string))
	}
	answers := slices.Repeat([]clusterView{{asked: time.Now()}}, len(names))
	var (
		g      errgroup.Group
		silent atomic.Bool
	)
	g.SetLimit(maxParallel)
	for i, name := range names {
		g.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, askTimeout)
			defer cancel()
			err := nats.ErrNoResponders
			if !silent.Load() { // to find that out takes seconds, and once is enough
				answers[i].Status, err = stream.Status.Ask(ctx, m.client, name, struct{}{})
			}
			if errors.Is(err, nats.ErrNoResponders) {
				silent.Store(true)
			}
			if err != nil {
				answers[i].Status, answers[i].failure = events.Status{Cluster: name, Phase: events.PhaseUnknown}, err.Error()
			}
			return nil
		})
	}
	_ = g.Wait() // each answer has its own failure
	for i, name := range names {
		into[name] = answers[i]
	}
}
