package drain

import (
	"context"
	"errors"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/fake"
	k8stesting "k8s.io/client-go/testing"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

func pod(name string, edits ...func(*corev1.Pod)) *corev1.Pod {
	p := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name}, Spec: corev1.PodSpec{NodeName: "w1"}}
	ownedBy("ReplicaSet")(p)
	for _, edit := range edits {
		edit(p)
	}
	return p
}

func ownedBy(kind string) func(*corev1.Pod) {
	return func(p *corev1.Pod) {
		p.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: kind, Name: "owner", Controller: new(true)}}
	}
}

func emptyDir(name string, medium corev1.StorageMedium) func(*corev1.Pod) {
	return func(p *corev1.Pod) {
		p.Spec.Volumes = append(p.Spec.Volumes, corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{Medium: medium}}})
	}
}

func annotated(key, value string) func(*corev1.Pod) {
	return func(p *corev1.Pod) { metav1.SetMetaDataAnnotation(&p.ObjectMeta, key, value) }
}

func terminating(grace time.Duration, finalizers ...string) func(*corev1.Pod) {
	return func(p *corev1.Pod) {
		p.DeletionTimestamp, p.Finalizers = new(metav1.NewTime(time.Now().Add(grace))), finalizers
	}
}

func budget(name string) *policyv1.PodDisruptionBudget {
	return &policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name}, Spec: policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{}}}
}

func eviction(api *fake.Clientset) Eviction {
	api.Resources = []*metav1.APIResourceList{{GroupVersion: "v1"}} // with no evictions, so pods are deleted
	return Eviction{
		API: api, Node: "w1", Rollout: desired.Rollout{DrainTimeout: desired.Duration(time.Minute)},
		Wanted: func(context.Context) (bool, error) { return true, nil }, Say: func(string) {},
	}
}

func wantFault(t *testing.T, err error, message, fix string) {
	t.Helper()
	if fault, ok := errors.AsType[*events.Fault](err); !ok || !strings.Contains(fault.Message, message) || !strings.Contains(fault.Fix, fix) {
		t.Errorf("got %#v, want %q with the advice %q", fault, message, fix)
	}
}

func TestATimeoutNamesWhatHoldsThePodAndItsOwnCure(t *testing.T) {
	for name, tt := range map[string]struct {
		edit         func(*corev1.Pod)
		budgets      []runtime.Object
		refusal      error
		message, fix string
	}{
		"a finalizer": {
			edit:    func(p *corev1.Pod) { terminating(0, "example.com/cleanup")(p) },
			message: "terminating and held by the finalizer example.com/cleanup", fix: "kubectl -n shop patch pod db",
		},
		"a long grace period": {edit: func(p *corev1.Pod) { terminating(time.Hour)(p) }, message: "within its grace period", fix: "raise rollout.drainTimeout"},
		"a stuck kubelet":     {edit: func(p *corev1.Pod) { terminating(0)(p) }, message: "after its grace period", fix: "journalctl -u kubelet"},
		"a budget":            {budgets: []runtime.Object{budget("a")}, message: "held by disruption budget a", fix: "--waive budget:w1"},
		"two budgets":         {budgets: []runtime.Object{budget("a"), budget("b")}, message: "several disruption budgets (a, b)", fix: "only one selects"},
		"a webhook":           {refusal: apierrors.NewBadRequest("a webhook denied it"), message: "a webhook denied it", fix: "remove what makes the API refuse"},
		"a lost DaemonSet":    {edit: ownedBy("DaemonSet"), message: `"owner" not found`, fix: "--waive bare-pods:w1"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				blocked := pod("db")
				if tt.edit != nil {
					tt.edit(blocked)
				}
				api := fake.NewClientset(append(tt.budgets, blocked)...)
				api.PrependReactor("delete", "pods", func(k8stesting.Action) (bool, runtime.Object, error) { return true, nil, tt.refusal })
				wantFault(t, eviction(api).Run(t.Context()), tt.message, tt.fix)
			})
		})
	}
}

