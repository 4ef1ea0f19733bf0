package probe

import (
	"testing"

	"k8s.io/client-go/kubernetes/scheme"

	"github.com/pawl/pawl/events"
)

func TestWhatCountsAsALeftover(t *testing.T) {
	const (
		service = "{apiVersion: v1, kind: Service, metadata: {name: web, namespace: shop, uid: u1, finalizers: [service.kubernetes.io/load-balancer-cleanup]"
		volume  = "{apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-1"
		made    = ", annotations: {pv.kubernetes.io/provisioned-by: csi.hetzner.cloud}"
		spec    = "}, spec: {csi: {driver: csi.hetzner.cloud, volumeHandle: '7'}, persistentVolumeReclaimPolicy: "
	)
	for text, want := range map[string]events.Leftover{
		service + "}, spec: {type: LoadBalancer}}": {Kind: events.LoadBalancers, Name: "shop/web", UID: "u1"},
		service + ", annotations: {loadbalancer.openstack.org/keep-floatingip: 'true'}}, spec: {type: LoadBalancer}}": {Kind: events.LoadBalancers, Name: "shop/web", UID: "u1", KeepsAddress: true},
		service + "}, spec: {type: LoadBalancer, loadBalancerClass: metallb}}":                                        {},
		volume + made + spec + "Delete}}":                             {Kind: events.Volumes, Name: "pvc-1", ID: "7"},
		volume + made + spec + "Retain}}":                             {Kind: events.Volumes, Name: "pvc-1", ID: "7", Retained: true},
		volume + spec + "Delete}}":                                    {Kind: events.Volumes, Name: "pvc-1", ID: "7", Retained: true},
		volume + made + "}, spec: {csi: {driver: rbd.csi.ceph.com}}}": {},
	} {
		object, _, err := scheme.Codecs.UniversalDeserializer().Decode([]byte("---\n"+text), nil, nil)
		if err != nil {
			t.Fatal(err)
		}
		if got, is := leftoverOf(object); is != (want.Kind != "") || is && got != want {
			t.Errorf("%s is %+v (%t), want %+v", text, got, is, want)
		}
	}
}
