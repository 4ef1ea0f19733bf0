package kubelet

import (
	"context"
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
)

const (
	requestTimeout = 5 * time.Second

	// resync finds what no watch reports: a failing probe, a new CNI
	// configuration, or a Node that was marked as lost.
	resync = 2 * time.Second
)

// An agent keeps the Node and its pods up to date in the API.
type agent struct {
	opts    *options
	version string
	client  kubernetes.Interface
	runtime *containerRuntime
	static  *staticPods
	changed signal

	registered   bool
	leaseRenewed time.Time
	// proxies has the verdict on the configuration that each pod of kube-proxy started with.
	proxies map[types.UID]error
	// stopping has when each pod that is slow to stop was told to.
	stopping map[types.UID]time.Time
}

func (a *agent) run(ctx context.Context) error {
	address, err := nodeAddress(a.opts.nodeIP)
	if err != nil {
		return err
	}
	go a.watchPods(ctx)
	go a.serveDNS(ctx, address)
	var failure complaint
	for {
		err := a.sync(ctx, address)
		failure.about(err)
		delay := resync
		if err != nil {
			delay = tick
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-a.changed:
		case <-time.After(delay):
		}
	}
}

func (a *agent) sync(ctx context.Context, address string) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	pods, err := a.client.CoreV1().Pods("").List(ctx, a.ownPods())
	if err != nil {
		return err
	}
	a.static.sourcesReady.Store(true)
	network := networkReady(pods.Items)
	node, err := a.syncNode(ctx, address, network)
	if err != nil {
		return err
	}
	return errors.Join(
		a.renewLease(ctx, node),
		a.syncMirrors(ctx, node, address, pods.Items),
		a.syncWorkloads(ctx, node, address, pods.Items, network),
	)
}

func (a *agent) ownPods() metav1.ListOptions {
	return metav1.ListOptions{FieldSelector: "spec.nodeName=" + a.opts.nodeName}
}

// watchPods only says when to look. An informer would back off for up to half
// a minute after an outage, and stories cause many.
func (a *agent) watchPods(ctx context.Context) {
	for pause(ctx) {
		watch, err := a.client.CoreV1().Pods("").Watch(ctx, a.ownPods())
		if err != nil {
			continue // sync meets the same fault, and reports it.
		}
		for range watch.ResultChan() {
			a.changed.raise()
		}
		watch.Stop()
	}
}
