package steps

import (
	"cmp"
	"maps"
	"slices"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines/internal/facts"
)

var rotationSteps = table{
	events.Rekey: {
		event: facts.Change, part: change, optional: true, effects: restarts(), onPlane: does(events.Rekeys, events.StopsAPI), more: rekeyEffects,
		fits: func(s *facts.State, n *facts.Node) bool {
			return !n.IsPlane() || n.Last().Operation.CutRekey() || s.Run.Goal == events.GoalRotate
		},
		request: requestRekey, forecast: outcome.rekey, work: rotationWork,
		exempt: func(s *facts.State, t Task) bool { return s.Astray(t.Node) || t.Node.Last().Operation.CutRekey() },
	},
	events.PublishKeys: {
		effects: does(events.CallsAPI, events.PublishesKeys, events.LoadsPlanes), request: requestPublish, forecast: outcome.publish, work: rotationWork,
		more: func(r *events.StepRequested) events.Effects { return effectsIf(r.Hosts != nil, events.StallsMembers) },
	},
	events.RestartPods: {
		effects: does(events.CallsAPI, events.Deploys, events.LoadsPlanes, events.EvictsPods), work: rotationWork,
		request: func(r request) {
			nodes := cmp.Or(r.s.Cluster.Last.Holders, &events.Holders{}).Nodes
			r.Rotation, _ = r.s.Rotation(r.s.Run.Options.Keys)
			r.Rotation.Pass, r.Nodes = events.PassDrop, nodes[:min(len(nodes), r.s.LeastBudget())]
			r.LeftBehind = r.s.LeftBehind()
		},
		forecast: func(o outcome) {
			left := *o.cluster.Holders
			if left.Nodes = left.Nodes[len(o.r.Nodes):]; len(left.Nodes) == 0 {
				left.Pods = events.Sample{}
			}
			o.cluster.Holders = &left
		},
	},
}

func effectsIf(holds bool, effects ...events.Effect) events.Effects {
	if !holds {
		return nil
	}
	return effects
}

func rotationWork(s *facts.State, t Task) []events.WorkItem {
	return []events.WorkItem{{Node: t.NodeName(), Step: t.Step, Item: string(s.Run.Options.Keys)}}
}

// NextPass is the one that a node's rekey takes. A worker's brings it to where the control planes are.
func NextPass(s *facts.State, n *facts.Node) events.Rotation {
	if mark := n.Last().Operation; n.IsPlane() && mark.CutRekey() {
		return mark.Rotation()
	}
	if !n.IsPlane() {
		r, _ := s.Rotation(events.KeysCA)
		return r
	}
	r, _ := s.Rotation(s.Run.Options.Keys)
	r.Pass = n.Keyring(r.Keys).Reached(r.Key).Next()
	return r
}

func requestRekey(r request) {
	if r.Rotation = NextPass(r.s, r.n); r.n.IsPlane() {
		r.Hosts = r.s.Contacts(r.s.Voters()) // any of them may have the new key already
	} else {
		r.via(nil)
	}
}

func rekeyEffects(r *events.StepRequested) events.Effects {
	if r.Target.Role != events.ControlPlane {
		return does(events.CallsAPI, events.CopiesKeys)
	}
	return effectsIf(slices.Contains(r.Rotation.Restarts(), events.PartEtcd), events.StopsMember)
}

func requestPublish(r request) {
	r.Rotation, _ = r.s.Rotation(r.s.Run.Options.Keys)
	if r.Rotation.Keys == events.KeysEncryption && r.Rotation.Pass == events.PassIssue {
		r.Hosts = r.contacts(r.s.Voters()) // each has the old Secrets in its free pages
	}
}

func (o outcome) rekey() {
	h, r := o.host, o.r.Rotation
	ring, key := h.Keyrings[r.Keys], cmp.Or(r.Key, "planned")
	switch {
	case o.r.Via != nil:
		ring = o.hostOf(o.s.Node(o.r.Via.ID)).Keyrings[r.Keys]
		ring.Next = ""
	case r.Pass == events.PassDrop:
		ring = events.Keyring{Uses: []string{key}, Accepts: []string{key}}
	case r.Pass == events.PassIssue:
		ring.Uses = []string{key}
	default:
		ring.Accepts, ring.Next = append(slices.Clip(ring.Accepts), key), key
	}
	h.Keyrings = with(h.Keyrings, r.Keys, ring)
	if o.mend(h); o.r.Operation != "" {
		h.Operation = events.Operation{Kind: o.r.Step, Progress: events.Changed}
	}
	if !o.cluster.API.OK {
		o.revive()
	}
}

func (o outcome) publish() {
	r := o.r.Rotation
	if o.cluster.Rotations = with(o.cluster.Rotations, r.Keys, events.Published{Rotation: r}); r.Pass == events.PassDrop {
		delete(o.cluster.Rotations, r.Keys)
	}
}

// with returns a copy of a map, in which one key has another value.
func with[M ~map[K]V, K comparable, V any](m M, key K, value V) M {
	twin := M{}
	maps.Copy(twin, m)
	twin[key] = value
	return twin
}
