package addons

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"

	"github.com/pawl/pawl/events/bundle"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/helmrelease"
	"github.com/pawl/pawl/services/internal/kube"
	"github.com/pawl/pawl/services/internal/remote"
)

const (
	defaultTimeout = 5 * time.Minute
	// ownerInterval is well below the time that another run waits before it takes over the lock.
	ownerInterval = 5 * time.Second
)

// A session is one step's work on one add-on.
type session struct {
	*step.Work
	// addon is zero if the manifest no longer has it.
	addon desired.Addon
	// losesNothing is set once someone else's revision of its release is known to differ only in values that the manifest sets.
	losesNothing bool
	// deadline ends every wait.
	deadline time.Time

	api       *kube.Client
	config    *rest.Config
	discovery discovery.CachedDiscoveryInterface
	mapper    meta.ResettableRESTMapper
}

func wantedAddon(w *step.Work) desired.Addon {
	for _, a := range w.Manifest.Addons {
		if a.Name == w.Addon {
			return a
		}
	}
	return desired.Addon{}
}

// withSession runs work for as long as the run owns the hosts, and removes the hidden texts
// from its progress and its error.
func withSession(ctx context.Context, w *step.Work, hidden []string, work func(context.Context, *session) error) error {
	plane, err := w.OpenPlane(ctx, w.Via)
	if err != nil {
		return err
	}
	defer plane.API.Close()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go func() { stop(watchOwner(ctx, w, plane)) }()

	hide, redacting := bundle.Hider(hidden), *w
	redacting.Say = func(message string) { w.Say(hide.Replace(message)) }
	s, err := newSession(ctx, &redacting, plane.API, wantedAddon(w))
	if err != nil {
		return err
	}
	err = work(ctx, s)
	if err == nil {
		return nil
	}
	err = cmp.Or(context.Cause(ctx), err)
	fault := remote.Fault(err)
	fault.Message = "add-on " + w.Addon + ": " + hide.Replace(err.Error()) // before truncation, which could split a secret
	return fault
}

func newSession(ctx context.Context, w *step.Work, api *kube.Client, addon desired.Addon) (*session, error) {
	s := &session{Work: w, addon: addon, api: api, config: api.Config(ctx)}
	s.deadline = time.Now().Add(s.timeout())
	direct, err := discovery.NewDiscoveryClientForConfig(s.config)
	if err != nil {
		return nil, err
	}
	s.discovery = memory.NewMemCacheClient(direct)
	s.mapper = restmapper.NewDeferredDiscoveryRESTMapper(s.discovery)
	return s, nil
}

// watchOwner returns once the run cannot be seen to own the hosts.
func watchOwner(ctx context.Context, w *step.Work, plane *step.Plane) error {
	for tick := time.Tick(ownerInterval); ; {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-tick:
			if err := w.CheckOwner(ctx, plane); err != nil {
				return err
			}
		}
	}
}

func (s *session) timeout() time.Duration {
	return cmp.Or(time.Duration(s.addon.Timeout), defaultTimeout)
}

func (s *session) record(ctx context.Context, edit func(kube.Inventory)) error {
	return s.Retry(ctx, func(ctx context.Context) error { return s.api.EditInventory(ctx, edit) })
}

// mapping returns nil for a kind that the API is known not to serve.
func (s *session) mapping(kind schema.GroupKind, versions ...string) (*meta.RESTMapping, error) {
	if mapping, err := s.mapper.RESTMapping(kind, versions...); err == nil {
		return mapping, nil
	}
	s.mapper.Reset() // a miss does not refresh it
	mapping, err := s.mapper.RESTMapping(kind, versions...)
	if !meta.IsNoMatchError(err) {
		return mapping, err
	}
	// The mapper skips groups that do not answer, and unknown is not absent.
	_, _, err = s.discovery.ServerGroupsAndResources()
	partly, ok := errors.AsType[*discovery.ErrGroupDiscoveryFailed](err)
	if !ok {
		return nil, err
	}
	for version, err := range partly.Groups {
		if version.Group == kind.Group {
			return nil, fmt.Errorf("%s does not answer: %w", version, err)
		}
	}
	return nil, nil
}

func (s *session) client(mapping *meta.RESTMapping, ref kube.Ref) dynamic.ResourceInterface {
	return s.api.Dynamic.Resource(mapping.Resource).Namespace(ref.Namespace)
}

// get returns nil for an object that does not exist.
func (s *session) get(ctx context.Context, ref kube.Ref) (live *unstructured.Unstructured, err error) {
	err = s.Retry(ctx, func(ctx context.Context) error {
		mapping, err := s.mapping(kindOf(ref))
		if mapping == nil {
			return err
		}
		live, err = s.client(mapping, ref).Get(ctx, ref.Name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			return nil
		}
		return err
	})
	return live, err
}

func kindOf(ref kube.Ref) schema.GroupKind { return schema.GroupKind{Group: ref.Group, Kind: ref.Kind} }

var (
	namespaceKind  = schema.GroupKind{Kind: "Namespace"}
	definitionKind = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
	jobKind        = schema.GroupKind{Group: "batch", Kind: "Job"}
	podKind        = schema.GroupKind{Kind: "Pod"}
	claimKind      = schema.GroupKind{Kind: "PersistentVolumeClaim"}
	volumeKind     = schema.GroupKind{Kind: "PersistentVolume"}
	releaseKind    = kindOf(helmrelease.Ref("", ""))
)

// isNamespaceOrCRD reports whether objects of this kind are ones that other objects cannot
// exist without.
func isNamespaceOrCRD(kind schema.GroupKind) bool {
	return kind == namespaceKind || kind == definitionKind
}
