package addons

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/kube"
)

// Prune deletes an add-on's orphans, or all of it if the manifest no longer has it.
func Prune(ctx context.Context, w *step.Work) error {
	return withSession(ctx, w, nil, func(ctx context.Context, s *session) error {
		inv, err := step.RetryValue(ctx, s.Work, s.api.Inventory)
		if err != nil {
			return err
		}
		if s.addon.Name != "" {
			return s.prune(ctx, inv[s.Addon].Orphans, inv.InUse(""))
		}
		// The digest is cleared first, so that an add-on which is put back in the manifest after an
		// interrupted prune is applied again.
		if err := s.record(ctx, func(inv kube.Inventory) { inv.Begin(s.Addon, nil) }); err != nil {
			return err
		}
		if err := s.prune(ctx, inv.Dropped(s.Addon, nil), inv.InUse(s.Addon)); err != nil {
			return err
		}
		return s.record(ctx, func(inv kube.Inventory) { delete(inv, s.Addon) })
	})
}

// stages orders objects for deletion. Each stage is gone before the next begins,
// so that an operator outlives the resources whose finalizers it must clear.
func stages(refs []kube.Ref) [3][]kube.Ref {
	var custom, builtIn, namespacesAndCRDs []kube.Ref
	for _, ref := range slices.Backward(refs) {
		switch {
		case isNamespaceOrCRD(kindOf(ref)):
			namespacesAndCRDs = append(namespacesAndCRDs, ref)
		case scheme.Scheme.IsGroupRegistered(ref.Group):
			builtIn = append(builtIn, ref)
		default:
			custom = append(custom, ref)
		}
	}
	return [...][]kube.Ref{custom, builtIn, namespacesAndCRDs}
}

func (s *session) prune(ctx context.Context, toDelete, inUse []kube.Ref) error {
	for _, stage := range stages(toDelete) {
		deleted := map[kube.Ref]types.UID{}
		var deleting []kube.Ref
		for _, ref := range stage {
			uid, err := s.remove(ctx, ref, inUse)
			if err != nil {
				return fmt.Errorf("%s could not be deleted: %w", ref, err)
			}
			if uid != "" {
				deleted[ref], deleting = uid, append(deleting, ref)
			}
		}
		err := s.awaitEach(ctx, deleting, func(ref kube.Ref, live *unstructured.Unstructured) (string, error) {
			if live == nil || live.GetUID() != deleted[ref] {
				return "", nil
			}
			return strings.Join(append([]string{ref.String() + " to go"}, live.GetFinalizers()...), ", held by "), nil
		})
		if err != nil {
			return err
		}
		if err := s.record(ctx, func(inv kube.Inventory) { inv.Forget(s.Addon, stage) }); err != nil {
			return err
		}
	}
	return nil
}

// remove returns the UID of the object, if there is one to wait for.
func (s *session) remove(ctx context.Context, ref kube.Ref, inUse []kube.Ref) (types.UID, error) {
	if kindOf(ref) == releaseKind {
		return "", s.uninstall(ctx, ref, inUse)
	}
	live, err := s.get(ctx, ref)
	if live == nil || err != nil {
		return "", err
	}
	reason := "it is not the one that pawl applied"
	if appliedByPawl(live) {
		reason, err = s.reasonToKeep(ctx, ref, live, inUse, nil)
		if err != nil {
			return "", err
		}
	}
	if !s.mayDelete(ref, reason) {
		return "", nil
	}
	s.Say("deleting " + ref.String())
	only := metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(live.GetUID())), PropagationPolicy: new(metav1.DeletePropagationBackground)}
	return live.GetUID(), s.Retry(ctx, func(ctx context.Context) error {
		mapping, err := s.mapping(kindOf(ref))
		if mapping != nil {
			err = s.client(mapping, ref).Delete(ctx, ref.Name, only)
		}
		if apierrors.IsNotFound(err) || apierrors.IsConflict(err) { // gone, or another has its name
			return nil
		}
		return err
	})
}

func appliedByPawl(live *unstructured.Unstructured) bool {
	return slices.ContainsFunc(live.GetManagedFields(), func(f metav1.ManagedFieldsEntry) bool { return f.Manager == fieldManager })
}
