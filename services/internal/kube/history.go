package kube

import (
	"context"
	"reflect"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/pawl/pawl/events"
)

const (
	historyName, historyKey = "pawl-settings-history", "history.json"
	// maxHistory is how many versions of the stored settings are remembered.
	maxHistory = 16
)

// History lists the versions of a cluster's stored settings, the oldest first. Nodes are
// updated one after another, so a node's files may come from any of them.
type History []Documents

// UpdateHistory adds the settings that are stored now to the cluster's history, and
// returns that. It fails if the history changed meanwhile.
func (c *Client) UpdateHistory(ctx context.Context) (History, error) {
	now, err := c.Documents(ctx)
	if err != nil {
		return nil, err
	}
	now.Record = Record{Digests: now.Record.Digests, Keys: now.Record.Keys}
	var history History
	resourceVersion, err := c.stored(ctx, historyName, historyKey, &history)
	if err != nil && !apierrors.IsNotFound(err) {
		return nil, err
	}
	if len(history) > 0 && reflect.DeepEqual(history.Latest(), now) {
		return history, nil
	}
	history = append(history[max(0, len(history)+1-maxHistory):], now)
	return history, c.store(ctx, historyName, historyKey, history, resourceVersion)
}

// Latest is what is stored now.
func (h History) Latest() Documents { return h[len(h)-1] }

// InForce returns the versions from which a node's part may have been written,
// given the digest that the node has recorded for it. They end with the latest.
//
// If a manifest was changed and then reverted, two ranges of versions have that digest. The
// node has the later range, unless it is ahead of its record because it was being changed
// between the two.
func (h History) InForce(part events.Part, digest string, ahead bool) History {
	matches := func(d Documents) bool { return d.Record.Digests[part] == digest }
	first := max(0, slices.IndexFunc(h, matches))
	for i := first + 1; i < len(h) && !ahead; i++ {
		if matches(h[i]) && !matches(h[i-1]) {
			first = i
		}
	}
	return h[first:]
}
