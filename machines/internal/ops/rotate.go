package ops

import (
	"cmp"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines/internal/facts"
	"github.com/pawl/pawl/machines/internal/steps"
)

// A rotation goes through rekey and publishKeys once for each pass, and through restartPods before the last.

var rekey = &rollout{
	name: events.Rekey, pace: planesThenCanary, everyPlane: true, stages: []stage{takePass}, windUp: verifyAndConfirm,
	needed: func(s *facts.State, n *facts.Node) bool {
		return s.Run.Goal == events.GoalRotate && n.Holds(s.Run.Options.Keys)
	},
	due: func(s *facts.State, n *facts.Node) bool {
		r, due := s.Rotating()
		return due && n.Lags(r)
	},
}

var passes = map[events.Pass]string{
	events.PassTrust: "accept the new %s beside the old",
	events.PassIssue: "use the new %s",
	events.PassDrop:  "stop accepting the old %s",
}

var keyNames = map[events.Keys]string{events.KeysCA: "CA", events.KeysServiceAccount: "service account key", events.KeysEncryption: "encryption key"}

func takePass(t turn) *steps.Task {
	r := steps.NextPass(t.State, t.n)
	return t.do(events.Rekey, "%s: "+passes[r.Pass], r.Pass, keyNames[r.Keys])
}

// catchUp repairs a worker that was off during a pass, or that a restore has left with other keys.
func catchUp(p *plan, n *facts.Node) *steps.Task {
	if n.State == events.Joined || !p.Astray(n) {
		return nil
	}
	t := do(events.Rekey, n, "its CA is not as the control planes have it")
	if n.InTurn() && n.Turn.Operation != events.Rekey {
		return t // the host's mark stays that of the work which this has held up
	}
	return in(events.Rekey, t)
}

func restartPods(p *plan) *steps.Task {
	r, due := p.Rotating()
	holders := cmp.Or(p.Cluster.Last.Holders, &events.Holders{})
	switch {
	case !due || !p.Run.Options.RestartPods || r.Pass != events.PassDrop || p.Dropping(r):
		return nil
	case p.AnyInFlight(events.RestartPods):
		return hold
	case !p.Cluster.Fresh() || p.Cluster.Last.Holders == nil || p.HoldersOutdated():
		return p.wait(facts.Awaiting(nil))
	}
	return do(events.RestartPods, nil, "evict, one by one, the pods on %s that may need the old %s", facts.Commas(holders.Nodes[:min(len(holders.Nodes), p.LeastBudget())]), keyNames[r.Keys]).
		If(len(holders.Nodes) > 0)
}

// published says what a pass ends with, beside its record.
var published = map[events.Rotation]string{
	{Keys: events.KeysCA, Pass: events.PassTrust}:         ", and give pods and cluster-info both CAs",
	{Keys: events.KeysCA, Pass: events.PassDrop}:          ", and take the old CA from pods and cluster-info",
	{Keys: events.KeysEncryption, Pass: events.PassIssue}: ", store every Secret again, and defragment etcd",
}

func publishKeys(p *plan) *steps.Task {
	r, due := p.Rotating()
	r.Key = ""
	return cmp.Or(hold.If(p.rolling), do(events.PublishKeys, nil, "record the end of the %s pass%s", r.Pass, published[r])).If(due)
}
