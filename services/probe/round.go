package probe

import (
	"context"
	"fmt"
	"net"
	"slices"
	"sync"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/internal/kube"
	"github.com/pawl/pawl/services/internal/ssh"
)

// A round answers one request. It looks at each control plane once, however
// many of its answers depend on that.
type round struct {
	pool   *ssh.Pool
	ask    events.ProbeRequested
	planes map[string]*plane
	// inTurn has the same planes, and first those that the round inspects anyway. ways has the last entrance before them.
	inTurn, ways []*plane
	// api is the round's access to the API, through the first control plane that works.
	api     func() apiAccess
	flannel func() (bool, error)
	dns     func() (dnsView, error)
	// neighbours are the nodes that a new one must reach.
	neighbours func() ([]neighbour, error)
	secrets    secretComparer
	// unexpanded is the request's Wanted as it came. That of ask may have secrets in it.
	unexpanded *events.Wanted
	// hostKeys is the cluster's record of SSH keys.
	hostKeys func() keyRecord
	// requests are the pending ones for kubelets' serving certificates.
	requests func() ([]kube.Request, error)
	// restored is etcd as the control planes of the latest lineage see it. restoring reports
	// whether their restore is unfinished.
	restored  func() etcdView
	restoring func() bool

	cancel  context.CancelFunc
	running sync.WaitGroup
}

// A plane is one control plane's part in a round.
type plane struct {
	target  events.Target
	inspect func() (*inspection, error)
	api     func() apiAccess
	etcd    func() etcdView
	// recalled is set if its inspection is an earlier round's.
	recalled bool
	// client is set once api has opened one.
	client *kube.Client
}

// An apiAccess is a connection to the API. With an error it has no client, and the other fields that are set are usable.
type apiAccess struct {
	// kubeconfig has the cluster's CA and the administrator's credentials.
	kubeconfig []byte
	ca         string
	// These are of the control plane that it goes through. applied is the digest of its copy of the manifest.
	via         events.Target
	host        *ssh.Host
	ip, applied string
	client      *kube.Client
	version     desired.Version
	err         error
}

func (p *prober) newRound(ctx context.Context, cluster string, ask events.ProbeRequested) *round {
	r := &round{pool: p.pools.For(cluster), ask: p.expand(cluster, ask), unexpanded: ask.Wanted, planes: map[string]*plane{}}
	ctx, r.cancel = context.WithCancel(ctx)
	for _, t := range ask.Planes {
		pl := r.newPlane(ctx, t, sync.OnceValues(func() (*inspection, error) { return r.inspect(ctx, t) }))
		if r.planes[t.ID] = pl; isTarget(ask, t.ID) {
			r.inTurn = slices.Insert(r.inTurn, 0, pl)
		} else {
			r.inTurn = append(r.inTurn, pl)
		}
	}
	if last, t := p.entrances.recall(cluster, ask); last != nil {
		r.ways = append(r.ways, r.newPlane(ctx, t, func() (*inspection, error) { return last.inspection, nil }))
		r.ways[0].recalled = true
	}
	r.ways = append(r.ways, r.inTurn...)
	r.api = sync.OnceValue(func() apiAccess { return p.enter(r, cluster) })
	r.restored, r.restoring = sync.OnceValue(r.restoredEtcd), sync.OnceValue(r.restoreUnfinished)
	r.hostKeys = sync.OnceValue(func() keyRecord { return r.readHostKeys(ctx) })
	r.secrets = p.compare(ctx, cluster, ask.Secrets)
	r.flannel = sync.OnceValues(func() (bool, error) { return r.findFlannel(ctx) })
	r.dns = sync.OnceValues(func() (dnsView, error) { return r.viewDNS(ctx) })
	r.neighbours = sync.OnceValues(func() ([]neighbour, error) { return r.findNeighbours(ctx) })
	r.requests = sync.OnceValues(func() ([]kube.Request, error) {
		ctx, cancel := context.WithTimeout(ctx, inspectTimeout)
		defer cancel()
		return r.api().client.PendingRequests(ctx)
	})
	return r
}

func (r *round) newPlane(ctx context.Context, t events.Target, inspect func() (*inspection, error)) *plane {
	pl := &plane{target: t, inspect: inspect}
	pl.api = sync.OnceValue(func() apiAccess { return r.openAPI(ctx, pl) })
	pl.etcd = sync.OnceValue(func() etcdView { return r.viewEtcd(ctx, pl) })
	return pl
}

func (r *round) close() {
	r.cancel()
	r.running.Wait()
	for _, pl := range r.ways {
		if pl.client != nil {
			pl.client.Close()
		}
	}
}

// enter opens the API through the first control plane that works.
func (p *prober) enter(r *round, cluster string) apiAccess {
	way, err := firstSuccess(r, r.ways, func(pl *plane) (*plane, error) { return pl, pl.api().err })
	if way == nil {
		return apiAccess{err: err}
	}
	if in, _ := way.inspect(); err == nil && !way.recalled { // the API has answered, so the inspection did not fail
		p.entrances.keep(cluster, &entrance{way.target.ID, r.ask.Epoch, in})
	}
	return way.api()
}

// openAPI tries a control plane's own API server.
func (r *round) openAPI(ctx context.Context, pl *plane) apiAccess {
	in, err := r.inspectMember(pl)
	if err != nil {
		return apiAccess{err: err}
	}
	a := apiAccess{kubeconfig: in.files[kube.AdminConf], ca: in.ca(), via: pl.target, host: in.host, ip: in.facts(pl.target).IP, applied: in.get("sections")}
	a.via.Host.PrivateAddress, a.via.Keys = a.ip, in.host.Keys()
	client, err := kube.Open(a.kubeconfig, net.JoinHostPort(a.ip, kube.APIPort), in.host.Dial)
	if err != nil {
		return apiAccess{err: err}
	}
	pl.client = client
	err = withCheckTimeout(ctx, func(ctx context.Context) error {
		if err := client.Ready(ctx); err != nil {
			return err
		}
		running, err := client.Version(ctx)
		a.version = kube.ParseVersion(running)
		return err
	})
	if err != nil {
		a.err = fmt.Errorf("the API server on %s is not ready: %w", pl.target.Name(), in.explainExpiry(err, apiNeeds...))
	} else {
		a.client = client
	}
	return a
}

// inspectMember returns the inspection of a control plane that holds the cluster.
func (r *round) inspectMember(pl *plane) (*inspection, error) {
	in, err := pl.inspect()
	switch {
	case err != nil:
		return nil, fmt.Errorf("%w: %w", errNoCluster, err)
	case in.files[kube.AdminConf] == nil, in.ca() == "", r.ask.CA != "" && in.ca() != r.ask.CA:
		return nil, errNoCluster
	case r.lineage(in, pl.target).Epoch < r.ask.Epoch:
		return nil, fmt.Errorf("%w: %s holds it as it was before a restore", errNoCluster, pl.target.Name())
	}
	return in, nil
}
