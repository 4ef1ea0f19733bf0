package facts

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// Evidence is what is known at one moment, for the guard. It cannot be read stale: each
// method gives a fact that is current, or the blockers that ask for a probe. Only bad
// news outlasts its age, until a newer answer replaces it.
//
// Its fields are what the log and the run's request say, and do not age.
type Evidence struct {
	Managed, Resetting bool
	// Restoring is set until the run's origin is in place, and FromArchive if that is an archive.
	Restoring, FromArchive bool
	// Alone is set in a cluster of one node.
	Alone bool
	// RestartPods is set if the operator has let a rotation evict pods.
	RestartPods bool
	// These are set if the operator has let machine-controller buy servers, and replace them.
	CreateMachines, UpgradeMachines bool
	// Goal is the run's.
	Goal events.Goal
	// Endpoint is the API's address, and Prune what the operator has consented to prune.
	Endpoint string
	Prune    []string

	s         *State
	now       time.Time
	turnEnded uint64
}

// Evidence returns that for a step, which is nil if it has yet to be requested.
func (s *State) Evidence(now time.Time, st *Step) *Evidence {
	e := &Evidence{
		Managed: s.Managed, Resetting: s.Resetting(), Restoring: s.Restoring(), FromArchive: s.RestoringArchive(), Alone: s.Alone(),
		Endpoint: s.Manifest.Endpoint.Address(), Prune: s.Run.Options.Prune, RestartPods: s.Run.Options.RestartPods, Goal: s.Run.Goal,
		CreateMachines: s.Run.Options.CreateMachineDeployments, UpgradeMachines: s.Run.Options.UpgradeMachineDeployments,
		s: s, now: now, turnEnded: s.Run.turnEnded,
	}
	if st != nil {
		e.turnEnded = st.turnEnded
	}
	return e
}

func (e *Evidence) Pause() Blockers {
	p := e.s.Paused
	if p == nil {
		return nil
	}
	return Block(Temporary, nil, "paused", "the cluster was paused by %s", strings.TrimSuffix(p.Actor.String()+": "+p.Reason, ": ")).Fix("pawl resume")
}

// Approves reports whether the run's plan showed some work, or the run has no plan.
func (e *Evidence) Approves(work []events.WorkItem, h Host) bool {
	return e.s.Run.Approval.Covers(work, h.n.PlannedAs())
}

// These are the methods of [State] with the same names.

func (e *Evidence) Unwaived(b Blockers) Blockers { return e.s.Unwaived(b) }
func (e *Evidence) Listed() []Host               { return e.hosts(e.s.Listed()) }
func (e *Evidence) Planes() []Host               { return e.hosts(e.s.Planes()) }
func (e *Evidence) Active() []Host               { return e.hosts(e.s.Active()) }
func (e *Evidence) LockVoters() []Host           { return e.hosts(e.s.LockVoters()) }

// Voters is [State.Voters], or a provider's master.
func (e *Evidence) Voters() []Host {
	if e.Managed {
		return e.Planes()
	}
	return e.hosts(e.s.Voters())
}

func (e *Evidence) hosts(nodes []*Node) []Host {
	hosts := make([]Host, len(nodes))
	for i, n := range nodes {
		hosts[i] = e.Host(n)
	}
	return hosts
}

// NoAPI says why a request has no way to the API. It is never nil.
func (e *Evidence) NoAPI() Blockers {
	if e.s.Via(nil) != nil { // that one is new, or is the step's own node
		return append(Each(e.Voters(), Host.NotServing), Block(Temporary, nil, "api", "no other control plane's API server is ready").Fix("bring one back")...)
	}
	return e.s.NoAPI(e.now)
}

// Entrance returns a control plane whose API server is ready.
func (e *Evidence) Entrance() (Host, Blockers) {
	switch n := e.s.Via(nil); {
	case n == nil:
		return Host{}, e.s.NoAPI(e.now)
	case e.s.NoView(n, e.now) != nil:
		return Host{}, Awaiting(n)
	default:
		return e.Host(n), nil
	}
}

// Etcd is what etcd says of itself. Only with a quorum is the rest known.
type Etcd struct {
	Quorum  bool
	Members []events.Member
	// Full is set if it has raised the alarm for space.
	Full bool
}

// Etcd is voided by each step that disturbs a control plane. Its blockers include the lack of a quorum.
func (e *Evidence) Etcd() (Etcd, Blockers) {
	if shut := e.s.NoQuorum(e.now); shut != nil {
		return Etcd{}, shut
	}
	seen := &e.s.Cluster.Last
	return Etcd{Quorum: true, Members: seen.Members, Full: seen.Full()}, nil
}

