package addons

import (
	"bytes"
	"encoding/json"
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/internal/kube"
)

// flannelObjects decodes strictly, so that a misspelt field fails here.
func flannelObjects(t *testing.T, pods string) []runtime.Object {
	t.Helper()
	manifest, err := renderFlannel(pods, desired.WireGuard)
	return decodeAll(t, manifest, err)
}

func decodeAll(t *testing.T, manifest []byte, err error) (objects []runtime.Object) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	decoder := serializer.NewCodecFactory(scheme.Scheme, serializer.EnableStrict).UniversalDeserializer()
	for doc := range bytes.SplitSeq(manifest, []byte("\n---\n")) {
		object, err := runtime.Decode(decoder, doc)
		if err != nil {
			t.Fatalf("%v in:\n%s", err, doc)
		}
		objects = append(objects, object)
	}
	return objects
}

func TestFlannelUsesThePodRange(t *testing.T) {
	var conf struct {
		Network string
		Backend struct{ Type string }
	}
	for _, object := range flannelObjects(t, "172.20.0.0/14") {
		if config, ok := object.(*corev1.ConfigMap); ok {
			if err := json.Unmarshal([]byte(config.Data["net-conf.json"]), &conf); err != nil || !json.Valid([]byte(config.Data["cni.json"])) {
				t.Errorf("its files are not all JSON: %v", config.Data)
			}
		}
	}
	if conf.Network != "172.20.0.0/14" || conf.Backend.Type != "wireguard" {
		t.Errorf("the network is %+v", conf)
	}
	if _, err := renderFlannel(`10.0.0.0/8", "x": "`, desired.VXLAN); err == nil {
		t.Error("what is not a range was rendered")
	}
	if _, err := renderFlannel("10.0.0.0/8", `vxlan", "x": "`); err == nil {
		t.Error("what is not a backend was rendered")
	}
}

func TestThePolicyControllerIsWhatTheOtherStepsExpect(t *testing.T) {
	manifest, err := render(policyManifest, networkValues{Name: kube.NetworkPolicy, Image: policyImage})
	objects := decodeAll(t, manifest, err)
	set, ok := objects[len(objects)-1].(*appsv1.DaemonSet)
	if !ok || set.Name != kube.NetworkPolicy || set.Spec.Template.Labels["app"] != kube.NetworkPolicy {
		t.Fatalf("the last object is not the DaemonSet that the probe looks for: %v", objects[len(objects)-1])
	}
	if image := set.Spec.Template.Spec.Containers[0].Image; !slices.Contains(NetworkImages(events.PodNetwork{Policy: true}), image) {
		t.Errorf("%s is not pulled ahead", image)
	}
}

func TestFlannelIsWhatTheOtherStepsExpect(t *testing.T) {
	objects := flannelObjects(t, "10.244.0.0/16")
	set, ok := objects[len(objects)-1].(*appsv1.DaemonSet)
	if !ok || set.Name != kube.Flannel || set.Spec.Template.Labels["app"] != kube.Flannel {
		t.Fatalf("the last object is not the DaemonSet that the probe looks for: %v", objects[len(objects)-1])
	}
	pod := set.Spec.Template.Spec
	for _, c := range slices.Concat(pod.InitContainers, pod.Containers) {
		if !slices.Contains(NetworkImages(events.PodNetwork{}), c.Image) {
			t.Errorf("%s is not pulled ahead", c.Image)
		}
	}
	flannel := pod.Containers[0]
	if !slices.Contains(flannel.Args, "--iface=$(NODE_IP)") || !slices.ContainsFunc(flannel.Env, func(v corev1.EnvVar) bool {
		return v.Name == "NODE_IP" && v.ValueFrom.FieldRef.FieldPath == "status.hostIP"
	}) {
		t.Errorf("flannel is not bound to the node's private address: %v", flannel)
	}
}
