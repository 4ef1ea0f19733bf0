package addons

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/kube"
)

// askTimeout leaves a cloud's service time to log in.
const askTimeout = 2 * time.Minute

// InstallController installs the cloud controller manager. The probe sees
// whether it initializes each Node.
func InstallController(ctx context.Context, w *step.Work) error {
	objects, err := controllerObjects(ctx, w)
	if err != nil {
		return err
	}
	plane, err := w.OpenPlane(ctx, w.Via)
	if err != nil {
		return err
	}
	defer plane.API.Close()
	if err := w.Retry(ctx, func(ctx context.Context) error { return giveProviderIDs(ctx, w, plane.API) }); err != nil {
		return err
	}
	record := func(digest string, workloads []kube.Workload) error {
		return w.Retry(ctx, func(ctx context.Context) error {
			return plane.API.EditRecord(ctx, func(r *kube.Record) {
				r.Digests[events.PartCloudController], r.CloudController = digest, workloads
			})
		})
	}

	// If the step is interrupted, the old digest must not describe a mixture of old and new objects.
	if err := record("unfinished", nil); err != nil {
		return err
	}
	var workloads []kube.Workload
	for _, object := range objects {
		if err := applyObject(ctx, w, plane.API, object); err != nil {
			return err
		}
		if resource := resourceOf(object); resource.Group == appsv1.GroupName {
			workloads = append(workloads, kube.Workload{Resource: resource.Resource, Namespace: object.GetNamespace(), Name: object.GetName()})
		}
	}
	return record(w.Settings[events.PartCloudController], workloads)
}

// giveProviderIDs makes sure that the controller can find each Node's server. The controller
// deletes a Node without one as soon as the Node is not Ready.
func giveProviderIDs(ctx context.Context, w *step.Work, api *kube.Client) error {
	record, err := api.Record(ctx)
	if err != nil {
		return err
	}
	nodes, err := api.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	var lacking, unknown []string
	for _, node := range nodes.Items {
		switch id, known := w.ProviderIDs[node.Name]; {
		case node.Spec.ProviderID != "":
		case id != "":
			lacking = append(lacking, node.Name)
		case !known && record.Digests[events.PartCloudController] == "":
			unknown = append(unknown, node.Name)
		}
	}
	if unknown != nil {
		return &events.Fault{
			Kind:    events.Permanent,
			Message: "the cloud controller could delete these Nodes, which have no provider ID: " + strings.Join(unknown, ", "),
			Fix:     "list their hosts by name in the manifest, with outsideCloud if need be; or remove them with --prune",
		}
	}
	for _, name := range lacking {
		err := api.EditNode(ctx, name, func(node *corev1.Node) bool {
			node.Spec.ProviderID = cmp.Or(node.Spec.ProviderID, w.ProviderIDs[name])
			return true
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func controllerObjects(ctx context.Context, w *step.Work) ([]*unstructured.Unstructured, error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	provider := w.Manifest.Cloud.Provider()
	documents, err := w.CloudController(ctx)
	if errors.Is(err, nats.ErrNoResponders) {
		return nil, &events.Fault{Kind: events.Transient, Message: "no " + provider + " service answers", Fix: "run pawl serve " + provider}
	} else if err != nil {
		return nil, err
	}
	objects := make([]*unstructured.Unstructured, len(documents))
	for i, document := range documents {
		// The decoder's error would quote the document, and with it any credential.
		objects[i] = new(unstructured.Unstructured)
		if objects[i].UnmarshalJSON(document) != nil {
			return nil, fmt.Errorf("document %d from the %s service is not a Kubernetes object", i+1, provider)
		}
	}
	return objects, nil
}
