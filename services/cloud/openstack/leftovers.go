package openstack

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/gophercloud/gophercloud/v2"
	sdk "github.com/gophercloud/gophercloud/v2/openstack"
	"github.com/gophercloud/gophercloud/v2/openstack/blockstorage/v3/volumes"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/volumeattach"
	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/loadbalancers"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/layer3/floatingips"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/cloud/internal/fleet"
)

// The cloud controller's names for the load balancer of a Service, and for a floating IP that it has made for one.
const (
	servicePrefix   = "kube_service_"
	serviceIPPrefix = "Floating IP for Kubernetes external service "
	maxName         = 255
)

// leftoverServices returns Octavia and Cinder. Either is nil in a cloud that lacks it.
func (p *project) leftoverServices(ctx context.Context) (s *session, octavia, cinder *gophercloud.ServiceClient, err error) {
	if s, err = p.login(ctx); err != nil {
		return nil, nil, nil, err
	}
	if octavia, err = s.open(sdk.NewLoadBalancerV2, "load-balancer"); err == nil {
		cinder, err = s.open(sdk.NewBlockStorageV3, "block-storage", "volumev3")
	}
	return s, octavia, cinder, err
}

// keepTag is on a load balancer whose floating IP is to stay.
const keepTag = "pawl-keep-address"

func balancerTag(tag string) string { return fleet.LeftoverLabel + "=" + tag }

func (p *project) Mark(ctx context.Context, l events.Leftover, tag string) error {
	_, octavia, cinder, err := p.leftoverServices(ctx)
	switch {
	case err != nil || !uuidPattern.MatchString(l.ID):
	case l.Kind == events.Volumes && cinder != nil:
		err = markVolume(ctx, cinder, l, tag)
	case l.Kind == events.LoadBalancers && octavia != nil:
		err = p.markBalancer(ctx, octavia, l, tag)
	}
	if gophercloud.ResponseCodeIs(err, http.StatusNotFound) {
		return nil
	}
	return err
}

func markVolume(ctx context.Context, cinder *gophercloud.ServiceClient, l events.Leftover, tag string) error {
	volume, err := volumes.Get(ctx, cinder, l.ID).Extract()
	if err != nil || volume.Name != l.Name && (!l.Retained || volume.Metadata[fleet.LeftoverLabel] == "") {
		return err
	}
	metadata := maps.Collect(maps.All(volume.Metadata))
	metadata[fleet.LeftoverLabel], metadata[fleet.RetainLabel] = tag, strconv.FormatBool(l.Retained)
	return volumes.Update(ctx, cinder, l.ID, volumes.UpdateOpts{Metadata: metadata}).Err
}

func (p *project) markBalancer(ctx context.Context, octavia *gophercloud.ServiceClient, l events.Leftover, tag string) error {
	lb, err := loadbalancers.Get(ctx, octavia, l.ID).Extract()
	if err != nil || !p.madeFor(*lb, l.Name) || slices.Contains(lb.Tags, balancerTag(tag)) {
		return err
	}
	if lb.ProvisioningStatus == failed {
		return fleet.Permanent("delete its Service, or the load balancer itself", "load balancer %s is in ERROR, and takes no change", lb.ID)
	}
	tags := append(slices.Clone(lb.Tags), balancerTag(tag))
	if l.KeepsAddress {
		tags = append(tags, keepTag)
	}
	return whenIdle(*lb, func(ctx context.Context) error {
		return loadbalancers.Update(ctx, octavia, lb.ID, loadbalancers.UpdateOpts{Tags: &tags}).Err
	})(ctx)
}

// madeFor checks the cluster's name in it too, where pawl has given the controller that.
func (p *project) madeFor(lb loadbalancers.LoadBalancer, service string) bool {
	suffix := "_" + strings.Replace(service, "/", "_", 1)
	if p.cloud.Controller != desired.InstallController {
		return strings.HasPrefix(lb.Name, servicePrefix) && strings.HasSuffix(lb.Name, suffix)
	}
	name := servicePrefix + p.controllerCluster() + suffix
	return lb.Name == name[:min(len(name), maxName)]
}

