package ibm

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/cloud/internal/rest"
)

const (
	callTimeout = 30 * time.Second
	maxReply    = 32 << 20
	// maxRetryAfter limits the delay that a 429 may ask for.
	maxRetryAfter = 2 * time.Minute
)

// A client calls IBM Cloud for one cluster, with one API key.
type client struct {
	login
	section          desired.IBM
	token            cached[token]
	kubeconfig       cached[kubeconfig]
	rateLimitedUntil atomic.Pointer[time.Time]
}

// get makes a GET request to the container service, and decodes the answer.
func get[T any](ctx context.Context, c *client, path string) (T, error) {
	var answer *T
	body, err := c.call(ctx, http.MethodGet, path, nil)
	if err == nil && (json.Unmarshal(body, &answer) != nil || answer == nil) {
		err = transient("IBM Cloud's answer to %s is not the JSON expected", callName(http.MethodGet, path))
	}
	if err != nil {
		return *new(T), err
	}
	return *answer, nil
}

// call makes one request to the container service. It retries only if the token was refused.
func (c *client) call(ctx context.Context, method, path string, payload any) (reply []byte, err error) {
	if until := c.rateLimitedUntil.Load(); until != nil && time.Now().Before(*until) {
		return nil, transient("IBM Cloud answered 429 Too Many Requests, and pawl is waiting as it asked")
	}
	var body []byte
	if payload != nil {
		body, err = json.Marshal(payload)
		if err != nil {
			return nil, err
		}
	}
	err = c.withToken(ctx, func(bearer string) (err error) {
		reply, err = c.send(ctx, method, path, bearer, body)
		return err
	})
	return reply, err
}

func (c *client) send(ctx context.Context, method, path, bearer string, body []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, c.containers+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+bearer)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "pawl")
	if group := c.section.ResourceGroup; group != "" {
		request.Header.Set("X-Auth-Resource-Group", group)
	}

	name := callName(method, path)
	response, err := httpClient(ctx).Do(request)
	if err == nil {
		defer response.Body.Close()
		body, err = io.ReadAll(io.LimitReader(response.Body, maxReply))
	}
	switch {
	case err != nil:
		return nil, &callError{fault: transient("IBM Cloud did not answer %s: %s", name, networkErrorText(ctx, err))}
	case response.StatusCode/100 == 2:
		return body, nil
	case response.StatusCode == http.StatusTooManyRequests:
		c.applyRetryAfter(response.Header)
	}
	return nil, c.refused(name, response.StatusCode, redact(reasonIn(body), bearer))
}

func (c *client) applyRetryAfter(header http.Header) {
	// Without a Retry-After, each caller's own backoff applies.
	if delay := rest.RetryAfter(header); delay > 0 {
		c.rateLimitedUntil.Store(new(time.Now().Add(min(delay, maxRetryAfter))))
	}
}

func callName(method, path string) string {
	path, _, _ = strings.Cut(path, "?")
	return method + " " + path
}

// httpClient ends its requests with ctx, for which the SDK has no parameter. It
// follows no redirect, since that would take the key or a token elsewhere.
func httpClient(ctx context.Context) *http.Client {
	return &http.Client{
		Transport: roundTripper(func(r *http.Request) (*http.Response, error) {
			return http.DefaultTransport.RoundTrip(r.WithContext(ctx))
		}),
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }
