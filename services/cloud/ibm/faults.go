package ibm

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/pawl/pawl/events"
)

// A callError is the failure of a request that was sent to the container service.
type callError struct {
	fault *events.Fault
	// status is 0 if no answer came.
	status int
}

func (e *callError) Error() string { return e.fault.Message }
func (e *callError) Unwrap() error { return e.fault }

func statusOf(err error) int {
	if call, ok := errors.AsType[*callError](err); ok {
		return call.status
	}
	return 0
}

// notAccepted reports whether a request certainly changed nothing: it was never sent, or it
// was rejected. A conflict may be with an earlier copy of the request, so it proves nothing.
func notAccepted(err error) bool {
	call, sent := errors.AsType[*callError](err)
	if !sent {
		return err != nil
	}
	return call.status/100 == 4 && call.status != http.StatusConflict && call.status != http.StatusRequestTimeout
}

func transient(format string, args ...any) *events.Fault {
	return &events.Fault{Kind: events.Transient, Message: fmt.Sprintf(format, args...)}
}

func isTransient(err error) bool {
	fault, ok := errors.AsType[*events.Fault](err)
	return ok && fault.Kind == events.Transient
}

// refused classifies an error response. A response with no reason comes from something in
// front of the service, and is transient. So is a 404, which the service also returns for
// things that exist.
func (c *client) refused(call string, status int, reason string) error {
	fault := transient("IBM Cloud answered %s with %s", call, describe(status, reason))
	switch {
	case status == http.StatusNotFound:
		fault.Fix = "if this lasts, check cloud.ibm.cluster and cloud.ibm.resourceGroup, and that the key is of that account"
	case reason == "":
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		fault.Kind, fault.Fix = events.Permanent, "give the key in "+c.keySource+" the Administrator role on the cluster, and apply again"
	case status == http.StatusBadRequest, status == http.StatusUnprocessableEntity:
		fault.Kind, fault.Fix = events.Permanent, "remove what makes IBM Cloud refuse it, and apply again"
	}
	return &callError{fault, status}
}

// reasonIn reads an error of the container service. Anything else, such as a page of HTML, has no reason.
func reasonIn(body []byte) string {
	var reply struct{ Code, Description string }
	if json.Unmarshal(body, &reply) != nil {
		return ""
	}
	return strings.TrimSpace(reply.Code + " " + reply.Description)
}

func describe(status int, reason string) string {
	text := strings.TrimSpace(fmt.Sprint(status, " ", http.StatusText(status)))
	if reason != "" {
		text += ": " + reason
	}
	return text
}

// networkErrorText says why a request got no answer, without the URL.
func networkErrorText(ctx context.Context, err error) string {
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return "timed out"
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	return err.Error()
}

func redact(text, secret string) string { return strings.ReplaceAll(text, secret, "[redacted]") }
