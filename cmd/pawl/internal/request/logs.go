package request

import (
	"context"
	"time"

	"github.com/pawl/pawl/cmd/pawl/internal/local"
	"github.com/pawl/pawl/cmd/pawl/internal/manifest"
	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/stream"
)

// Logs returns the end of some nodes' logs, in their order.
func (r *Runner) Logs(ctx context.Context, opened *local.Store, m *manifest.Manifest, nodes []string, choice events.LogChoice) ([]events.NodeLogs, error) {
	ctx = stream.WithAsker(ctx, stream.Asker{Deadline: time.Now().Add(r.Timeout)})
	return stream.Logs.Ask(ctx, opened.Stream, m.Name, events.LogsRequest{Cluster: events.Desired{Manifest: m.Text}, Nodes: nodes, LogChoice: choice})
}
