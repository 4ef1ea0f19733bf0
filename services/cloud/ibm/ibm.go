// Package ibm is the service for IBM Cloud Kubernetes Service. It updates the
// master and the workers of a cluster that exists, and knows no call that
// creates or deletes one.
package ibm

import (
	"context"
	"sync"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/cloud"
	"github.com/pawl/pawl/services/cloud/internal/service"
	"github.com/pawl/pawl/services/internal/grant"
)

// Run serves the requests for IBM Cloud until ctx ends or NATS fails it.
func Run(ctx context.Context, cfg cloud.Config) error {
	return service.Run(ctx, cfg, "ibm", &provider{clients: map[string]*client{}})
}

type provider struct {
	mu      sync.Mutex
	clients map[string]*client // by pawl's name for the cluster
}

// client returns the cluster's client. A new one, with no cached credentials, is made when the
// key or the manifest's section changes.
func (p *provider) client(secrets service.Secrets, section desired.IBM) (*client, error) {
	login, err := readLogin(secrets)
	if err != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	c := p.clients[secrets.Cluster]
	if c == nil || c.login != login || c.section != section {
		c = &client{login: login, section: section}
		p.clients[secrets.Cluster] = c
	}
	return c, nil
}

func (p *provider) Observe(ctx context.Context, secrets service.Secrets, ask events.CloudRequested) (events.CloudObserved, error) {
	c, err := p.client(secrets, *ask.Cloud.IBM)
	if err != nil {
		return events.CloudObserved{}, err
	}
	managed, err := c.observe(ctx, ask)
	return events.CloudObserved{Managed: managed}, err
}

var steps = map[events.Step]func(work, context.Context) error{
	events.UpdateMaster:  work.updateMaster,
	events.Drain:         work.drain,
	events.ReplaceWorker: work.replaceWorker,
	events.Uncordon:      work.uncordon,
}

func (p *provider) Do(ctx context.Context, secrets service.Secrets, step *grant.Step) error {
	do := steps[step.Step]
	if do == nil {
		return grant.Unknown(step.Step)
	}
	c, err := p.client(secrets, *step.Run.Manifest.Cloud.IBM)
	if err != nil {
		return err
	}
	return do(work{c, step}, ctx)
}