func (p *project) Marked(ctx context.Context, tag string) (found []events.Leftover, _ error) {
	_, octavia, cinder, err := p.leftoverServices(ctx)
	if err == nil && octavia != nil {
		var all []loadbalancers.LoadBalancer
		all, err = listAll(ctx, loadbalancers.List(octavia, loadbalancers.ListOpts{Tags: []string{balancerTag(tag)}}), loadbalancers.ExtractLoadBalancers)
		for _, lb := range all {
			if slices.Contains(lb.Tags, balancerTag(tag)) && lb.ProvisioningStatus != "DELETED" {
				found = append(found, events.Leftover{Kind: events.LoadBalancers, Name: lb.Name, ID: lb.ID})
			}
		}
	}
	if err == nil && cinder != nil {
		var all []volumes.Volume
		all, err = listAll(ctx, volumes.List(cinder, volumes.ListOpts{Metadata: map[string]string{fleet.LeftoverLabel: tag}}), volumes.ExtractVolumes)
		for _, v := range all {
			if v.Metadata[fleet.LeftoverLabel] == tag {
				found = append(found, events.Leftover{Kind: events.Volumes, Name: v.Name, ID: v.ID, Retained: v.Metadata[fleet.RetainLabel] != "false"})
			}
		}
	}
	return found, err
}

func (p *project) Sweep(ctx context.Context, l events.Leftover, hosts []string) (survey fleet.Survey, _ error) {
	s, octavia, cinder, err := p.leftoverServices(ctx)
	switch {
	case err != nil:
	case l.Kind == events.Volumes:
		err = s.sweepVolume(ctx, cinder, l, hosts, &survey)
	default:
		err = s.sweepBalancer(ctx, octavia, l, &survey)
	}
	if gophercloud.ResponseCodeIs(err, http.StatusNotFound) {
		err = fleet.Transient("%s has just gone", l)
	}
	return survey, err
}

// sweepBalancer leaves a floating IP that the controller did not make, or was told to keep, as the controller would.
func (s *session) sweepBalancer(ctx context.Context, octavia *gophercloud.ServiceClient, l events.Leftover, survey *fleet.Survey) error {
	lb, err := loadbalancers.Get(ctx, octavia, l.ID).Extract()
	if err != nil {
		return err
	}
	floating, err := s.floatingIPsOf(ctx, lb.VipPortID)
	for _, ip := range floating {
		if strings.HasPrefix(ip.Description, serviceIPPrefix) && !slices.Contains(lb.Tags, keepTag) {
			survey.Add(unlessGone(floatingips.Delete, s.neutron, ip.ID), "delete floating IP %s", ip.FloatingIP)
		}
	}
	survey.Add(deleteBalancer(octavia, *lb), "delete %s (%s)", l, l.ID)
	return err
}

func (s *session) sweepVolume(ctx context.Context, cinder *gophercloud.ServiceClient, l events.Leftover, hosts []string, survey *fleet.Survey) error {
	volume, err := volumes.Get(ctx, cinder, l.ID).Extract()
	if err != nil {
		return err
	}
	for _, a := range volume.Attachments {
		if !slices.Contains(hosts, a.ServerID) {
			return fleet.InUse(l, a.ServerID)
		}
		survey.Add(func(ctx context.Context) error {
			return volumeattach.Delete(ctx, s.nova, a.ServerID, l.ID).ExtractErr()
		}, "detach %s from server %s", l, a.ServerID)
	}
	survey.Add(unlessGone(func(ctx context.Context, c *gophercloud.ServiceClient, id string) volumes.DeleteResult {
		return volumes.Delete(ctx, c, id, nil)
	}, cinder, l.ID), "delete %s (%s)", l, l.ID)
	return nil
}
