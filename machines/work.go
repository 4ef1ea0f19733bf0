package machines

import (
	"fmt"
	"slices"
	"time"

	"github.com/pawl/pawl/events"
)

// A task is a step whose turn has come. Its gate may still be shut.
type task struct {
	step   events.Step
	node   *node
	reason string
	// operation is the one that it is part of, if any.
	operation events.Step
	addon     string
}

func do(step events.Step, n *node, format string, args ...any) task {
	return task{step: step, node: n, reason: fmt.Sprintf(format, args...)}
}

func (t task) in(operation events.Step) task {
	t.operation = operation
	return t
}

// work compares the hosts with the manifest. It returns the tasks whose turn
// has come, and what else stands between the run and its end.
func (s *State) work(now time.Time) (tasks []task, waits []blocker) {
	if s.hosted {
		return s.managedWork()
	}
	if s.run.goal == events.GoalBackup {
		return s.backupWork(now)
	}
	nodes := s.restless()
	for _, n := range nodes {
		if n.fresh() && n.facts().Running != "" {
			waits = append(waits, stillRunning(n, n.facts().Running))
		}
	}
	if waits != nil {
		return nil, waits
	}
	// A reset or a restore waits for the health of nothing that it is about to replace.
	next, tends := s.tending(now), false
	switch {
	case s.run.goal == events.GoalReset:
		next = s.resetting(nodes)
	case s.restoring():
		next, nodes = s.restoration(), s.planes()
	default:
		tends = true
	}
	for _, n := range nodes {
		switch {
		case n.step != nil:
		case !n.fresh():
			waits = append(waits, awaiting(n))
		case n.consent != "" && !n.dropped && n.operation == "" && s.superseded(n.facts()) && !s.hasMember(n):
			tasks = append(tasks, do(events.SetAside, n, "it missed a restore: stop its control plane, and keep its data in another folder"))
		case n.consent != "":
			if t := s.sustain(n); t.step != "" {
				tasks = append(tasks, t)
			} else if s.leavesNow(n) {
				tasks = append(tasks, s.removal(n))
			}
		case !s.concerns(n):
		case s.run.goal == events.GoalReset && (n.pool != "" || !s.addressable(n)):
			if t := next(n); t.step != "" {
				tasks = append(tasks, t)
			}
		case s.lacksServer(n):
			if s.wanted(n) {
				tasks = append(tasks, do(events.CreateServer, n, "pool %s lacks it", n.pool))
			}
		case !n.answers():
			waits = append(waits, s.unreachable(n))
		case len(tasks) >= maxTasks && (n.state == events.Provisioned || n.state == events.Initialized):
			// More are waiting than one decision can start.
		default:
			if t := next(n); unlockable(n) {
				waits = append(waits, s.workLeftOn(n, t)...)
			} else if t.step != "" {
				tasks = append(tasks, t)
			}
			if n.member() && tends {
				waits = append(append(append(waits, s.doubts(n)...), s.identityWaits(n)...), uncertified(n)...)
			}
		}
	}
	aloft, more := s.cloudWork()
	if tasks, waits = append(aloft, tasks...), append(waits, more...); !tends {
		return tasks, waits
	}
	// Work on the whole cluster would void the evidence that a roll-back is claimed on.
	if s.running(events.RollBack) || slices.ContainsFunc(tasks, func(t task) bool { return t.step == events.RollBack }) {
		return tasks, s.unwaived(waits)
	}
	routine := func(t task) bool {
		return !firstAid(t.step) && t.step != events.SetAside && t.step != events.CreateServer
	}
	switch {
	case s.run.goal == events.GoalApply && slices.ContainsFunc(s.planes(), func(n *node) bool { return s.superseded(n.facts()) }):
		// The endpoint may lead to it until it is stopped, which its removal does too.
		stops := func(n *node) bool { return n != nil && n.consent != "" && s.superseded(n.facts()) }
		return slices.DeleteFunc(tasks, func(t task) bool { return routine(t) && !stops(t.node) }), s.unwaived(waits)
	case s.outOfSpace():
		room, more := s.reclaim(now)
		return append(slices.DeleteFunc(tasks, routine), room...), s.unwaived(append(waits, more...))
	}
	tasks = append(tasks, s.rollout()...)
	quiet := len(tasks) == 0 && len(s.steps) == 0
	shared, more := s.clusterWork(now, quiet)
	if waits = s.unwaived(append(waits, more...)); quiet && len(shared)+len(waits) == 0 {
		if tasks = s.recordIdentity(); tasks != nil {
			return tasks, nil
		}
		return s.finishingRestore(), nil
	}
	return append(shared, tasks...), waits
}

// furnished tells that the cluster has what its nodes need from it.
func (s *State) furnished() bool {
	return s.networkSettled() && s.controllerSettled() && s.settingsStored()
}

// clusterWork is the work that belongs to no node. Once the nodes are quiet it
// takes a last look at the whole.
func (s *State) clusterWork(now time.Time, quiet bool) ([]task, []blocker) {
	planes := s.voters()
	if len(planes) == 0 || !quiet && s.furnished() || s.running(events.InstallNetwork, events.InstallController, events.StoreSettings) {
		return nil, nil
	}
	since := s.shaken
	if quiet {
		since = max(since, s.run.progressed.sequence)
	}
	facts := &s.cluster.facts
	switch {
	case !s.cluster.after(since):
		return nil, []blocker{awaiting(nil)}
	case !facts.API.OK:
		return nil, []blocker{block(unhealthy, nil, "api", "%s", saw(facts.API)).fix("bring a control plane's API server back")}
	case !s.networkSettled():
		return []task{s.networkTask()}, nil
	case !s.controllerSettled():
		return []task{do(events.InstallController, nil, "the cluster lacks the manifest's cloud controller for %s", s.provider)}, nil
	case !s.settingsStored():
		return s.onPlane(now, events.StoreSettings, "store the settings of "+list(s.unstored())+" in the cluster")
	case !quiet:
		return nil, nil
	case facts.Tokens > 0:
		return []task{do(events.RevokeTokens, nil, "an earlier run left join tokens behind")}, nil
	case s.addonTask().step != "" && !s.growing():
		return []task{s.addonTask()}, nil
	case s.rewriteDue():
		return []task{do(events.RewriteSecrets, nil, "store every Secret again, encrypted; then defragment etcd, and delete the copies of it on the hosts that have Secrets in the clear")}, nil
	case s.kubeProxyDue():
		return s.onPlane(now, events.ConfigureKubeProxy, "restart kube-proxy with new settings, one node at a time")
	}
	waits := append(s.etcdQuorum(now), s.etcdAlarms()...)
	for _, n := range planes {
		if s.concerns(n) {
			waits = append(waits, s.endpoint(n, now)...)
		}
	}
	return nil, waits
}

// onPlane gives work for the whole cluster to a control plane that serves.
func (s *State) onPlane(now time.Time, step events.Step, reason string) ([]task, []blocker) {
	if n := s.via(nil); n != nil && n.step == nil {
		return []task{do(step, n, "%s", reason)}, nil
	}
	return nil, s.canCall(nil, now)
}

func (s *State) running(kinds ...events.Step) bool {
	for _, st := range s.steps {
		if slices.Contains(kinds, st.Step) {
			return true
		}
	}
	return false
}
