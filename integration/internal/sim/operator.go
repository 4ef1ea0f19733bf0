package sim

import (
	"strconv"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines/rollouts"
)

// An operator is one installation of pawl: a log, a controller and the services
// around it. Two operators share nothing but the world.
type operator struct {
	// order is what a staged rollout wants of the cluster.
	order rollouts.Order
	*sim
	controller
	services
	record
	approvals
	// title tells its lines in a trace from the first operator's.
	title string
	// store names the log, and is new when that is lost.
	store string
	// thaws is when a process that was frozen goes on.
	thaws time.Time
}

func (s *sim) newOperator() *operator {
	o := &operator{sim: s, approvals: approvals{sent: map[string]*shownPlan{}}}
	if len(s.operators) > 0 {
		o.title = "(" + strconv.Itoa(len(s.operators)+1) + ") "
	}
	s.operators = append(s.operators, o)
	o.loseLog()
	return o
}

func (s *sim) newID(prefix string) string {
	s.ids++
	return prefix + strconv.Itoa(s.ids)
}

// wish publishes an operator's word.
func (o *operator) wish(word events.Data) {
	id := o.newID("wish-")
	if o.order.Due && !o.state.Answered(o.order.ID) {
		id = o.order.ID
	}
	o.wishes = append(o.wishes, letter{events.Event{ID: id, Source: events.CLI, Cluster: clusterName, Data: word}, o.now})
}

// run submits the manifest and returns how the run ends.
func (o *operator) run(goal events.Goal) events.Result {
	o.submit(goal)
	o.pass(forever)
	return o.result
}

func (o *operator) frozen() bool { return o.thaws.After(o.now) }

// next returns when the operator next has something to do, or zero.
func (o *operator) next() time.Time {
	first := sooner(sooner(o.wake, o.look.due), sooner(o.inbox.next(), o.outbox.next()))
	if len(o.wishes) > 0 {
		first = sooner(first, o.wishes[0].due)
	}
	if !first.IsZero() && first.Before(o.thaws) {
		return o.thaws
	}
	return first
}

// kill ends pawl's process. The log, and the jobs on hosts, outlive it.
func (o *operator) kill() {
	o.stopServices()
	o.outbox = nil
	o.restartController()
}

// loseLog starts again with an empty store.
func (o *operator) loseLog() {
	o.stopServices()
	o.store, o.controller, o.outbox = o.newID("store-"), newController(o.manifest.Name), nil
	o.record = record{byNode: map[string]*host{}, answered: map[*host]bool{}, shown: map[string]time.Time{}, lives: map[string]life{}, groups: map[*host]string{}}
}
