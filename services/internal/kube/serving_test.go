package kube

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"

	"github.com/pawl/pawl/events/desired"
)

func TestOnlyANodesRequestsForItselfFit(t *testing.T) {
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		t.Fatal(err)
	}
	type (
		body = x509.CertificateRequest
		spec = certificatesv1.CertificateSigningRequestSpec
	)
	for name, tt := range map[string]struct {
		change func(*body, *spec)
		fit    int
		misfit string
	}{
		"as a kubelet makes it":  {func(*body, *spec) {}, 1, ""},
		"the manifest's address": {func(b *body, _ *spec) { b.IPAddresses[0] = net.ParseIP("203.0.113.21") }, 1, ""},
		"made by another":        {func(_ *body, s *spec) { s.Username = "system:node:w2" }, 0, ""},
		"made by no node":        {func(_ *body, s *spec) { s.Groups = nil }, 0, "not made by a member"},
		"another name":           {func(b *body, _ *spec) { b.DNSNames = append(b.DNSNames, "kubernetes") }, 0, `names "kubernetes"`},
		"another address":        {func(b *body, _ *spec) { b.IPAddresses[0] = net.ParseIP("10.96.0.1") }, 0, `names "10.96.0.1"`},
		"no address":             {func(b *body, _ *spec) { b.DNSNames, b.IPAddresses = nil, nil }, 0, "names no address"},
		"an email address":       {func(b *body, _ *spec) { b.EmailAddresses = []string{"a@example.com"} }, 0, "email"},
		"another subject":        {func(b *body, _ *spec) { b.Subject.Organization = []string{"system:masters"} }, 0, "subject"},
		"as a client too":        {func(_ *body, s *spec) { s.Usages = append(s.Usages, certificatesv1.UsageClientAuth) }, 0, "more than serving"},
	} {
		t.Run(name, func(t *testing.T) {
			b := body{
				Subject:  pkix.Name{CommonName: "system:node:w1", Organization: []string{nodesGroup}},
				DNSNames: []string{"w1"}, IPAddresses: []net.IP{net.ParseIP("10.0.0.21")},
			}
			s := spec{Username: "system:node:w1", Groups: []string{nodesGroup}, Usages: []certificatesv1.KeyUsage{certificatesv1.UsageServerAuth}}
			tt.change(&b, &s)
			der, err := x509.CreateCertificateRequest(rand.Reader, &b, key)
			if err != nil {
				t.Fatal(err)
			}
			s.Request = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: der})
			found := FilterRequests([]Request{{Spec: s}}, desired.Host{Name: "w1", Address: "203.0.113.21"}, []string{"10.0.0.21"})
			valid, problem := found.Valid, found.Problem
			if len(valid) != tt.fit || !strings.Contains(problem, tt.misfit) || tt.misfit == "" && problem != "" {
				t.Errorf("%d fit, and the misfit is %q; want %d and %q", len(valid), problem, tt.fit, tt.misfit)
			}
		})
	}
}

func TestTheNewestRequestSaysWhichNamesAreUnproven(t *testing.T) {
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		t.Fatal(err)
	}
	request := func(second int64, usage certificatesv1.KeyUsage, names ...string) (r Request) {
		der, err := x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{
			Subject:  pkix.Name{CommonName: "system:node:w1", Organization: []string{nodesGroup}},
			DNSNames: names, IPAddresses: []net.IP{net.ParseIP("10.0.0.21"), net.ParseIP("198.51.100.7")},
		}, key)
		if err != nil {
			t.Fatal(err)
		}
		r.CreationTimestamp.Time = time.Unix(second, 0)
		r.Spec = certificatesv1.CertificateSigningRequestSpec{
			Username: "system:node:w1", Groups: []string{nodesGroup}, Usages: []certificatesv1.KeyUsage{usage},
			Request: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: der}),
		}
		return r
	}
	const serving = certificatesv1.UsageServerAuth
	host, onHost, inCloud := desired.Host{Name: "w1"}, []string{"10.0.0.21"}, []string{"w1.example.com", "198.51.100.7"}
	pending := []Request{request(2, serving, "W1.example.com"), request(1, serving, "kubernetes")}
	if found := FilterRequests(pending, host, onHost); len(found.Valid) > 0 || !slices.Equal(found.Unproven, inCloud) {
		t.Errorf("on the host's word alone, %d are valid and %q unproven", len(found.Valid), found.Unproven)
	}
	if found := FilterRequests(pending, host, slices.Concat(onHost, inCloud)); len(found.Valid) != 1 || !slices.Equal(found.Unproven, []string{"kubernetes"}) {
		t.Errorf("with the cloud's, %d are valid and %q unproven", len(found.Valid), found.Unproven)
	}
	for what, r := range map[string]Request{
		"a client's":     request(3, certificatesv1.UsageClientAuth, "w1.example.com"),
		"a long name":    request(3, serving, strings.Repeat("a", maxName+1)),
		"too many names": request(3, serving, slices.Repeat([]string{"a"}, maxUnproven)...),
	} {
		if found := FilterRequests(append(pending, r), host, onHost); found.Unproven != nil || found.Problem == "" {
			t.Errorf("%s: %q are unproven, and the problem is %q", what, found.Unproven, found.Problem)
		}
	}
}
