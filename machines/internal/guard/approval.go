package guard

import "github.com/pawl/pawl/machines/internal/facts"

// CheckApproval names the blocker of work that the run's plan did not show.
const CheckApproval = "approval"

// approval: a run does the work that its plan showed, and repairs.
func approval(c claim) facts.Blockers {
	if c.Approves(c.Work, c.Node) {
		return nil
	}
	return c.Node.Block(facts.Temporary, CheckApproval, "the plan did not show %s", c.Title).
		Fix("the cluster has changed since the plan was made: see pawl plan, and take into the manifest what is to stay")
}
