package pki

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
	"time"
)

var now = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// line is what pki.sh prints for a certificate that ends in so many days.
func line(t *testing.T, file string, days int) string {
	t.Helper()
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.Certificate{NotAfter: now.AddDate(0, 0, days)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		t.Fatal(err)
	}
	return "certificate " + file + " " + base64.StdEncoding.EncodeToString(der) + "\n"
}

// embedded is what it prints for one in a kubeconfig, which may be in quotes.
func embedded(t *testing.T, file string, days int) string {
	t.Helper()
	text := "-----BEGIN CERTIFICATE-----\n" + strings.Fields(line(t, file, days))[2] + "\n-----END CERTIFICATE-----\n"
	return "embedded " + file + ` "` + base64.StdEncoding.EncodeToString([]byte(text)) + "\"\r\n"
}

func TestParse(t *testing.T) {
	const (
		ca, etcdCA = kubernetes + "pki/ca.crt", kubernetes + "pki/etcd/ca.crt"
		rotated    = "/var/lib/kubelet/pki/kubelet-client-current.pem"
	)
	signer := line(t, ca, 3000) + "signer " + ca + "\n"
	for name, c := range map[string]struct{ output, want string }{
		"a worker has no key to sign with": {line(t, rotated, -1), "kubelet.conf -1 false"},
		"a CA is never renewed, and an external one renews nothing": {
			signer + line(t, etcdCA, 2000) + line(t, kubernetes+"pki/etcd/peer.crt", 5) + embedded(t, kubernetes+Admin, -2),
			"admin.conf -2 true, ca 3000 false, etcd-ca 2000 false, etcd-peer 5 false",
		},
		"a kubelet rotates its own": {signer + line(t, rotated, 1), "ca 3000 false, kubelet.conf 1 false"},
		"but does not start with one embedded that has expired": {
			signer + line(t, rotated, 200) + line(t, kubernetes+Kubelet, -1), "ca 3000 false, kubelet.conf -1 true",
		},
		"damage and other lines are passed over": {
			"os Debian\ncertificate " + ca + " AAAA\nsigner " + ca + "\ncertificate " + etcdCA + " ?\n" + line(t, "/tmp/other.crt", 1) + line(t, kubernetes+Admin, 9),
			"admin.conf 9 false",
		},
	} {
		var got []string
		for _, cert := range Parse(c.output).Certificates() {
			got = append(got, fmt.Sprint(cert.Name, " ", cert.NotAfter.Sub(now).Hours()/24, " ", cert.Renewable(now)))
		}
		if got := strings.Join(got, ", "); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
	}
}

func TestACASignsWhatCannotBeRead(t *testing.T) {
	const ca = kubernetes + "pki/ca.crt"
	got := strings.Join(Parse(line(t, ca, 3000) + "signer " + ca).Certificates()[0].Signs, " ")
	if want := "apiserver apiserver-kubelet-client admin.conf super-admin.conf controller-manager.conf scheduler.conf"; got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
}
