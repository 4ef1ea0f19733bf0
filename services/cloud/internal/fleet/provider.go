package fleet

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/cloud/internal/rest"
	"github.com/pawl/pawl/services/cloud/internal/service"
	"github.com/pawl/pawl/services/internal/grant"
)

// Provider is a [service.Provider] and a [service.Installer].
type Provider struct {
	driver Driver

	mu       sync.Mutex
	projects map[string]*project // by cluster
}

// New returns the provider for a cloud.
func New(driver Driver) *Provider {
	return &Provider{driver: driver, projects: map[string]*project{}}
}

// A project is one cluster's connection to its cloud.
type project struct {
	Cloud
	owner    Owner
	account  Account
	settings desired.Cloud
	digest   Cached[string]
	// listing is the listing that all of the cluster's steps share.
	listing Cached[[]Server]
	// building is held by the step that is closing gaps.
	building sync.Mutex
}

// open reads the credentials each time, so that new ones need no restart.
func (p *Provider) open(secrets service.Secrets, settings desired.Cloud) (*project, error) {
	account, err := p.driver(secrets, settings)
	if err != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if kept := p.projects[secrets.Cluster]; kept != nil && reflect.DeepEqual(kept.account, account) && reflect.DeepEqual(kept.settings, settings) {
		return kept, nil
	}
	owner := Owner{Cluster: secrets.Cluster, ID: settings.ID, Name: settings.OwnName(secrets.Cluster)}
	cloud, err := account.Open(owner, settings)
	if err != nil {
		return nil, err
	}
	opened := &project{Cloud: cloud, owner: owner, account: account, settings: settings, listing: Cached[[]Server]{minInterval: minPollInterval}}
	p.projects[secrets.Cluster] = opened
	return opened, nil
}

func (p *project) owns(s Server) bool { return p.owner.Owns(s.Labels) }

// applyLabels fills in the name, pool and role of one of the cluster's servers from
// its labels. The name is also the node's, so it must not change when the server is
// renamed in the cloud.
func (p *project) applyLabels(s *Server) {
	present := s.Name
	if p.owns(*s) {
		s.Name, s.Pool, s.Role = cmp.Or(s.Labels[nameLabel], s.Name), s.Labels[poolLabel], events.Role(s.Labels[roleLabel])
	}
	// A cloud controller gives a Node all of these, and its kubelet then asks for a certificate that has them.
	if present != s.Name {
		s.Aliases = append(s.Aliases, strings.ToLower(present))
	}
	for _, a := range s.Addresses {
		if ip := a.Addr().String(); a.IsSingleIP() && ip != s.Address && ip != s.PrivateAddress && !slices.Contains(s.Aliases, ip) {
			s.Aliases = append(s.Aliases, ip)
		}
	}
}

// Observe implements [service.Provider].
func (p *Provider) Observe(ctx context.Context, secrets service.Secrets, ask events.CloudRequested) (events.CloudObserved, error) {
	project, err := p.open(secrets, ask.Cloud)
	if err != nil {
		return events.CloudObserved{}, err
	}
	seen, err := project.observe(ctx, ask)
	return seen, project.Explain(err)
}

// A work is one step in a project.
type work struct {
	*project
	manifest desired.Cluster
	order    events.Order
	say      func(string)
}

// Do implements [service.Provider].
func (p *Provider) Do(ctx context.Context, secrets service.Secrets, step *grant.Step) error {
	project, err := p.open(secrets, step.Run.Manifest.Cloud)
	if err != nil {
		return err
	}
	w := &work{project, step.Run.Manifest, *step.Order, dropRepeats(step.Say)}
	ctx = rest.WaitOnRateLimit(ctx, w.say)
	switch step.Step {
	case events.SetUpCloud:
		err = w.setUp(ctx, false)
	case events.MarkLeftovers:
		err = w.markLeftovers(ctx)
	case events.TearDownCloud:
		err = w.tearDown(ctx)
	case events.CreateServer:
		err = w.createServer(ctx)
	case events.DeleteServer:
		err = w.deleteServer(ctx)
	case events.SetMembers:
		err = w.setMembers(ctx, w.order.Add, w.order.Remove)
	default:
		err = grant.Unknown(step.Step)
	}
	return project.Explain(err)
}

func (w *work) setMembers(ctx context.Context, add, remove []events.Backend) error {
	if !w.settings.HasBalancer() {
		return Permanent("name it in the cloud's section", "the manifest names no load balancer")
	}
	want := Members{Port: cmp.Or(w.manifest.Endpoint.Port, APIPort), Add: add, Remove: remove}
	return w.await(ctx, func() (string, error) { return w.Reconcile(ctx, want) })
}

// dropRepeats drops a line that was said before: a wait must not fill the log.
func dropRepeats(say func(string)) func(string) {
	var said sync.Map
	return func(line string) {
		if _, again := said.LoadOrStore(line, true); !again {
			say(line)
		}
	}
}
