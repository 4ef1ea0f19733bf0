package kubeconfig

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

func certificate(t *testing.T, subject pkix.Name) []byte {
	t.Helper()
	public, private, err := ed25519.GenerateKey(nil)
	check(t, err)
	template := &x509.Certificate{Subject: subject}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	check(t, err)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
}

// adminConf is as kubeadm writes one, with a new certificate each time.
func adminConf(t *testing.T, name, server, ca string) []byte {
	t.Helper()
	const user = "kubernetes-admin"
	text, err := clientcmd.Write(api.Config{
		Clusters:       map[string]*api.Cluster{name: {Server: server, CertificateAuthorityData: []byte(ca)}},
		AuthInfos:      map[string]*api.AuthInfo{user: {ClientCertificateData: certificate(t, pkix.Name{CommonName: user}), ClientKeyData: []byte(rand.Text())}},
		Contexts:       map[string]*api.Context{user + "@" + name: {Cluster: name, AuthInfo: user}},
		CurrentContext: user + "@" + name,
	})
	check(t, err)
	return text
}

func save(t *testing.T, admin []byte, take bool) (saved *api.Config, context string) {
	t.Helper()
	const path = "config"
	f, err := Open(path)
	check(t, err)
	context, err = f.Save(admin, take)
	check(t, err)
	saved, err = clientcmd.LoadFromFile(path)
	check(t, err)
	return saved, context
}

// wantLogin checks that a context, or else the current one, has admin's server, CA and key.
func wantLogin(t *testing.T, saved *api.Config, context string, admin []byte) {
	t.Helper()
	conf, err := clientcmd.Load(admin)
	check(t, err)
	want, err := clientcmd.NewDefaultClientConfig(*conf, nil).ClientConfig()
	check(t, err)
	got, err := clientcmd.NewDefaultClientConfig(*saved, &clientcmd.ConfigOverrides{CurrentContext: context}).ClientConfig()
	check(t, err)
	if got.Host != want.Host || !reflect.DeepEqual(got.TLSClientConfig, want.TLSClientConfig) {
		t.Errorf("the context %q leads to %s with other credentials, and should to %s", context, got.Host, want.Host)
	}
}

func TestAnotherClustersContextsAreKept(t *testing.T) {
	for name, take := range map[string]bool{"a file that was named": false, "the default file": true} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			other := adminConf(t, "kubernetes", "https://other:6443", "other CA")
			check(t, os.WriteFile("real", other, 0o600))
			check(t, os.Symlink("real", "config"))
			for range 2 {
				ours := adminConf(t, "kubernetes", "https://prod:6443", "prod CA")
				saved, context := save(t, ours, take)
				wantLogin(t, saved, context, ours)
				wantLogin(t, saved, "kubernetes-admin@kubernetes", other)
				if len(saved.Contexts) != 2 || (context == "") != take {
					t.Errorf("it has %d contexts, and kubectl needs --context %q", len(saved.Contexts), context)
				}
			}
			if _, err := os.Readlink("config"); err != nil {
				t.Errorf("the link is gone: %v", err)
			}
		})
	}
}

func TestTheClustersOwnFileIsRenewedInPlace(t *testing.T) {
	t.Chdir(t.TempDir())
	saved, _ := save(t, adminConf(t, "prod", "https://prod:6443", "first CA"), false)
	saved.Contexts[saved.CurrentContext].Namespace = "shop"
	saved.AuthInfos["ada"], saved.Contexts["ada"] = &api.AuthInfo{Token: "hers"}, &api.Context{Cluster: "prod", AuthInfo: "ada"}
	check(t, clientcmd.WriteToFile(*saved, "config"))

	for _, ca := range []string{"first CA", "the CA after a reset"} {
		renewed := adminConf(t, "prod", "https://prod:6443", ca)
		saved, context := save(t, renewed, false)
		wantLogin(t, saved, "", renewed)
		if context != "" || len(saved.Contexts) != 2 || saved.Contexts[saved.CurrentContext].Namespace != "shop" || saved.AuthInfos["ada"].Token != "hers" {
			t.Errorf("under %s, the operator's edits are lost: %v", ca, saved.Contexts)
		}
	}
	if ignored, err := os.ReadFile(".gitignore"); string(ignored) != "/config\n" {
		t.Errorf("git ignores %q, with error %v", ignored, err)
	}
}

func TestAClusterKeepsItsEntryWhenItsCAIsRotated(t *testing.T) {
	t.Chdir(t.TempDir())
	first := certificate(t, pkix.Name{CommonName: "kubernetes"})
	chain, err := cert.ParseCertsPEM(first)
	check(t, err)
	next := certificate(t, pkix.Name{Organization: []string{events.CAMaker}, SerialNumber: events.ClusterOf(chain[0])})
	save(t, adminConf(t, "other", "https://other:6443", "other CA"), false)

	for _, cas := range [][]byte{first, slices.Concat(first, next), next} {
		admin := adminConf(t, "prod", "https://prod:6443", string(cas))
		saved, context := save(t, admin, false)
		wantLogin(t, saved, context, admin)
		if len(saved.Clusters) != 2 || len(saved.Contexts) != 2 {
			t.Errorf("the file has %d clusters and %d contexts", len(saved.Clusters), len(saved.Contexts))
		}
	}
}

func TestAKubeconfigForOIDCHoldsNoKey(t *testing.T) {
	provider := &desired.OIDC{IssuerURL: "https://login.example.com", ClientID: "kubectl", UsernameClaim: "sub", GroupsClaim: "groups"}
	text, err := ForOIDC("prod", events.Access{Server: "https://prod:6443", CA: "prod CA", OIDC: provider})
	check(t, err)
	loaded, err := clientcmd.Load(text)
	check(t, err)
	got, err := clientcmd.NewDefaultClientConfig(*loaded, nil).ClientConfig()
	check(t, err)
	const want = "oidc-login get-token --oidc-issuer-url=https://login.example.com --oidc-client-id=kubectl --oidc-extra-scope=groups"
	if got.Host != "https://prod:6443" || string(got.CAData) != "prod CA" || got.KeyData != nil || strings.Join(got.ExecProvider.Args, " ") != want {
		t.Errorf("got\n%s", text)
	}
}

func TestWhatIsNoKubeconfigIsRefused(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, text := range []string{"my notes", "name: prod\nkubernetes: 1.34.3\n", "{apiVersion: v1, kind: Secret}", "\x00\x01"} {
		check(t, os.WriteFile("file", []byte(text), 0o600))
		if _, err := Open("file"); err == nil || strings.Contains(err.Error(), text) {
			t.Errorf("got %v for %q", err, text)
		}
	}
	for _, path := range []string{".", "missing/file"} {
		if _, err := Open(path); err == nil {
			t.Errorf("%s was opened", path)
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
