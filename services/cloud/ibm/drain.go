package ibm

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pawl/pawl/services/internal/drain"
	"github.com/pawl/pawl/services/internal/kube"
)

// drain cordons a worker's Node and evicts its pods. If that fails, the worker has not been
// changed yet, so pawl's cordon is removed again.
func (w work) drain(ctx context.Context) error {
	if w.Order.Name == "" {
		return nil // it never got as far as having a Node
	}
	c, err := w.cluster(ctx)
	if err != nil {
		return err
	}
	if err := w.editNode(ctx, c, func(node *corev1.Node) bool { return kube.Cordon(node, w.Operation) }); err != nil {
		return err
	}
	err = w.retry(ctx, func() error { return c.withAPI(ctx, func(api *kube.Client) error { return w.evict(ctx, api) }) })
	if err == nil || ctx.Err() != nil {
		return err
	}
	// The cordon stays if an earlier attempt may have just requested the replacement, since the
	// worker is then about to be deleted.
	undo := w.editNode(ctx, c, func(node *corev1.Node) bool { return !markOn(node).recent() && kube.Uncordon(node) })
	if undo != nil {
		return fmt.Errorf("%w; and it is still cordoned: %s", err, undo.Error())
	}
	return err
}

func (w work) evict(ctx context.Context, api *kube.Client) error {
	wanted := func(ctx context.Context) (bool, error) {
		switch node, err := api.CoreV1().Nodes().Get(ctx, w.Order.Name, metav1.GetOptions{}); {
		case outOfDate(err):
			return false, err
		case err != nil:
			return !apierrors.IsNotFound(err), nil
		default:
			// With no kubelet to stop its pods, only the replacement frees them.
			return belongsTo(node, w.Order.Server) && kube.ReadyCondition(node).Status != corev1.ConditionUnknown, nil
		}
	}
	return drain.Eviction{
		API: api, Node: w.Order.Name, Rollout: w.Run.Manifest.Rollout,
		Waived: w.Waived, Wiped: true, Wanted: wanted, Say: w.Say,
	}.Run(ctx)
}

// uncordon takes back pawl's own cordon, and its mark.
func (w work) uncordon(ctx context.Context) error {
	c, err := w.cluster(ctx)
	if err != nil {
		return err
	}
	return w.editNode(ctx, c, func(node *corev1.Node) bool {
		unmarked := unmark(node)
		return kube.Uncordon(node) || unmarked
	})
}
