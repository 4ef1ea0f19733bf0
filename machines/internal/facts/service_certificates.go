package facts

import (
	"slices"

	"github.com/pawl/pawl/events"
)

// ServiceTrouble says why a Service's certificate needs renewal, if it does.
func (s *State) ServiceTrouble(c events.ServiceCertificate) string {
	return c.Trouble(s.Cluster.AsOf.Time, RenewWithin)
}

// ServiceCertificatesDue are those that the run has yet to renew.
func (s *State) ServiceCertificatesDue() []events.ServiceCertificate {
	all := s.Run.Goal == events.GoalRenew && len(s.Run.Options.Only) == 0 && !s.Run.Done[events.RenewServiceCertificates]
	return Filter(s.Cluster.Last.ServiceCertificates, func(c events.ServiceCertificate) bool {
		return (all || s.Run.Asked == events.GoalApply && s.ServiceTrouble(c) != "") && s.HasCAKey()
	})
}

// HasCAKey is false if the cluster's CA is kept elsewhere, which shows in an API server's certificate that cannot be renewed.
func (s *State) HasCAKey() bool {
	return !slices.ContainsFunc(s.Voters(), func(n *Node) bool {
		return slices.ContainsFunc(n.Last().Certificates, func(c events.Certificate) bool { return c.Name == "apiserver" && !c.Renewable })
	})
}
