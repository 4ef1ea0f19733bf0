package preflight

import (
	"fmt"
	"slices"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/machines/internal/facts"
	"github.com/pawl/pawl/machines/internal/guard"
)

// Request returns the manifest of a request, or what is wrong with either.
func Request(s *facts.State, want events.Desired) (*desired.Cluster, desired.Problems) {
	manifest, problems := want.Parse(s.Name)
	if problems != nil {
		return nil, problems
	}
	if problem := CloudConflict(s, manifest.Cloud); problem != "" {
		return nil, desired.Problems{{Path: "cloud", Message: problem}}
	}
	return manifest, nil
}

// CloudConflict says why a manifest's cloud cannot follow the one in force, if it cannot.
func CloudConflict(s *facts.State, next desired.Cloud) string {
	moved := next.Provider() != s.Provider || next.ID != s.Manifest.Cloud.ID
	switch {
	case next.Managed() != s.Managed && slices.ContainsFunc(s.Nodes, (*facts.Node).Member):
		return "a cluster cannot move between its own hosts and a provider's: give the new one another name"
	case moved && !s.Managed && slices.ContainsFunc(s.Nodes, func(n *facts.Node) bool { return n.Pool != "" && n.Server.ID != "" }):
		return fmt.Sprintf("the cluster owns servers in %s under the id %s, and would lose sight of them: put those back", s.Provider, s.Manifest.Cloud.ID)
	}
	return ""
}

// Takeover refuses a request that would end a run which began after its plan was made.
func Takeover(s *facts.State, approval *events.Approval) facts.Blockers {
	if approval == nil || !s.Run.Active() || s.Unasked > 0 || s.Run.Goal == events.GoalBackup {
		return nil
	}
	return facts.Block(facts.Conflict, nil, guard.CheckApproval, "%s started run %s after the plan was made, and this would end it", s.Run.Actor, s.Run.ID).
		Fix("wait for it to end, or approve a new plan").If(approval.Supersedes != s.Run.ID && approval.Supersedes != events.Any)
}
