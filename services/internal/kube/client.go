// Package kube reaches a cluster's API, usually through a host's SSH connection,
// and holds what the services must agree on about its objects.
package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"

	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/cert"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// Files and ports of a kubeadm control plane.
const (
	AdminConf = "/etc/kubernetes/admin.conf"
	CACert    = "/etc/kubernetes/pki/ca.crt"
	APIPort   = "6443"
)

// FieldManager is the name under which pawl writes objects.
const FieldManager = "pawl"

// Flannel names the objects of pawl's flannel, and is its pods' app label.
const Flannel = "pawl-flannel"

// NetworkPolicy names the objects of the controller that enforces NetworkPolicies, and is its
// pods' app label.
const NetworkPolicy = "pawl-network-policy"

// RootCA names the ConfigMap, in every namespace, from which pods get the cluster's CA.
const RootCA = "kube-root-ca.crt"

// ErrNotReady means that an API server has answered, and named checks that fail.
var ErrNotReady = errors.New("/readyz fails")

// StaticPodDigest is the annotation that distinguishes a static pod's mirror pod from that of
// an earlier manifest.
const StaticPodDigest = "pawl/digest"

// A Dialer opens connections as a host would.
type Dialer func(ctx context.Context, network, address string) (net.Conn, error)

// Client is the administrator's access to one address of the API.
type Client struct {
	kubernetes.Interface
	Dynamic   dynamic.Interface
	transport *http.Transport
}

// Open returns a client with a kubeconfig's credentials and CA, for the API at
// host:port. It makes no connection yet.
func Open(kubeconfig []byte, address string, dial Dialer) (*Client, error) {
	cfg, err := credentials(kubeconfig)
	if err != nil {
		return nil, err
	}
	cfg.Host, cfg.QPS, cfg.UserAgent, cfg.WarningHandler = "https://"+address, -1, FieldManager, rest.NoWarnings{}
	tls, err := rest.TLSConfigFor(cfg)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", AdminConf, err)
	}
	// client-go would cache a transport of its own for ever, and obey HTTPS_PROXY.
	c := &Client{transport: &http.Transport{DialContext: dial, TLSClientConfig: tls, ForceAttemptHTTP2: true, MaxConnsPerHost: 1}}
	client := &http.Client{Transport: c.transport}
	c.Interface, err = kubernetes.NewForConfigAndClient(cfg, client)
	if err != nil {
		return nil, err
	}
	c.Dynamic, err = dynamic.NewForConfigAndClient(cfg, client)
	return c, err
}

// credentials takes only embedded certificates from a kubeconfig. It comes from
// a host, so a path or a plugin in it must never be opened or run here.
func credentials(kubeconfig []byte) (*rest.Config, error) {
	file, err := clientcmd.Load(kubeconfig)
	if err != nil {
		return nil, errors.New(AdminConf + " is not a kubeconfig")
	}
	if current := file.Contexts[file.CurrentContext]; current != nil {
		cluster, user := file.Clusters[current.Cluster], file.AuthInfos[current.AuthInfo]
		hasCA := cluster != nil && len(cluster.CertificateAuthorityData) > 0
		hasKey := user != nil && len(user.ClientKeyData) > 0
		if hasCA && hasKey {
			return &rest.Config{Host: cluster.Server, TLSClientConfig: rest.TLSClientConfig{
				CAData: cluster.CertificateAuthorityData, CertData: user.ClientCertificateData, KeyData: user.ClientKeyData,
			}}, nil
		}
	}
	return nil, errors.New(AdminConf + " is missing, or has no embedded certificates")
}

// Endpoint returns the host:port that a kubeconfig points at, if any.
func Endpoint(kubeconfig []byte) string {
	cfg, err := credentials(kubeconfig)
	if err != nil {
		return ""
	}
	return strings.TrimPrefix(cfg.Host, "https://")
}

// TrustedCAs returns those of a kubeconfig, in PEM.
func TrustedCAs(kubeconfig []byte) []byte {
	cfg, err := credentials(kubeconfig)
	if err != nil {
		return nil
	}
	return cfg.CAData
}

// Close drops the client's connections.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// Ready asks /readyz, and names the checks that fail.
func (c *Client) Ready(ctx context.Context) error {
	body, err := c.Discovery().RESTClient().Get().AbsPath("/readyz").MaxRetries(0).DoRaw(ctx)
	var failing []string
	for line := range strings.Lines(string(body)) {
		if check, ok := strings.CutPrefix(line, "[-]"); ok {
			name, _, _ := strings.Cut(check, " ")
			failing = append(failing, name)
		}
	}
	if len(failing) > 0 {
		return fmt.Errorf("%w: %s", ErrNotReady, strings.Join(failing, ", "))
	}
	return err
}

// Version returns the version that the API server runs.
func (c *Client) Version(ctx context.Context) (string, error) {
	body, err := c.Discovery().RESTClient().Get().AbsPath("/version").DoRaw(ctx)
	var info version.Info
	if err == nil {
		err = json.Unmarshal(body, &info)
	}
	return info.GitVersion, err
}

// CAHash returns the identity of the cluster that a CA is of, or nothing if pem is no certificate.
func CAHash(pem []byte) string {
	certs, err := cert.ParseCertsPEM(pem)
	if err != nil {
		return ""
	}
	return events.ClusterOf(certs[0])
}

// ParseVersion reads a version as Kubernetes and etcd report theirs. It returns zero, for unknown, if text is none.
func ParseVersion(text string) desired.Version {
	release, _, _ := strings.Cut(strings.ReplaceAll(text, "+", "-"), "-")
	v, _ := desired.ParseVersion(release)
	return v
}
