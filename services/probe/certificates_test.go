package probe

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/internal/ssh"
	"github.com/pawl/pawl/services/internal/ssh/sshtest"
)

func year(y int) time.Time { return time.Date(y, 1, 1, 0, 0, 0, 0, time.UTC) }

// issue returns a certificate that ends with the start of a year. Without a signer it is a CA.
func issue(t *testing.T, signer *tls.Certificate, end int) *tls.Certificate {
	t.Helper()
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "some"}, NotAfter: year(end), BasicConstraintsValid: true, IsCA: signer == nil}
	if signer == nil {
		signer = &tls.Certificate{Leaf: template, PrivateKey: private}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, signer.Leaf, public, signer.PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	leaf, err := x509.ParseCertificate(der)
	if err != nil {
		t.Fatal(err)
	}
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: private, Leaf: leaf}
}

// certified inspects a host with those files under kubeadm's pki, and programs that serve at those addresses.
func certified(t *testing.T, files, served map[string]*tls.Certificate) *inspection {
	t.Helper()
	output := "signer /etc/kubernetes/pki/ca.crt\nsigner /etc/kubernetes/pki/etcd/ca.crt\n"
	for file, c := range files {
		output += fmt.Sprintf("certificate /etc/kubernetes/pki/%s.crt %s\n", file, base64.StdEncoding.EncodeToString(c.Leaf.Raw))
	}
	server := sshtest.Start(t, sshtest.Config{
		Handler: func(context.Context, sshtest.Request) sshtest.Reply { return sshtest.Reply{Stdout: output} },
		Forward: func(address string) (net.Conn, error) {
			if served[address] == nil {
				return nil, errors.New("connection refused")
			}
			near, far := net.Pipe()
			// As etcd does, it turns away a client that has no certificate.
			program := tls.Server(far, &tls.Config{Certificates: []tls.Certificate{*served[address]}, ClientAuth: tls.RequireAnyClientCert})
			go func() { _, _ = io.Copy(io.Discard, program); _ = far.Close() }()
			return near, nil
		},
	})
	r := &round{pool: ssh.NewPool(ssh.Options{Home: t.TempDir()})}
	t.Cleanup(func() { r.pool.Close() })
	in, err := r.inspect(t.Context(), events.Target{Role: events.ControlPlane, Host: desired.Host{Address: server.Host, SSH: server.SSH()}})
	if err != nil {
		t.Fatal(err)
	}
	return in
}

func TestExpiriesAreAsServed(t *testing.T) {
	ca, other := issue(t, nil, 2200), issue(t, nil, 2200)
	fresh := issue(t, ca, 2100)
	in := certified(t,
		map[string]*tls.Certificate{"ca": ca, "etcd/ca": ca, "apiserver": fresh, "etcd/server": fresh, "etcd/peer": fresh},
		map[string]*tls.Certificate{"10.0.0.1:6443": issue(t, ca, 2001), "10.0.0.1:2379": issue(t, other, 2090)})
	want := []events.Certificate{
		{Name: "apiserver", Expires: year(2001), Renewable: true},
		{Name: "ca", Expires: year(2200)},
		{Name: "etcd-ca", Expires: year(2200)},
		{Name: "etcd-peer", Expires: year(2100), Renewable: true},
		{Name: "etcd-server", Expires: year(2090)},
	}
	if got := in.expiries(t.Context(), "10.0.0.1"); !slices.Equal(got, want) {
		t.Errorf("got %v\nwant %v", got, want)
	}
}

func TestAFailingCheckNamesWhatHasExpired(t *testing.T) {
	ca := issue(t, nil, 2200)
	in := certified(t, map[string]*tls.Certificate{"ca": ca, "etcd/server": issue(t, ca, 2001), "etcd/peer": issue(t, ca, 2002)}, nil)
	_, unverified := issue(t, ca, 2001).Leaf.Verify(x509.VerifyOptions{Roots: x509.NewCertPool()})
	for want, err := range map[string]error{
		"":    in.explainExpiry(nil, etcdNeeds...),
		"EOF": in.explainExpiry(io.EOF, "ca"),
		"the certificate etcd-server has expired (2001-01-01T00:00:00Z)":                           in.explainExpiry(io.EOF, apiNeeds...),
		"the certificates etcd-peer, etcd-server have expired (the first at 2001-01-01T00:00:00Z)": in.explainExpiry(io.EOF, etcdNeeds...),
		"the certificate of some has expired (2001-01-01T00:00:00Z)":                               unverified,
	} {
		if got := check(err).Saw; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
