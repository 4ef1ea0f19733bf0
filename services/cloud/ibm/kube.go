package ibm

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/url"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/internal/kube"
)

const (
	apiTimeout = 15 * time.Second
	// workerLabel is IBM's, and has the id of a Node's worker.
	workerLabel = "ibm-cloud.kubernetes.io/worker-id"
)

// withAPI calls f with the cluster's own API, and again with a new kubeconfig if the one held is out of date.
func (c cluster) withAPI(ctx context.Context, f func(*kube.Client) error) error {
	err := c.kubeconfig.use(ctx, c.fetchKubeconfig, outOfDate, func(held kubeconfig) error {
		if held.cluster != c.ID {
			return errOtherCluster
		}
		api, err := kube.Open(held.text, kube.Endpoint(held.text), new(net.Dialer).DialContext)
		if err != nil {
			return err
		}
		defer api.Close()
		return f(api)
	})
	switch {
	case err == nil, errors.As(err, new(*events.Fault)):
		return err
	case apierrors.IsForbidden(err), apierrors.IsInvalid(err), apierrors.IsBadRequest(err):
		return &events.Fault{Kind: events.Permanent, Message: err.Error(), Fix: "remove what makes the cluster's API refuse it"}
	case errors.As(err, new(*url.Error)), errors.Is(err, context.DeadlineExceeded):
		// Nothing answered. An update of the master can move the API, and only a new kubeconfig says where to.
		c.kubeconfig.forget()
	}
	return transient("the cluster's API: %v", err)
}

// withAPITimeout is withAPI with a timeout that is enough for a call or two.
func (c cluster) withAPITimeout(ctx context.Context, f func(context.Context, *kube.Client) error) error {
	return c.withAPI(ctx, func(api *kube.Client) error {
		ctx, cancel := context.WithTimeout(ctx, apiTimeout)
		defer cancel()
		return f(ctx, api)
	})
}

var errOtherCluster = errors.New("the kubeconfig belongs to an earlier cluster with the same name")

// outOfDate reports whether err shows that the kubeconfig belongs to another cluster, that the
// API no longer accepts its certificate, or that the API has another CA.
func outOfDate(err error) bool {
	return errors.Is(err, errOtherCluster) || apierrors.IsUnauthorized(err) || errors.As(err, new(*tls.CertificateVerificationError))
}

// belongsTo reports whether a Node is this worker's. Nodes are named by address, which another
// worker may have had before or have now.
func belongsTo(node *corev1.Node, worker string) bool {
	id := node.Labels[workerLabel]
	return id == "" || worker == "" || id == worker
}

// editNode stores what edit does to the Node of the step's worker. It does nothing if there is none.
func (w work) editNode(ctx context.Context, c cluster, edit func(*corev1.Node) (changed bool)) error {
	if w.Order.Name == "" {
		return nil
	}
	return w.retry(ctx, func() error {
		return c.withAPITimeout(ctx, func(ctx context.Context, api *kube.Client) error {
			err := api.EditNode(ctx, w.Order.Name, func(node *corev1.Node) bool { return belongsTo(node, w.Order.Server) && edit(node) })
			if apierrors.IsNotFound(err) {
				return nil
			}
			return err
		})
	})
}
