package probe

import (
	"context"
	"errors"
	"fmt"
	"net"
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
	// api is the round's access to the API, through the first control plane that works.
	api     func() apiAccess
	flannel func() (bool, error)
	dns     func() (dnsView, error)
	// neighbours are the nodes that a new one must reach.
	neighbours func() ([]neighbour, error)
	// documents are the settings that the cluster has stored.
	documents func() (kube.Documents, error)
	secrets   secretComparer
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
}

// An apiAccess is a connection to the API. The fields that are set are usable even if err is not nil.
type apiAccess struct {
	// kubeconfig has the cluster's CA and the administrator's credentials.
	kubeconfig []byte
	ca         string
	// host and ip are those of the control plane that it goes through.
	host    *ssh.Host
	ip      string
	client  *kube.Client
	version desired.Version
	err     error
}

func (p *prober) newRound(ctx context.Context, cluster string, ask events.ProbeRequested) *round {
	r := &round{pool: p.pools.For(cluster), ask: ask, planes: map[string]*plane{}}
	ctx, r.cancel = context.WithCancel(ctx)
	for _, t := range ask.Planes {
		pl := &plane{target: t, inspect: sync.OnceValues(func() (*inspection, error) { return r.inspect(ctx, t) })}
		pl.api = sync.OnceValue(func() apiAccess { return r.openAPI(ctx, pl) })
		pl.etcd = sync.OnceValue(func() etcdView { return r.viewEtcd(ctx, pl) })
		r.planes[t.ID] = pl
	}
	r.api = sync.OnceValue(func() apiAccess {
		e, err := firstSuccess(r, func(pl *plane) (apiAccess, error) { return pl.api(), pl.api().err })
		e.err = err
		return e
	})
	r.restored, r.restoring = sync.OnceValue(r.restoredEtcd), sync.OnceValue(r.restoreUnfinished)
	r.hostKeys = sync.OnceValue(func() keyRecord { return r.readHostKeys(ctx) })
	r.documents = sync.OnceValues(func() (kube.Documents, error) { return r.readDocuments(ctx) })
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

func (r *round) close() {
	r.cancel()
	r.running.Wait()
	for _, pl := range r.planes {
		if client := pl.api().client; client != nil {
			client.Close()
		}
	}
}

// firstSuccess asks every control plane at once and returns the first success, so
// that a dead one delays nothing. If all fail, it prefers the failure of one
// that holds the cluster.
func firstSuccess[T any](r *round, try func(*plane) (T, error)) (T, error) {
	type answer struct {
		value T
		err   error
	}
	answers := make(chan answer, len(r.planes))
	for _, pl := range r.planes {
		r.running.Go(func() {
			value, err := try(pl)
			answers <- answer{value, err}
		})
	}
	chosen := answer{err: errNoCluster}
	for i := range len(r.planes) {
		if a := <-answers; i == 0 || !errors.Is(a.err, errNoCluster) {
			chosen = a
		}
		if chosen.err == nil {
			break
		}
	}
	return chosen.value, chosen.err
}

var errNoCluster = errors.New("no control plane that answers holds the cluster")

// openAPI tries a control plane's own API server.
func (r *round) openAPI(ctx context.Context, pl *plane) apiAccess {
	in, err := r.inspectMember(pl)
	if err != nil {
		return apiAccess{err: err}
	}
	e := apiAccess{kubeconfig: in.files[kube.AdminConf], ca: in.ca(), host: in.host, ip: in.facts(pl.target).IP}
	e.client, e.err = kube.Open(e.kubeconfig, net.JoinHostPort(e.ip, kube.APIPort), in.host.Dial)
	if e.err != nil {
		return apiAccess{err: e.err}
	}
	e.err = withCheckTimeout(ctx, func(ctx context.Context) error {
		if err := e.client.Ready(ctx); err != nil {
			return err
		}
		running, err := e.client.Version(ctx)
		e.version = version(running)
		return err
	})
	if e.err != nil {
		e.err = fmt.Errorf("the API server on %s is not ready: %w", pl.target.Name(), in.explainExpiry(e.err, apiNeeds...))
	}
	return e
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
