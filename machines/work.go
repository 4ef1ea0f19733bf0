package machines

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// A task is a step whose turn has come. Its gate may still be shut.
type task struct {
	step   events.Step
	node   *node
	reason string
}

// work compares the hosts with the manifest. It returns the tasks whose turn
// has come, and what else stands between the run and its end.
func (s *State) work(now time.Time) (tasks []task, waits []blocker) {
	nodes := s.listed()
	for _, n := range nodes {
		if n.fresh() && n.facts().Running != "" {
			waits = append(waits, occupied(n))
		}
	}
	if waits != nil {
		return nil, waits
	}
	next := s.building()
	if s.run.goal == events.GoalReset {
		next = s.resetting(nodes)
	}
	for _, n := range nodes {
		switch {
		case n.step != nil:
		case !n.fresh():
			waits = append(waits, awaiting(n))
		case !n.answers():
			waits = append(waits, unreachable(n))
		default:
			if t := next(n); t.step != "" {
				tasks = append(tasks, t)
			}
			if n.member() && s.run.goal == events.GoalApply {
				waits = append(waits, s.health(n)...)
			}
		}
	}
	if s.run.goal == events.GoalReset {
		return tasks, waits
	}
	shared, more := s.clusterWork(now, len(tasks) == 0 && len(s.steps) == 0)
	return append(shared, tasks...), append(waits, more...)
}

// building returns the function that gives each node's next task in an apply.
// The order is: prepare, init, network, control planes one by one, workers.
func (s *State) building() func(*node) task {
	planes := s.planes()
	founded := slices.ContainsFunc(planes, holdsCluster)
	founder := s.founder()
	open := slices.ContainsFunc(planes, (*node).member) && s.networkSettled()
	joiner := s.joiner()

	return func(n *node) task {
		h := n.facts()
		switch {
		case n.member():
			if h.Node != nil && len(h.Node.Drift) > 0 {
				return task{events.Label, n, strings.Join(h.Node.Drift, ", ")}
			}
		case h.Unfinished.Stage == events.InitFinishing:
			return task{events.FinishInit, n, "an earlier init was cut short near its end"}
		case disposable(h):
			return s.resumeInit(n, !founded && n == founder)
		case h.Unfinished.Stage == events.JoinBegun:
			if !n.isPlane() || n == joiner {
				return task{events.UndoJoin, n, "an earlier join did not complete"}
			}
		case n.state == events.Provisioned:
			return task{events.Prepare, n, fmt.Sprintf("install containerd and Kubernetes %s, and pull images", s.manifest.Kubernetes)}
		case n.state != events.Initialized:
		case !founded:
			if n == founder && s.allPrepared() {
				return task{events.Init, n, "no host holds a cluster"}
			}
		case !open || joiner != nil && joiner != n:
		case s.haunted(n):
			return task{events.UndoJoin, n, "the host is blank, and the cluster still has its old Node or etcd member"}
		default:
			return task{events.Join, n, "join as a " + strings.ReplaceAll(string(n.role), "-", " ")}
		}
		return task{}
	}
}

// holdsCluster tells that the node has a cluster's data that may be in use.
func holdsCluster(n *node) bool {
	return n.member() || n.facts().Unfinished.Stage == events.InitFinishing
}

// founder is the control plane on which init runs, or has begun.
func (s *State) founder() *node {
	planes := s.planes()
	return planes[max(0, slices.IndexFunc(planes, func(n *node) bool { return disposable(n.facts()) }))]
}

func (s *State) allPrepared() bool {
	return !slices.ContainsFunc(s.listed(), func(n *node) bool { return n.state != events.Initialized || n.step != nil })
}

// resumeInit finishes a half-done init where it can.
func (s *State) resumeInit(n *node, wanted bool) task {
	switch mark := n.facts().Unfinished; {
	case !wanted:
		return task{events.UndoInit, n, "its unfinished init was never used, and the cluster is elsewhere"}
	case mark.Digest != s.configuration(n):
		return task{events.UndoInit, n, "its unfinished init was never used, and cannot be finished with this manifest"}
	case mark.Stage == events.InitBegun || !serves(n):
		return task{events.Init, n, "an earlier init was cut short"}
	default:
		return task{events.FinishInit, n, "store the configuration and install DNS and kube-proxy"}
	}
}

// joiner is the control plane whose turn it is, or nil if all have joined. etcd
// takes no new member while another is half-way in or dead, so those come first.
func (s *State) joiner() *node {
	waiting := slices.DeleteFunc(s.planes(), (*node).member)
	for _, first := range []func(*node) bool{
		func(n *node) bool { return n.step != nil && stepRules[n.step.Step].shakes },
		func(n *node) bool { return n.state == events.Partial },
		s.hasMember,
		func(n *node) bool { return n.answers() || !s.accountedFor(n) },
	} {
		if i := slices.IndexFunc(waiting, first); i >= 0 {
			return waiting[i]
		}
	}
	return nil
}

// haunted tells that the cluster still has a record of a host that is proven blank.
func (s *State) haunted(n *node) bool {
	h := n.facts()
	return h.Node != nil && h.Node.IP == h.IP || n.isPlane() && s.cluster.after(s.shaken) && s.hasMember(n)
}

func (s *State) lacksFlannel() bool {
	return s.manifest.Network.CNI == desired.Flannel && s.cluster.facts.API.OK && !s.cluster.facts.Flannel
}

// networkSettled tells that joins need not wait for the network plugin.
func (s *State) networkSettled() bool {
	return s.manifest.Network.CNI != desired.Flannel || s.cluster.facts.Flannel
}

// clusterWork is the work that belongs to no node. Once the nodes are quiet it
// takes a last look at the whole.
func (s *State) clusterWork(now time.Time, quiet bool) ([]task, []blocker) {
	planes := slices.DeleteFunc(s.planes(), func(n *node) bool { return !n.member() })
	if len(planes) == 0 || !quiet && s.networkSettled() || s.running(events.InstallNetwork) {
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
	case s.lacksFlannel():
		return []task{{step: events.InstallNetwork, reason: "the cluster has no flannel"}}, nil
	case !quiet:
		return nil, nil
	case facts.Tokens > 0:
		return []task{{step: events.RevokeTokens, reason: "an earlier run left join tokens behind"}}, nil
	}
	waits := append(s.etcdQuorum(now), s.etcdAlarms()...)
	for _, n := range planes {
		waits = append(waits, s.endpoint(n, now)...)
	}
	return nil, waits
}

func (s *State) running(kind events.Step) bool {
	for _, st := range s.steps {
		if st.Step == kind {
			return true
		}
	}
	return false
}

// resetting returns the function that gives each node's next task in a reset.
// Workers go first, so that the control planes' CA still says whose they are
// if the run is cut short.
func (s *State) resetting(nodes []*node) func(*node) task {
	soiled := func(n *node) bool { return len(n.facts().Traces) > 0 || n.facts().Unfinished.Stage != "" }
	workers := slices.ContainsFunc(nodes, func(n *node) bool { return !n.isPlane() && (soiled(n) || !n.fresh() || !n.answers()) })
	return func(n *node) task {
		if !soiled(n) || n.isPlane() && workers {
			return task{}
		}
		if n.isPlane() {
			return task{events.Reset, n, "delete the node's keys, its configuration and etcd's data"}
		}
		return task{events.Reset, n, "stop the node's pods and delete its keys and configuration"}
	}
}
