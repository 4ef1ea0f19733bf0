package kubeadm

import (
	"context"
	_ "embed"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/kube"
)

//go:embed identify.sh
var identifyScript string

const (
	identifiedScript = `operate identify changed "$provider_id"`

	controllerPollInterval = 500 * time.Millisecond
	// maxControllerWait leaves the step time to take its taint off again.
	maxControllerWait = 30 * time.Minute
)

// Identify gives a node that registered without it the identity of its server:
// first its kubelet, then its Node, which the cloud controller completes.
func Identify(ctx context.Context, w *step.Work) error {
	// A Node that is another server's is refused before the host is touched.
	if err := editOwnNode(ctx, w, func(*corev1.Node) bool { return false }); err != nil {
		return err
	}
	vars := map[string]string{"provider_id": w.ProviderID, "cloud_provider": cloudProvider(w)}
	if err := w.Run(ctx, step.Job{Script: library + identifyScript, Vars: vars}); err != nil {
		return err
	}
	complete := initialize
	if w.Target.Host.OutsideCloud {
		complete = exemptFromController
	}
	if err := complete(ctx, w); err != nil {
		return err
	}
	return w.Substep("second").Run(ctx, step.Job{Script: identifiedScript, Vars: vars})
}

// editOwnNode is [editNode] for a Node with the step's provider ID, or none yet.
func editOwnNode(ctx context.Context, w *step.Work, edit func(*corev1.Node) bool) error {
	var other string
	err := editNode(ctx, w, func(node *corev1.Node) bool {
		if id := node.Spec.ProviderID; id != "" && id != w.ProviderID {
			other = id
			return false
		}
		return edit(node)
	})
	if err != nil || other == "" {
		return err
	}
	return &events.Fault{
		Kind:    events.Permanent,
		Message: fmt.Sprintf("its Node has the provider ID %s, which cannot be changed to %s", other, w.ProviderID),
		Fix:     "join it afresh: --replace " + w.Target.Host.Name,
	}
}

func setProviderID(node *corev1.Node, id string) (changed bool) {
	changed, node.Spec.ProviderID = node.Spec.ProviderID != id, id
	return changed
}

// exemptFromController gives a Node a provider ID that the controller recognizes as
// outside its cloud. The controller will never delete that Node, nor remove its
// taint, so pawl removes it.
func exemptFromController(ctx context.Context, w *step.Work) error {
	return editOwnNode(ctx, w, func(node *corev1.Node) bool {
		named := setProviderID(node, w.ProviderID)
		return kube.Untaint(node) || named
	})
}

// initialize taints a Node so that the cloud controller initializes it, and waits for that.
// Whatever the outcome, it removes a taint that pawl added.
func initialize(ctx context.Context, w *step.Work) error {
	var waiting bool
	err := editOwnNode(ctx, w, func(node *corev1.Node) bool {
		// With no ID the controller seeks a server of the Node's name, which may be none or another.
		changed := setProviderID(node, w.ProviderID)
		if changed || !kube.HasTopology(node) {
			changed = kube.Retaint(node) || changed
		}
		waiting = kube.Uninitialized(node)
		return changed
	})
	if err != nil {
		return err
	}
	timeout := min(w.Timeout, maxControllerWait)
	if waiting {
		if err := awaitController(ctx, w, timeout); err != nil {
			return err
		}
	}
	var placed bool
	err = editOwnNode(ctx, w, func(node *corev1.Node) bool {
		waiting, placed = kube.Uninitialized(node), kube.HasTopology(node)
		return kube.Retainted(node) && kube.Untaint(node)
	})
	switch {
	case err != nil:
		return fmt.Errorf("%w; its Node may be tainted until the next apply", err)
	case waiting:
		return &events.Fault{
			Kind:    events.Permanent,
			Message: fmt.Sprintf("no cloud controller initialized its Node within %v", timeout),
			Fix: fmt.Sprintf("see that the controller runs, and in its log that it finds %s, with the address %s",
				w.ProviderID, w.Target.Host.PrivateAddress),
		}
	case !placed:
		return &events.Fault{
			Kind:    events.Permanent,
			Message: "the cloud controller gave its Node neither a region nor a zone",
			Fix:     "see the controller's log, and check that nothing else removes the Node's uninitialized taint",
		}
	}
	return nil
}

// awaitController returns when the taint is removed or the timeout passes. The caller reads
// the Node again to find out which.
func awaitController(ctx context.Context, w *step.Work, timeout time.Duration) error {
	plane, err := w.OpenPlane(ctx, w.Via)
	if err != nil {
		return err
	}
	defer plane.API.Close()
	w.Say("waiting for the cloud controller to initialize its Node")
	_ = wait.PollUntilContextTimeout(ctx, controllerPollInterval, timeout, true, func(ctx context.Context) (bool, error) {
		node, err := plane.API.CoreV1().Nodes().Get(ctx, w.Target.Host.Name, metav1.GetOptions{})
		return err == nil && !kube.Uninitialized(node), nil
	})
	return ctx.Err()
}
