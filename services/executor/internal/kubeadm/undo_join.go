package kubeadm

import (
	"context"
	_ "embed"

	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/etcd"
)

//go:embed undo_join.sh
var undoJoinScript string

// UndoJoin takes back a join that did not complete, or that of a host that has
// since been wiped. The host keeps its data until etcd has let go of it.
func UndoJoin(ctx context.Context, w *step.Work) error {
	plane, err := w.OpenPlane(ctx, w.Via, etcd.Credentials()...)
	if err != nil {
		return err
	}
	defer plane.API.Close()
	if err := w.Retry(ctx, func(ctx context.Context) error { return removeMember(ctx, w, plane) }); err != nil {
		return err
	}
	if err := w.Run(ctx, step.Job{Script: library + undoJoinScript}); err != nil {
		return err
	}
	return w.Retry(ctx, func(ctx context.Context) error { return deleteNode(ctx, plane, w.Target) })
}
