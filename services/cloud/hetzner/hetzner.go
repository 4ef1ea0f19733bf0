// Package hetzner is the service for Hetzner Cloud.
package hetzner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/cloud"
	"github.com/pawl/pawl/services/cloud/internal/ccm"
	"github.com/pawl/pawl/services/cloud/internal/fleet"
	"github.com/pawl/pawl/services/cloud/internal/rest"
	"github.com/pawl/pawl/services/cloud/internal/service"
)

const (
	tokenVariable    = "HCLOUD_TOKEN"
	endpointVariable = "HCLOUD_ENDPOINT"

	// Releases before 1.30.1 crash on servers that have no datacenter field.
	controllerImage = "docker.io/hetznercloud/hcloud-cloud-controller-manager:v1.39.2"
)

// Run serves the requests for Hetzner Cloud until ctx ends or NATS fails it.
func Run(ctx context.Context, cfg cloud.Config) error {
	return service.Run(ctx, cfg, "hetzner", fleet.New(readAccount))
}

type account struct {
	token, endpoint string
	// source tells an operator where the token is.
	source string
}

func readAccount(secrets service.Secrets, _ desired.Cloud) (fleet.Account, error) {
	token, tokenErr := secrets.Value(tokenVariable)
	endpoint, endpointErr := secrets.Value(endpointVariable)
	if err := cmp.Or(tokenErr, endpointErr); err != nil {
		return nil, fleet.Permanent("make it readable", "reading the credentials: %v", err)
	}
	a := account{token, cmp.Or(endpoint, hcloud.Endpoint), secrets.Where(tokenVariable)}
	if token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, fleet.Permanent(a.fix(), "%s holds no Hetzner Cloud token", a.source)
	}
	if !isHTTPURL(a.endpoint) {
		return nil, fleet.Permanent("unset it, or give one such as "+hcloud.Endpoint, "%s is not a URL", secrets.Where(endpointVariable))
	}
	return a, nil
}

func isHTTPURL(text string) bool {
	u, err := url.Parse(text)
	if err != nil {
		return false
	}
	return u.Host != "" && (u.Scheme == "https" || u.Scheme == "http")
}

func (a account) fix() string {
	return "put a token that may read and write the project in " + a.source
}

// A project is a [fleet.Cloud].
type project struct {
	account     account
	owner       fleet.Owner
	cloud       desired.Cloud
	settings    desired.Hetzner
	api         *hcloud.Client
	network     fleet.Cached[*hcloud.Network]
	baseOptions fleet.Cached[hcloud.ServerCreateOpts]
}

func (a account) Open(owner fleet.Owner, settings desired.Cloud) (fleet.Cloud, error) {
	return &project{account: a, owner: owner, cloud: settings, settings: *settings.Hetzner, api: hcloud.NewClient(
		hcloud.WithToken(a.token), hcloud.WithEndpoint(a.endpoint), hcloud.WithApplication("pawl", ""),
		hcloud.WithHTTPClient(rest.NewClient(nil, a.token)),
		// The SDK would send a POST again without looking whether it had worked.
		hcloud.WithRetryOpts(hcloud.RetryOpts{MaxRetries: 0}),
		hcloud.WithPollOpts(hcloud.PollOpts{BackoffFunc: hcloud.ExponentialBackoff(2, time.Second/4)}),
	)}, nil
}

func (p *project) Controller(context.Context, desired.Cluster) (ccm.Manager, error) {
	env := map[string]string{tokenVariable: p.account.token, endpointVariable: p.account.endpoint, "HCLOUD_METRICS_ENABLED": "false"}
	// Without the network, the manager lists no private address, and refuses a node that uses one.
	network := p.settings.Network
	if p.cloud.OwnNetwork() {
		network = p.owner.Name
	}
	if network != "" {
		env["HCLOUD_NETWORK"], env["HCLOUD_NETWORK_ROUTES_ENABLED"] = network, "false"
	}
	// A firewall keeps a Service's balancer from the nodes' public addresses.
	if p.settings.Location != "" {
		env["HCLOUD_LOAD_BALANCERS_LOCATION"], env["HCLOUD_LOAD_BALANCERS_USE_PRIVATE_IP"] = p.settings.Location, strconv.FormatBool(network != "")
	}
	return ccm.Manager{
		Name: "hcloud-cloud-controller-manager", Image: controllerImage, Env: env,
		Args: []string{"--cloud-provider=hcloud", "--allow-untagged-cloud", "--webhook-secure-port=0"},
	}, nil
}

func (p *project) Explain(err error) error {
	refusal, ok := errors.AsType[hcloud.Error](err)
	if errors.Is(err, hcloud.ErrStatusCode) {
		return fleet.Permanent("check the token, "+endpointVariable+" and any proxy on the way", "%v", err)
	} else if !ok {
		return err
	}
	message := "Hetzner Cloud refused: " + err.Error()
	if invalid, ok := refusal.Details.(hcloud.ErrorDetailsInvalidInput); ok {
		for _, field := range invalid.Fields {
			message += fmt.Sprintf("; %s: %s", field.Name, strings.Join(field.Messages, ", "))
		}
	}
	switch refusal.Code {
	case hcloud.ErrorCodeConflict, hcloud.ErrorCodeLocked, hcloud.ErrorCodeResourceInUse, hcloud.ErrorCodeMaintenance, hcloud.ErrorCodeRobotUnavailable:
		return fleet.Transient("%s", message)
	case hcloud.ErrorCodeUnauthorized, hcloud.ErrorCodeForbidden, "token_readonly":
		return fleet.Permanent(p.account.fix(), "%s", message)
	case hcloud.ErrorCodeResourceLimitExceeded:
		return fleet.Permanent("have the project's limit raised, or ask for fewer servers", "%s", message)
	case hcloud.ErrorCodeResourceUnavailable, hcloud.ErrorCodePlacementError:
		return fleet.Permanent("choose another type or zone, or apply again later", "%s", message)
	case hcloud.ErrorCodeUniquenessError:
		return fleet.Permanent("rename or delete the one that has the name; if it is this cluster's, give it the labels "+p.owner.Mark(), "%s", message)
	case hcloud.ErrorCodeProtected:
		return fleet.Permanent("lift its delete protection", "%s", message)
	default:
		return fleet.Permanent("correct the manifest, or what it names in the project", "%s", message)
	}
}

// getByName looks up something that the manifest names, by name or id.
func getByName[T any](ctx context.Context, kind, name string, get func(context.Context, string) (*T, *hcloud.Response, error)) (*T, error) {
	found, _, err := get(ctx, name)
	return required(found, err)(kind, name)
}
