package facts

import (
	"testing"

	"github.com/pawl/pawl/events"
)

func TestOnlyARemovalThatSucceededExplainsALostNode(t *testing.T) {
	for name, fault := range map[string]*events.Fault{"succeeded": nil, "failed": {Kind: events.Transient}} {
		s, removal := New("demo"), events.StepRef{ID: "step", Step: events.Remove}
		for i, data := range []events.Data{
			events.RunStarted{Goal: events.GoalApply},
			events.NodesDeclared{Nodes: []events.Declaration{{ID: "w1", Role: events.Worker}}},
			events.HostObserved{Node: &events.NodeFacts{}},
			events.ClusterObserved{NodeCount: 3},
			events.StepRequested{ID: removal.ID, Step: removal.Step, Effects: events.Effects{events.DeletesNode}},
			events.StepFinished{StepRef: removal, Fault: fault},
			events.ProbeRequested{Cluster: true},
			events.ClusterObserved{NodeCount: 2},
		} {
			s.Apply(events.Event{Sequence: uint64(i + 1), Node: "w1", Data: data})
		}
		if doubted := s.nodeLost > 0; doubted != (fault != nil) {
			t.Errorf("after a removal that %s, the other Nodes are in doubt: %v", name, doubted)
		}
	}
}
