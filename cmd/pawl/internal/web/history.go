package web

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/pawl/pawl/cmd/pawl/internal/timeline"
	"github.com/pawl/pawl/cmd/pawl/internal/view"
	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/stream"
)

// These bound what is kept: the latest runs and events, of the clusters that were viewed last.
const maxRuns, maxEvents, maxHistories = 50, 60, 100

// A history is the end of one cluster's log. It is read on from where it stopped.
type history struct {
	cluster string

	mu     sync.Mutex
	read   time.Time
	head   stream.Head
	ledger timeline.Ledger
	lines  []line
	err    error
}

type line struct {
	Time       time.Time
	Node, Text string
}

type histories struct {
	mu sync.Mutex
	// viewed ends with the latest.
	viewed []*history
}

func (hs *histories) of(cluster string) *history {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	h := &history{cluster: cluster}
	if i := slices.IndexFunc(hs.viewed, func(h *history) bool { return h.cluster == cluster }); i >= 0 {
		h = hs.viewed[i]
		hs.viewed = slices.Delete(hs.viewed, i, i+1)
	}
	hs.viewed = last(append(hs.viewed, h), maxHistories)
	return h
}

func last[T any](list []T, n int) []T { return slices.Delete(list, 0, max(len(list)-n, 0)) }

// latest returns the runs and the events, newest first. It reads the log only if that may have grown since a time.
func (h *history) latest(ctx context.Context, client *stream.Client, changed time.Time) (runs []view.RunRow, lines []line, _ error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.read.Before(changed) || h.err != nil && time.Since(h.read) > maxPause {
		if errors.As(h.err, new(*stream.DamageError)) { // it may have been set aside since
			h.head, h.ledger, h.lines = stream.Head{}, timeline.Ledger{}, nil
		}
		// One viewer who leaves must not spoil the read for the others.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), askTimeout)
		defer cancel()
		h.read = time.Now()
		h.head, h.err = client.ReplayAfter(ctx, h.cluster, h.head, func(r stream.Record) { h.add(r.Event) })
	}
	for _, entry := range slices.Backward(h.ledger.Entries) {
		runs = append(runs, view.RunRowOf(*entry))
	}
	lines = slices.Clone(h.lines)
	slices.Reverse(lines)
	return runs, lines, h.err
}

func (h *history) add(e events.Event) {
	if h.ledger.Add(e) {
		h.ledger.Entries = last(h.ledger.Entries, maxRuns)
	}
	if _, asks := e.Data.(events.StepRequested); !asks && view.Summary(e) != "" {
		h.lines = last(append(h.lines, line{e.Time, e.NodeName, view.Summary(e)}), maxEvents)
	}
}
