package addons

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/csaupgrade"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/bundle"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/kube"
)

const (
	// fieldManager is the same for every add-on, so that an object which moves
	// from one to another keeps no field of the first.
	fieldManager = "pawl-addons"
	// annotation names an object's add-on. It also leaves fieldManager a field in
	// an object that has only a name.
	annotation = "pawl/addon"
	// schemaLag is how long the API may go by the old schema of a changed CRD.
	schemaLag = 10 * time.Second
)

// Apply puts an add-on in the cluster, and waits until it is ready.
func Apply(ctx context.Context, w *step.Work) error {
	b, err := load(ctx, w, wantedAddon(w))
	if err != nil {
		return fmt.Errorf("add-on %s: %w", w.Addon, err)
	}
	return withSession(ctx, w, b.Hidden, func(ctx context.Context, s *session) error {
		if mended, err := s.mend(ctx, b); mended || err != nil {
			return err
		}
		apply := s.applyObjects
		if b.Chart != nil {
			apply = s.applyRelease
		}
		done, err := apply(ctx, b)
		if err != nil {
			return err
		}
		gone, err := s.missingObjects(ctx, done.Objects)
		if err != nil {
			return err
		}
		done.Digest = s.Digest
		return s.record(ctx, func(inv kube.Inventory) {
			inv.Forget(s.Addon, gone)
			inv.Finish(s.Addon, done)
		})
	})
}

func load(ctx context.Context, w *step.Work, a desired.Addon) (bundle.Bundle, error) {
	switch {
	case !a.Packed():
		return bundle.Bundle{}, errors.New("the manifest does not have its contents")
	case a.Digest == "":
		objects, err := bundle.Objects([]byte(a.Objects))
		return bundle.Bundle{Objects: objects}, err
	}
	file, err := w.File(ctx, a.Digest, bundle.MaxSize)
	if err != nil {
		return bundle.Bundle{}, err
	}
	return bundle.Decode(file)
}

// missingObjects returns the dropped objects that do not exist, as when a failed step never
// applied them. They would otherwise be listed as orphans, with nothing to prune.
func (s *session) missingObjects(ctx context.Context, kept []kube.Ref) (gone []kube.Ref, _ error) {
	inv, err := step.RetryValue(ctx, s.Work, s.api.Inventory)
	if err != nil {
		return nil, err
	}
	for _, ref := range inv.Dropped(s.Addon, kept) {
		if kindOf(ref) == releaseKind {
			continue
		}
		// An object that cannot be read may still exist, so it stays in the inventory.
		if live, err := s.get(ctx, ref); live == nil && err == nil {
			gone = append(gone, ref)
		}
	}
	return gone, nil
}

// applyObjects applies Namespaces and CRDs, and then the rest in the files' order.
func (s *session) applyObjects(ctx context.Context, b bundle.Bundle) (kube.Addon, error) {
	markSecrets(b)
	first, rest := splitNamespacesAndCRDs(b.Objects)
	namespacesAndCRDs, err := s.applyInOrder(ctx, first, time.Time{})
	if err == nil {
		err = s.awaitEach(ctx, namespacesAndCRDs, awaitedForReady)
	}
	if err != nil {
		return kube.Addon{}, err
	}
	var schemaReadyAt time.Time
	if slices.ContainsFunc(namespacesAndCRDs, func(ref kube.Ref) bool { return kindOf(ref) == definitionKind }) {
		schemaReadyAt = time.Now().Add(schemaLag)
	}
	others, err := s.applyInOrder(ctx, rest, schemaReadyAt)
	if err == nil && !s.addon.NoWait {
		err = s.awaitEach(ctx, others, awaitedForReady)
	}
	return kube.Addon{Objects: append(namespacesAndCRDs, others...), Marked: true}, err
}

func splitNamespacesAndCRDs(objects []*unstructured.Unstructured) (first, rest []*unstructured.Unstructured) {
	for _, object := range objects {
		if isNamespaceOrCRD(object.GroupVersionKind().GroupKind()) {
			first = append(first, object)
		} else {
			rest = append(rest, object)
		}
	}
	return first, rest
}

// applyInOrder goes in batches, each of which ends before a kind that the API
// does not serve yet: an operator in that batch may be about to define it.
func (s *session) applyInOrder(ctx context.Context, objects []*unstructured.Unstructured, schemaReadyAt time.Time) (applied []kube.Ref, _ error) {
	for len(objects) > 0 {
		batch, err := s.nextBatch(ctx, objects)
		if err != nil {
			return nil, err
		}
		for _, p := range batch {
			applied = append(applied, p.ref)
		}
		if err := s.record(ctx, func(inv kube.Inventory) { inv.Begin(s.Addon, applied) }); err != nil {
			return nil, err
		}
		for _, p := range batch {
			if err := s.Retry(ctx, func(ctx context.Context) error { return s.put(ctx, p, schemaReadyAt) }); err != nil {
				return nil, fmt.Errorf("%s could not be applied: %w", p.ref, err)
			}
		}
		objects = objects[len(batch):]
	}
	return applied, nil
}

