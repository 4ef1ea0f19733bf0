package facts

import "github.com/pawl/pawl/events"

// Rotation is [State.Rotation], once the cluster's record and every control plane's keys are current.
func (e *Evidence) Rotation(keys events.Keys) (events.Rotation, Blockers) {
	missing := Each(e.Voters(), func(h Host) Blockers {
		// No waiver passes a control plane, which could not catch up later.
		if _, missing := h.Keyring(keys); !h.Silent() {
			return missing
		}
		return h.Block(Unhealthy, events.CheckKeys, "its keys are unknown, since its host does not answer").Fix("bring it back, or replace it with pawl apply")
	})
	switch s := e.s; {
	case !s.Cluster.Current(e.now):
		missing = append(missing, Awaiting(nil)...)
	case !s.Cluster.Last.API.OK:
		missing = append(missing, Block(Unhealthy, nil, events.CheckKeys, "the cluster's record of its keys is unknown: %s", s.Cluster.Last.API.Why()).Fix("bring a control plane's API server back")...)
	}
	if missing != nil {
		return events.Rotation{}, missing
	}
	r, _ := e.s.Rotation(keys)
	return r, e.s.Unrotatable(keys)
}

// Peers returns the nodes that hold some kind of key, or may.
func (e *Evidence) Peers(keys events.Keys) []Host {
	workers := Filter(e.s.InScope(), func(n *Node) bool {
		return !n.IsPlane() && n.Holds(keys) && (n.Member() || !n.Fresh() || n.Step != nil || !n.Answers() && e.s.AccountedFor(n))
	})
	return append(e.Voters(), e.hosts(workers)...)
}

// Holders is [State.Holders] until a control plane has dropped the key. Ask [Evidence.Rotation] first.
func (e *Evidence) Holders(r events.Rotation) Blockers {
	return e.s.Holders(r.Keys).If(!e.s.Dropping(r))
}

// UnlistedNodes is as Holders, for [State.UnlistedNodes].
func (e *Evidence) UnlistedNodes() Blockers { return e.s.UnlistedNodes() }

// Keyring is missing too while the host's files may not be what its programs have read.
func (h Host) Keyring(keys events.Keys) (events.Keyring, Blockers) {
	contents, missing := h.Contents()
	switch {
	case missing != nil:
		return events.Keyring{}, missing
	case contents.Operation.CutRekey():
		return events.Keyring{}, h.TurnUnfinished(events.CheckKeys)
	}
	return h.n.Keyring(keys), nil
}
