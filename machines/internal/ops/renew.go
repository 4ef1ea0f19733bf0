package ops

import (
	"strings"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines/internal/facts"
	"github.com/pawl/pawl/machines/internal/steps"
)

var renew = &rollout{name: events.RenewCertificates, needed: renewalDue, pace: oneAtATime, stages: []stage{renewal}, windUp: verifyAndConfirm}

// renewalDue leaves a control plane to its upgrade, which renews its certificates anyway.
func renewalDue(s *facts.State, n *facts.Node) bool {
	if !n.IsPlane() || s.Renewed(n) || !s.Concerns(n) {
		return false
	}
	return s.Run.Goal == events.GoalRenew || s.Applying() && n.Expiring(true, facts.RenewWithin) != "" && !upgradePlane.needs(s, n)
}

func renewal(t turn) *steps.Task {
	n := t.n
	reason := strings.TrimPrefix(n.Expiring(true, facts.RenewWithin)+": renew them, and restart the programs that use them", ": ")
	if n.Consent != "" || n.InTurn() && n.Turn.Operation != events.RenewCertificates {
		return do(events.RenewCertificates, n, "%s", reason) // the host's mark stays that of the work which the expiry has held up
	}
	return t.do(events.RenewCertificates, "%s", reason)
}

func renewExpired(p *plan, n *facts.Node) *steps.Task { return renew.begin(p, n).If(p.Expired(n)) }
