package guard

import "github.com/pawl/pawl/machines/internal/facts"

// canary: a rollout stops at the first node that it has harmed, whatever the budget, and
// starts on a node only while the operator's checks hold. After that, its own turn may be why they fail.
func canary(c claim) facts.Blockers {
	if !c.disrupts() {
		return nil
	}
	shut := c.Harmed(c.Node)
	if c.Node.Turn.Operation == "" {
		shut = append(shut, c.OperatorChecks(c.Node)...)
	}
	return shut
}
