package request

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/pawl/pawl/cmd/pawl/internal/exit"
	"github.com/pawl/pawl/cmd/pawl/internal/local"
	"github.com/pawl/pawl/cmd/pawl/internal/manifest"
	"github.com/pawl/pawl/cmd/pawl/internal/store"
	"github.com/pawl/pawl/cmd/pawl/internal/view"
	"github.com/pawl/pawl/events"
)

// Explain says why a node is in its state. With a manifest it probes the hosts.
// If m is nil, it reads only the log of the cluster named, or of the store's only one.
func (r *Runner) Explain(ctx context.Context, opened *local.Store, m *manifest.Manifest, cluster, node string) (x view.Explanation, err error) {
	if m != nil {
		cluster = m.Name
	} else {
		cluster, err = r.Store.Choose(ctx, opened, cluster)
		if err != nil {
			return x, err
		}
	}
	var chains view.Chains
	state, _, err := store.Replay(ctx, opened.Stream, cluster, chains.Add)
	if err != nil {
		return x, err
	}
	// Without a probe, the plan is the work that a served controller last found.
	plan := events.Plan{Status: state.Status()}
	if drift := plan.Status.Drift; drift != nil {
		plan.Steps, plan.Blockers = drift.Steps, drift.Blockers
	}
	if m != nil {
		plan, err = r.preview(ctx, opened, m, events.GoalApply, r.Timeout)
		if err != nil {
			return x, err
		}
	}
	i := slices.IndexFunc(plan.Status.Nodes, func(n events.NodeStatus) bool {
		return slices.Contains([]string{n.Name, n.Address, n.ID, n.Server}, node)
	})
	loggedID := chains.Find(node)
	switch {
	case i < 0 && loggedID != "":
		x.Node = events.NodeStatus{ID: loggedID, Name: node, State: events.Removed}
	case i < 0 || node == "":
		return x, exit.BadInput("%s has no node %q; it has %s", cluster, node, someNames(plan.Status.Nodes))
	default:
		x.Node = plan.Status.Nodes[i]
	}
	x.Probed, x.Chain, x.Logged = m != nil, chains.Of(x.Node.ID), chains.State(x.Node.ID)
	x.AddPlan(plan)
	return x, nil
}

func someNames(nodes []events.NodeStatus) string {
	const shown = 10
	var list []string
	for _, n := range nodes[:min(len(nodes), shown)] {
		list = append(list, n.Name)
	}
	if len(nodes) > shown {
		list = append(list, "and more")
	}
	return cmp.Or(strings.Join(list, ", "), "none")
}
