package request

import (
	"context"
	"fmt"
	"time"

	"github.com/pawl/pawl/cmd/pawl/internal/local"
	"github.com/pawl/pawl/cmd/pawl/internal/manifest"
	"github.com/pawl/pawl/events"
)

// Restore runs a request to restore from the origin in the options.
func (r *Runner) Restore(ctx context.Context, req *Request) error {
	var aboutLost string
	if len(r.Options.Lost) > 0 {
		aboutLost = "\nKeep any lost control plane that still has its old data out of the load balancer, until pawl apply has joined it again."
	}
	req.Advice = "The cluster is back. pawl apply brings whatever else the manifest asks for." + aboutLost
	req.plan = func(ctx context.Context, opened *local.Store, m *manifest.Manifest) (events.Plan, error) {
		plan, err := r.planRun(ctx, opened, m, req.Goal)
		a := plan.Archive
		usable := a != nil && a.Fault == nil && a.Cluster == m.Name
		if err != nil || !usable {
			return plan, err
		}
		fmt.Fprintf(r.Console.Err, "The archive is whole. It has %s as it was at %s: Kubernetes %s, revision %d.\n",
			a.Cluster, a.Taken.UTC().Format(time.RFC3339), a.Kubernetes, a.Revision)
		if a.Kubernetes == m.Kubernetes {
			return plan, nil
		}
		// The manifest has moved on since the backup, so plan again at the archive's version.
		fmt.Fprintf(r.Console.Err, "The manifest asks for %s. This run takes %s instead.\n", m.Kubernetes, a.Kubernetes)
		req.Advice = fmt.Sprintf("The cluster is back, at %s. The manifest still asks for %s: change that before the next pawl apply, unless it is to upgrade.",
			a.Kubernetes, m.Kubernetes) + aboutLost
		if err := m.SetField("kubernetes", a.Kubernetes); err != nil {
			return plan, err
		}
		return r.planRun(ctx, opened, m, req.Goal)
	}
	return r.Run(ctx, req)
}
