package kubeadm

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	_ "embed"
	"encoding/pem"
	"fmt"

	"k8s.io/client-go/util/cert"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/kube"
	"github.com/pawl/pawl/services/internal/pki"
	"github.com/pawl/pawl/services/internal/remote"
	"github.com/pawl/pawl/services/internal/ssh"
)

//go:embed sign_service.sh
var signServiceScript string

// signingFolder stands for the script's own folder in kubeadm's configuration.
const signingFolder = "/run/pawl-sign.unnamed"

// A keyPair is a certificate and its key, in PEM.
type keyPair struct{ cert, key []byte }

// signService has a control plane make a Service's key pair. The plane must have been opened with its CA's certificate.
func signService(ctx context.Context, w *step.Work, plane *step.Plane, service kube.CertifiedService) (keyPair, error) {
	on := onHost(w, *w.Via)
	policy := signingPolicy(ctx, on, plane.Host, plane.Files[kube.AdminConf])
	policy.CertificatesDir = signingFolder
	config, err := documents(initDocument(on), policy)
	if err != nil {
		return keyPair{}, err
	}
	model, err := modelFor(service, w.Manifest.Network.DNSDomain())
	if err != nil {
		return keyPair{}, err
	}
	out, err := plane.Host.Run(ctx, ssh.Script{
		Name: "sign-service", Body: remote.Emit + signServiceScript,
		Vars: map[string]string{"config": string(config), "model": string(model), "placeholder": signingFolder},
	})
	if err != nil {
		return keyPair{}, err
	}
	files, err := remote.DecodeFiles(string(out))
	if err != nil {
		return keyPair{}, err
	}
	pair := keyPair{files["apiserver.crt"], files["apiserver.key"]}
	signed, err := tls.X509KeyPair(pair.cert, pair.key)
	if err != nil || pki.Issuer(signed.Leaf, pki.Certificates(plane.Files[kube.CACert])) == nil || signed.Leaf.VerifyHostname(service.Host()) != nil {
		return keyPair{}, &events.Fault{
			Kind: events.Permanent, Message: fmt.Sprintf("kubeadm on %s signed no certificate for %s", w.Via.Name(), service.Host()),
			Fix: "check that the host has the key of the cluster's CA",
		}
	}
	return pair, nil
}

// modelFor returns a certificate that says only what the real one is to be for. The old one would
// not do: whoever can write its Secret could then have the CA sign any name.
func modelFor(service kube.CertifiedService, domain string) ([]byte, error) {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	if err != nil {
		return nil, err
	}
	model := &x509.Certificate{
		Subject: pkix.Name{CommonName: service.Host()}, DNSNames: []string{service.Host(), service.Host() + "." + domain},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	der, err := x509.CreateCertificate(rand.Reader, model, model, public, private)
	return pem.EncodeToMemory(&pem.Block{Type: cert.CertificateBlockType, Bytes: der}), err
}
