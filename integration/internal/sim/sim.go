// Package sim runs the real machines against a model of the world, on a virtual
// clock, and judges what they do by what is true in the model.
//
// A [World] is the model, and needs nothing else of this package. A [Transcript]
// follows a script, and [Run] draws one from a seed. docs/simulation.md is the manual.
package sim

import (
	"slices"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

const (
	// forever is longer than any run can last.
	forever = 24 * time.Hour
	// maxTurns tells a run that is long from one that spins.
	maxTurns = 5000
)

// A sim is pawl at work on a world. In each turn every service, job and controller
// does what is due, and when nothing is, the clock skips to what is next.
type sim struct {
	*World
	operators []*operator
	running   []running
	weather   weather
	// served tells that controllers vet manifests, and hasty that a replay skips JSON.
	served, hasty, snapshots bool
	// approvesAll tells that each run is planned and approved, as from the command line with -y.
	approvesAll bool
	// reportsUnasked has evidence come from a step's end and from a watch too.
	reportsUnasked bool
	// hostile is nil if the real planner works alone.
	hostile *hostile
	// everPaused tells that some log has had a pause, and everWaived a rotation with a waiver.
	everPaused, everWaived bool
	// shifted is when a fault last came or went that is no one host's.
	shifted time.Time
	// watch sees each event as it is logged.
	watch func(*operator, events.Event)
	// ids numbers the inputs and the stores.
	ids int

	// manifest, options and timeout go with each run that is submitted.
	manifest desired.Cluster
	options  events.Options
	timeout  time.Duration
}

// running is a job that has not ended, and when its next phase is due.
type running struct {
	*Job
	by  *operator
	due time.Time
}

func newSim() *sim {
	return &sim{
		World: NewWorld(time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)),
		manifest: desired.Cluster{
			Name: clusterName, Kubernetes: desired.Version{Major: 1, Minor: 34, Patch: 3},
			Endpoint: desired.Endpoint{Host: BalancerHost},
		},
	}
}

// pass takes turns until all is quiet or the time is up.
func (s *sim) pass(d time.Duration) {
	end := s.now.Add(d)
	for range maxTurns {
		if !s.step(end) {
			return
		}
	}
	fail(Stuck, "still busy after %d turns", maxTurns)
}

// step takes a turn or skips to the next, unless that would be after end.
func (s *sim) step(end time.Time) bool {
	if s.turn() {
		s.now = s.now.Add(s.weather.pace())
		return true
	}
	next := s.next()
	if next.IsZero() || next.After(end) {
		return false
	}
	s.now = next
	return true
}

func (s *sim) turn() (busy bool) {
	busy = s.doChores()
	for _, o := range s.operators {
		busy = o.serve() || busy
	}
	for i := range s.running {
		if r := &s.running[i]; !r.ended() && !r.held && !r.due.After(s.now) {
			s.advance(r)
			busy = true
		}
	}
	s.running = slices.DeleteFunc(s.running, func(r running) bool {
		if r.ended() {
			r.by.conclude(r.Job)
		}
		return r.ended()
	})
	for _, o := range s.operators {
		busy = o.control() || busy
	}
	return busy
}

func (s *sim) advance(r *running) {
	if r.Step == events.Lock {
		s.renewLocks() // nothing else looks at renewals, so they need no timer
	}
	r.by.watchPhase(r.Job)
	r.due = s.now.Add(r.delay)
}

// rival is an owner that is alive, and has no part in the simulation.
var rival = owner{store: "elsewhere", run: "rival"}

func (s *sim) renewLocks() {
	for _, o := range s.operators {
		if r := o.state.Renewal(); r != nil && !o.frozen() {
			s.Renew(o.store, *r)
		}
	}
	for _, h := range s.hosts {
		if h.owner == rival {
			h.renewals++
		}
	}
}

// next returns when something is next due, or zero if nothing ever is.
func (s *sim) next() (first time.Time) {
	for _, c := range s.chores {
		first = sooner(first, c.due)
	}
	for _, r := range s.running {
		if !r.held {
			first = sooner(first, r.due)
		}
	}
	for _, o := range s.operators {
		first = sooner(first, o.next())
	}
	return first
}

// sooner takes a zero time for never.
func sooner(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
