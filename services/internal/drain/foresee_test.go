package drain

import (
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/pawl/pawl/events"
)

func TestForesee(t *testing.T) {
	node := func(name, rest string) string {
		return "{apiVersion: v1, kind: Node, metadata: {name: " + name + ", labels: {kubernetes.io/hostname: " + name + "}}, spec: {" + rest + "}, " +
			"status: {allocatable: {cpu: 2}, conditions: [{type: Ready, status: 'True'}]}}"
	}
	const owner = "ownerReferences: [{kind: ReplicaSet, name: a, controller: true}]"
	pod := func(name, on, spec string) string {
		return "{apiVersion: v1, kind: Pod, metadata: {name: " + name + ", namespace: shop, labels: {app: a}, " + owner + "}, spec: {nodeName: " + on + ", " + spec + "}, " +
			"status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}}"
	}
	budget := func(name, metadata, status string) string {
		return "{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: " + name + ", namespace: shop, " + metadata + "}, spec: {selector: {matchLabels: {app: a}}}, status: {" + status + "}}"
	}
	const (
		pinned = "nodeSelector: {kubernetes.io/hostname: w1}"
		large  = "containers: [{resources: {requests: {cpu: 1500m}}}]"
		apart  = "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: a}}}]}}"
		local  = "{apiVersion: v1, kind: PersistentVolume, metadata: {name: a}, spec: {claimRef: {namespace: shop, name: data}, " +
			"nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [w1]}]}]}}}}"
		tight = "expectedPods: 1, desiredHealthy: 1"
		loose = "expectedPods: 2, desiredHealthy: 1, disruptionsAllowed: 1"
	)
	plain, free := pod("a", "w1", ""), node("w2", "")
	for _, tt := range []struct {
		want    string
		stops   bool
		objects []string
	}{
		{"", false, []string{free, plain, budget("b", "", loose)}},
		{"nothing would make again: shop/a", true, []string{free, strings.Replace(plain, owner, "", 1)}},
		{"", false, []string{free, strings.NewReplacer(owner, "", "Running", "Succeeded").Replace(plain)}},
		{"budget b can allow no eviction of shop/a", true, []string{free, plain, budget("b", "", tight)}},
		{"allows no eviction of shop/a at present", false, []string{free, plain, budget("b", owner, tight)}},
		{"allows no eviction of shop/a at present", false, []string{free, plain, budget("b", "", "expectedPods: 2, desiredHealthy: 1")}},
		{"several disruption budgets", true, []string{free, plain, budget("b", "", loose), budget("c", "", loose)}},
		{"no other node is Ready and uncordoned", false, []string{node("w2", "unschedulable: true"), plain}},
		{"node selector", false, []string{free, pod("a", "w1", pinned)}},
		{"taints", false, []string{node("w2", "taints: [{key: a, effect: NoSchedule}]"), plain}},
		{"", false, []string{node("w2", "taints: [{key: a, effect: NoSchedule}]"), pod("a", "w1", "tolerations: [{operator: Exists}]")}},
		{"its volume", false, []string{free, local, pod("a", "w1", "volumes: [{persistentVolumeClaim: {claimName: data}}]")}},
		{"room for its requests", false, []string{free, pod("a", "w1", large), pod("b", "w2", large)}},
		{"anti-affinity", false, []string{free, pod("a", "w1", apart), pod("b", "w2", apart)}},
		{"would hold shop/b for ever", true, []string{free, pod("a", "w1", pinned), pod("b", "w1", pinned), budget("b", "", loose)}},
	} {
		var objects []runtime.Object
		for _, text := range append(tt.objects, node("w1", "")) {
			object, _, err := scheme.Codecs.UniversalDeserializer().Decode([]byte("---\n"+text), nil, nil)
			if err != nil {
				t.Fatal(err)
			}
			objects = append(objects, object)
		}
		found, err := Foresee(t.Context(), fake.NewClientset(objects...))
		if err != nil {
			t.Fatal(err)
		}
		has := slices.ContainsFunc(found, func(h events.Hazard) bool { return strings.Contains(h.Saw, tt.want) && h.Stops == tt.stops })
		if tt.want == "" && len(found) > 0 || tt.want != "" && !has {
			t.Errorf("want %q, stopping: %t; got %+v", tt.want, tt.stops, found)
		}
	}
}
