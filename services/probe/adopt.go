package probe

import (
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/internal/kube"
)

// unrecorded lists the parts that the manifest says something of, and pawl has not set.
func unrecorded(among []events.Part, wanted, recorded events.Settings) []events.Part {
	return slices.DeleteFunc(slices.Clone(among), func(part events.Part) bool { return wanted[part] == "" || recorded[part] != "" })
}

// adoptHost adds to a node's settings the parts that it already has as the manifest wants them.
func (r *round) adoptHost(live func() (liveSettings, error), t events.Target, h *events.HostObserved) error {
	// An interrupted change may have written a file that no program has loaded.
	interrupted := h.Unfinished.Stage != "" || h.Operation.Kind == events.Configure && h.Operation.Progress == events.Begun
	wanted := r.wantedOn(t)
	parts := unrecorded(events.PartsOf(t.Role, wanted, nil), wanted, h.Settings)
	if len(parts) == 0 || !h.Enrolled || interrupted {
		return nil
	}
	s, err := live()
	for _, part := range parts {
		if err == nil && s.has(part) {
			h.Settings[part], h.Unrecorded = wanted[part], append(h.Unrecorded, part)
		}
	}
	return err
}

// has reports whether a part needs no step. Beside what could drift, that takes what pawl never undoes, or leaves to another part.
func (s liveSettings) has(part events.Part) bool {
	pod := kube.ReadPod(s.files[kube.PodFile(part)])
	switch {
	case part == events.PartEtcd && !s.fromRepository(pod.Image):
	case part == events.PartAPIServer && s.m.AsksForEncryption() && !pod.Args.Has(kube.EncryptionFlag):
	case slices.Contains(kube.Programs, part) && !s.trusts():
	default:
		return s.lacks(part, false).none()
	}
	return false
}

// adoptKubeProxy adds kube-proxy to the cluster's settings if it already runs as the manifest
// wants. The other parts need no adoption, because storing them restarts nothing.
func (r *round) adoptKubeProxy(ctx context.Context, api *kube.Client, settings events.Settings) error {
	if r.ask.Wanted == nil || len(unrecorded([]events.Part{events.PartKubeProxy}, r.ask.Wanted.Settings, settings)) == 0 {
		return nil
	}
	has, err := hasKubeProxy(ctx, api, &r.ask.Wanted.Manifest)
	if has {
		settings[events.PartKubeProxy] = r.ask.Wanted.Settings[events.PartKubeProxy]
	}
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

func hasKubeProxy(ctx context.Context, api *kube.Client, m *desired.Cluster) (bool, error) {
	set, err := kubeProxy(ctx, api)
	if err != nil || m.WithoutKubeProxy() {
		return apierrors.IsNotFound(err) && (m.WithoutKubeProxy() || len(m.KubeProxy) == 0), err
	}
	g := new(gaps)
	g.proxy(environ(set.Spec.Template.Spec.Containers[0].Env), m.Proxy)
	err = g.kubeProxy(ctx, api, m)
	return err == nil && g.none(), err
}

func kubeProxy(ctx context.Context, api *kube.Client) (*appsv1.DaemonSet, error) {
	return api.AppsV1().DaemonSets(metav1.NamespaceSystem).Get(ctx, kube.KubeProxy.Name, metav1.GetOptions{})
}
