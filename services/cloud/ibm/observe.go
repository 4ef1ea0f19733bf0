package ibm

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/internal/drain"
	"github.com/pawl/pawl/services/internal/kube"
	"github.com/pawl/pawl/services/internal/remote"
)

func (c *client) observe(ctx context.Context, ask events.CloudRequested) (*events.Managed, error) {
	cluster, err := c.cluster(ctx)
	if err != nil {
		return nil, err
	}
	seen := &events.Managed{
		ID:      cluster.ID,
		InPlace: cluster.classic(),
		Master:  events.Master{Version: cluster.Version.version(), Updating: cluster.updating(), Health: cluster.health(), MaxSkew: maxSkew},
	}
	seen.Master.Offered, err = c.offered(ctx)
	if err != nil {
		return nil, err
	}
	seen.Pools, seen.Unbalanced, err = cluster.pools(ctx)
	if err != nil {
		return nil, err
	}
	workers, err := cluster.workers(ctx, ask.Known...)
	if err != nil {
		return nil, err
	}
	nodes, err := cluster.nodes(ctx)
	if err == nil && ask.Drains != nil && slices.ContainsFunc(workers, needsUpdateTo(ask.Drains.Version)) {
		err = cluster.withAPITimeout(ctx, func(ctx context.Context, api *kube.Client) (err error) {
			seen.EmptyDirs, err = drain.Survey(ctx, api, ask.Drains.Allowed)
			return err
		})
	}
	seen.API.OK = err == nil
	if err != nil {
		seen.API.Saw = remote.Line(err.Error())
	}
	for _, w := range workers {
		facts := w.facts()
		if seen.API.OK {
			addNode(&facts, nodes[facts.Name])
		}
		seen.Workers = append(seen.Workers, facts)
	}
	return seen, nil
}

// needsUpdateTo returns a test for the workers that need an update once the master is at the version.
func needsUpdateTo(version desired.Version) func(worker) bool {
	return func(w worker) bool { return !w.current() || w.Version.Actual.version().Compare(version) < 0 }
}

func (c cluster) nodes(ctx context.Context) (map[string]*corev1.Node, error) {
	nodes := map[string]*corev1.Node{}
	err := c.withAPITimeout(ctx, func(ctx context.Context, api *kube.Client) error {
		list, err := api.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		for _, node := range list.Items {
			nodes[node.Name] = &node
		}
		return nil
	})
	return nodes, err
}

func (w worker) facts() events.ManagedWorker {
	return events.ManagedWorker{
		ID: w.ID, Name: w.address(), Pool: w.Pool,
		Runs: w.Version.Actual.running(), Target: w.Version.Target, Version: w.Version.Actual.version(),
		Busy: w.busy(), Leaving: w.leaving(), Health: w.health(),
	}
}

// addNode adds what the Node of a worker's name shows, if there is one.
func addNode(w *events.ManagedWorker, node *corev1.Node) {
	saw := "it has no Node"
	if node != nil && belongsTo(node, w.ID) {
		// Under an operator's own cordon, the mark is the only trace of pawl's work.
		w.Cordoned = kube.CordonedFor(node) != "" || !markOn(node).IsZero()
		ready := kube.ReadyCondition(node)
		if ready.Status == corev1.ConditionTrue {
			return
		}
		saw = remote.Line("its Node is not Ready: " + cmp.Or(ready.Message, "the kubelet gives no reason"))
	}
	if w.Health.OK {
		w.Health = events.Check{Saw: saw}
	}
}
