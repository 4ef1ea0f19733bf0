package probe

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/pager"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/internal/kube"
)

// cloudDrivers are the storage drivers whose volumes a cloud's service can find.
var cloudDrivers = []string{"csi.hetzner.cloud", "cinder.csi.openstack.org"}

// findLeftovers lists what the cluster's controllers may have made in its cloud. The cloud's service checks each.
func (r *round) findLeftovers(ctx context.Context, api *kube.Client, facts *events.ClusterObserved) error {
	if !r.ask.Leftovers {
		return nil
	}
	for _, list := range []pager.ListPageFunc{
		func(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
			return api.CoreV1().Services(metav1.NamespaceAll).List(ctx, opts)
		},
		func(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
			return api.CoreV1().PersistentVolumes().List(ctx, opts)
		},
	} {
		err := pager.New(list).EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
			if found, is := leftoverOf(item); is && len(facts.Leftovers) < events.MaxLeftovers {
				facts.Leftovers = append(facts.Leftovers, found)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func leftoverOf(object runtime.Object) (events.Leftover, bool) {
	switch o := object.(type) {
	case *corev1.Service:
		id := o.Annotations["loadbalancer.openstack.org/load-balancer-id"]
		keep := o.Annotations["loadbalancer.openstack.org/keep-floatingip"] == "true"
		// Another class is another controller's. The cloud's adds this finalizer before it makes anything.
		made := o.Spec.Type == corev1.ServiceTypeLoadBalancer && o.Spec.LoadBalancerClass == nil && slices.Contains(o.Finalizers, "service.kubernetes.io/load-balancer-cleanup")
		return events.Leftover{Kind: events.LoadBalancers, Name: o.Namespace + "/" + o.Name, ID: id[:min(len(id), 64)], UID: string(o.UID), KeepsAddress: keep}, made
	case *corev1.PersistentVolume:
		if csi := o.Spec.CSI; csi != nil && slices.Contains(cloudDrivers, csi.Driver) {
			// One that was attached by hand lacks the annotation, and may still have the mark of an earlier cluster's reset.
			retained := o.Spec.PersistentVolumeReclaimPolicy != corev1.PersistentVolumeReclaimDelete || o.Annotations["pv.kubernetes.io/provisioned-by"] == ""
			return events.Leftover{Kind: events.Volumes, Name: o.Name, ID: csi.VolumeHandle, Retained: retained}, true
		}
	}
	return events.Leftover{}, false
}
