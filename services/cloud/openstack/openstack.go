// Package openstack is the service for OpenStack: Keystone, Nova, Glance,
// Neutron and Octavia.
package openstack

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	sdk "github.com/gophercloud/gophercloud/v2/openstack"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/flavors"
	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/tokens"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/networks"
	"github.com/gophercloud/gophercloud/v2/pagination"

	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/cloud"
	"github.com/pawl/pawl/services/cloud/internal/fleet"
	"github.com/pawl/pawl/services/cloud/internal/rest"
	"github.com/pawl/pawl/services/cloud/internal/service"
)

// catalogTTL is how long the service endpoints from Keystone are reused.
const catalogTTL = time.Hour

// Run serves the requests for OpenStack until ctx ends or NATS fails it.
func Run(ctx context.Context, cfg cloud.Config) error {
	return service.Run(ctx, cfg, "openstack", fleet.New(readAccount))
}

// A project is a [fleet.Cloud].
type project struct {
	account  account
	owner    fleet.Owner
	cloud    desired.Cloud
	settings desired.OpenStack
	http     *http.Client
	session  fleet.Cached[*session]
	network  fleet.Cached[networks.Network]
	flavors  fleet.Cached[[]flavors.Flavor]
	// images has a [fleet.Cached] id for each name, and imageNames a name for each id.
	images, imageNames sync.Map
}

// A session is a login. It gets a new token by itself when one expires.
type session struct {
	nova, neutron, glance, octavia *gophercloud.ServiceClient
	// hasOctavia is set even if the cluster has no load balancer, and octavia is nil.
	hasOctavia bool
	// open finds a further service. It gives nil if the catalogue has none of its kinds.
	open func(locate locator, kinds ...string) (*gophercloud.ServiceClient, error)
}

type locator = func(*gophercloud.ProviderClient, gophercloud.EndpointOpts) (*gophercloud.ServiceClient, error)

func (a account) Open(owner fleet.Owner, settings desired.Cloud) (fleet.Cloud, error) {
	config, err := a.tlsConfig()
	if err != nil {
		return nil, fleet.Permanent("correct the files named in "+a.source, "%v", err)
	}
	return &project{account: a, owner: owner, cloud: settings, settings: *settings.OpenStack, http: rest.NewClient(config, a.Auth.Password, a.Auth.CredentialSecret)}, nil
}

func (p *project) login(ctx context.Context) (*session, error) {
	return p.session.Since(ctx, time.Now().Add(-catalogTTL), func(ctx context.Context) (*session, error) {
		s, err := p.authenticate(ctx)
		if errors.As(err, new(*gophercloud.ErrEndpointNotFound)) {
			fix := "check the region and interface in " + p.account.source
			if p.cloud.OwnBalancer() {
				fix += "; if the cloud has no Octavia, set cloud.create.loadBalancer: false"
			}
			err = fleet.Permanent(fix, "%v", err)
		}
		// The error becomes a fault here, so that a 404 from Keystone is not taken for a missing server.
		return s, p.Explain(err)
	})
}

func (p *project) authenticate(ctx context.Context) (*session, error) {
	provider, err := sdk.NewClient(p.account.Auth.URL)
	if err != nil {
		return nil, err
	}
	provider.HTTPClient = *p.http
	provider.UserAgent.Prepend("pawl")
	if err := sdk.AuthenticateV3(ctx, provider, p.account.Auth.options(), gophercloud.EndpointOpts{}); err != nil {
		return nil, fmt.Errorf("logging in: %w", err)
	}
	where := gophercloud.EndpointOpts{Region: p.account.Region, Availability: p.account.availability()}
	locate := func(name string, open locator) *gophercloud.ServiceClient {
		client, failed := open(provider, where)
		if err == nil && failed != nil {
			err = fmt.Errorf("finding %s: %w", name, failed)
		}
		return client
	}
	s := &session{nova: locate("Nova", sdk.NewComputeV2), neutron: locate("Neutron", sdk.NewNetworkV2), glance: locate("Glance", sdk.NewImageV2)}
	// Many clouds have no Octavia.
	if p.cloud.HasBalancer() {
		s.octavia = locate("Octavia", sdk.NewLoadBalancerV2)
	}
	s.hasOctavia = catalogHas(provider, "load-balancer", where)
	s.open = func(locate locator, kinds ...string) (*gophercloud.ServiceClient, error) {
		if !slices.ContainsFunc(kinds, func(kind string) bool { return catalogHas(provider, kind, where) }) {
			return nil, nil
		}
		return locate(provider, where)
	}
	return s, err
}

// catalogHas reports whether the catalogue lists a service. The SDK's own check would also
// call the service, which may be down.
func catalogHas(provider *gophercloud.ProviderClient, kind string, where gophercloud.EndpointOpts) bool {
	login, _ := provider.GetAuthResult().(tokens.CreateResult)
	catalog, err := login.ExtractServiceCatalog()
	return err == nil && slices.ContainsFunc(catalog.Entries, func(entry tokens.CatalogEntry) bool {
		return entry.Type == kind && slices.ContainsFunc(entry.Endpoints, func(e tokens.Endpoint) bool {
			inRegion := where.Region == "" || e.Region == where.Region || e.RegionID == where.Region
			return inRegion && e.Interface == string(where.Availability)
		})
	})
}

func (p *project) Explain(err error) error {
	if failed, ok := errors.AsType[*gophercloud.ErrUnableToReauthenticate](err); ok {
		err = failed.ErrReauth
	}
	refusal, ok := errors.AsType[gophercloud.ErrUnexpectedResponseCode](err)
	if !ok {
		return err
	}
	message := fmt.Sprintf("OpenStack answered %s %s with %d: %s", refusal.Method, refusal.URL, refusal.Actual, strings.TrimSpace(string(refusal.Body)))
	switch refusal.Actual {
	case http.StatusUnauthorized:
		return fleet.Permanent("put valid credentials in "+p.account.source, "%s", message)
	case http.StatusForbidden, http.StatusRequestEntityTooLarge:
		return fleet.Permanent("check the project's quota, and the roles of the credentials in "+p.account.source, "%s", message)
	default:
		return fleet.Permanent("correct the manifest, or what it names in the project", "%s", message)
	}
}

// listAll reads every page, and fails if any does.
func listAll[T any](ctx context.Context, pager pagination.Pager, extract func(pagination.Page) ([]T, error)) ([]T, error) {
	var items []T
	err := pager.EachPage(ctx, func(_ context.Context, page pagination.Page) (bool, error) {
		more, err := extract(page)
		items = append(items, more...)
		return true, err
	})
	if err != nil {
		return nil, err
	}
	return items, nil
}

var uuidPattern = regexp.MustCompile(`^(?i)[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}$`)

// idOrName classifies a reference from the manifest as an id or a name, for the filter of a listing.
func idOrName(ref string) (id, name string) {
	if uuidPattern.MatchString(ref) {
		return strings.ToLower(ref), ""
	}
	return "", ref
}

// exactlyOne picks the one thing that a manifest means. Names are not unique, and a
// filter by name may match more than the name.
func exactlyOne[T any](kind, ref string, items []T, names func(T) (id, name string)) (none T, _ error) {
	items = slices.DeleteFunc(slices.Clone(items), func(item T) bool {
		id, name := names(item)
		return !strings.EqualFold(id, ref) && name != ref
	})
	switch len(items) {
	case 0:
		return none, fleet.Missing(kind, ref)
	case 1:
		return items[0], nil
	default:
		return none, fleet.Permanent("give its id in the manifest", "%s %q: the project has %d", kind, ref, len(items))
	}
}
