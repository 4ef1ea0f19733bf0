package scripted

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"net/http"
	"slices"
	"strconv"

	certificatesv1 "k8s.io/api/certificates/v1"

	"github.com/pawl/pawl/services/internal/kube"
)

// AskForCertificate has the host's kubelet request a serving certificate for its name, its
// address, and one address more. It returns a test of whether that has been approved.
func (h *Host) AskForCertificate(address string) (approved func() bool) {
	c, user := h.cluster, "system:node:"+h.Name
	der, err := x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{
		Subject:  pkix.Name{CommonName: user, Organization: []string{"system:nodes"}},
		DNSNames: []string{h.Name}, IPAddresses: []net.IP{net.ParseIP(h.IP), net.ParseIP(address)},
	}, ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	if err != nil {
		c.t.Fatal(err)
	}
	request := kube.Request{Spec: certificatesv1.CertificateSigningRequestSpec{
		Username: user, Groups: []string{"system:nodes"}, Usages: []certificatesv1.KeyUsage{certificatesv1.UsageServerAuth},
		Request: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: der}),
	}}
	c.mu.Lock()
	defer c.mu.Unlock()
	i := len(c.requests)
	request.Name = "csr-" + strconv.Itoa(i)
	c.requests = append(c.requests, request)
	return func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		return len(c.requests[i].Status.Conditions) > 0
	}
}

func (c *Cluster) routeCertificates(route func(string, answer)) {
	const requests = "/apis/certificates.k8s.io/v1/certificatesigningrequests"
	route("GET "+requests, func(*http.Request) (any, bool) {
		return certificatesv1.CertificateSigningRequestList{Items: c.requests}, true
	})
	route("PUT "+requests+"/{name}/approval", func(r *http.Request) (any, bool) {
		i := slices.IndexFunc(c.requests, func(request kube.Request) bool { return request.Name == r.PathValue("name") })
		if i < 0 {
			return nil, false
		}
		c.decode(r, &c.requests[i])
		return c.requests[i], true
	})
}
