package kubeadm

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/drain"
)

// RestartPods replaces the pods that may hold a rotation's old key, on some nodes side by side.
func RestartPods(ctx context.Context, w *step.Work) error {
	plane, err := w.OpenPlane(ctx, w.Via)
	if err != nil {
		return err
	}
	defer plane.API.Close()
	record, err := step.RetryValue(ctx, w, plane.API.Record)
	if err != nil {
		return err
	}
	rollout := w.Manifest.Rollout
	timeout := time.Duration(rollout.DrainTimeout)
	old := drain.Retirement{HolderSurvey: events.HolderSurvey{Keys: w.Rotation.Keys, Allowed: rollout.DeleteEmptyDirData}, Since: record.Rotations[w.Rotation.Keys].Since}
	old.LeftBehind, err = drain.RollCall{API: plane.API, Keys: old.Keys, LeftBehind: w.LeftBehind, Timeout: timeout, Say: w.Say}.Run(ctx)
	if err != nil {
		return err
	}
	g, ctx := errgroup.WithContext(ctx)
	for _, node := range w.Nodes {
		g.Go(func() error {
			return drain.Restart{
				Retirement: old, API: plane.API, Node: node, Timeout: timeout, Say: w.Say,
				Wanted: func(ctx context.Context) error { return w.CheckOwner(ctx, plane) },
			}.Run(ctx)
		})
	}
	return g.Wait()
}
