package sim

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/pawl/pawl/events"
)

// parseGoal sets the options of the next run, and returns the goal that follows them, or else apply.
func (tr *Transcript) parseGoal(args []string) events.Goal {
	if rest := tr.parseOptions(args); len(rest) > 0 {
		return events.Goal(rest[0])
	}
	return events.GoalApply
}

func (tr *Transcript) approvePlan(args []string) { tr.approve(tr.parseGoal(args)) }

func (tr *Transcript) printOutlook(args []string) {
	plan := tr.plan(tr.parseGoal(args))
	var nodes []string
	for _, n := range plan.Status.Nodes {
		if n.Unchecked {
			n.State = "unchecked"
		}
		nodes = append(nodes, n.Name+" "+string(n.State))
	}
	tr.printf("%s: %s", plan.Status.Phase, strings.Join(nodes, ", "))
	for _, warning := range plan.Status.Warnings {
		tr.printf("  warning: %s", warning)
	}
	if u := plan.Status.Unfinished; u != nil {
		tr.printf("the last %s ended %s, and left %v", u.Goal, summary(*u.Result), u.Left)
	}
	if run := plan.Supersedes; run != nil {
		tr.printf("would end the %s in progress", run.Goal)
	}
	for _, c := range plan.Changes {
		tr.printf("changed: %s", c)
	}
	for _, u := range plan.Unknown {
		steps := cmp.Or(strings.Trim(fmt.Sprint(u.Steps), "[]"), "any step")
		tr.printf("unknown: %s: %s: %s", cmp.Or(u.Node, "cluster"), steps, u.Reason)
	}
}
