package kubeadm

import (
	"context"
	"time"

	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/kube"
)

// RevokeTokens deletes the join tokens that a run which was cut short left behind.
func RevokeTokens(ctx context.Context, w *step.Work) error {
	plane, err := w.OpenPlane(ctx, w.Via)
	if err != nil {
		return err
	}
	defer plane.API.Close()
	return w.Retry(ctx, func(ctx context.Context) error { return plane.API.RevokeTokens(ctx, "") })
}

// revoke tries once to delete a node's tokens. The probe sees any that remain,
// and the run does not end until [RevokeTokens] has deleted them.
func revoke(ctx context.Context, api *kube.Client, node string) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	_ = api.RevokeTokens(ctx, node)
}
