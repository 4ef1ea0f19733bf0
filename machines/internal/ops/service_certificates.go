package ops

import (
	"cmp"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines/internal/facts"
	"github.com/pawl/pawl/machines/internal/steps"
)

// renewServiceCertificates takes the first quiet moment, so that a rollout which halts does not leave a webhook to expire.
func renewServiceCertificates(p *plan) *steps.Task {
	if p.AnyInFlight(events.RenewServiceCertificates) {
		return hold
	}
	var due []string
	for _, c := range p.ServiceCertificatesDue() {
		due = append(due, cmp.Or(p.ServiceTrouble(c), c.Secret))
	}
	if due == nil || !p.quiet() || !p.Cluster.Fresh() || p.Via(nil) == nil {
		return nil
	}
	return do(events.RenewServiceCertificates, nil, "%s: sign anew with the cluster's CA", facts.Commas(due))
}
