package run

import (
	"slices"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/machines/internal/drift"
	"github.com/pawl/pawl/machines/internal/facts"
)

// A pool is rolled by way of a spare: one more server, number 0, joins first and is removed last.
// In between, the others are replaced under their own names. The cloud shows how far that has
// come, so a run with no log goes on from the same place.

// A roll is what is left of that for one pool.
type roll struct {
	pool desired.Pool
	// spare is nil while there is none.
	spare *facts.Node
	// stale have yet to be condemned, leaving have been, and renewed have their pool's type and image.
	stale, leaving, renewed []*facts.Node
}

func (d *decision) survey(pool desired.Pool) roll {
	r := roll{pool: pool}
	for _, n := range facts.Filter(d.Nodes, func(n *facts.Node) bool { return n.Pool == pool.Name && n.State != events.Removed }) {
		switch {
		case n.Host.Name == d.SpareOf(pool).Name:
			r.spare = n
		case n.Consent != "":
			r.leaving = append(r.leaving, n)
		case n.Unlisted || d.Spares(n):
		case n.Stale() || d.halfReplaced(n):
			r.stale = append(r.stale, n)
		default:
			r.renewed = append(r.renewed, n)
		}
	}
	return r
}

// halfReplaced reports whether an earlier run got as far as a node's drain, and its server is gone.
func (d *decision) halfReplaced(n *facts.Node) bool {
	drained := n.Turn.Operation == events.Remove || d.AccountedFor(n) && slices.Contains(d.Cluster.Last.Cordoned, n.Name())
	return n.Absent && drained && !n.Tried(events.CreateServer)
}

// listSpares comes before preflight, which then looks at them as at any node.
func (d *decision) listSpares() {
	for _, pool := range d.PoolsToRoll() {
		r, role := d.survey(pool), events.Worker
		if pool.ControlPlane {
			role = events.ControlPlane
		}
		spare := events.Declaration{Role: role, Host: d.SpareOf(pool), Pool: pool.Name, Zone: append(slices.Clip(pool.Zones), "")[0]}
		switch {
		case r.spare == nil && r.stale != nil:
			spare.ID = d.newID(events.PlaceIn(&d.Manifest, spare.Host))
		case r.spare != nil && r.spare.Unlisted && r.spare.Consent == "" && (r.stale != nil || r.spare.IsStray() || r.spare.InTurn()):
			spare.ID = r.spare.ID
		default:
			continue
		}
		d.declare(spare)
	}
}

// spoiltSpares names those that would stop preflight: one that is lost, or is outdated itself and never joined.
// The pool's consent is to their replacement too.
func (d *decision) spoiltSpares() (names []string) {
	for _, pool := range d.PoolsToRoll() {
		if n := d.survey(pool).spare; n != nil && !n.Unlisted && (n.Stale() && !n.Member() || n.LockedOut() || n.Absent && n.Server.ID != "" && !n.Answers()) {
			names = append(names, n.Host.Name)
		}
	}
	return names
}

// rollPools condemns the nodes whose turn has come.
func (d *decision) rollPools() facts.Blockers {
	if d.PoolsToRoll() == nil {
		return nil
	}
	switch {
	case d.CloudFault() != nil: // only the cloud can say which servers are left
		return d.CloudFault()
	case !d.Cluster.Last.API.OK: // the plan says what to wait for
		return nil
	}
	d.listSpares()
	return facts.Each(d.PoolsToRoll(), func(pool desired.Pool) facts.Blockers { return d.advance(d.survey(pool)) })
}

func (d *decision) advance(r roll) facts.Blockers {
	condemn := func(n *facts.Node) facts.Blockers {
		if n.Tried(events.CreateServer) {
			return facts.Block(facts.Unfit, n, "server", "its new server has %s too", n.Server.Outdated).Fix("in the pool, name the type and the image as the cloud does")
		}
		return d.condemn(n, events.ByReplace, events.Sighting{})
	}
	begun := func(n *facts.Node) bool { return n.Turn.Operation == events.Remove || n.Absent }

	switch spare := r.spare; {
	case d.full():
	case slices.ContainsFunc(r.stale, begun):
		return facts.Each(facts.Filter(r.stale, begun), condemn)
	case r.leaving != nil || spare != nil && spare.Consent != "":
	case d.unbalanced(r) != nil:
		return d.unbalanced(r)
	case r.stale == nil && (!slices.ContainsFunc(r.renewed, d.unready) || spare != nil && spare.Turn.Operation == events.Remove):
		return d.dismiss(r)
	case r.stale == nil || slices.ContainsFunc(r.renewed, d.unready):
	case spare.Stale() || d.halfReplaced(spare):
		return condemn(spare)
	case !d.unready(spare):
		batch := 1
		if !r.pool.ControlPlane {
			batch = d.Budget(d.BudgetGroup(spare))
		}
		// Those that are out of service go first, since they count against the budget.
		next := slices.Concat(facts.Filter(r.stale, d.Unavailable), slices.DeleteFunc(r.stale, d.Unavailable))
		return facts.Each(next[:min(len(next), batch)], condemn)
	}
	return nil
}

// unready reports whether a node has yet to be shown able to take another's work.
func (d *decision) unready(n *facts.Node) bool {
	return !n.Member() || n.State == events.Joined || !n.Fresh() || n.Step != nil || !d.Verified(n) || n.IsPlane() && !d.HasMember(n)
}

// unbalanced is nil unless a new control plane is ready, and the load balancer does not yet send to it.
func (d *decision) unbalanced(r roll) facts.Blockers {
	balancer, staying := d.Cloud.Last.Balancer, r.renewed
	if balancer == nil || !r.pool.ControlPlane || r.spare == nil || r.spare.Unlisted {
		return nil
	} else if r.stale != nil {
		staying = append(slices.Clip(staying), r.spare)
	}
	return d.Unwaived(facts.Each(staying, func(n *facts.Node) facts.Blockers {
		sends := slices.ContainsFunc(balancer.Members, func(m events.Backend) bool { return m.Health.OK && drift.Backend(n).Is(m) })
		return facts.Block(facts.Temporary, n, "endpoint", "the load balancer does not count it as healthy yet").Fix("wait").InCloud().If(!sends && !d.unready(n))
	}))
}

// dismiss takes the spare out, or what an earlier run left of it.
func (d *decision) dismiss(r roll) facts.Blockers {
	spare, name := r.spare, d.SpareOf(r.pool).Name
	switch {
	case spare == nil && d.Cluster.Last.Sighting(name).Name != "":
		return d.spend(events.ByPrune, []string{name})
	case spare == nil || spare.Unlisted || spare.Step != nil:
		return nil
	}
	d.say(nil, events.NodesDropped{Nodes: []string{spare.ID}})
	if spare.Server.ID == "" && d.UnknownToCluster(spare) {
		return nil
	}
	return d.condemn(spare, events.ByPrune, events.Sighting{})
}

// unrolled keeps a run from being done while a pool that it was to roll has an old server, or the spare.
func (d *decision) unrolled() facts.Blockers {
	return facts.Each(d.PoolsToRoll(), func(pool desired.Pool) facts.Blockers {
		r := d.survey(pool)
		return facts.Block(facts.Temporary, nil, "replace", "pool %s has yet to be rolled to its end", pool.Name).
			Fix("repair its nodes, and run the same command again").If(r.stale != nil || r.spare != nil && !r.spare.Unlisted)
	})
}
