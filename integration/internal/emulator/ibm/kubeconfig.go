package ibm

import (
	"archive/zip"
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"testing/fstest"
	"time"
)

const kubeconfig = `apiVersion: v1
kind: Config
current-context: prod/admin
contexts:
- {name: prod/admin, context: {cluster: prod, user: admin}}
clusters:
- {name: prod, cluster: {server: %q, certificate-authority: ca-prod.pem}}
users:
- {name: admin, user: {client-certificate: admin.pem, client-key: admin-key.pem}}
`

func (c *Cloud) getKubeconfig(in request) reply {
	if in.Format != "zip" || !in.Admin {
		return malformed
	}
	url := c.kube.server.URL
	if in.Endpoint != c.spec.Endpoint {
		url = c.kube.unreachable
	}
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	c.must(w.AddFS(fstest.MapFS{
		"kubeConfig/kube-config.yaml": {Data: fmt.Appendf(nil, kubeconfig, url)},
		"kubeConfig/ca-prod.pem":      {Data: c.kube.ca.certPEM},
		"kubeConfig/admin.pem":        {Data: c.kube.admin.certPEM},
		"kubeConfig/admin-key.pem":    {Data: c.kube.admin.keyPEM},
	}))
	c.must(w.Close())
	return ok(archive.Bytes())
}

// RotateAdmin has the cluster's API answer 401 to every kubeconfig so far.
func (c *Cloud) RotateAdmin() {
	c.change(func() { c.kube.admin = c.issue("admin", x509.Certificate{}, &c.kube.ca) })
}

type identity struct {
	cert            *x509.Certificate
	key             *ecdsa.PrivateKey
	certPEM, keyPEM []byte
}

// issue makes a certificate, which signs itself if there is no CA.
func (c *Cloud) issue(name string, template x509.Certificate, ca *identity) identity {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	c.must(err)
	template.Subject = pkix.Name{CommonName: name}
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour)
	if ca == nil {
		ca = &identity{cert: &template, key: key}
	}
	certDER, err := x509.CreateCertificate(rand.Reader, &template, ca.cert, &key.PublicKey, ca.key)
	c.must(err)
	cert, err := x509.ParseCertificate(certDER)
	c.must(err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	c.must(err)
	return identity{cert, key,
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})}
}

// must is for what only a mistake in the emulator can fail.
func (c *Cloud) must(err error) {
	if err != nil {
		c.t.Errorf("the emulator failed: %v", err)
	}
}