// A mappedObject is an object whose API resource is known.
type mappedObject struct {
	object  *unstructured.Unstructured
	mapping *meta.RESTMapping
	ref     kube.Ref
}

// nextBatch waits until the API serves at least the first object's kind.
func (s *session) nextBatch(ctx context.Context, objects []*unstructured.Unstructured) (batch []mappedObject, err error) {
	err = s.await(ctx, func(context.Context) (string, error) {
		for _, object := range objects {
			kind := object.GroupVersionKind()
			switch mapping, err := s.mapping(kind.GroupKind(), kind.Version); {
			case mapping != nil:
				batch = append(batch, withNamespace(object, mapping))
			case len(batch) > 0:
				return "", nil
			case err != nil:
				return fmt.Sprintf("the API to list its kinds (%v)", err), nil
			default:
				return fmt.Sprintf("the API to serve %s in %s", kind.Kind, kind.GroupVersion()), nil
			}
		}
		return "", nil
	})
	return batch, err
}

// withNamespace gives an object the namespace that kubectl would.
func withNamespace(object *unstructured.Unstructured, mapping *meta.RESTMapping) mappedObject {
	if mapping.Scope.Name() == meta.RESTScopeNameRoot {
		object.SetNamespace("")
	} else if object.GetNamespace() == "" {
		object.SetNamespace(metav1.NamespaceDefault)
	}
	return mappedObject{object, mapping, refTo(mapping, object.GetNamespace(), object.GetName())}
}

func refTo(mapping *meta.RESTMapping, namespace, name string) kube.Ref {
	if mapping.Scope.Name() == meta.RESTScopeNameRoot {
		namespace = ""
	}
	return kube.Ref{Group: mapping.GroupVersionKind.Group, Kind: mapping.GroupVersionKind.Kind, Namespace: namespace, Name: name}
}

// put applies one object. Until schemaReadyAt, a schema error may come from a CRD's old
// schema, and is retried.
func (s *session) put(ctx context.Context, p mappedObject, schemaReadyAt time.Time) error {
	if err := errors.Join(annotate(p.object, annotation, s.Addon), s.markCreated(ctx, p.ref, p.object)); err != nil {
		return err
	}
	err := takeOver(ctx, s.client(p.mapping, p.ref), p.object)
	schemaError := isSchemaError(err)
	err = redactSecretError(err, p.ref.Kind)
	switch {
	case schemaError && time.Now().Before(schemaReadyAt):
		return errors.New(err.Error()) // an untyped error, so that it is retried
	case schemaError, lacksNamespace(err):
		return invalidAddon(err)
	}
	return err
}

func annotate(object *unstructured.Unstructured, key, value string) error {
	if annotations, _, _ := unstructured.NestedFieldNoCopy(object.Object, "metadata", "annotations"); annotations == nil {
		unstructured.RemoveNestedField(object.Object, "metadata", "annotations")
	}
	if unstructured.SetNestedField(object.Object, value, "metadata", "annotations", key) != nil {
		return invalidAddon(errors.New("metadata.annotations must be a set of keys"))
	}
	return nil
}

// takeOver applies an object. If KubeOne applied it before, pawl also takes ownership of
// KubeOne's fields, which would otherwise stay after they are removed from the files.
func takeOver(ctx context.Context, client dynamic.ResourceInterface, object *unstructured.Unstructured) error {
	options := metav1.ApplyOptions{FieldManager: fieldManager, Force: true}
	live, err := client.Apply(ctx, object.GetName(), object, options)
	if err != nil {
		return err
	}
	if _, kubeOne := live.GetLabels()[kube.KubeOneAddon]; !kubeOne {
		return nil
	}
	patch, err := csaupgrade.UpgradeManagedFieldsPatch(live, sets.New("kubectl-client-side-apply"), fieldManager)
	if patch == nil {
		return err
	}
	_, err = client.Patch(ctx, object.GetName(), types.JSONPatchType, patch, metav1.PatchOptions{})
	if err == nil {
		_, err = client.Apply(ctx, object.GetName(), object, options)
	}
	return err
}

// isSchemaError reports whether an object does not fit its schema. The API reports a misspelt
// field as an internal error, which only its text identifies.
func isSchemaError(err error) bool {
	return apierrors.IsInvalid(err) || err != nil && strings.Contains(err.Error(), "failed to create typed patch object")
}

func lacksNamespace(err error) bool {
	refusal, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok {
		return false
	}
	return apierrors.IsNotFound(err) && refusal.ErrStatus.Details != nil && refusal.ErrStatus.Details.Kind == "namespaces"
}

func invalidAddon(err error) *events.Fault {
	return &events.Fault{Kind: events.Permanent, Message: err.Error(), Fix: "correct the add-on, and apply again"}
}
