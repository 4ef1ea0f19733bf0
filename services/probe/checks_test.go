package probe

import (
	"context"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"syscall"
	"testing"
)

// kubeconfigOf trusts a test server, and logs in with the server's own certificate.
func kubeconfigOf(t *testing.T, server *httptest.Server) []byte {
	t.Helper()
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	encode := func(kind string, der []byte) string {
		return base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	return fmt.Appendf(nil, `current-context: a
contexts: [{name: a, context: {cluster: a, user: a}}]
clusters: [{name: a, cluster: {certificate-authority-data: %s}}]
users: [{name: a, user: {client-certificate-data: %[1]s, client-key-data: %s}}]`,
		encode("CERTIFICATE", server.Certificate().Raw), encode("PRIVATE KEY", key))
}

func TestAnEndpointThatAnswersIsNotTakenForOneThatIsDown(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "[+]ping ok\n[-]etcd failed: reason withheld", http.StatusInternalServerError)
	}))
	t.Cleanup(server.Close)
	kubeconfig := kubeconfigOf(t, server)
	reach := func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, server.Listener.Addr().String())
	}

	// The server's certificate is for the first of these.
	for endpoint, cure := range map[string]string{"example.com:6443": "an API server that is not ready", "api.test:6443": "no valid certificate"} {
		ready, answers := readyThrough(t.Context(), endpoint, kubeconfig, reach)
		if ready.OK || !answers || !strings.Contains(ready.Fix, cure) {
			t.Errorf("%s: answers is %v, and the check %+v; want a cure for %s", endpoint, answers, ready, cure)
		}
	}

	refuse := func(context.Context, string, string) (net.Conn, error) { return nil, syscall.ECONNREFUSED }
	if ready, answers := readyThrough(t.Context(), "example.com:6443", kubeconfig, refuse); ready.OK || answers || ready.Fix != "" {
		t.Errorf("with nothing there, answers is %v, and the check %+v", answers, ready)
	}
}
