package machines

import (
	"slices"

	"github.com/pawl/pawl/events"
)

// reliesOnVoters tells that a task's gate lets it stop or remove a control plane's
// etcd member or API server only because the others serve.
func (s *State) reliesOnVoters(t task) bool {
	n := t.node
	switch {
	case n == nil || !n.isPlane() || s.hosted:
		return false
	case t.step == events.LeaveEtcd, t.step == events.UndoJoin, t.step == events.Defragment:
		return true
	case t.step == events.RenewCertificates && (lapsed(n) || n.operation == t.step):
		return false // the others may be waiting for the same cure
	case t.step == events.Configure && slices.Equal(s.outdated(n), []events.Part{events.PartCertificate}):
		return false // it restarts nothing
	}
	return t.step == t.operation && t.step != events.Remove && etcdServes(n)
}

// otherVoters returns the control planes that a task's step must ask again before it acts.
func (s *State) otherVoters(t task) []events.Target {
	if !s.reliesOnVoters(t) {
		return nil
	}
	var voters []events.Target
	for _, n := range slices.Concat(s.planes(), those(s.voters(), func(n *node) bool { return n.dropped })) {
		if n != t.node && n.fresh() && !n.shaking() && etcdServes(n) && s.hasMember(n) {
			voters = append(voters, *settle(n, s.contact(n)))
		}
	}
	return voters
}
