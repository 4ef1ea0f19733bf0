package hetzner

import (
	"context"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"golang.org/x/crypto/ssh"

	"github.com/pawl/pawl/services/cloud/internal/fleet"
)

// Each of these finds the one of its kind that has the cluster's labels, or nil. Names are
// unique in a project, and pawl gives each the same one, so it cannot make two.

func (p *project) ownOnly() hcloud.ListOpts { return hcloud.ListOpts{LabelSelector: p.owner.Mark()} }

func (p *project) ownNetwork(ctx context.Context) (*hcloud.Network, error) {
	return first(p.api.Network.AllWithOpts(ctx, hcloud.NetworkListOpts{ListOpts: p.ownOnly()}))
}

func (p *project) ownFirewall(ctx context.Context) (*hcloud.Firewall, error) {
	return first(p.api.Firewall.AllWithOpts(ctx, hcloud.FirewallListOpts{ListOpts: p.ownOnly()}))
}

func (p *project) ownBalancer(ctx context.Context) (*hcloud.LoadBalancer, error) {
	return first(p.api.LoadBalancer.AllWithOpts(ctx, hcloud.LoadBalancerListOpts{ListOpts: p.ownOnly()}))
}

func (p *project) ownGroup(ctx context.Context) (*hcloud.PlacementGroup, error) {
	return first(p.api.PlacementGroup.AllWithOpts(ctx, hcloud.PlacementGroupListOpts{ListOpts: p.ownOnly()}))
}

// findKey takes the manifest's key whoever has added it, since a project cannot hold one key twice.
func (p *project) findKey(ctx context.Context) (*hcloud.SSHKey, error) {
	key, _, err := p.api.SSHKey.GetByFingerprint(ctx, ssh.FingerprintLegacyMD5(p.cloud.Create.Key()))
	return key, err
}

func (p *project) keyName() string {
	return p.owner.Name + "-" + strings.ReplaceAll(ssh.FingerprintLegacyMD5(p.cloud.Create.Key()), ":", "")[:8]
}

func first[T any](all []*T, err error) (*T, error) {
	if err != nil || len(all) == 0 {
		return nil, err
	}
	return all[0], nil
}

// required takes a lookup's result, and returns a function that turns nil into [fleet.ErrMissing].
func required[T any](found *T, err error) func(kind, name string) (*T, error) {
	return func(kind, name string) (*T, error) {
		if err == nil && found == nil {
			err = fleet.Missing(kind, name)
		}
		return found, err
	}
}
