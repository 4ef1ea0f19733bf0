package ibm

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl/services/internal/kube"
)

func TestAHoldOutlastsARefusalThatAsksForNone(t *testing.T) {
	var c client
	c.applyRetryAfter(http.Header{"Retry-After": {time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)}})
	c.applyRetryAfter(http.Header{})
	if until := c.rateLimitedUntil.Load(); until == nil || time.Until(*until) < maxRetryAfter/2 {
		t.Errorf("it is quiet until %v", until)
	}
}

func TestANamesakesKubeconfigIsNotUsed(t *testing.T) {
	c := cluster{client: &client{}, ID: "new"}
	c.kubeconfig.held.Store(&kubeconfig{cluster: "old"})
	c.applyRetryAfter(http.Header{"Retry-After": {"60"}}) // so that the fetch of another fails unsent
	err := c.withAPI(t.Context(), func(*kube.Client) error { return nil })
	if err == nil || !strings.Contains(err.Error(), "429") {
		t.Errorf("got %v, want the fault of a new fetch", err)
	}
}
