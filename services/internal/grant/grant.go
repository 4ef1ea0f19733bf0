// Package grant is the rule that every service which changes things keeps to:
// claim a step, do it only if the claim is granted, and report how it ended.
package grant

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/stream"
	"github.com/pawl/pawl/services/internal/remote"
)

const (
	// stepTimeout is longer than a job may run, and shorter than the machines wait.
	stepTimeout = 50 * time.Minute
	// sayTimeout keeps a report of progress from holding up the work.
	sayTimeout = 5 * time.Second
)

// Step is a step whose claim was granted.
type Step struct {
	events.StepRequested
	Cluster string
	// Run has the manifest, without its workers.
	Run events.RunStarted
	// Mark is the head of the log as the step was requested.
	Mark events.RunMark
	// Attached is true if another replica, which is gone, began the step and may have done any part of it.
	Attached bool
	// Say tells the operator what the step is doing or waiting for.
	Say func(string)
	// Locked and Unlockable are what a lock step reports, and Output what a hook does.
	Locked     []string
	Unlockable map[string]events.Fault
	Output     string
}

// NeedsSettings reports whether the step needs the manifest's free text, and the secrets named
// in it, before it begins. A backup, a renewal, a rotation and a reset never wait for them.
func (s *Step) NeedsSettings() bool {
	goal := s.Run.Goal
	exempt := goal == events.GoalBackup || goal == events.GoalRenew || goal == events.GoalRotate || goal == events.GoalReset
	return !s.Attached && s.Step != events.Unlock && !exempt
}

// A Handler handles one service's requests for steps.
type Handler struct {
	Stream *stream.Client
	Log    *slog.Logger
	// Do does a step. Its error is classified by [remote.Fault].
	Do func(context.Context, *Step) error

	// inProgress has the steps being worked on here.
	inProgress sync.Map
}

// Handle handles a request from the log. With an error, it is delivered again.
func (h *Handler) Handle(ctx context.Context, e events.Event) error {
	request, ok := e.Data.(events.StepRequested)
	if !ok {
		return nil // from a later version, for a later service
	}
	// A second delivery may be of the same message, so it must not be acknowledged
	// while the step could still be lost with its holder.
	key := [2]string{e.Cluster, request.ID}
	if _, twice := h.inProgress.LoadOrStore(key, true); twice {
		return stream.ErrHeld
	}
	defer h.inProgress.Delete(key)
	release, err := h.Stream.Hold(ctx, e, request.ID)
	if err != nil {
		return err
	}
	defer func() { release() }()

	// Read before the claim: a grant then proves that this is the step's own run.
	run, err := h.Stream.RunOf(ctx, e)
	if err != nil {
		return err
	}
	if request.Endpoint != "" {
		run.Manifest.Endpoint.Host = request.Endpoint
	}
	ref := events.StepRef{ID: request.ID, Step: request.Step}
	verdict, err := h.Stream.Claim(ctx, e, ref)
	if err != nil {
		return err
	}
	step := &Step{StepRequested: request, Cluster: e.Cluster, Run: run, Say: h.progressFunc(ctx, e, ref)}
	step.Mark = events.RunMark{Run: e.Run, Sequence: e.Sequence - 1, Hash: e.Previous, Who: run.Actor.String()}
	switch verdict.(type) {
	case events.StepStarted:
	case events.StepAttached:
		// Whoever started the step held it before its claim, and so before this
		// verdict. If that replica is alive, asking again now finds it.
		release()
		again, err := h.Stream.Hold(ctx, e, request.ID)
		if err != nil {
			return err
		}
		release, step.Attached = again, true
	default:
		return nil
	}

	log := h.Log.With("cluster", e.Cluster, "node", e.NodeName, "step", ref.Step, "id", ref.ID)
	log.Info("step started", "attached", step.Attached)
	end := events.StepFinished{StepRef: ref}
	if err := h.perform(ctx, step); err != nil {
		end.Fault = remote.Fault(err)
		log = log.With("fault", end.Fault.Message)
	}
	if ctx.Err() != nil {
		return ctx.Err() // stopped, not failed: leave the step to the next replica
	}
	log.Info("step finished")
	end.Locked, end.Unlockable, end.Output = step.Locked, step.Unlockable, remote.Tail(step.Output)
	return h.Stream.Report(ctx, e.Answer(e.Service(), end))
}

func (h *Handler) perform(ctx context.Context, step *Step) error {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	if step.NeedsSettings() && len(step.Run.Manifest.Sealed()) > 0 {
		return &events.Fault{Kind: events.Permanent, Message: "the store no longer has the manifest's free text", Fix: "run pawl apply, which sends it"}
	}
	return h.Do(ctx, step)
}

func (h *Handler) progressFunc(ctx context.Context, request events.Event, ref events.StepRef) func(string) {
	return func(message string) {
		ctx, cancel := context.WithTimeout(ctx, sayTimeout)
		defer cancel()
		progress := events.StepProgressed{StepRef: ref, Message: remote.Line(message)}
		if err := h.Stream.Report(ctx, request.Answer(request.Service(), progress)); err != nil {
			h.Log.Debug("progress was not reported", "cluster", request.Cluster, "error", err)
		}
	}
}

// Unknown is the error for a step that came from a later version.
func Unknown(step events.Step) error {
	return fmt.Errorf("this service has no step %q: use a newer pawl", step)
}
