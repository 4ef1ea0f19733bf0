// Package rest is the HTTP client under a cloud's SDK. It bounds each call,
// keeps to the rate limit, and lets only the API's own answers through: all
// else is a transient fault, so that no SDK can take it for "not found".
package rest

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/pawl/pawl/events"
)

const (
	callTimeout  = 30 * time.Second
	maxBody      = 64 << 20
	maxRedirects = 5
	// minSecret keeps a secret of a letter or two from garbling every reply.
	minSecret = 4
)

// NewClient returns a client for one account. It takes the secrets, and each
// request's token, out of the errors that the API sends back.
func NewClient(config *tls.Config, secrets ...string) *http.Client {
	next := http.DefaultTransport.(*http.Transport).Clone()
	next.TLSClientConfig = config
	return &http.Client{Transport: &transport{next: next, secrets: secrets}, CheckRedirect: checkRedirect}
}

// checkRedirect follows only a GET to the same origin. That keeps tokens and passwords at the
// API's own address, and keeps a write from turning into a GET.
func checkRedirect(next *http.Request, via []*http.Request) error {
	first := via[0]
	sameOrigin := next.URL.Scheme == first.URL.Scheme && next.URL.Host == first.URL.Host
	if first.Method == http.MethodGet && sameOrigin && len(via) < maxRedirects {
		return nil
	}
	return &events.Fault{
		Kind:    events.Permanent,
		Message: fmt.Sprintf("the cloud's API at %s redirects to %s://%s", first.URL.Host, next.URL.Scheme, next.URL.Host),
		Fix:     "give the API's own address",
	}
}

type transport struct {
	next    http.RoundTripper
	secrets []string
	limiter rateLimiter
}

func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	for {
		if err := t.limiter.wait(req.Context()); err != nil {
			return nil, err
		}
		resp, err := t.send(req)
		if errors.As(err, new(*tls.CertificateVerificationError)) {
			return nil, &events.Fault{Kind: events.Permanent, Message: err.Error(), Fix: "check the API's address, and trust the CA that signed its certificate"}
		} else if err != nil {
			return nil, transientFault("the cloud did not answer: %v", err)
		}
		t.limiter.update(resp)

		switch status := resp.StatusCode; {
		case status == http.StatusTooManyRequests && progressFunc(req.Context()) != nil:
			// It was refused before it had any effect, so even a POST may go again.
		case status == http.StatusTooManyRequests:
			return nil, errLimited
		case status >= http.StatusInternalServerError || status == http.StatusRequestTimeout:
			return nil, transientFault("the cloud answered %s", resp.Status)
		case (status == http.StatusOK || status == http.StatusNotFound) && !strings.Contains(resp.Header.Get("Content-Type"), "json"):
			return nil, transientFault("something other than the cloud's API answered %s", resp.Status)
		default:
			return resp, nil
		}
	}
}

// send reads the whole reply, so that one which is cut short fails here.
func (t *transport) send(req *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithTimeout(req.Context(), callTimeout)
	defer cancel()
	req = req.Clone(ctx)
	if req.GetBody != nil {
		var err error
		req.Body, err = req.GetBody()
		if err != nil {
			return nil, err
		}
	}
	resp, err := t.next.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(http.MaxBytesReader(nil, resp.Body, maxBody))
	if err != nil {
		return nil, err
	}
	if resp.StatusCode >= http.StatusBadRequest {
		body = redact(redact(body, t.secrets...), req.Header.Get("X-Auth-Token"))
	}
	resp.Body, resp.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	return resp, nil
}

func redact(body []byte, secrets ...string) []byte {
	for _, secret := range secrets {
		if len(secret) < minSecret {
			continue
		}
		quoted, _ := json.Marshal(secret) // a string
		for _, form := range [][]byte{quoted[1 : len(quoted)-1], []byte(secret)} {
			body = bytes.ReplaceAll(body, form, []byte("[redacted]"))
		}
	}
	return body
}

func transientFault(format string, args ...any) error {
	return &events.Fault{Kind: events.Transient, Message: fmt.Sprintf(format, args...), Fix: "check the cloud's status and the network path to its API, then apply again"}
}
