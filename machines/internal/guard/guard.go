// Package guard says what is allowed. It is the only way to a grant, and safety rests
// on it alone: a planner that proposes steps at random must do no harm.
//
// A rule sees a step's effects and never its name, and reads only current evidence.
// docs/architecture.md gives the reason for each rule and each exception.
package guard

import (
	"slices"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/machines/internal/facts"
)

// An Action is a step as the guard sees it.
type Action struct {
	// Title names it in a message.
	Title string
	// Node is zero for a step on the whole cluster. Via is the control plane through which it calls the API.
	Node, Via facts.Host
	Effects   events.Effects
	// Operation is the one that it is part of. Ahead has the effects of that
	// operation's change, if this step only leads up to it.
	Operation events.Step
	Ahead     events.Effects
	// Version and EtcdVersion are those that it installs or leads up to, and Prepared what a host must have been prepared with to join.
	Version, EtcdVersion desired.Version
	Prepared             string
	Addon                string
	// MachineDeployment is the one that it creates or upgrades.
	MachineDeployment string
	// Pass is the one of a rotation that it takes, or ends.
	Pass events.Rotation
	// Work is what the run's plan must have shown.
	Work []events.WorkItem
}

// A rule returns every reason why an action would break it.
type rule struct {
	name  string
	check func(claim) facts.Blockers
	// waivable is set if an operator may waive a check that it makes.
	waivable bool
}

// The first of the rules are about the run, and the others about the cluster.
var (
	runRules = []rule{
		{"pause", pause, false},
		{"owner", owner, false},
		{"approval", approval, false},
	}
	clusterRules = []rule{
		{"idle-host", idleHost, false},
		{"maintenance", maintenance, false},
		{"window", window, true},
		{"consent", consent, false},
		{"ownership", ownership, false},
		{"one-cluster", oneCluster, false},
		{"cloud", cloud, false},
		{"reach", reach, true},
		{"quorum", quorum, false},
		{"skew", skew, false},
		{"keys", keys, true},
		{"canary", canary, true},
		{"health", health, true},
		{"budget", budget, true},
		{"machines", machines, true},
		{"drained", drained, false},
	}
	rules = slices.Concat(runRules, clusterRules)
)

// A Permit is the guard's leave for one action.
type Permit struct {
	granted    bool
	exceptions []string
}

// Grant returns the event that starts the step. It panics unless [Check] made the permit.
func (p Permit) Grant(step events.StepRef) events.Data {
	if !p.granted {
		panic("a step was to start without a permit")
	}
	return events.StepStarted{StepRef: step, Exceptions: p.exceptions}
}

// Check asks every rule about an action, and counts the steps that are running as done.
// It returns a permit, or else every blocker.
func Check(known *facts.Evidence, next Action) (Permit, facts.Blockers) {
	exceptions, shut := claim{known, next}.try(rules)
	return Permit{granted: shut == nil, exceptions: exceptions}, shut
}

// Foresee returns what an action would wait for, once its run has the lock.
func Foresee(known *facts.Evidence, next Action) facts.Blockers {
	_, shut := claim{known, next}.try(clusterRules)
	return shut
}

// A claim is an action, and the evidence to judge it by.
type claim struct {
	*facts.Evidence
	Action
}

func (c claim) try(rules []rule) (used []string, blockers facts.Blockers) {
	if len(c.Effects) == 0 {
		return nil, c.Node.Block(facts.Conflict, "declaration", "%s declares no effects", c.Title).Fix("this is a bug in pawl")
	}
	for _, r := range rules {
		shut := r.check(c)
		if r.waivable {
			shut = c.Unwaived(shut)
		}
		if shut == nil {
			continue
		}
		if e, found := exceptionTo(r.name, c); found {
			shut = e.proof(c)
			if !slices.Contains(used, e.name) {
				used = append(used, e.name)
			}
		}
		blockers = append(blockers, shut...)
	}
	return used, blockers
}

func (c claim) does(effects ...events.Effect) bool { return c.Effects.Has(effects...) }

func (c claim) leadsTo(effects ...events.Effect) bool {
	return c.does(effects...) || c.Ahead.Has(effects...)
}

// disrupts reports whether the action takes its node, or a part of the control plane, out of service. Whichever step opens a removal does.
func (c claim) disrupts() bool {
	return c.does(events.TakesOut, events.StopsMember, events.StopsAPI) || c.does(events.Retires) && !c.Node.Leaving
}

// contentsOf is zero if they are not known. For the action's own node, the rule of the idle host then blocks it.
func contentsOf(h facts.Host) facts.Contents {
	contents, _ := h.Contents()
	return contents
}

// others returns the hosts that are not the action's.
func (c claim) others(hosts []facts.Host) []facts.Host {
	return slices.DeleteFunc(hosts, func(h facts.Host) bool { return h == c.Node })
}
