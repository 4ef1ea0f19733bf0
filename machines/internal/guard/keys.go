package guard

import (
	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines/internal/facts"
)

// keys: no program is given a key before all its peers accept it, and none stops accepting one
// that a peer, a pod or a snapshot may still need. A host that copies a control plane's is as safe as that.
func keys(c claim) facts.Blockers {
	switch {
	case c.does(events.CopiesKeys, events.Joins) && c.Via != facts.Host{}:
		_, missing := c.Via.Keyring(events.KeysCA)
		return missing.If(missing.Names(events.CheckKeys))
	case !c.does(events.Rekeys, events.PublishesKeys, events.EvictsPods):
		return nil
	}
	r, shut := c.Rotation(c.Pass.Keys)
	switch {
	case shut != nil:
		return shut
	case r.Key != c.Pass.Key || r.Pass.Before(c.Pass.Pass) || r.Key == "" && c.does(events.PublishesKeys):
		return facts.Block(facts.Temporary, nil, events.CheckKeys, "the rotation has yet to end its %s pass", r.Pass).Fix("let a run finish that")
	case c.does(events.PublishesKeys):
		return peersReached(c, r, c.Pass.Pass)
	case c.does(events.EvictsPods): // before that, their successors would hold the old key too
		return peersReached(c, r, events.PassIssue)
	case contentsOf(c.Node).Operation.Kind != "" && c.Node.Turn.Operation != c.Operation: // a roll-back would mix old files with new
		return c.Node.TurnUnfinished(events.CheckKeys)
	case c.Pass.Pass == events.PassIssue:
		return append(peersReached(c, r, events.PassTrust), c.UnlistedNodes().If(r.Keys == events.KeysCA)...)
	case c.Pass.Pass == events.PassDrop:
		return append(peersReached(c, r, events.PassIssue), c.Holders(r)...)
	}
	return nil
}

func peersReached(c claim, r events.Rotation, pass events.Pass) facts.Blockers {
	return facts.Each(c.Peers(r.Keys), func(h facts.Host) facts.Blockers {
		if ring, missing := h.Keyring(r.Keys); missing != nil || !ring.Reached(r.Key).Before(pass) {
			return missing
		} else if h.Spared() != nil {
			return h.Block(facts.Temporary, events.CheckKeys, "it is in maintenance, and so cannot go through the %s pass", pass).Fix("end that first")
		}
		return h.Block(facts.Temporary, events.CheckKeys, "it has yet to go through the %s pass", pass).Fix("let a run rekey it")
	})
}
