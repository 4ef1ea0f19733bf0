package machines

import (
	"slices"

	"github.com/pawl/pawl/events"
)

// The probe refuses a host whose SSH key is not the one that the cluster has on
// record. These rules keep that record, and cover the hosts that it lacks.

// acceptsNewKey tells that the operator has consented to a key that the cluster's record does not have.
// A restore brings back an older record, so it keeps to the keys that it found before.
func (s *State) acceptsNewKey(n *node) bool {
	o := &s.run.options
	return n.among(o.Replace) || n.among(o.Lost) || n.rekeyed || o.Origin != nil && n.keys != nil && !s.restoring()
}

// keyVerified tells that more than its address shows a host to be the machine that is meant.
func (s *State) keyVerified(n *node) bool {
	wasMember := n.keyHeldCA != "" && n.keyHeldCA == s.clusterCA()
	return n.facts().KeyTrust != "" || wasMember || s.made(n) || s.acceptsNewKey(n)
}

// impostor refuses to let a blank host with an unverified key take the place of a Node or an etcd member.
func (s *State) impostor(n *node) []blocker {
	blank := n.answers() && !occupiedByCluster(n.facts())
	if !blank || n.consent != "" || !s.wanted(n) || !s.haunted(n) || s.keyVerified(n) || s.predecessor(n) != nil {
		return nil
	}
	return []blocker{block(unfit, n, "host-key", "the host is blank, the cluster has a node at its address, and nothing shows that its SSH key is that node's").
		fix("if it is your host, and was reinstalled: --replace %s", n.name())}
}

// unrecorded returns the members whose mark or key has yet to be recorded, or whose copy of the keys is stale.
func (s *State) unrecorded() []*node {
	// The control planes are not probed again for each worker that comes or goes.
	edited := slices.ContainsFunc(s.nodes, func(n *node) bool { return n.joined || n.consent != "" })
	return those(s.listed(), func(n *node) bool {
		h := n.facts()
		stale := h.StaleKeys || edited && n.isPlane() || s.staleSections(n)
		complete := h.Cluster.Marked == s.name && h.KeyTrust == events.KeyRecorded && !stale
		return !complete && !n.recorded && n.member() && n.answers()
	})
}

// staleSections tells that a control plane lacks a copy of the settings that this run has put in force.
func (s *State) staleSections(n *node) bool {
	kept := n.facts().Sections
	return n.isPlane() && s.appliesAll() && kept != s.settings().all && (kept != "" || len(s.settings().digests) > 0)
}

// recordIdentity returns the last step of an apply, if the hosts lack anything that a run with no log would need.
func (s *State) recordIdentity() []task {
	if s.run.goal != events.GoalApply || s.paused != nil || len(s.cluster.facts.Alarms) > 0 || s.via(nil) == nil || len(s.unrecorded()) == 0 {
		return nil
	}
	return []task{do(events.RecordIdentity, nil, "note the cluster's name on its hosts, and their SSH keys in the cluster")}
}

// toRecord returns the control planes, which each keep a copy of all keys, and as many of the other unrecorded nodes as one event holds.
func (s *State) toRecord() []events.Target {
	planes := those(s.voters(), (*node).answers)
	var hosts []events.Target
	for _, n := range slices.Concat(planes, slices.DeleteFunc(s.unrecorded(), (*node).isPlane)) {
		hosts = append(hosts, *settle(n, s.contact(n)))
	}
	return chunks(hosts)[0]
}

// noteRecorded keeps a run from recording a node twice, so that a worker that cannot be written to holds nothing up.
func (s *State) noteRecorded(st *step) {
	for _, t := range st.Hosts {
		if n := s.byID[t.ID]; n != nil && st.Step == events.RecordIdentity {
			n.recorded = true
		}
	}
}
