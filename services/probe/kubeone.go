package probe

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/internal/kube"
	"github.com/pawl/pawl/services/internal/remote"
)

// kubeOneRelease labels the Secrets of KubeOne's Helm releases.
const kubeOneRelease = "kubeone.k8c.io/released-by-kubeone"

// kubeOneAddons lists KubeOne's releases, and those of its add-ons that run something.
func kubeOneAddons(ctx context.Context, api *kube.Client) ([]events.Inherited, error) {
	var found []events.Inherited
	for _, kind := range []struct{ path, marker, name string }{
		{"/apis/apps/v1/daemonsets", kube.KubeOneAddon, kube.KubeOneAddon},
		{"/apis/apps/v1/deployments", kube.KubeOneAddon, kube.KubeOneAddon},
		{"/apis/apps/v1/statefulsets", kube.KubeOneAddon, kube.KubeOneAddon},
		{"/api/v1/secrets", kubeOneRelease, "name"},
	} {
		body, err := api.Discovery().RESTClient().Get().AbsPath(kind.path).Param("labelSelector", kind.marker).
			SetHeader("Accept", "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1").DoRaw(ctx)
		var list metav1.PartialObjectMetadataList
		if err == nil {
			err = json.Unmarshal(body, &list)
		}
		if err != nil {
			return nil, err
		}
		for _, object := range list.Items {
			// The files at the top of an add-ons folder have no name.
			one := events.Inherited{Name: remote.Line(cmp.Or(object.Labels[kind.name], object.Name)), From: "KubeOne", Helm: kind.marker == kubeOneRelease}
			if !slices.Contains(found, one) && len(found) < maxListed {
				found = append(found, one)
			}
		}
	}
	slices.SortStableFunc(found, func(a, b events.Inherited) int { return cmp.Compare(a.Name, b.Name) })
	return found, nil
}
