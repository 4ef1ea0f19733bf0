package facts

import "github.com/pawl/pawl/events"

// A Deferral is what a run needs to go on with the work of one that met the end of its window.
type Deferral struct {
	Run      string
	Only     []string
	Reason   string
	Approval *events.Approval
}

// noteFinish records how far the manifest in force has been applied.
func (s *State) noteFinish(result events.Result) {
	if !s.ChangesCluster() {
		return
	}
	r, o := s.Run, s.Run.Options
	s.Applied, s.Deferred = s.Applied || result.Outcome == events.Done && s.AppliesAll(), nil
	lapses := len(o.Prune)+len(o.Replace)+len(o.Waivers) > 0 || o.StopAfter > 0 || o.CreateMachineDeployments || o.UpgradeMachineDeployments
	if result.Code != events.OutsideWindow || lapses {
		return
	}
	s.Deferred = &Deferral{Run: r.ID, Only: o.Only, Reason: o.Reason}
	if r.Approval != nil {
		s.Deferred.Approval = &events.Approval{Work: r.Approval.List()}
	}
}

// Window is nil if a maintenance window is open, or if the run is of a kind that needs none.
func (e *Evidence) Window() Blockers {
	s := e.s
	closed, urgent := s.Manifest.Rollout.Closed(e.now), s.RepairsOnly() || s.Resetting() || s.Run.Asked == events.GoalRestore
	if closed == "" || urgent || s.Run.Previewed {
		return nil
	}
	return Block(Temporary, nil, events.CheckWindow, "%s", closed).Fix("wait for it; in an emergency, --waive window:cluster --reason TEXT")
}
