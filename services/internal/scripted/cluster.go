// Package scripted is a set of hosts for tests. Each is an SSH server that
// answers pawl's scripts from a model, and runs no command. Behind their port
// forwarding stand a small API server and etcd.
//
// A new step needs a case in jobs.go, and a new line of inspect.sh one in
// inspect.go. A script or a step that the model does not know fails the test.
package scripted

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io"
	"log"
	"math/big"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/keyutil"
)

// Endpoint is the host of the load balancer, which only the hosts can reach.
const Endpoint = "api.test"

const maxHosts = 9

// Cluster is the hosts, and all that they share.
type Cluster struct {
	t testing.TB
	// One self-signed pair stands for every CA, server and client.
	cert, key []byte
	// These are the loopback addresses of the servers.
	api, etcd, healthz, secureHealthz string
	jobs                              sync.WaitGroup

	// mu also guards every host.
	mu          sync.Mutex
	hosts       []*Host
	endpointOff bool
	nodes       map[string]corev1.Node
	secrets     map[string]corev1.Secret
	configMaps  map[string]corev1.ConfigMap
	pods        map[string]corev1.Pod
	budgets     map[string]policyv1.PodDisruptionBudget
	requests    []certificatesv1.CertificateSigningRequest
	collections map[string]*Collection
	// applied has the paths of all other objects, and refused is a kind that cannot be applied.
	applied []string
	refused string
}

// New returns a cluster with no hosts, which lasts until the test ends.
func New(t testing.TB) *Cluster {
	t.Helper()
	c := &Cluster{
		t: t, nodes: map[string]corev1.Node{}, secrets: map[string]corev1.Secret{}, configMaps: map[string]corev1.ConfigMap{},
		pods: map[string]corev1.Pod{}, budgets: map[string]policyv1.PodDisruptionBudget{}, collections: map[string]*Collection{},
	}
	t.Cleanup(c.jobs.Wait)
	config, err := c.issue()
	if err != nil {
		t.Fatal(err)
	}
	healthy := http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})
	c.api = c.listen(c.apiServer(), config)
	c.etcd = c.listen(c.etcdServer(), config)
	c.healthz, c.secureHealthz = c.listen(healthy, nil), c.listen(healthy, config)
	return c
}

// SetEndpoint says whether the load balancer forwards, as it does at first.
// If not, it accepts each connection and closes it.
func (c *Cluster) SetEndpoint(forwards bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.endpointOff = !forwards
}

// Node returns what the API holds on a node.
func (c *Cluster) Node(name string) corev1.Node {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.nodes[name]
}

// EditNode changes a Node, as its kubelet or an operator would.
func (c *Cluster) EditNode(name string, edit func(*corev1.Node)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	node := c.nodes[name]
	edit(&node)
	c.nodes[name] = node
}

// Store makes a ConfigMap of one document in kube-system.
func (c *Cluster) Store(name, key, document string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.store(name, key, document)
}

func (c *Cluster) store(name, key, document string) {
	c.configMaps[name] = corev1.ConfigMap{Data: map[string]string{key: document}}
}

// Applied lists the paths of the objects that were applied, in order. ConfigMaps are not among them.
func (c *Cluster) Applied() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.applied)
}

// Refuse has the API refuse objects of a kind, and quote them.
func (c *Cluster) Refuse(kind string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.refused = kind
}

// Tokens counts the join tokens that the API holds.
func (c *Cluster) Tokens() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.secrets)
}

// Key is the cluster's private key, in PEM.
func (c *Cluster) Key() string { return string(c.key) }

func privateIP(i int) net.IP { return net.IPv4(10, 0, 0, byte(11+i)) }

func (c *Cluster) issue() (*tls.Config, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true,
		DNSNames: []string{Endpoint}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	for i := range maxHosts {
		template.IPAddresses = append(template.IPAddresses, privateIP(i))
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	c.cert = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	c.key, err = keyutil.MarshalPrivateKeyToPEM(key)
	return &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}}}, err
}

func (c *Cluster) kubeconfig() []byte {
	text, err := clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"c": {Server: "https://" + Endpoint + ":6443", CertificateAuthorityData: c.cert}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"admin": {ClientCertificateData: c.cert, ClientKeyData: c.key}},
		Contexts:       map[string]*clientcmdapi.Context{"admin": {Cluster: "c", AuthInfo: "admin"}},
		CurrentContext: "admin",
	})
	if err != nil {
		c.t.Error(err)
	}
	return text
}

func (c *Cluster) listen(handler http.Handler, config *tls.Config) string {
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0) // probes hang up in mid-handshake
	c.t.Cleanup(server.Close)
	server.TLS, server.EnableHTTP2 = config, true
	if config == nil {
		server.Start()
	} else {
		server.StartTLS()
	}
	return server.Listener.Addr().String()
}

// dial connects as the host would, and only ever to the cluster's own servers.
func (h *Host) dial(address string) (net.Conn, error) {
	c := h.cluster
	c.mu.Lock()
	defer c.mu.Unlock()
	if address == Endpoint+":6443" && (c.endpointOff || len(c.planes()) == 0) {
		near, far := net.Pipe()
		return near, far.Close()
	}
	routes := map[string]string{Endpoint + ":6443": c.api}
	if h.holdsCluster() {
		routes["127.0.0.1:10248"] = c.healthz
	}
	if h.isPlane() {
		routes["127.0.0.1:10257"], routes["127.0.0.1:10259"] = c.secureHealthz, c.secureHealthz
	}
	for _, other := range c.hosts {
		if other.holdsCluster() {
			routes[other.IP+":10250"] = c.healthz
		}
		if other.isPlane() {
			routes[other.IP+":6443"], routes[other.IP+":2379"], routes[other.IP+":2380"] = c.api, c.etcd, c.etcd
		}
	}
	if routes[address] == "" {
		return nil, errors.New("connection refused")
	}
	return net.Dial("tcp", routes[address])
}

// planes are the hosts that run an API server and an etcd member.
func (c *Cluster) planes() []*Host {
	var planes []*Host
	for _, h := range c.hosts {
		if h.isPlane() {
			planes = append(planes, h)
		}
	}
	return planes
}
