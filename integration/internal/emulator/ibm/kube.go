package ibm

import (
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"net/http/httptest"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The calls of the cluster's own API, which has only what a drain needs.
const (
	ListNodes  Route = "GET /api/v1/nodes"
	GetNode    Route = "GET /api/v1/nodes/{name}"
	UpdateNode Route = "PUT /api/v1/nodes/{name}"
	EvictPod   Route = "POST /api/v1/namespaces/default/pods/{name}/eviction"

	discover     Route = "GET /api/v1"
	listPods     Route = "GET /api/v1/pods"
	getPod       Route = "GET /api/v1/namespaces/default/pods/{name}"
	deletePod    Route = "DELETE /api/v1/namespaces/default/pods/{name}"
	getDaemonSet Route = "GET /apis/apps/v1/namespaces/default/daemonsets/{name}"
	listBudgets  Route = "GET /apis/policy/v1/namespaces/default/poddisruptionbudgets"
)

type kubeAPI struct {
	server *httptest.Server
	port   *retirable
	// unreachable is the URL of every endpoint but the cluster's own.
	unreachable string
	ca, admin   identity
	revision    int
	nodes       map[string]*corev1.Node
	pods        map[string]corev1.Pod
	// budgets are by the name of the one pod that each protects.
	budgets map[string]policyv1.PodDisruptionBudget
}

func (c *Cloud) startKubeAPI() {
	k := &c.kube
	k.nodes, k.pods, k.budgets = map[string]*corev1.Node{}, map[string]corev1.Pod{}, map[string]policyv1.PodDisruptionBudget{}
	k.ca = c.issue("ca", x509.Certificate{IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign}, nil)
	k.admin = c.issue("admin", x509.Certificate{}, &k.ca)
	serving := c.issue("api", x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1), net.IPv6loopback}}, &k.ca)

	mux := http.NewServeMux()
	for route, answer := range map[Route]func(*http.Request) reply{
		ListNodes: k.listNodes, GetNode: k.getNode, UpdateNode: k.updateNode,
		listPods: k.listPods, getPod: k.getPod, deletePod: k.deletePod, EvictPod: k.evictPod, listBudgets: k.listBudgets,
		getDaemonSet: func(*http.Request) reply { return ok(metav1.PartialObjectMetadata{}) },
		discover: func(*http.Request) reply {
			return ok(metav1.APIResourceList{APIResources: []metav1.APIResource{{Name: "pods/eviction", Kind: "Eviction", Group: "policy", Version: "v1"}}})
		},
		Other: c.unexpected,
	} {
		c.route(mux, route, func(r *http.Request) reply {
			if peers := r.TLS.PeerCertificates; len(peers) == 0 || !peers[0].Equal(k.admin.cert) {
				return status(apierrors.NewUnauthorized("Unauthorized"))
			}
			return answer(r)
		})
	}

	c.serveAPI(mux, tls.Certificate{Certificate: [][]byte{serving.cert.Raw}, PrivateKey: serving.key})
	k.unreachable = k.server.URL
	c.moveAPI()
}

func status(err *apierrors.StatusError) reply {
	body := err.Status()
	body.APIVersion, body.Kind = "v1", "Status"
	return reply{int(body.Code), body}
}
