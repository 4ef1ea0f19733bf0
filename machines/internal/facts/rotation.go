package facts

import (
	"cmp"
	"slices"

	"github.com/pawl/pawl/events"
)

// A rotation's new key is kept on the control planes, and the cluster records each pass once every
// node has been through it. How far a node has come shows in its own files, so no log is needed.

// Rotation returns that of some keys, at the pass that has yet to end, and whether one is in progress.
func (s *State) Rotation(keys events.Keys) (r events.Rotation, begun bool) {
	published := s.Cluster.Last.Rotations[keys]
	r = events.Rotation{Keys: keys, Key: published.Key, Pass: published.Pass.Next()}
	for _, n := range s.Planes() {
		r.Key = cmp.Or(r.Key, n.Keyring(keys).Next)
	}
	return r, r.Key != ""
}

// Rotating returns the pass that the run is to take now, if there is one.
func (s *State) Rotating() (r events.Rotation, due bool) {
	if s.Run.Goal != events.GoalRotate || !s.Cluster.Last.API.OK {
		return r, false
	}
	r, begun := s.Rotation(s.Run.Options.Keys)
	return r, (begun || !s.Run.rotated) && !cmp.Or(s.Run.Options.Until, events.PassDrop).Before(r.Pass)
}

// Keyring is the last seen of some keys. It is empty unless the host is a node.
func (n *Node) Keyring(keys events.Keys) events.Keyring {
	if n.Last().Unfinished.Stage != "" {
		return events.Keyring{}
	}
	return n.Last().Keyrings[keys]
}

// Holds reports whether a node has some kind of key. A worker has only the CA.
func (n *Node) Holds(keys events.Keys) bool { return n.IsPlane() || keys == events.KeysCA }

// Lags reports whether a node has yet to go through a rotation's pass.
func (n *Node) Lags(r events.Rotation) bool {
	return n.Holds(r.Keys) && n.Keyring(r.Keys).Reached(r.Key).Before(r.Pass)
}

// Dropping reports whether some control plane has begun the last pass, after which the old key is no use to anyone.
func (s *State) Dropping(r events.Rotation) bool {
	r.Pass = events.PassDrop
	return slices.ContainsFunc(s.Voters(), func(n *Node) bool { return !n.Lags(r) })
}

// LeftBehind names the nodes that do not answer, and that the run has leave to go on without.
func (s *State) LeftBehind() (names []string) {
	for _, n := range s.Active() {
		if !n.Answers() && s.Waived("ssh", n) {
			names = append(names, n.Name())
		}
	}
	return names
}

// HoldersOutdated reports whether a node has been left behind, or has come back, since the pods were surveyed.
func (s *State) HoldersOutdated() bool {
	h := s.Cluster.Last.Holders
	return h != nil && !slices.Equal(h.LeftBehind, s.LeftBehind())
}

// Astray reports whether a worker has missed a pass, or the undoing of some by a restore.
func (s *State) Astray(n *Node) bool {
	own, via := n.Keyring(events.KeysCA), s.Via(nil)
	if n.IsPlane() || !n.Member() || !s.Belongs(n) || !rotatable(own) || via == nil || !rotatable(via.Keyring(events.KeysCA)) || !s.Cluster.Last.API.OK {
		return false
	}
	planes, published := via.Keyring(events.KeysCA), s.Cluster.Last.Rotations[events.KeysCA]
	if _, begun := s.Rotation(events.KeysCA); begun {
		return own.CutOffFrom(planes) || n.Lags(published.Rotation)
	}
	return own.CutOffFrom(planes) || len(planes.Accepts) == 1 && own.Reached(planes.Accepts[0]) != events.PassDrop
}

func rotatable(k events.Keyring) bool { return len(k.Uses) > 0 && k.Unfit == "" }

// Unrotatable lists the nodes whose keys of some kind pawl cannot replace.
func (s *State) Unrotatable(keys events.Keys) Blockers {
	return Each(s.Listed(), func(n *Node) Blockers {
		ring := n.Keyring(keys)
		if !n.Member() || !n.Answers() || !n.Holds(keys) || rotatable(ring) {
			return nil
		}
		return Block(Conflict, n, events.CheckKeys, "pawl cannot rotate its %s: %s", keys, cmp.Or(ring.Unfit, "it has none")).Fix("see docs/rotate-keys.md")
	})
}

// UnlistedNodes is nil if the manifest has every Node of the cluster.
func (s *State) UnlistedNodes() Blockers {
	listed := s.ListedNames()
	others := Filter(s.Census, func(name string) bool { return !listed[name] })
	if others == nil && s.Cluster.Last.NodeCount <= len(Filter(s.Listed(), s.AccountedFor)) {
		return nil
	}
	return Block(Conflict, nil, events.CheckUnlisted, "a Node that the manifest does not list would be cut off by a new CA: %s", cmp.Or(Commas(others[:min(len(others), 10)]), "see kubectl get nodes")).
		Fix("list it, or remove it; or, if something else replaces it before the last pass: --waive %s:cluster", events.CheckUnlisted)
}

// Holders lists what may still need the key that a rotation is to drop.
func (s *State) Holders(keys events.Keys) (found Blockers) {
	add := func(holds bool, saw, fix string) {
		found = append(found, Block(Temporary, nil, events.CheckOldKeys, "%s", saw).Fix("%s; or, to drop the old key all the same: --waive %s:cluster", fix, events.CheckOldKeys).If(holds)...)
	}
	if keys == events.KeysEncryption {
		for _, n := range s.Voters() {
			add(n.Last().Remains.Snapshots, "the snapshots of etcd in /var/lib/pawl/snapshots on "+n.Name()+" cannot be read without the old key", "take a backup, and delete them")
		}
		return found
	}
	h := s.Cluster.Last.Holders
	if h == nil || s.HoldersOutdated() {
		return Awaiting(nil)
	}
	since := "pods from before the first pass may trust only the old CA"
	if keys == events.KeysServiceAccount {
		since = "pods from before the second pass may hold a token of the old key"
	}
	add(h.Pods.Names != nil, since+": "+h.Pods.String(), "restart them, or pass --restart-pods")
	add(h.Spared.Names != nil, since+", and pawl restarts none that is bare, is a Job's, has emptyDir data or is on a node that is down: "+h.Spared.String(), "restart them yourself")
	add(h.Tokens.Names != nil, "the old key has signed the tokens in these Secrets: "+h.Tokens.String(), "delete each and create it again, and give its users the new token")
	return found
}

// RetiredIn returns the keys of some kind that an archive would bring back: those that the cluster
// no longer accepts, or else the one that it has stopped using.
func (s *State) RetiredIn(a *events.ArchiveFacts, keys events.Keys) []string {
	if ring, known := s.keyrings[keys]; known && rotatable(ring) {
		return retired(ring, a.Keyrings[keys])
	}
	// With every control plane lost, and the log too, only the workers can tell.
	if n := First(s.Listed(), func(n *Node) bool { return rotatable(n.Keyring(keys)) }); n != nil {
		return retired(n.Keyring(keys), a.Keyrings[keys])
	}
	return nil
}

func retired(live, archived events.Keyring) []string {
	if dropped := live.Lacks(archived.Accepts); len(dropped) > 0 || len(archived.Lacks(live.Uses)) == 0 {
		return dropped
	}
	return archived.Uses
}
