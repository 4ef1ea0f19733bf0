package ops

import (
	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines/internal/facts"
	"github.com/pawl/pawl/machines/internal/steps"
)

// approveCertificate answers a kubelet that has asked for a serving certificate which it may have.
func approveCertificate(p *plan, n *facts.Node) *steps.Task {
	return do(events.ApproveCertificate, n, "its kubelet asks for a serving certificate for its own name and addresses").If(p.MayHaveCertificate(n))
}
