package addons

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/kube"
)

// apply applies built-in objects server-side, in order, and stops at the first
// that cannot be created.
func apply(ctx context.Context, w *step.Work, api *kube.Client, manifest []byte) error {
	for decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(manifest)); ; {
		var object unstructured.Unstructured
		if err := decoder.Decode(&object); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := applyObject(ctx, w, api, &object); err != nil {
			return err
		}
	}
}

func applyObject(ctx context.Context, w *step.Work, api *kube.Client, object *unstructured.Unstructured) error {
	err := w.Retry(ctx, func(ctx context.Context) error {
		_, err := api.Dynamic.Resource(resourceOf(object)).Namespace(object.GetNamespace()).
			Apply(ctx, object.GetName(), object, metav1.ApplyOptions{FieldManager: kube.FieldManager, Force: true})
		return redactSecretError(err, object.GetKind())
	})
	if err != nil {
		return fmt.Errorf("%s %s could not be created: %w", object.GetKind(), object.GetName(), err)
	}
	return nil
}

// redactSecretError replaces the API's message about a Secret, because the API and its
// webhooks quote what they refuse.
func redactSecretError(err error, kind string) error {
	if refusal, ok := errors.AsType[*apierrors.StatusError](err); ok && kind == "Secret" {
		refusal.ErrStatus.Message = fmt.Sprintf("the API answered %d %s", refusal.ErrStatus.Code, refusal.ErrStatus.Reason)
	}
	return err
}

func resourceOf(object *unstructured.Unstructured) schema.GroupVersionResource {
	resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
	return resource
}
