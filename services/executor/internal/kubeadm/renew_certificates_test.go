package kubeadm

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/internal/pki"
)

func TestRenewalsNeedTheKeyOfACA(t *testing.T) {
	now := time.Now()
	expired := &x509.Certificate{NotAfter: now.Add(-time.Hour), Subject: pkix.Name{CommonName: "system:node:cp1"}}
	certs := []pki.Certificate{
		{Name: pki.APIServer, Certificate: expired},
		{Name: pki.EtcdCA, Certificate: expired, Signs: []string{pki.EtcdPeer}},
		{Name: pki.Kubelet, Certificate: expired, Signer: expired},
	}
	vars, err := renewals(certs, now)
	if err != nil || vars["names"] != pki.EtcdPeer || vars["kubelet"] != "system:node:cp1" {
		t.Errorf("got %v, %v", vars, err)
	}
	var fault *events.Fault
	if _, err := renewals(certs[:1], now); !errors.As(err, &fault) || fault.Kind != events.Permanent {
		t.Errorf("with an external CA: got %v, want a permanent fault", err)
	}
}

func TestAnnotateKeepsAllElse(t *testing.T) {
	const before = `apiVersion: v1
kind: Pod
metadata:
  annotations:
    other: kept
    pawl/certificates-renewed: first
spec:
  fieldOfALaterRelease: 2000001000
`
	after, err := annotate([]byte(before), "second")
	if want := strings.Replace(before, "first", "second", 1); err != nil || string(after) != want {
		t.Errorf("got %v and\n%s", err, after)
	}
	for _, damaged := range []string{"", "{", "a: b"} {
		if after, err := annotate([]byte(damaged), "second"); err == nil {
			t.Errorf("%q became the pod %q", damaged, after)
		}
	}
}
