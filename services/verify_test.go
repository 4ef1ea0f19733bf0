package services_test

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/stream"
)

func TestAChangeIsNotVerifiedOnWhatWillNotLast(t *testing.T) {
	for want, shows := range map[string]map[string]string{
		"from before the host last booted": {"boot-id": "second"},
		"has not yet stayed up":            {"operation": "configure changed", "kubelet-age-ms": "1000"},
	} {
		t.Run(want, func(t *testing.T) {
			h := newHosts(t)
			s := newStore(t)
			s.apply(h.desire())
			h.EditNode("w1", func(n *corev1.Node) { n.Status.NodeInfo.BootID = "first" })
			h.w1.Shows = shows

			plan, err := stream.Plan.Ask(t.Context(), s.Client, cluster, h.desire())
			check(t, err)
			if !slices.ContainsFunc(plan.Status.Blockers, func(b events.Blocker) bool { return b.Node == "w1" && strings.Contains(b.Saw, want) }) {
				t.Errorf("the blockers are %+v", plan.Status.Blockers)
			}
		})
	}
}
