package controller

import (
	"context"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

const (
	// cleanupInterval is how often a cluster's unused files and texts are deleted.
	cleanupInterval = 10 * time.Minute
	// cleanupTimeout keeps a cleanup from delaying a run. The next cleanup deletes what is left.
	cleanupTimeout = 5 * time.Second
	// uploadGrace is how long an uploaded file waits for its manifest.
	uploadGrace = time.Hour
)

// retention follows the log to know which bundles and texts are still needed.
// They may hold secrets, so the others are deleted.
type retention struct {
	// applied is the manifest in force, and latest that of the last run of any kind.
	applied, latest desired.Cluster
	// started is when that run began, and previous when the one before it did.
	started, previous time.Time
	// due is the time of the next cleanup.
	due time.Time
}

func (r *retention) record(e events.Event) {
	switch data := e.Data.(type) {
	case events.RunStarted:
		r.latest, r.previous, r.started, r.due = data.Manifest, r.started, e.Time, e.Time
		if data.Goal == events.GoalApply || data.Goal == events.GoalRestore {
			r.applied = data.Manifest
		}
	case events.SnapshotTaken:
		if r.started.IsZero() { // the replay began here
			r.applied, r.latest, r.started = data.Manifest, data.Manifest, e.Time
		}
	case events.ClusterForgotten:
		*r = retention{started: r.started, previous: r.started}
	}
}

// deleteUnused deletes the files and texts that are no longer in force, if a cleanup
// is due. It does nothing while a request is queued, since no run refers to a queued
// manifest's files yet.
func (s *session) deleteUnused(ctx context.Context) {
	r, now := &s.retention, time.Now()
	if now.Before(r.due) {
		return
	}
	if waiting, _ := s.next(s.state.Answered); waiting != nil {
		return
	}
	r.due = now.Add(cleanupInterval)
	since := now.Add(-uploadGrace)
	if r.previous.After(since) {
		since = r.previous
	}
	cleanupCtx, cancel := context.WithTimeout(ctx, cleanupTimeout)
	defer cancel()
	if err := s.stream.DeleteUnused(cleanupCtx, s.cluster, since, r.applied, r.latest); err != nil && ctx.Err() == nil {
		s.log.Warn("bundles that are not in force were not deleted", "error", err)
	}
}
