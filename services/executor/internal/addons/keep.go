package addons

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/tools/pager"

	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/kube"
)

// createdAnnotation is on each object that holds data and that pawl created, rather than took over.
const createdAnnotation = "pawl/created"

// holdsData reports whether deleting an object of this kind destroys more than its
// manifest can recreate.
func holdsData(kind schema.GroupKind) bool {
	return isNamespaceOrCRD(kind) || kind == claimKind || kind == volumeKind
}

// markCreated marks an object that is about to be applied, if pawl is creating it or did.
func (s *session) markCreated(ctx context.Context, ref kube.Ref, object *unstructured.Unstructured) error {
	if !holdsData(kindOf(ref)) {
		return nil
	}
	live, err := s.get(ctx, ref)
	if err != nil || live != nil && !created(live) {
		return err
	}
	return annotate(object, createdAnnotation, "true")
}

func created(live *unstructured.Unstructured) bool {
	return live.GetAnnotations()[createdAnnotation] != ""
}

// reasonToKeep says why an object must not be deleted, or returns "". inUse lists the objects
// of the other add-ons, and deleting those that are deleted together with this one.
func (s *session) reasonToKeep(ctx context.Context, ref kube.Ref, live *unstructured.Unstructured, inUse, deleting []kube.Ref) (string, error) {
	if reason := reasonNeeded(ref, live, inUse); reason != "" || !holdsData(kindOf(ref)) {
		return reason, nil
	}
	if !created(live) {
		return "nothing shows that pawl created it", nil
	}
	resources, namespace, err := s.contents(ref, live)
	if err != nil {
		return fmt.Sprintf("what it holds could not be listed (%v)", err), nil //nolint:nilerr // unknown is not empty
	}
	for _, resource := range resources {
		other, err := step.RetryValue(ctx, s.Work, func(ctx context.Context) (kube.Ref, error) {
			return s.firstForeignObject(ctx, resource, namespace, deleting)
		})
		if err != nil || other.Name != "" {
			return fmt.Sprintf("it holds %s, which pawl did not create", other), err
		}
	}
	return "", nil
}

// mayDelete reports whether there is no reason to keep an object. If there is one,
// it tells the operator.
func (s *session) mayDelete(ref kube.Ref, reason string) bool {
	if reason != "" {
		s.Say(fmt.Sprintf("leaving %s: %s", ref, reason))
	}
	return reason == ""
}

// reasonNeeded says what the cluster or another add-on would lose if the object were deleted,
// or returns "".
func reasonNeeded(ref kube.Ref, object *unstructured.Unstructured, inUse []kube.Ref) string {
	isNamespace := kindOf(ref) == namespaceKind
	if isNamespace && slices.Contains([]string{metav1.NamespaceDefault, metav1.NamespaceSystem, metav1.NamespacePublic, corev1.NamespaceNodeLease}, ref.Name) {
		return "it is the cluster's own"
	}
	for _, other := range inUse {
		containsOther := isNamespace && other.Namespace == ref.Name
		definesOther := kindOf(ref) == definitionKind && kindOf(other) == defined(object)
		if other == ref || containsOther || definesOther {
			return "an add-on still has " + other.String()
		}
	}
	return ""
}

// defined is the kind that a CRD defines.
func defined(definition *unstructured.Unstructured) (kind schema.GroupKind) {
	kind.Group, _, _ = unstructured.NestedString(definition.Object, "spec", "group")
	kind.Kind, _, _ = unstructured.NestedString(definition.Object, "spec", "names", "kind")
	return kind
}

// contents says where to look for the objects that would be deleted with a Namespace or CRD.
func (s *session) contents(ref kube.Ref, live *unstructured.Unstructured) (resources []schema.GroupVersionResource, namespace string, err error) {
	switch kindOf(ref) {
	case definitionKind:
		mapping, err := s.mapping(defined(live))
		if mapping == nil {
			return nil, "", err
		}
		return []schema.GroupVersionResource{mapping.Resource}, metav1.NamespaceAll, nil
	case namespaceKind:
		s.mapper.Reset() // a kind may have been defined or deleted since the step began
		lists, err := s.discovery.ServerPreferredNamespacedResources()
		if err != nil {
			return nil, "", err
		}
		stored, err := discovery.GroupVersionResources(discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list", "delete"}}, lists))
		for resource := range stored {
			resources = append(resources, resource)
		}
		return resources, ref.Name, err
	}
	return nil, "", nil
}

// firstForeignObject returns an object of the resource that is not pawl's to delete, or the zero Ref.
func (s *session) firstForeignObject(ctx context.Context, resource schema.GroupVersionResource, namespace string, deleting []kube.Ref) (other kube.Ref, err error) {
	pages := pager.New(func(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
		return s.api.Dynamic.Resource(resource).Namespace(namespace).List(ctx, opts)
	})
	err = pages.EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		o := item.(*unstructured.Unstructured)
		ref := kube.Ref{Group: resource.Group, Kind: o.GetKind(), Namespace: o.GetNamespace(), Name: o.GetName()}
		mustStay := !slices.Contains(deleting, ref) || holdsData(kindOf(ref)) && !created(o)
		if other.Name == "" && mustStay && !isDisposable(ref, o) {
			other = ref
		}
		return nil
	})
	return other, err
}

// isDisposable reports whether nobody would miss an object: it is already being deleted,
// Kubernetes or Helm made it, or it is deleted with its owner.
func isDisposable(ref kube.Ref, o *unstructured.Unstructured) bool {
	switch {
	case o.GetDeletionTimestamp() != nil:
		return true
	case kindOf(ref) == claimKind:
		return false
	}
	owned := len(o.GetOwnerReferences()) > 0 || o.GetAnnotations()["helm.sh/hook"] != ""
	return owned || isGenerated(ref, o)
}

// isGenerated reports whether Kubernetes makes such an object by itself, or it is
// Helm's record of a revision that is no longer deployed.
func isGenerated(ref kube.Ref, o *unstructured.Unstructured) bool {
	switch ref.Kind {
	case "Event", "Endpoints", "Lease":
		return true
	case "ServiceAccount":
		return ref.Name == "default"
	case "ConfigMap":
		return ref.Name == "kube-root-ca.crt"
	case "Secret":
		return o.GetLabels()["owner"] == "helm" && slices.Contains([]string{"superseded", "failed", "uninstalling"}, o.GetLabels()["status"])
	}
	return false
}
