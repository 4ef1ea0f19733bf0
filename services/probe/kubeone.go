package probe

import (
	"cmp"
	"context"
	"encoding/json"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/internal/kube"
	"github.com/pawl/pawl/services/internal/remote"
)

const (
	// kubeOneRelease labels the Secrets of KubeOne's Helm releases.
	kubeOneRelease = "kubeone.k8c.io/released-by-kubeone"
	// maxImages is for one add-on. A storage driver with all its sidecars has fewer.
	maxImages = 10
)

// A workload is the part that DaemonSets, Deployments, StatefulSets and CronJobs have in common.
type workload struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Template    corev1.PodTemplateSpec
		JobTemplate struct {
			Spec struct{ Template corev1.PodTemplateSpec }
		}
	}
}

// findKubeOnesWork looks at what only KubeOne's apply kept up. It costs other clusters no call.
func (r *round) findKubeOnesWork(ctx context.Context, api apiAccess, facts *events.ClusterObserved) error {
	if !r.ask.KubeOne && len(facts.Inherited) == 0 {
		return nil
	}
	return together(
		func() (err error) { facts.MachineController, err = machineController(ctx, api.client); return err },
		func() (err error) {
			facts.ServiceCertificates, err = serviceCertificates(ctx, api.client, kube.TrustedCAs(api.kubeconfig))
			return err
		},
	)
}

// kubeOneAddons lists KubeOne's releases, and those of its add-ons that run something.
func kubeOneAddons(ctx context.Context, api *kube.Client) ([]events.Inherited, error) {
	// Of a Secret, only the metadata leaves the API server.
	const whole, metadata = "application/json", "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
	var found []events.Inherited
	for _, kind := range []struct{ path, accept, marker, name string }{
		{"/apis/apps/v1/daemonsets", whole, kube.KubeOneAddon, kube.KubeOneAddon},
		{"/apis/apps/v1/deployments", whole, kube.KubeOneAddon, kube.KubeOneAddon},
		{"/apis/apps/v1/statefulsets", whole, kube.KubeOneAddon, kube.KubeOneAddon},
		{"/apis/batch/v1/cronjobs", whole, kube.KubeOneAddon, kube.KubeOneAddon},
		{"/api/v1/secrets", metadata, kubeOneRelease, "name"},
	} {
		body, err := api.Discovery().RESTClient().Get().AbsPath(kind.path).Param("labelSelector", kind.marker).SetHeader("Accept", kind.accept).DoRaw(ctx)
		var list struct{ Items []workload }
		if err == nil {
			err = json.Unmarshal(body, &list)
		}
		if err != nil {
			return nil, err
		}
		for _, object := range list.Items {
			// The files at the top of an add-ons folder have no name.
			name := remote.Line(cmp.Or(object.Labels[kind.name], object.Name))
			found = withInherited(found, events.Inherited{Name: name, From: "KubeOne", Helm: kind.marker == kubeOneRelease, Images: object.images()})
		}
	}
	slices.SortStableFunc(found, func(a, b events.Inherited) int { return cmp.Compare(a.Name, b.Name) })
	return found, nil
}

// images leaves out registries and digests, since it is the version that a reader wants.
func (w workload) images() (images []string) {
	for _, c := range slices.Concat(w.Spec.Template.Spec.Containers, w.Spec.JobTemplate.Spec.Template.Spec.Containers) {
		name, _, _ := strings.Cut(c.Image, "@")
		images = append(images, remote.Line(path.Base(name)))
	}
	return images
}

// withInherited adds an object's images to those of its add-on.
func withInherited(found []events.Inherited, one events.Inherited) []events.Inherited {
	i := slices.IndexFunc(found, func(other events.Inherited) bool { return other.Name == one.Name && other.Helm == one.Helm })
	switch {
	case i >= 0:
		found[i].Images = append(found[i].Images, one.Images...)
	case len(found) < maxListed:
		i, found = len(found), append(found, one)
	default:
		return found
	}
	images := slices.Compact(slices.Sorted(slices.Values(found[i].Images)))
	found[i].Images = images[:min(len(images), maxImages)]
	return found
}
