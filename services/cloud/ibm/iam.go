package ibm

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/IBM/go-sdk-core/v5/core"

	"github.com/pawl/pawl/events"
)

const iamTimeout = 10 * time.Second

type token struct {
	bearer string
	// renewAt is by this machine's clock, which may differ from IAM's.
	renewAt time.Time
}

var errTokenExpiring = errors.New("the token is about to expire")

// withToken calls f with a token, and again with a new one if the service refuses that.
func (c *client) withToken(ctx context.Context, f func(bearer string) error) error {
	fresh := false
	fetch := func(ctx context.Context) (token, error) {
		fresh = true
		return c.requestToken(ctx)
	}
	refused := func(err error) bool {
		return errors.Is(err, errTokenExpiring) || statusOf(err) == http.StatusUnauthorized
	}
	return c.token.use(ctx, fetch, refused, func(t token) error {
		if !fresh && time.Now().After(t.renewAt) {
			return errTokenExpiring
		}
		return f(t.bearer)
	})
}

// requestToken bypasses the SDK's cache, which cannot drop a refused token and
// makes every cluster in the process wait on one lock.
func (c *client) requestToken(ctx context.Context) (token, error) {
	ctx, cancel := context.WithTimeout(ctx, iamTimeout)
	defer cancel()
	iam := core.IamAuthenticator{ApiKey: c.key, URL: c.iam, Client: httpClient(ctx)}
	asked := time.Now()
	reply, err := iam.RequestToken()
	if refusal, ok := errors.AsType[*core.AuthenticationError](err); ok {
		return token{}, c.iamRefused(refusal)
	}
	if err != nil {
		return token{}, transient("IBM Cloud IAM did not answer: %s", networkErrorText(ctx, err))
	}
	if reply.AccessToken == "" {
		return token{}, transient("IBM Cloud IAM answered with no token")
	}
	life := time.Duration(reply.ExpiresIn) * time.Second
	return token{reply.AccessToken, asked.Add(life * 4 / 5)}, nil
}

func (c *client) iamRefused(refusal *core.AuthenticationError) error {
	reply := refusal.Response
	reason := ""
	if reply.Result != nil { // otherwise the summary is a whole page
		reason = redact(refusal.Summary, c.key)
	}
	message := describe(reply.StatusCode, reason)
	switch reply.StatusCode {
	case http.StatusBadRequest, http.StatusUnauthorized, http.StatusForbidden:
		if reply.Result != nil { // IAM's own verdict, and not that of something in front of it
			return &events.Fault{
				Kind:    events.Permanent,
				Message: "IBM Cloud IAM refuses the API key: " + message,
				Fix:     "put a valid key in " + c.keySource + ", and apply again",
			}
		}
	case http.StatusTooManyRequests:
		c.applyRetryAfter(reply.Headers)
	}
	return transient("IBM Cloud IAM answered %s", message)
}
