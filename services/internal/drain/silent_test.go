package drain

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"
)

func TestTheVerdictOnASilentNode(t *testing.T) {
	const changesAt, timeout = 20 * time.Second, time.Minute
	taint := func(key string, effect corev1.TaintEffect) corev1.NodeSpec {
		return corev1.NodeSpec{Taints: []corev1.Taint{{Key: key, Effect: effect}}}
	}
	for name, c := range map[string]struct {
		becomes         corev1.NodeSpec
		renews, deleted bool
		halts           bool
	}{
		"unreachable":      {becomes: taint(corev1.TaintNodeUnreachable, corev1.TaintEffectNoSchedule)},
		"not ready":        {becomes: taint(corev1.TaintNodeNotReady, corev1.TaintEffectNoSchedule)},
		"cordoned":         {becomes: corev1.NodeSpec{Unschedulable: true}},
		"only SSH is down": {renews: true},
		"deleted":          {deleted: true},
		"nothing changes":  {halts: true},
		"a user's taint":   {becomes: taint("gpu", corev1.TaintEffectNoSchedule), halts: true},
		// Most pods tolerate this one for five minutes, and so are still sent there.
		"only NoExecute": {becomes: taint(corev1.TaintNodeUnreachable, corev1.TaintEffectNoExecute), halts: true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				// The host's clock is ahead, so its Lease looks fresh throughout.
				began, renewed := time.Now(), metav1.NewMicroTime(time.Now().Add(time.Hour))
				node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "w2"}}
				lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: corev1.NamespaceNodeLease, Name: "w2"}, Spec: coordinationv1.LeaseSpec{RenewTime: &renewed}}
				api := fake.NewClientset(node, lease)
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
				takesPods, err := SilentNode{api, "w2", timeout, func(line string) { said = append(said, line) }}.AwaitVerdict(t.Context())
				halted := err != nil && strings.Contains(err.Error(), "after 1m0s a restarted pod could still be sent there: its kubelet does not renew its Lease")
				if waited := time.Since(began); halted != c.halts || err != nil && !halted || waited < changesAt || takesPods != c.renews || len(said) != 1 {
					t.Errorf("after %v it has said %q, and returns %t, %v", waited, said, takesPods, err)
				}
			})
		})
	}
}
