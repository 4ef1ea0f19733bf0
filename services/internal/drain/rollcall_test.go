package drain

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"

	"github.com/pawl/pawl/events"
)

func leaseOf(node string, renewed *metav1.MicroTime) *coordinationv1.Lease {
	return &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: corev1.NamespaceNodeLease, Name: node}, Spec: coordinationv1.LeaseSpec{RenewTime: renewed}}
}

func TestARollCallWaitsForANodeInDoubt(t *testing.T) {
	const changesAt, timeout = 20 * time.Second, time.Minute
	const unheard = "after 1m0s a restarted pod could still be sent there: its kubelet does not renew its Lease"
	taint := func(key string, effect corev1.TaintEffect) corev1.NodeSpec {
		return corev1.NodeSpec{Taints: []corev1.Taint{{Key: key, Effect: effect}}}
	}
	for name, c := range map[string]struct {
		becomes         corev1.NodeSpec
		renews, deleted bool
		keys            events.Keys
		// overdue has its Lease put it in doubt. Otherwise it is left behind.
		overdue bool
		fault   string
	}{
		"unreachable":         {becomes: taint(corev1.TaintNodeUnreachable, corev1.TaintEffectNoSchedule)},
		"not ready":           {becomes: taint(corev1.TaintNodeNotReady, corev1.TaintEffectNoSchedule)},
		"cordoned":            {becomes: corev1.NodeSpec{Unschedulable: true}, keys: events.KeysCA},
		"only SSH is down":    {renews: true, keys: events.KeysServiceAccount},
		"about to be cut off": {renews: true, keys: events.KeysCA, fault: "be cut off with it"},
		"died unnoticed":      {overdue: true, becomes: taint(corev1.TaintNodeUnreachable, corev1.TaintEffectNoSchedule)},
		"its clock is behind": {overdue: true, renews: true, keys: events.KeysCA},
		"deleted":             {deleted: true},
		"nothing changes":     {fault: unheard},
		"a user's taint":      {becomes: taint("gpu", corev1.TaintEffectNoSchedule), fault: unheard},
		// Most pods tolerate this one for five minutes, and so are still sent there.
		"only NoExecute": {becomes: taint(corev1.TaintNodeUnreachable, corev1.TaintEffectNoExecute), fault: unheard},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				// A clock that is ahead has a Lease look fresh throughout.
				began, renewed, leftBehind := time.Now(), metav1.NewMicroTime(time.Now().Add(time.Hour)), []string{"w2"}
				if c.overdue {
					renewed.Time, leftBehind = began.Add(-30*time.Second), nil
				}
				node, lease := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "w2"}}, leaseOf("w2", &renewed)
				api := fake.NewClientset(node, lease, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "w1"}}, leaseOf("w1", new(metav1.NewMicroTime(began.Add(-10*time.Second)))))
				time.AfterFunc(changesAt, func() {
					var err error
					switch node.Spec, renewed.Time = c.becomes, renewed.Add(changesAt); {
					case c.renews:
						_, err = api.CoordinationV1().Leases(lease.Namespace).Update(t.Context(), lease, metav1.UpdateOptions{})
					case c.deleted:
						err = api.CoreV1().Nodes().Delete(t.Context(), "w2", metav1.DeleteOptions{})
					default:
						_, err = api.CoreV1().Nodes().Update(t.Context(), node, metav1.UpdateOptions{})
					}
					if err != nil {
						t.Error(err)
					}
				})
				var said []string
				down, err := RollCall{api, c.keys, leftBehind, timeout, func(line string) { said = append(said, line) }}.Run(t.Context())
				asWanted := err == nil && slices.Equal(down, []string{"w2"}) != c.renews
				if c.fault != "" {
					asWanted = err != nil && strings.Contains(err.Error(), c.fault)
				}
				if waited := time.Since(began); !asWanted || waited < changesAt || len(said) != 1 {
					t.Errorf("after %v it has said %q, and returns %q, %v", waited, said, down, err)
				}
			})
		})
	}
}
