package rekey

import (
	"crypto"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/cert"

	"github.com/pawl/pawl/services/internal/kube"
	"github.com/pawl/pawl/services/internal/pki"
	"github.com/pawl/pawl/services/internal/remote"
)

// clockSlack is how far a host's clock may be behind, and still find a new certificate valid.
const clockSlack = 5 * time.Minute

var kubeletFiles = []string{"/etc/kubernetes/kubelet.conf", pki.KubeletClient, pki.KubeletServing}

// keyFile is where the key to a certificate is: beside it, or in the same file.
func keyFile(certificate string) string {
	if stem, ok := strings.CutSuffix(certificate, ".crt"); ok {
		return stem + ".key"
	}
	return certificate
}

func encode(chain ...*x509.Certificate) (text []byte) {
	for _, c := range chain {
		text = append(text, pem.EncodeToMemory(&pem.Block{Type: cert.CertificateBlockType, Bytes: c.Raw})...)
	}
	return text
}

type authority struct {
	cert *x509.Certificate
	key  crypto.Signer
}

// authorityIn returns the CA that signs, which is the first in its file.
func authorityIn(files remote.Files, file string) (authority, error) {
	pair, err := tls.X509KeyPair(files[file], files[keyFile(file)])
	if err != nil {
		return authority{}, fmt.Errorf("the control plane's %s and its key: %w", file, err)
	}
	return authority{pair.Leaf, pair.PrivateKey.(crypto.Signer)}, nil
}

func (a authority) sign(template *x509.Certificate, public crypto.PublicKey) ([]byte, error) {
	der, err := x509.CreateCertificate(rand.Reader, template, a.cert, public, a.key)
	return pem.EncodeToMemory(&pem.Block{Type: cert.CertificateBlockType, Bytes: der}), err
}

// follow brings the host's certificates and kubeconfigs in line with a CA's file among some.
func (h *Host) follow(from remote.Files, file string) error {
	ca, err := authorityIn(from, file)
	if err != nil {
		return err
	}
	leaves := pki.Leaves(file)
	if served := pki.Certificates(h.Files[pki.KubeletServing]); len(served) > 0 && pki.Issuer(served[0], pki.Certificates(from[file])) != nil {
		if h.isOwnServingPair() {
			leaves = append(leaves, pki.KubeletServing)
		} else {
			h.Delete = append(h.Delete, pki.KubeletServing)
		}
	}
	for _, leaf := range leaves {
		switch {
		case len(h.Files[leaf]) == 0:
		case strings.HasSuffix(leaf, ".conf"):
			err = h.followKubeconfig(leaf, ca, from[file])
		default:
			err = h.followPair(leaf, ca)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", leaf, err)
		}
	}
	return nil
}

// isOwnServingPair reports whether the kubelet's serving certificate was issued to this node. Any other is
// not signed again, or a host could have any name that it has seen in a handshake.
func (h *Host) isOwnServingPair() bool {
	pair, err := tls.X509KeyPair(h.Files[pki.KubeletServing], h.Files[pki.KubeletServing])
	return err == nil && pair.Leaf.Subject.String() == h.subject().String()
}

func (h *Host) subject() pkix.Name {
	return pkix.Name{CommonName: "system:node:" + h.Name, Organization: []string{"system:nodes"}}
}

func (h *Host) followPair(file string, ca authority) error {
	certificate, key, err := h.reissue(file, ca, h.Files[file], h.Files[keyFile(file)])
	switch {
	case err != nil || certificate == nil:
	case keyFile(file) == file:
		h.put(file, append(certificate, key...))
	default:
		h.put(file, certificate)
		h.put(keyFile(file), key)
	}
	return err
}

func (h *Host) followKubeconfig(file string, ca authority, bundle []byte) error {
	config, err := clientcmd.Load(h.Files[file])
	if err != nil {
		return errors.New("it is not a kubeconfig") // the cause may quote a key
	}
	for _, cluster := range config.Clusters {
		if kube.CAHash(cluster.CertificateAuthorityData) == kube.CAHash(bundle) {
			cluster.CertificateAuthorityData = bundle
		}
	}
	for _, user := range config.AuthInfos {
		if len(user.ClientCertificateData) == 0 {
			continue
		}
		certificate, key, err := h.reissue(file, ca, user.ClientCertificateData, user.ClientKeyData)
		if err != nil {
			return err
		}
		if certificate != nil {
			user.ClientCertificateData, user.ClientKeyData = certificate, key
		}
	}
	text, err := clientcmd.Write(*config)
	h.put(file, text)
	return err
}

// reissue returns a certificate like one that a file has, for a new key, since the old key may be
// why the CA is rotated. It returns nothing if the CA has signed that one, and the pair is whole.
func (h *Host) reissue(file string, ca authority, certificate, key []byte) (newCertificate, newKey []byte, err error) {
	chain := pki.Certificates(certificate)
	if len(chain) == 0 {
		return nil, nil, errors.New("it holds no certificate")
	}
	old := chain[0]
	if _, err := tls.X509KeyPair(certificate, key); err == nil && old.CheckSignatureFrom(ca.cert) == nil && h.Now.Before(old.NotAfter) {
		return nil, nil, nil
	}
	template := &x509.Certificate{
		RawSubject: old.RawSubject, DNSNames: old.DNSNames, IPAddresses: old.IPAddresses, KeyUsage: old.KeyUsage, ExtKeyUsage: old.ExtKeyUsage,
		NotBefore: h.Now.Add(-clockSlack), NotAfter: h.Now.Add(h.Lifetime), BasicConstraintsValid: true,
	}
	if slices.Contains(kubeletFiles, file) {
		template.NotAfter = h.Now.Add(min(old.NotAfter.Sub(old.NotBefore), h.Lifetime))
	}
	// A host must not get any name but its own by writing one in this file.
	if slices.Contains(kubeletFiles, file) && file != pki.KubeletServing {
		template.RawSubject, template.Subject = nil, h.subject()
		template.DNSNames, template.IPAddresses = nil, nil
		template.KeyUsage, template.ExtKeyUsage = x509.KeyUsageDigitalSignature, []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}
	}
	signer, newKey, err := keyLike(old.PublicKey)
	if err != nil {
		return nil, nil, err
	}
	newCertificate, err = ca.sign(template, signer.Public())
	return newCertificate, newKey, err
}
