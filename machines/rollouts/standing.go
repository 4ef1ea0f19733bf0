package rollouts

import (
	"strconv"
	"strings"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// An Order is what a rollout wants of one cluster.
type Order struct {
	// ID is that of the request. A cluster's log answers it once.
	ID, Rollout string
	// Change is the digest of its text.
	Change  string
	Timeout desired.Duration
	Actor   events.Actor
	Reason  string
	// Due is set if the request is to be made. Without it the cluster is only watched.
	Due bool
	// Settled is set once the cluster has had the change, or has failed at it.
	Settled bool
}

const orderPrefix = events.Fleet + "/"

// IsOrder reports whether a request's id is that of an [Order].
func IsOrder(id string) bool { return strings.HasPrefix(id, orderPrefix) }

// A Standing is how a cluster is doing, by its own log and the latest look at it. The zero value, unknown, lets nothing start.
type Standing struct {
	// Listed is set if it has a manifest in force, and Unread if its log cannot be read.
	Listed, Unread bool
	Labels         map[string]string
	// Busy says why no run may be asked of it now. Unfit says why one should not be, unless an operator retries.
	Busy, Unfit string
	// Checked is when the latest look began, if that found it healthy and no run has changed it since.
	Checked time.Time
	// TroubledAt is when its log last showed something wrong.
	TroubledAt time.Time

	// Order is the id of the one that the rest is about.
	Order string
	// Changed is set if a run has brought the change to the whole cluster.
	Changed bool
	// Trouble says what has gone wrong.
	Trouble string
}

// Standings are by the clusters' names.
type Standings map[string]Standing

// Orders returns one for each cluster that a rollout has started on and still watches.
func (f *Fleet) Orders() map[string]Order {
	orders := map[string]Order{}
	for _, r := range f.rollouts {
		if !r.active() {
			continue
		}
		w, _ := r.current()
		for _, m := range w.members {
			if m.state != events.RolloutPending {
				orders[m.name] = Order{
					ID: r.orderID(m), Rollout: r.Rollout, Change: r.Change, Timeout: r.Timeout, Actor: r.Actor, Reason: r.Reason,
					Due: m.state == events.RolloutRolling && r.state == events.RolloutRolling, Settled: m.state != events.RolloutRolling,
				}
			}
		}
	}
	return orders
}

func (r *rollout) orderID(m *member) string {
	return orderPrefix + r.Rollout + "/" + r.id + "/" + strconv.Itoa(m.tries)
}

// of returns a member's standing, or the zero one if that is not about its order.
func (s Standings) of(r *rollout, m *member) Standing {
	if standing := s[m.name]; standing.Order == r.orderID(m) {
		return standing
	}
	return Standing{}
}

func (s Standing) well() bool { return s.Changed && s.Trouble == "" && !s.Checked.IsZero() }

// hindrance says why a member that is pending cannot be started on.
func (s Standings) hindrance(m *member) string {
	switch standing, known := s[m.name]; {
	case !known:
		return "its log has not been read yet"
	case standing.Busy != "" || m.retried:
		return standing.Busy
	default:
		return standing.Unfit
	}
}
