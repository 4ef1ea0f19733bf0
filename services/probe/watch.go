package probe

import (
	"context"
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/pawl/pawl/events"
)

// A node that has just joined or changed takes some seconds to come up. To probe it again and again would
// be slow, and would load its host, so the probe watches for what it lacks and then looks once more.

const (
	// watchFor is a little longer than the machines wait before they ask again.
	watchFor = 6 * time.Second
	// maxWatches leaves room for the round's other requests on its one connection to the API.
	maxWatches = 40
)

// comingUp reports whether all that a node lacks is what the API or the clock will tell.
func comingUp(in *inspection, h events.HostObserved) bool {
	if in == nil || !h.Enrolled || !h.Lookup.OK || h.Node == nil {
		return false
	}
	young := !h.Kubelet.OK && in.untilSteady() > 0
	h.Kubelet.OK = h.Kubelet.OK || young
	return h.FailingPrograms(h.Plane != nil) == nil && (young || !isUp(h.Node, h.Operation))
}

func isUp(node *events.NodeFacts, op events.Operation) bool {
	stillOld := op.Kind == events.UpgradeKubelet && op.Progress == events.Changed && node.Version.String() != op.Aim
	return node.Ready.OK && node.Flannel.OK && node.StaticPods == "" && !stillOld
}

// awaitUp returns nil once a node that was coming up is worth another look.
func (r *round) awaitUp(ctx context.Context, in *inspection, t events.Target, name string) error {
	ctx, cancel := context.WithTimeout(ctx, watchFor)
	defer cancel()
	select {
	case <-time.After(time.Until(in.received.Add(in.untilSteady()))):
	case <-ctx.Done():
		return ctx.Err()
	}
	only := func(field string) metav1.ListOptions {
		return metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector(field, name).String()}
	}
	nodes, err := r.api().client.CoreV1().Nodes().Watch(ctx, only("metadata.name"))
	if err != nil {
		return err
	}
	defer nodes.Stop()
	pods, err := r.api().client.CoreV1().Pods(metav1.NamespaceSystem).Watch(ctx, only("spec.nodeName"))
	if err != nil {
		return err
	}
	defer pods.Stop()
	for open := true; open; {
		if node, err := r.node(ctx, in, name, t); node == nil || err != nil || isUp(node, in.operation()) {
			return err
		}
		select {
		case _, open = <-nodes.ResultChan():
		case _, open = <-pods.ResultChan():
		}
	}
	return errors.New("the watch has ended")
}

// lookAgain probes one target of a request anew. since is how long ago the request came.
func (p *prober) lookAgain(ctx context.Context, request events.Event, ask events.ProbeRequested, t events.Target, since time.Duration) events.HostObserved {
	ask.Targets, ask.Cluster = []events.Target{t}, false
	r := p.newRound(ctx, request.Cluster, ask)
	defer r.close()
	h, _ := r.host(ctx, t)
	// The time is counted from the request's, so that this machine's clock does not matter.
	h.AsOf = events.Moment{Sequence: request.Sequence, Time: request.Time.Add(since)}
	return h
}
