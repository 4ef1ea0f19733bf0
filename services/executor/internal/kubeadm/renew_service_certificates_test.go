package kubeadm

import (
	"bytes"
	"crypto/tls"
	"slices"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/pawl/pawl/services/internal/pki"
)

func TestKubeOnesServicesGetCertificatesThatTheirWebhooksTrust(t *testing.T) {
	const (
		machines, systems = "machinecontroller-webhook-serving-cert", "operating-system-manager-webhook-serving-cert"
		kubeOnes          = `"labels": {"kubeone.io/addon": "some"}`
		admission         = "/apis/admissionregistration.k8s.io/v1/"
		hooks             = `"webhooks": [
			{"clientConfig": {"caBundle": "b2xk", "service": {"namespace": "kube-system", "name": "operating-system-manager-webhook"}}},
			{"clientConfig": {"caBundle": "b2xk", "service": {"namespace": "shop", "name": "operating-system-manager-webhook"}}}]`
	)
	c, w := liveWork(t)
	secrets := c.Collection("/api/v1/namespaces/kube-system/secrets",
		`{"metadata": {"namespace": "kube-system", "name": "`+machines+`", `+kubeOnes+`}, "data": {"ca.crt": "b2xk", "more": "b2xk"}}`,
		`{"metadata": {"namespace": "kube-system", "name": "`+systems+`", `+kubeOnes+`}}`,
		`{"metadata": {"namespace": "kube-system", "name": "metrics-server-serving-cert"}, "data": {"cert.pem": "b2xk"}}`)
	configuration := func(kind string) string {
		return `{"apiVersion": "admissionregistration.k8s.io/v1", "kind": "` + kind + `WebhookConfiguration", "metadata": {"name": "osm", ` + kubeOnes + `}, ` + hooks + `}`
	}
	mutating := c.Collection(admission+"mutatingwebhookconfigurations", configuration("Mutating"))
	validating := c.Collection(admission+"validatingwebhookconfigurations", configuration("Validating"))
	data := func(name string) map[string][]byte {
		var secret corev1.Secret
		check(t, secrets.Get(name, &secret))
		return secret.Data
	}

	// What is not from the CA is renewed unasked, as in a rotation.
	check(t, RenewServiceCertificates(t.Context(), w))
	first, other := data(machines), data(systems)
	pair, err := tls.X509KeyPair(first["cert.pem"], first["key.pem"])
	check(t, err)
	names := []string{"machine-controller-webhook.kube-system.svc", "machine-controller-webhook.kube-system.svc.cluster.local"}
	if !slices.Equal(pair.Leaf.DNSNames, names) || pki.Issuer(pair.Leaf, pki.Certificates(c.CA())) == nil {
		t.Errorf("the certificate is for %q, from %s", pair.Leaf.DNSNames, pair.Leaf.Issuer)
	}
	_, err = tls.X509KeyPair(other["tls.crt"], other["tls.key"])
	check(t, err)
	if !bytes.Equal(first["ca.crt"], c.CA()) || string(first["more"]) != "old" || string(data("metrics-server-serving-cert")["cert.pem"]) != "old" {
		t.Error("the Secret lacks the CA, or something was changed that is not KubeOne's")
	}
	for _, get := range []func(string, any) error{mutating.Get, validating.Get} {
		var config admissionv1.ValidatingWebhookConfiguration
		check(t, get("osm", &config))
		if own, foreign := config.Webhooks[0].ClientConfig.CABundle, config.Webhooks[1].ClientConfig.CABundle; !bytes.Equal(own, c.CA()) || string(foreign) != "old" {
			t.Errorf("the Service's webhook trusts %q, and another's %q", own, foreign)
		}
	}

	w.Certificates = []string{machines}
	check(t, RenewServiceCertificates(t.Context(), w))
	if bytes.Equal(data(machines)["key.pem"], first["key.pem"]) || !bytes.Equal(data(systems)["tls.key"], other["tls.key"]) {
		t.Error("it is not just the one that was named that has a new key")
	}
}