// EtcdHealth is nil if etcd has a quorum and no alarm, and its voters are the joined control planes.
func (e *Evidence) EtcdHealth() Blockers {
	if e.Managed {
		return nil // it is part of the master's health
	}
	if shut := e.s.NoQuorum(e.now); shut != nil {
		return shut
	}
	return append(e.s.Alarms(), e.s.strangeMembers()...)
}

// Nodes is nil if the API has said which Nodes are Ready since a turn last ended.
func (e *Evidence) Nodes() Blockers {
	switch s := e.s; {
	case e.Managed && e.Cloud(Host{}) != nil:
		return e.Cloud(Host{})
	case e.Managed && !s.Cloud.Last.Managed.API.OK:
		return Block(Unhealthy, nil, "api", "%s", s.Cloud.Last.Managed.API.Why()).Fix("let pawl reach the cluster's API").InCloud()
	case e.Managed:
	case !s.Cluster.currentAfter(e.turnEnded, e.now):
		return Awaiting(nil)
	case !s.Cluster.Last.API.OK:
		return s.APIDown()
	}
	return nil
}

func (s *State) APIDown() Blockers {
	return Block(Unhealthy, nil, "api", "%s", s.Cluster.Last.API.Why()).Fix("bring a control plane's API server back")
}

// OldestKubelet is that of all the cluster's Nodes, listed or not, and then of the control planes alone.
func (e *Evidence) OldestKubelet() (events.Sighting, desired.Version, Blockers) {
	if missing := e.Nodes(); missing.Any(Unseen) {
		return events.Sighting{}, desired.Version{}, missing
	}
	return e.s.OldestKubelet(), e.s.Cluster.Last.OldestPlane, nil
}

// MaxSkew is the provider's limit on how far a worker may trail the master, or zero.
func (e *Evidence) MaxSkew() int {
	return cmp.Or(e.s.Cloud.Last.Managed, &events.Managed{}).Master.MaxSkew
}

// OldestKubelet is the last seen of all the cluster's Nodes, listed or not.
func (s *State) OldestKubelet() events.Sighting {
	return s.oldestWithMachines(cmp.Or(s.Cluster.Last.Oldest, cmp.Or(s.Cloud.Last.Managed, &events.Managed{}).Oldest()))
}

// Harmed lists what is wrong with the nodes that a rollout has changed, before it goes on to next.
func (e *Evidence) Harmed(next Host) Blockers {
	missing := e.Nodes()
	switch {
	case missing == nil:
		return e.harmed(next)
	case missing.Any(Unseen) && !e.Managed: // one round of probes can bring all that is missing
		return append(missing, e.harmed(next).Only(Unseen)...)
	}
	return missing
}

func (e *Evidence) harmed(next Host) Blockers {
	s := e.s
	// With the log lost, a node that already has the new version stands for one that was given it.
	upgraded := func(n *Node) bool {
		return n.Last().Node != nil && !Older(n.Last().Node.Version, s.Hop())
	}
	upgrading := next.n == nil || next.n.Last().Node != nil && !upgraded(next.n)
	return Each(slices.Concat(s.Active(), s.Run.recentTurns), func(n *Node) Blockers {
		switch {
		case n == next.n || n.Consent != "" || !n.Member() && !e.Managed || s.Spares(n):
		case e.Managed:
			if !n.IsPlane() && n.AtRest() && !s.Outdated(n) && (n.State == events.Unhealthy || e.now.Sub(n.ChangedAt) >= s.Run.Timeout) {
				return s.Health(n)
			}
		case n.InTurn():
			if n.State == events.Unhealthy {
				return s.Health(n)
			}
		case !n.RolledOut && (!upgrading || !upgraded(n)):
		case slices.Contains(s.Run.recentTurns, n) && !n.Seen.After(e.turnEnded):
			return Awaiting(n)
		default:
			return s.Doubts(n)
		}
		return nil
	})
}

// OperatorChecks lists the manifest's own checks that have not held for their time, and are not waived for next.
func (e *Evidence) OperatorChecks(next Host) Blockers {
	s := e.s
	if missing := e.Nodes(); missing != nil || e.Managed {
		return missing
	}
	return Each(s.Manifest.Rollout.Checks, func(check desired.Check) Blockers {
		switch since, passes := s.PassingSince[check.Name]; {
		case s.Waived(events.CheckName(check), next.n):
		case !passes:
			return Block(Unhealthy, nil, events.CheckName(check), "%s", s.Cluster.Last.Checks[check.Name].Why()).
				Fix("see kubectl describe %s %s", check.Object.Kind, check.Object.Name)
		case s.Cluster.Answered.Sub(since) < time.Duration(check.For):
			return Block(Temporary, nil, events.CheckName(check), "it passes, and must hold for %s", check.For).Fix("wait")
		}
		return nil
	})
}
