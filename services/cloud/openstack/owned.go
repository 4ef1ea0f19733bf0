package openstack

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/keypairs"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servergroups"
	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/loadbalancers"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/layer3/floatingips"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/layer3/routers"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/security/groups"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/networks"

	"github.com/pawl/pawl/services/cloud/internal/fleet"
)

// What pawl makes has the cluster's mark as its description, which is set in the request that
// creates it. Nova's key pairs and server groups have no description, and have it in their names.
//
// Names may repeat, so two runs at once can each make one. All then take the oldest.

func (p *project) ownNetworks(ctx context.Context, s *session) ([]networks.Network, error) {
	found, err := listAll(ctx, networks.List(s.neutron, networks.ListOpts{Description: p.owner.Mark()}), networks.ExtractNetworks)
	return marked(p, found, func(n networks.Network) mark { return mark{n.Description, n.CreatedAt, n.ID} }), err
}

func (p *project) ownRouters(ctx context.Context, s *session) ([]routers.Router, error) {
	found, err := listAll(ctx, routers.List(s.neutron, routers.ListOpts{Description: p.owner.Mark()}), routers.ExtractRouters)
	return marked(p, found, func(r routers.Router) mark { return mark{r.Description, r.CreatedAt, r.ID} }), err
}

func (p *project) ownSecurityGroups(ctx context.Context, s *session) ([]groups.SecGroup, error) {
	found, err := listAll(ctx, groups.List(s.neutron, groups.ListOpts{Description: p.owner.Mark()}), groups.ExtractGroups)
	return marked(p, found, func(g groups.SecGroup) mark { return mark{g.Description, g.CreatedAt, g.ID} }), err
}

func (p *project) ownBalancers(ctx context.Context, s *session) ([]loadbalancers.LoadBalancer, error) {
	if s.octavia == nil {
		return nil, nil
	}
	found, err := listAll(ctx, loadbalancers.List(s.octavia, loadbalancers.ListOpts{Description: p.owner.Mark()}), loadbalancers.ExtractLoadBalancers)
	found = slices.DeleteFunc(found, func(lb loadbalancers.LoadBalancer) bool { return lb.ProvisioningStatus == "DELETED" })
	return marked(p, found, func(lb loadbalancers.LoadBalancer) mark { return mark{lb.Description, lb.CreatedAt, lb.ID} }), err
}

// ownFloatingIPs have what they are for after the mark: the id of a server, or [forAPI].
func (p *project) ownFloatingIPs(ctx context.Context, s *session) ([]floatingips.FloatingIP, error) {
	found, err := s.listFloatingIPs(ctx, floatingips.ListOpts{})
	if gophercloud.ResponseCodeIs(err, http.StatusForbidden) && p.cloud.Create == nil {
		err = nil // these credentials can have made none
	}
	return marked(p, found, func(ip floatingips.FloatingIP) mark {
		description, _, _ := strings.Cut(ip.Description, " for ")
		return mark{description, ip.CreatedAt, ip.ID}
	}), err
}

const forAPI = "the API"

func purposeOf(ip floatingips.FloatingIP) string {
	_, purpose, _ := strings.Cut(ip.Description, " for ")
	return purpose
}

func (p *project) longName() string { return "pawl_" + p.owner.Cluster + "_" + p.owner.ID }

// keyName changes with the key, which cannot be replaced under one name.
func (p *project) keyName() string {
	if key := p.cloud.Create.Key(); key != nil {
		return fmt.Sprintf("%s_%.4x", p.longName(), sha256.Sum256(key.Marshal()))
	}
	return ""
}

func (p *project) ownKeys(ctx context.Context, s *session) ([]keypairs.KeyPair, error) {
	found, err := listAll(ctx, keypairs.List(s.nova, nil), keypairs.ExtractKeyPairs)
	return slices.DeleteFunc(found, func(k keypairs.KeyPair) bool { return !strings.HasPrefix(k.Name, p.longName()+"_") }), err
}

func (p *project) ownServerGroups(ctx context.Context, s *session) ([]servergroups.ServerGroup, error) {
	found, err := listAll(ctx, servergroups.List(s.nova, nil), servergroups.ExtractServerGroups)
	slices.SortFunc(found, func(a, b servergroups.ServerGroup) int {
		return cmp.Or(len(b.Members)-len(a.Members), cmp.Compare(a.ID, b.ID))
	})
	return slices.DeleteFunc(found, func(g servergroups.ServerGroup) bool { return g.Name != p.longName() }), err
}

type mark struct {
	description string
	created     time.Time
	id          string
}

// marked keeps what is the cluster's, the oldest first. A filter that a cloud does not know lets everything through.
func marked[T any](p *project, all []T, markOf func(T) mark) []T {
	all = slices.DeleteFunc(all, func(item T) bool { return markOf(item).description != p.owner.Mark() })
	slices.SortFunc(all, func(a, b T) int {
		return cmp.Or(markOf(a).created.Compare(markOf(b).created), cmp.Compare(markOf(a).id, markOf(b).id))
	})
	return all
}

func oldest[T any](kind, name string, found []T, err error) (none T, _ error) {
	if err != nil || len(found) == 0 {
		return none, cmp.Or(err, fleet.Missing(kind, name))
	}
	return found[0], nil
}
