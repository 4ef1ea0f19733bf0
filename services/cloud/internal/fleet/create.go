package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// lostCreateWait is how long a server may take to be listed after a create whose reply was lost.
const lostCreateWait = 5 * time.Second

func (w *work) createServer(ctx context.Context) error {
	i := slices.IndexFunc(w.manifest.Pools, func(p desired.Pool) bool { return p.Name == w.order.Pool })
	if i < 0 || w.settings.ID == "" {
		return Permanent("apply again", "the manifest has no pool %q, or no cloud.id", w.order.Pool)
	}
	id, err := w.findExisting(ctx, 0)
	if err == nil && id == "" {
		id, err = w.create(ctx, w.manifest.Pools[i])
	}
	if err != nil {
		return err
	}
	err = w.watch(ctx, func(listing []Server) (string, error) { return w.awaitedForBoot(ctx, listing, id) })
	if err != nil || !w.manifest.Pools[i].FloatingIP {
		return err
	}
	return w.setUp(ctx, true)
}

// findExisting returns the id of the cluster's server with the ordered name, or "" if none
// appears within the given time.
func (w *work) findExisting(ctx context.Context, within time.Duration) (id string, err error) {
	deadline := time.Now().Add(within)
	err = w.watch(ctx, func(listing []Server) (string, error) {
		named := slices.DeleteFunc(slices.Clone(listing), func(s Server) bool { return s.Name != w.order.Name })
		switch {
		case slices.ContainsFunc(named, func(s Server) bool { return s.Status == events.ServerDeleting }):
			return "the old server " + w.order.Name + " to go", nil
		case len(named) > 1:
			return "", Permanent("delete all but one", "%d servers are named %s: %s", len(named), w.order.Name, ids(named))
		case len(named) == 1 && !w.owns(named[0]):
			return "", w.nameTaken()
		case len(named) == 1:
			id = named[0].ID
		case time.Now().Before(deadline):
			return "the cloud to show whether it created " + w.order.Name, nil
		}
		return "", nil
	})
	return id, err
}

// create sends the request only once. In a cloud where names may repeat, a retry would create
// a second server.
func (w *work) create(ctx context.Context, pool desired.Pool) (string, error) {
	role := events.Worker
	if pool.ControlPlane {
		role = events.ControlPlane
	}
	labels := w.owner.Labels()
	labels[poolLabel], labels[roleLabel], labels[nameLabel] = pool.Name, string(role), w.order.Name
	create, err := w.Prepare(ctx, Spec{Name: w.order.Name, Zone: w.order.Zone, Pool: pool, Labels: labels})
	if err != nil {
		return "", err
	}
	id, err := create(ctx)
	err = w.Explain(err)
	switch {
	case errors.Is(err, ErrNameTaken):
		id, err = w.findExisting(ctx, 0)
		if id == "" && err == nil {
			err = w.nameTaken()
		}
	case isTransient(err):
		lost := &events.Fault{Kind: events.Uncertain, Message: fmt.Sprintf("creating %s: %v", w.order.Name, err), Fix: "apply again, which looks for the server first"}
		id, err = w.findExisting(ctx, lostCreateWait)
		if id == "" && (err == nil || isTransient(err)) {
			err = lost
		}
	}
	return id, err
}

func (w *work) nameTaken() error {
	return Permanent("rename that server or the pool", "the name %s belongs to a server that is not this cluster's", w.order.Name)
}

// awaitedForBoot says what a new server is still waiting for, or returns "" once it runs.
func (w *work) awaitedForBoot(ctx context.Context, listing []Server, id string) (string, error) {
	awaited := "server " + w.order.Name + " to run"
	s, err := w.find(ctx, listing, id)
	if err == nil && s != nil && s.stoppedOrDetached() {
		// It may be between two of the cloud's jobs, or the last may just have ended.
		if busy, err := w.Busy(ctx, id); busy || err != nil {
			return awaited, err
		}
		s, err = w.Get(ctx, id)
	}
	const fix = "remove the cause in the cloud, then delete the server or name it in --replace"
	switch {
	case err != nil:
		return "", err
	case s == nil:
		return "", Permanent("see why in the cloud's own log, then apply again", "server %s (%s) vanished before it ran", w.order.Name, id)
	case s.Status == events.ServerStarting:
		return awaited, nil
	case s.Status != events.ServerRunning:
		return "", Permanent(fix, "%s", s.describeStatus())
	case s.Outside:
		return "", Permanent(fix, "server %s (%s) is not in the manifest's network", s.Name, id)
	}
	return "", nil
}

// stoppedOrDetached reports whether the server is off, or runs outside the manifest's network.
func (s Server) stoppedOrDetached() bool {
	return s.Status == events.ServerStopped || s.Status == events.ServerRunning && s.Outside
}

func (s Server) describeStatus() string {
	return strings.TrimSuffix(fmt.Sprintf("server %s (%s) is %s: %s", s.Name, s.ID, s.Status, s.Reason), ": ")
}

func ids(servers []Server) string {
	list := make([]string, len(servers))
	for i, s := range servers {
		list[i] = s.ID
	}
	return strings.Join(list, ", ")
}
