package kube

import (
	"context"
	"net/http"

	"k8s.io/client-go/rest"
)

// Config is for libraries that make their own clients. They share this one's
// connection, and none of their requests outlives ctx, whether they pass it or not.
func (c *Client) Config(ctx context.Context) *rest.Config {
	return &rest.Config{
		Host:           "https://" + c.Discovery().RESTClient().Get().URL().Host,
		Transport:      contextTransport{ctx, c.transport},
		QPS:            -1,
		UserAgent:      FieldManager,
		WarningHandler: rest.NoWarnings{},
	}
}

type contextTransport struct {
	ctx  context.Context
	next http.RoundTripper
}

func (b contextTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancel(r.Context())
	context.AfterFunc(b.ctx, cancel)
	if b.ctx.Err() != nil {
		cancel() // at once, before anything is sent
	}
	return b.next.RoundTrip(r.WithContext(ctx))
}
