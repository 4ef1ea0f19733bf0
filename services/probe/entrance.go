package probe

import (
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/pawl/pawl/events"
)

const (
	// entranceLife is how long a control plane's credentials are kept after it gave them.
	entranceLife = time.Minute
	// hedgeAfter is how long a control plane has to answer before the next is asked too.
	hedgeAfter = 500 * time.Millisecond
)

// An entrance is a control plane through which the API has just answered. Its inspection has the
// credentials, so that a round which is about other hosts need not inspect it again.
type entrance struct {
	id    string
	epoch int64
	*inspection
}

// entrances has the last of each cluster.
type entrances struct{ byCluster sync.Map }

func (all *entrances) keep(cluster string, e *entrance) {
	all.byCluster.Store(cluster, e)
	time.AfterFunc(entranceLife, func() { all.byCluster.CompareAndDelete(cluster, e) })
}

// recall returns the entrance, and its control plane as the request names it. Preflight trusts none.
func (all *entrances) recall(cluster string, ask events.ProbeRequested) (*entrance, events.Target) {
	if last, ok := all.byCluster.Load(cluster); ok {
		e := last.(*entrance)
		i := slices.IndexFunc(ask.Planes, func(t events.Target) bool { return t.ID == e.id })
		if i >= 0 && ask.UnderWay && e.ca() == ask.CA && e.epoch == ask.Epoch && !isTarget(ask, e.id) {
			return e, ask.Planes[i]
		}
	}
	return nil, events.Target{}
}

func isTarget(ask events.ProbeRequested, id string) bool {
	return slices.ContainsFunc(ask.Targets, func(t events.Target) bool { return t.ID == id })
}

// firstSuccess asks control planes in turn, and does not wait long for one that may be dead.
// If all fail, it prefers the failure of one that holds the cluster.
func firstSuccess[T any](r *round, planes []*plane, try func(*plane) (T, error)) (T, error) {
	type answer struct {
		value    T
		err      error
		recalled bool
	}
	answers := make(chan answer, len(planes))
	var failure *answer
	for asked, heard := 0, 0; heard < len(planes); {
		var hedge <-chan time.Time
		if asked < len(planes) {
			pl := planes[asked]
			r.running.Go(func() {
				value, err := try(pl)
				answers <- answer{value, err, pl.recalled}
			})
			asked, hedge = asked+1, time.After(hedgeAfter)
		}
		select {
		case <-hedge:
		case a := <-answers:
			if heard++; a.err == nil {
				return a.value, nil
			} else if !a.recalled && (failure == nil || !errors.Is(a.err, errNoCluster)) {
				failure = &a
			}
		}
	}
	if failure == nil {
		failure = &answer{err: errNoCluster}
	}
	return failure.value, failure.err
}

var errNoCluster = errors.New("no control plane that answers holds the cluster")
