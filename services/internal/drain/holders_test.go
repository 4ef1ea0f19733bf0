package drain

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/fake"
	k8stesting "k8s.io/client-go/testing"

	"github.com/pawl/pawl/events"
)

var oldCA = Retirement{events.HolderSurvey{Keys: events.KeysCA}, time.Unix(1000, 0)}

func withToken(p *corev1.Pod) {
	p.Spec.Volumes = append(p.Spec.Volumes, corev1.Volume{VolumeSource: corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{
		Sources: []corev1.VolumeProjection{{ServiceAccountToken: &corev1.ServiceAccountTokenProjection{}}},
	}}})
}

func readyPod(p *corev1.Pod) {
	p.UID, p.Status.Conditions = types.UID(p.Name), []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
}

func TestHolders(t *testing.T) {
	api := fake.NewClientset(
		pod("web", withToken), pod("daemon", withToken, ownedBy("DaemonSet")),
		pod("job", withToken, ownedBy("Job")), pod("bare", withToken, func(p *corev1.Pod) { p.OwnerReferences = nil }),
		pod("cache", withToken, ownedBy("DaemonSet"), emptyDir("data", "")), pod("down", withToken, func(p *corev1.Pod) { p.Spec.NodeName = "w2" }),
		pod("later", withToken, func(p *corev1.Pod) { p.CreationTimestamp = metav1.Unix(1001, 0) }),
		pod("no-token"), pod("going", withToken, terminating(time.Minute)),
	)
	found, err := oldCA.Holders(t.Context(), api, []string{"w2"})
	const want = "shop/daemon, shop/web on [w1]; spared: shop/bare, shop/cache, shop/down, shop/job"
	if got := fmt.Sprintf("%s on %v; spared: %s", found.Pods, found.Nodes, found.Spared); err != nil || got != want {
		t.Errorf("got %s, with error %v\nwant %s", got, err, want)
	}
}

func TestARestartStopsAtThePodThatItCannotReplace(t *testing.T) {
	for want, refusal := range map[string]error{"no successor is ready": nil, "its budget": apierrors.NewTooManyRequests("its budget", 0)} {
		api := fake.NewClientset(pod("a", withToken, readyPod), pod("b", withToken, readyPod))
		api.PrependReactor("create", "pods", func(a k8stesting.Action) (bool, runtime.Object, error) {
			if refusal != nil {
				return true, nil, refusal
			}
			return true, nil, api.Tracker().Delete(a.GetResource(), "shop", a.(k8stesting.CreateAction).GetObject().(metav1.Object).GetName())
		})
		synctest.Test(t, func(t *testing.T) {
			err := Restart{oldCA, api, "w1", time.Minute, func(context.Context) error { return nil }, func(string) {}}.Run(t.Context())
			if err == nil || !strings.Contains(err.Error(), "pod shop/a was not restarted within 1m0s: "+want) {
				t.Errorf("want %q, got %v", want, err)
			}
		})
		if _, err := api.CoreV1().Pods("shop").Get(t.Context(), "b", metav1.GetOptions{}); err != nil {
			t.Errorf("the next pod was evicted all the same: %v", err)
		}
	}
}

func TestARestartCountsOnlyNewPodsOnANodeLeftBehind(t *testing.T) {
	on := func(node string) func(*corev1.Pod) { return func(p *corev1.Pod) { p.Spec.NodeName = node } }
	old := oldCA
	old.LeftBehind = []string{"w2"}
	for _, successorOn := range []string{"w1", "w2"} {
		api := fake.NewClientset(pod("old", withToken, readyPod), pod("lost", readyPod, on("w2")))
		api.PrependReactor("create", "pods", func(a k8stesting.Action) (bool, runtime.Object, error) {
			pods, kind := api.Tracker(), a.GetResource()
			return true, nil, errors.Join(pods.Delete(kind, "shop", "old"), pods.Add(pod("new", readyPod, on(successorOn))), pods.Update(kind, pod("lost", on("w2")), "shop"))
		})
		synctest.Test(t, func(t *testing.T) {
			if err := (Restart{old, api, "w1", time.Minute, func(context.Context) error { return nil }, func(string) {}}).Run(t.Context()); err != nil {
				t.Errorf("with a successor on %s: %v", successorOn, err)
			}
		})
		if _, err := api.CoreV1().Pods("shop").Get(t.Context(), "new", metav1.GetOptions{}); err != nil {
			t.Errorf("the pod was not replaced: %v", err)
		}
	}
}

func TestNoPodIsEvictedFromANodeThatIsDown(t *testing.T) {
	api, old := fake.NewClientset(pod("a", withToken, readyPod)), oldCA
	old.LeftBehind = []string{"w1"}
	err := Restart{old, api, "w1", time.Minute, func(context.Context) error { return errors.New("it began on a pod") }, func(string) {}}.Run(t.Context())
	if err != nil {
		t.Error(err)
	}
}
