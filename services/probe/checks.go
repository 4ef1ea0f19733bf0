package probe

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/internal/kube"
	"github.com/pawl/pawl/services/internal/remote"
	"github.com/pawl/pawl/services/internal/ssh"
)

// checkTimeout bounds one check. A check that is slower than this has failed.
const checkTimeout = 5 * time.Second

func withCheckTimeout(ctx context.Context, do func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	return do(ctx)
}

func check(err error) events.Check {
	var (
		request *url.Error
		invalid x509.CertificateInvalidError
	)
	switch {
	case err == nil:
		return events.Check{OK: true}
	case errors.Is(err, context.DeadlineExceeded) && errors.As(err, &request):
		err = fmt.Errorf("no answer from %s within %v", request.URL, checkTimeout)
	case errors.As(err, &invalid) && invalid.Reason == x509.Expired && time.Now().After(invalid.Cert.NotAfter):
		// x509's message includes the current time, which would make every probe look like a change.
		err = fmt.Errorf("the certificate of %s has expired (%s)", invalid.Cert.Subject.CommonName, invalid.Cert.NotAfter.UTC().Format(time.RFC3339))
	case errors.Is(err, io.EOF) && errors.As(err, &request):
		err = fmt.Errorf("%s accepted the connection and closed it", request.URL)
	}
	return events.Check{Saw: remote.Line(err.Error())}
}

// anonymousGet makes an anonymous request from a host, to a server that it cannot verify.
func anonymousGet(ctx context.Context, h *ssh.Host, address string) (status int, header http.Header, err error) {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return 0, nil, err
	}
	transport := &http.Transport{
		DialContext:       h.Dial,
		DisableKeepAlives: true,
		TLSClientConfig:   &tls.Config{InsecureSkipVerify: true}, //nolint:gosec // nothing is sent, and only the status is read
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return 0, nil, &url.Error{Op: "Get", URL: address, Err: err}
	}
	return response.StatusCode, response.Header, response.Body.Close()
}

func healthz(ctx context.Context, h *ssh.Host, address string) error {
	status, _, err := anonymousGet(ctx, h, address)
	if err == nil && status != http.StatusOK {
		return fmt.Errorf("%s answers %d", address, status)
	}
	return err
}

// endpoint asks /readyz through the endpoint from a host. Before there is a CA
// to verify against, it can only tell whether some API server is there.
func (r *round) endpoint(ctx context.Context, in *inspection, t events.Target) (ready events.Check, answers bool) {
	kubeconfig := r.api().kubeconfig
	if kubeconfig == nil {
		if t.Role == events.ControlPlane {
			status, header, _ := anonymousGet(ctx, in.host, "https://"+r.ask.Endpoint+"/readyz")
			// A proxy's error page does not count as an answer. An API server gives every answer an audit id.
			answers = header.Get("Audit-Id") != "" || status == http.StatusOK
		}
		return check(errNoCluster), answers
	}
	return readyThrough(ctx, r.ask.Endpoint, kubeconfig, in.host.Dial)
}

// readyThrough asks /readyz through the endpoint. It suggests a fix if something answered, and
// otherwise leaves that to the machines.
func readyThrough(ctx context.Context, endpoint string, kubeconfig []byte, dial kube.Dialer) (ready events.Check, answers bool) {
	client, err := kube.Open(kubeconfig, endpoint, dial)
	if err != nil {
		return check(err), false
	}
	defer client.Close()
	err = withCheckTimeout(ctx, client.Ready)
	ready = check(err)
	switch {
	case errors.As(err, new(*tls.CertificateVerificationError)):
		ready.Fix = "the server at the endpoint has no valid certificate of this cluster for that name: have the endpoint pass TCP through, to this cluster's control planes alone"
		return ready, true
	case errors.Is(err, kube.ErrNotReady):
		ready.Fix = "the endpoint works, and led to an API server that is not ready: repair the control plane that pawl status shows as unhealthy, and have the load balancer check /readyz"
		return ready, true
	}
	return ready, err == nil
}
