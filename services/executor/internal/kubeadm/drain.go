package kubeadm

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/drain"
	"github.com/pawl/pawl/services/internal/kube"
)

// ownerCheckInterval is how often a drain makes sure that its run still has the hosts.
const ownerCheckInterval = 10 * time.Second

// Drain cordons a node and evicts its pods. If that fails, the node has not been changed yet,
// so pawl's cordon is removed again.
func Drain(ctx context.Context, w *step.Work) error {
	plane, err := w.OpenPlane(ctx, w.Via)
	if err != nil {
		return err
	}
	defer plane.API.Close()
	d := drainer{w, plane, plane.API, w.Target.Host.Name}
	err = w.Retry(ctx, func(ctx context.Context) error {
		if d.canSkip(ctx) {
			return nil
		}
		return d.api.EditNode(ctx, d.node, func(node *corev1.Node) bool { return kube.Cordon(node, w.Operation) })
	})
	if err == nil {
		err = d.evict(ctx)
	}
	if err != nil && ctx.Err() == nil {
		undo := w.Retry(ctx, func(ctx context.Context) error {
			// The cordon may by now be that of a run which is changing the node.
			if err := w.CheckOwner(ctx, plane); err != nil {
				return err
			}
			return d.api.EditNode(ctx, d.node, kube.Uncordon)
		})
		if undo != nil {
			return fmt.Errorf("%w; and it is still cordoned: %s", err, undo.Error())
		}
	}
	return err
}

type drainer struct {
	*step.Work
	plane *step.Plane
	api   *kube.Client
	node  string
}

// canSkip reports whether a node that is leaving service needs no drain: its Node is gone or is
// another host's, or it has no kubelet to stop its pods. Kubernetes moves those by itself.
func (d drainer) canSkip(ctx context.Context) bool {
	if d.Operation != events.Remove && d.Operation != events.StartMaintenance {
		return false
	}
	node, err := d.api.CoreV1().Nodes().Get(ctx, d.node, metav1.GetOptions{})
	if err != nil {
		return apierrors.IsNotFound(err)
	}
	return d.Operation == events.Remove && !hasAddress(node, d.Target.Host.PrivateAddress) || kube.ReadyCondition(node).Status == corev1.ConditionUnknown
}

func (d drainer) evict(ctx context.Context) error {
	owned := time.Now()
	wanted := func(ctx context.Context) (bool, error) {
		if d.canSkip(ctx) {
			return false, nil
		}
		if time.Since(owned) > ownerCheckInterval {
			if err := d.CheckOwner(ctx, d.plane); errors.As(err, new(*events.Fault)) {
				return false, err
			}
			owned = time.Now()
		}
		return true, nil
	}
	return drain.Eviction{
		API: d.api, Node: d.node, Rollout: d.Manifest.Rollout,
		Waived: d.Waived, Wiped: d.Operation == events.Remove, Wanted: wanted, Say: d.Say,
	}.Run(ctx)
}
