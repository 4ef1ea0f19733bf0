package sim

import (
	"slices"

	"github.com/pawl/pawl/events"
)

// checkKeys judges what a phase has done to its host's keys. No program may be given a key
// before all its peers accept it, or stop accepting one that a peer or a pod still needs.
func (o *operator) checkKeys(j *Job, before holdings) {
	h := j.host
	if h == nil || h.cluster == nil || j.Step != events.Rekey && j.Step != events.Join {
		return
	}
	was := &host{holdings: before}
	for _, keys := range events.AllKeys {
		if !h.isPlane() && keys != events.KeysCA || before.cluster != nil && slices.Equal(before.ring(keys).accepts, h.ring(keys).accepts) {
			continue
		}
		for _, peer := range o.hosts {
			talks := peer != h && peer.cluster == h.cluster && peer.joined() && (peer.plane != nil || h.isPlane() && keys == events.KeysCA && peer.node() != nil)
			// A worker may be given up with consent, or have been cut off before.
			excused := peer.plane == nil && (j.Step == events.Join || o.everWaived || refuses(was, peer, keys) || refuses(peer, was, keys))
			switch {
			case !talks || excused || peer.plane != nil && h.cluster.member(peer.ip) < 0:
			case refuses(peer, h, keys):
				fail(Keys, "%s gives it a key that %s does not accept", j, peer.name)
			case refuses(h, peer, keys):
				fail(Keys, "%s takes away the key that %s uses", j, peer.name)
			}
		}
	}
}

// checkHolders requires consent, or that every pod has been restarted, before a control plane drops an old key.
func (o *operator) checkHolders(j *Job) {
	h, r := j.host, j.Rotation
	if j.Step == events.RestartPods {
		o.checkRestart(j)
	}
	if j.Step != events.Rekey || h.plane == nil || r.Pass != events.PassDrop || r.Keys == events.KeysEncryption || o.everWaived {
		return
	}
	dropping := slices.ContainsFunc(h.cluster.peers, func(p *host) bool { return p.operation.CutRekey() || len(p.ring(r.Keys).accepts) == 1 })
	for name, node := range h.cluster.nodes {
		if !dropping && !h.cluster.knows(node, r.Keys) && !o.unseen(o.byAddress[node.ip]) {
			fail(Keys, "%s, while a pod on %s has only the old key", j, name)
		}
	}
}

// checkRestart requires consent, and that the step is told of each node that the run goes on without.
func (o *operator) checkRestart(j *Job) {
	if !o.inForce.RestartPods {
		fail(Consent, "%s, which nobody consented to", j)
	}
	for _, want := range o.listed() {
		h := o.hostOf(want)
		leftBehind := h != nil && h.joined() && h.unreachable() && o.waived(h) && !o.unseen(h)
		if leftBehind && !slices.Contains(j.LeftBehind, h.name) {
			fail(Keys, "%s, with no heed of %s, which may be dead and still be sent pods", j, h.name)
		}
	}
}

// checkRotated requires that every listed node has one key, which is not the first, and that nothing is left of the work.
func (o *operator) checkRotated() {
	keys := o.inForce.Keys
	for _, want := range o.listed() {
		h := o.hostOf(want)
		if !h.joined() || o.waived(h) || !h.isPlane() && keys != events.KeysCA {
			continue
		}
		if r := h.ring(keys); len(r.accepts) > 1 || r.uses() == firstKey || r.next != "" || h.operation.Kind != "" || !h.works() || h.cluster.rotations[keys].Key != "" {
			fail(Untrue, "the rotation is done, and %s has %+v", h.name, h.holdings)
		}
	}
}
