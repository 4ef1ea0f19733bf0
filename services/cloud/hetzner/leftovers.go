package hetzner

import (
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/cloud/internal/fleet"
)

// serviceLabel is how the cloud controller finds the load balancer of a Service.
const serviceLabel = "hcloud-ccm/service-uid"

func (p *project) Mark(ctx context.Context, l events.Leftover, tag string) error {
	marked := func(labels map[string]string) map[string]string {
		labels = maps.Collect(maps.All(labels))
		labels[fleet.LeftoverLabel], labels[fleet.RetainLabel] = tag, strconv.FormatBool(l.Retained)
		return labels
	}
	if l.Kind == events.Volumes {
		volume, _, err := p.api.Volume.GetByID(ctx, parseID(l.ID))
		if volume != nil && (volume.Name == l.Name || l.Retained && volume.Labels[fleet.LeftoverLabel] != "") {
			_, _, err = p.api.Volume.Update(ctx, volume, hcloud.VolumeUpdateOpts{Labels: marked(volume.Labels)})
		}
		return err
	}
	lb, err := first(p.api.LoadBalancer.AllWithOpts(ctx, hcloud.LoadBalancerListOpts{ListOpts: hcloud.ListOpts{LabelSelector: serviceLabel + "=" + l.UID}}))
	// An annotation can have the controller take over the API's own.
	if lb != nil && !p.owner.Owns(lb.Labels) && !slices.Contains([]string{lb.Name, strconv.FormatInt(lb.ID, 10)}, p.settings.LoadBalancer) {
		_, _, err = p.api.LoadBalancer.Update(ctx, lb, hcloud.LoadBalancerUpdateOpts{Labels: marked(lb.Labels)})
	}
	return err
}

func (p *project) Marked(ctx context.Context, tag string) (found []events.Leftover, _ error) {
	only := hcloud.ListOpts{LabelSelector: fleet.LeftoverLabel + "=" + tag}
	balancers, err := p.api.LoadBalancer.AllWithOpts(ctx, hcloud.LoadBalancerListOpts{ListOpts: only})
	if err != nil {
		return nil, err
	}
	for _, lb := range balancers {
		found = append(found, events.Leftover{Kind: events.LoadBalancers, Name: lb.Name, ID: strconv.FormatInt(lb.ID, 10), UID: lb.Labels[serviceLabel]})
	}
	volumes, err := p.api.Volume.AllWithOpts(ctx, hcloud.VolumeListOpts{ListOpts: only})
	for _, v := range volumes {
		found = append(found, events.Leftover{Kind: events.Volumes, Name: v.Name, ID: strconv.FormatInt(v.ID, 10), Retained: v.Labels[fleet.RetainLabel] != "false"})
	}
	return found, err
}

func (p *project) Sweep(ctx context.Context, l events.Leftover, hosts []string) (s fleet.Survey, _ error) {
	if l.Kind == events.LoadBalancers {
		s.Add(p.deleteBalancer(&hcloud.LoadBalancer{ID: parseID(l.ID)}), "delete %s", l)
		return s, nil
	}
	volume, _, err := p.api.Volume.GetByID(ctx, parseID(l.ID))
	if volume != nil && volume.Server != nil {
		server := strconv.FormatInt(volume.Server.ID, 10)
		if !slices.Contains(hosts, server) {
			return s, fleet.InUse(l, server)
		}
		s.Add(p.action(func(ctx context.Context) (*hcloud.Action, *hcloud.Response, error) {
			return p.api.Volume.Detach(ctx, volume)
		}), "detach %s", l)
	}
	s.Add(deletion(p.api.Volume.Delete, &hcloud.Volume{ID: parseID(l.ID)}), "delete %s", l)
	return s, err
}
