package controller

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/events/stream"
	"github.com/pawl/pawl/machines/rollouts"
)

// A board is where the clusters' drivers post their standings, and the fleet's its orders. None of it
// is stored: each follows from its own log, so a new controller arrives at the same board.
type board struct {
	mu        sync.Mutex
	standings rollouts.Standings
	orders    map[string]order
	// awaited are the clusters that had a log as the term began, and have yet to post. It is nil until they are listed.
	awaited map[string]bool
	changed func()
}

// An order has its change's text, unless the store has lost that.
type order struct {
	rollouts.Order
	change desired.Overlay
}

func (b *board) list(clusters []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.awaited == nil {
		b.awaited = map[string]bool{}
		for _, cluster := range clusters {
			b.awaited[cluster] = true
		}
		maps.DeleteFunc(b.awaited, func(cluster string, _ bool) bool { _, posted := b.standings[cluster]; return posted })
		b.changed()
	}
}

func (b *board) post(cluster string, standing rollouts.Standing) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if before, posted := b.standings[cluster]; !posted || !reflect.DeepEqual(before, standing) {
		b.standings[cluster] = standing
		delete(b.awaited, cluster)
		b.changed()
	}
}

// doubt takes back all but a cluster's labels, while its driver is not at work.
func (b *board) doubt(cluster string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if before, posted := b.standings[cluster]; posted && !before.Unread {
		b.standings[cluster] = rollouts.Standing{Listed: before.Listed, Labels: before.Labels, Busy: "its log is being read again"}
	}
}

// drop forgets a cluster that has no log. A rollout that has started on it must hear of that.
func (b *board) drop(cluster string) {
	const gone = "it has no log"
	if id := b.order(cluster).ID; id != "" {
		b.post(cluster, rollouts.Standing{Busy: gone, Order: id, Trouble: gone})
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.standings, cluster)
	delete(b.awaited, cluster)
	b.changed()
}

// read returns the standings, in which a cluster that has yet to post is unread, and whether there is none such.
func (b *board) read() (standings rollouts.Standings, complete bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	standings = maps.Clone(b.standings)
	for cluster := range b.awaited {
		standings[cluster] = rollouts.Standing{Unread: true, Busy: "its log has not been read yet"}
	}
	return standings, b.awaited != nil && len(b.awaited) == 0
}

func (b *board) order(cluster string) order {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.orders[cluster]
}

// issue replaces the orders, and returns the clusters that have a new one.
func (b *board) issue(orders map[string]order) []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	before := b.orders
	b.orders = orders
	return slices.DeleteFunc(slices.Collect(maps.Keys(orders)), func(cluster string) bool { return orders[cluster] == before[cluster] })
}

// followOrder posts the cluster's standing, and queues the run that a rollout has asked for. An operator's request goes first.
func (s *session) followOrder(ctx context.Context) {
	o, now := s.fleet.board.order(s.cluster), time.Now()
	if o.ID != "" && o.change == "" {
		const lost = "the store has lost the text of the change: apply the same rollout again"
		standing := s.state.Standing(now, rollouts.Order{}, "", s.health)
		standing.Order, standing.Trouble = o.ID, lost
		s.fleet.board.post(s.cluster, standing)
		return
	}
	s.fleet.board.post(s.cluster, s.state.Standing(now, o.Order, o.change, s.health))
	if waiting, _ := s.next(s.state.Answered); waiting != nil {
		return
	}
	if request := s.state.Request(now, o.Order, o.change); request != nil {
		s.add(stream.Own(events.Event{ID: o.ID, Source: events.CLI, Cluster: s.cluster, Data: request}))
	} else if s.surveyDue {
		s.surveyDue = false
		s.watch(ctx)
	}
}

// withdraws reports whether a request is a rollout's that would not be made now. While it was queued or vetted, the
// rollout may have stopped, the cluster been paused, or another manifest come in force.
func (s *session) withdraws(request stream.Input) bool {
	o := s.fleet.board.order(s.cluster)
	if !request.IsOwn() || o.ID == request.ID && reflect.DeepEqual(request.Data, s.state.Request(time.Now(), o.Order, o.change)) {
		return false
	}
	if s.activeSurvey.isFor(request.ID) {
		s.cancelSurvey()
	}
	if s.finishedSurvey.isFor(request.ID) {
		s.finishedSurvey = nil
	}
	return true
}
