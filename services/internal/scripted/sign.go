package scripted

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"time"

	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// CA returns the certificate of the cluster's, in PEM.
func (c *Cluster) CA() []byte { return c.cert }

// signService stands for sign_service.sh.
func (c *Cluster) signService(model string) (output string, _ error) {
	models, err := cert.ParseCertsPEM([]byte(model))
	if err != nil {
		return "", err
	}
	ca, err := tls.X509KeyPair(c.cert, c.key)
	if err != nil {
		return "", err
	}
	public, private, err := ed25519.GenerateKey(rand.Reader)
	if err != nil {
		return "", err
	}
	template := &x509.Certificate{Subject: models[0].Subject, DNSNames: models[0].DNSNames, ExtKeyUsage: models[0].ExtKeyUsage, NotAfter: time.Now().AddDate(1, 0, 0)}
	signed, err := x509.CreateCertificate(rand.Reader, template, ca.Leaf, public, ca.PrivateKey)
	if err != nil {
		return "", err
	}
	key, err := x509.MarshalPKCS8PrivateKey(private)
	emit := func(name, kind string, der []byte) string {
		text := pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
		return fmt.Sprintf("file %d %s\n%s\n", len(text), name, text)
	}
	return emit("apiserver.crt", cert.CertificateBlockType, signed) + emit("apiserver.key", keyutil.PrivateKeyBlockType, key), err
}
