package controller

import (
	"context"
	"fmt"
	"regexp"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/events/stream"
)

var programPattern = regexp.MustCompile(`^([a-z0-9][a-z0-9.-]{0,99})?$`)

// logs finds the way to some nodes, and has an executor read their logs. Nothing is logged.
func (c *controller) logs(ctx context.Context, cluster string, ask events.LogsRequest) ([]events.NodeLogs, error) {
	refuse := func(format string, args ...any) ([]events.NodeLogs, error) {
		return nil, desired.Problems{{Message: fmt.Sprintf(format, args...)}}
	}
	switch {
	case ask.Lines < 1 || ask.Lines > events.MaxLogLines || len(ask.Nodes) > events.MaxLogNodes:
		return refuse("a request may be for 1 to %d lines, of up to %d nodes", events.MaxLogLines, events.MaxLogNodes)
	case !programPattern.MatchString(ask.Program):
		return refuse("the program must be kubelet, containerd, pawl, or the start of the name of a pod in kube-system")
	}
	ctx, cancel := context.WithTimeout(ctx, questionTimeout)
	defer cancel()
	preview, err := c.preview(ctx, cluster, events.Desired{Manifest: ask.Cluster.Manifest, Digest: ask.Cluster.Digest})
	if err != nil {
		return nil, err
	}
	if preview.Manifest().Cloud.Managed() {
		return refuse("pawl has no login on the nodes of a cluster that its provider runs")
	}
	read := events.HostLogsRequest{Manifest: *preview.Manifest(), LogChoice: ask.LogChoice}
	for _, name := range ask.Nodes {
		target, known := preview.Contact(name)
		for ; !known && len(preview.Probes) > 0; target, known = preview.Contact(name) { // a host or its cloud may know the name
			if err := c.probeRound(ctx, cluster, preview); err != nil {
				return nil, err
			}
		}
		if !known {
			return refuse("the manifest has no node %.100q with an address: use a name that pawl status shows", name)
		}
		read.Targets = append(read.Targets, target)
	}
	return stream.HostLogs.Ask(ctx, c.stream, cluster, read)
}
