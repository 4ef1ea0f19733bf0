package machines_test

import (
	"reflect"
	"slices"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines"
)

// maxAppend is the most that JetStream takes in one atomic batch.
const maxAppend = 1000

// checkDecision holds for every call of Decide, in every test.
func (s *sim) checkDecision(batch []events.Event) {
	if len(batch) > maxAppend {
		s.t.Fatalf("a batch has %d events", len(batch))
	}
	if s.active && s.wake.IsZero() {
		s.t.Fatalf("a run is active, and no deadline would wake it if every input were lost")
	}
	for _, e := range batch {
		if m, ok := e.Data.(events.NodeMoved); ok && !machines.IsMove(m.From, m.To) {
			s.t.Fatalf("%s moved from %s to %s, which the table does not allow", e.NodeName, m.From, m.To)
		}
	}
}

// checkStart holds for every step that is granted. The scripts have guards of
// their own, but the machines must not lean on them.
func (s *sim) checkStart(j *job) {
	if s.jobs[j.ID] != nil {
		s.t.Fatalf("%s %s was started twice", j.Step, j.ID)
	}
	switch j.Step {
	case events.Init:
		for _, h := range s.hosts {
			if h.cluster != nil && (h != j.host || h.cluster.used) {
				s.t.Fatalf("init on %s, while %s holds a cluster", j.host.name, h.name)
			}
		}
	case events.Join:
		if j.host.joined() {
			s.t.Fatalf("join of %s, which has joined", j.host.name)
		}
		if isPlane(j.host.name) && slices.ContainsFunc(s.running, func(other *job) bool {
			return other.Step == events.Join && isPlane(other.host.name)
		}) {
			s.t.Fatalf("join of %s, while another control plane is joining", j.host.name)
		}
	case events.UndoInit, events.UndoJoin:
		if j.host.joined() {
			s.t.Fatalf("%s on %s, which is a working node", j.Step, j.host.name)
		}
	}
}

func (s *sim) checkReplay() {
	if replayed := s.replay(); !reflect.DeepEqual(replayed, s.state) {
		s.t.Fatalf("replay differs from the live state:\nreplayed %+v\nlive     %+v", replayed, s.state)
	}
}

// checkBuilt requires that the world is what the manifest asks for.
func (s *sim) checkBuilt() {
	c := s.host(s.manifest.ControlPlane[0].Name).cluster
	for _, want := range slices.Concat(s.manifest.ControlPlane, s.manifest.Workers) {
		h := s.host(want.Name)
		if !h.joined() || h.cluster != c || c.nodes[h.name] == nil || isPlane(h.name) && !h.serves() {
			s.t.Fatalf("%s is not a working node: %+v", h.name, h.holdings)
		}
		if got := c.nodes[h.name].labels; !reflect.DeepEqual(got, want.Labels) {
			s.t.Fatalf("%s has labels %v, want %v", h.name, got, want.Labels)
		}
	}
	if len(c.members) != len(s.manifest.ControlPlane) || len(c.tokens) > 0 {
		s.t.Fatalf("etcd has members %v, and the API has tokens %v", c.members, c.tokens)
	}
	if phase := s.state.Status().Phase; phase != events.PhaseHealthy {
		s.t.Fatalf("the cluster is built, and its status is %s", phase)
	}
}
