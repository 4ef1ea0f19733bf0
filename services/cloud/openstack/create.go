package openstack

import (
	"cmp"
	"context"
	"encoding/base64"
	"net/http"
	"slices"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/flavors"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/keypairs"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"
	"github.com/gophercloud/gophercloud/v2/openstack/image/v2/images"

	"github.com/pawl/pawl/services/cloud/internal/fleet"
)

// imageLabel has the pool's image as it was when the server was created.
const imageLabel = "pawl-image"

// Prepare leaves the port to Nova, which then deletes it with the server.
func (p *project) Prepare(ctx context.Context, spec fleet.Spec) (func(context.Context) (string, error), error) {
	s, network, err := p.loginAndFindNetwork(ctx)
	if err != nil {
		return nil, err
	}
	opts := servers.CreateOpts{
		Name: spec.Name, Metadata: spec.Labels, AvailabilityZone: spec.Zone,
		Networks: []servers.Network{{UUID: network.ID}}, SecurityGroups: p.settings.SecurityGroups,
	}
	flavor, err := p.flavor(ctx, s, spec.Pool.Type)
	if err != nil {
		return nil, err
	}
	opts.FlavorRef, opts.Metadata[imageLabel] = flavor.ID, spec.Pool.Image
	if spec.Pool.FloatingIP {
		opts.Metadata[fleet.FloatingLabel] = "true"
	}
	opts.ImageRef, err = p.image(ctx, s, spec.Pool.Image)
	if err != nil {
		return nil, err
	}
	if size := spec.Pool.BootVolume; size > 0 {
		opts.ImageRef, opts.BlockDevice = "", []servers.BlockDevice{{
			SourceType: servers.SourceImage, UUID: opts.ImageRef, DestinationType: servers.DestinationVolume, VolumeSize: size, DeleteOnTermination: true,
		}}
	}
	key, hints := p.settings.KeyPair, servers.SchedulerHintOpts{}
	if p.cloud.Create != nil {
		key = cmp.Or(key, p.keyName())
		if opts.SecurityGroups, hints.Group, err = p.ownPlacement(ctx, s, spec.Pool.ControlPlane); err != nil {
			return nil, err
		}
	}
	if spec.Pool.UserData != "" {
		// The SDK would guess whether it is encoded already.
		opts.UserData = base64.StdEncoding.AppendEncode(nil, []byte(spec.Pool.UserData))
	}
	return func(ctx context.Context) (string, error) {
		var created server
		err := servers.Create(ctx, s.nova, keypairs.CreateOptsExt{CreateOptsBuilder: opts, KeyName: key}, hints).ExtractInto(&created)
		if gophercloud.ResponseCodeIs(err, http.StatusForbidden) && flavor.Disk == 0 && spec.Pool.BootVolume == 0 {
			err = fleet.Permanent("give pool "+spec.Pool.Name+" a bootVolume, or a type that has a disk", "flavor %s has no disk: %v", flavor.Name, p.Explain(err))
		}
		return created.ID, err
	}, nil
}

// ownPlacement fails for want of pawl's security group, since Nova would give the server the project's default one.
func (p *project) ownPlacement(ctx context.Context, s *session, plane bool) (securityGroups []string, serverGroup string, _ error) {
	securityGroups = p.settings.SecurityGroups
	if len(securityGroups) == 0 {
		found, err := p.ownSecurityGroups(ctx, s)
		group, err := oldest("security group", p.owner.Name, found, err)
		if err != nil {
			return nil, "", err
		}
		securityGroups = []string{group.ID}
	}
	if !plane {
		return securityGroups, "", nil
	}
	found, err := p.ownServerGroups(ctx, s)
	group, err := oldest("server group", p.longName(), found, err)
	return securityGroups, group.ID, err
}

func (p *project) offeredFlavors(ctx context.Context, s *session) ([]flavors.Flavor, error) {
	return p.flavors.Recent(ctx, func(ctx context.Context) ([]flavors.Flavor, error) {
		return listAll(ctx, flavors.ListDetail(s.nova, nil), flavors.ExtractFlavors)
	})
}

func (p *project) flavor(ctx context.Context, s *session, ref string) (flavors.Flavor, error) {
	offered, err := p.offeredFlavors(ctx, s)
	if err != nil {
		return flavors.Flavor{}, err
	}
	return exactlyOne("flavor", ref, offered, func(f flavors.Flavor) (string, string) { return f.ID, f.Name })
}

func (p *project) image(ctx context.Context, s *session, ref string) (string, error) {
	id, name := idOrName(ref)
	if id != "" {
		return id, nil // a listing omits hidden and community images
	}
	cached, _ := p.images.LoadOrStore(name, new(fleet.Cached[string]))
	return cached.(*fleet.Cached[string]).Recent(ctx, func(ctx context.Context) (string, error) {
		found, err := listAll(ctx, images.List(s.glance, images.ListOpts{Name: name, Status: images.ImageStatusActive}), images.ExtractImages)
		if err != nil {
			return "", err
		}
		image, err := exactlyOne("image", name, found, func(i images.Image) (string, string) { return i.ID, i.Name })
		return image.ID, err
	})
}

// MadeOf goes by the name that a server was created from, where it has that, since a cloud may give the name to a newer image.
func (p *project) MadeOf(ctx context.Context, server fleet.Server) (types, imageNames []string, _ error) {
	s, err := p.login(ctx)
	if err != nil {
		return nil, nil, err
	}
	offered, err := p.offeredFlavors(ctx, s)
	types = server.Types
	if i := slices.IndexFunc(offered, func(f flavors.Flavor) bool { return f.ID == types[0] }); i >= 0 {
		types = []string{offered[i].Name, offered[i].ID}
	}
	id := server.Images[1]
	if err != nil || server.Images[0] != "" || id == "" {
		return types, server.Images, err
	}
	cached, _ := p.imageNames.LoadOrStore(id, new(fleet.Cached[string]))
	name, err := cached.(*fleet.Cached[string]).Recent(ctx, func(ctx context.Context) (string, error) {
		found, err := listAll(ctx, images.List(s.glance, images.ListOpts{ID: id}), images.ExtractImages)
		return append(found, images.Image{})[0].Name, err
	})
	return types, []string{name, id}, err
}