func TestADrainEndsAsItsLastPodGoes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stopsAfter := map[string]time.Duration{"web": 100 * time.Millisecond, "db": 1300 * time.Millisecond}
		withUID := func(p *corev1.Pod) { p.UID = types.UID(p.Name) }
		api, began := fake.NewClientset(pod("web", withUID), pod("db", withUID)), time.Now()
		api.PrependReactor("delete", "pods", func(a k8stesting.Action) (bool, runtime.Object, error) {
			name := a.(k8stesting.DeleteAction).GetName()
			time.AfterFunc(stopsAfter[name], func() { _ = api.Tracker().Delete(a.GetResource(), "shop", name) })
			return true, nil, nil
		})
		if err := eviction(api).Run(t.Context()); err != nil || time.Since(began) != stopsAfter["db"] {
			t.Errorf("it ended after %v with %v, want nil after %v", time.Since(began), err, stopsAfter["db"])
		}
	})
}

func TestASurveyNamesOnlyThePodsThatWouldLoseData(t *testing.T) {
	disk := emptyDir("data", corev1.StorageMediumDefault)
	api := fake.NewClientset(
		pod("db", disk),
		pod("half-safe", disk, emptyDir("cache", ""), annotated(safeVolumes, "cache")),
		pod("unsafe", disk, annotated(safeToEvict, "false")),
		pod("elsewhere", disk, func(p *corev1.Pod) { p.Namespace, p.Spec.NodeName = "blog", "w2" }),
		pod("x", disk),

		pod("plain"),
		pod("memory", emptyDir("data", corev1.StorageMediumMemory)),
		pod("safe", disk, annotated(safeToEvict, "true")),
		pod("safe-volumes", disk, emptyDir("cache", ""), annotated(safeVolumes, "cache, data")),
		pod("agent", disk, ownedBy("DaemonSet")),
		pod("static", disk, annotated(corev1.MirrorPodAnnotationKey, "x")),
		pod("finished", disk, func(p *corev1.Pod) { p.Status.Phase = corev1.PodSucceeded }),
		pod("pending", disk, func(p *corev1.Pod) { p.Spec.NodeName = "" }),
		pod("allowed", disk, func(p *corev1.Pod) { p.Namespace = "scratch" }),
	)
	got, err := Survey(t.Context(), api, desired.Namespaces{"scratch"})
	want := []events.EmptyDirs{
		{Node: "w1", Pods: []string{"shop/db", "shop/half-safe", "shop/unsafe"}, More: 1, Namespaces: []string{"shop"}},
		{Node: "w2", Pods: []string{"blog/elsewhere"}, Namespaces: []string{"blog"}},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v\nwant %+v", got, err, want)
	}
}

func TestADrainDeletesEmptyDirDataOnlyWithLeave(t *testing.T) {
	for name, tt := range map[string]struct {
		leave   func(*Eviction)
		ready   corev1.ConditionStatus
		refused bool
	}{
		"unasked":                 {func(*Eviction) {}, corev1.ConditionTrue, true},
		"another namespace":       {func(e *Eviction) { e.Rollout.DeleteEmptyDirData = desired.Namespaces{"blog"} }, corev1.ConditionTrue, true},
		"removing a working node": {func(e *Eviction) { e.Wiped = true }, corev1.ConditionTrue, true},
		"removing a broken node":  {func(e *Eviction) { e.Wiped = true }, corev1.ConditionFalse, false},
		"its namespace":           {func(e *Eviction) { e.Rollout.DeleteEmptyDirData = desired.Namespaces{"shop"} }, corev1.ConditionTrue, false},
		"a waiver":                {func(e *Eviction) { e.Waived = []string{events.CheckEmptyDir} }, corev1.ConditionTrue, false},
	} {
		t.Run(name, func(t *testing.T) {
			node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "w1"}}
			node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: tt.ready}}
			e := eviction(fake.NewClientset(node, pod("db", emptyDir("data", "")), pod("web")))
			tt.leave(&e)
			err, want := e.Run(t.Context()), 0
			if tt.refused {
				want = 2
				wantFault(t, err, "emptyDir data of shop/db", "shop]}")
			} else if err != nil {
				t.Error(err)
			}
			if left, err := e.API.CoreV1().Pods("shop").List(t.Context(), metav1.ListOptions{}); err != nil || len(left.Items) != want {
				t.Errorf("%d pods are left, want %d: %v", len(left.Items), want, err)
			}
		})
	}
}
