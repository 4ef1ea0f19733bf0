package facts

import (
	"cmp"

	"github.com/pawl/pawl/events"
)

// A Deferral is what a run needs to go on with the work of one that met the end of its window.
type Deferral struct {
	// Run is the latest that was cut short, and Request the id of the one that asked for the first.
	Run, Request string
	Only         []string
	Reason       string
	Approval     *events.Approval
}

// noteFinish records how far the manifest in force has been applied.
func (s *State) noteFinish(result events.Result) {
	if !s.ChangesCluster() {
		return
	}
	r, o := s.Run, s.Run.Options
	request := cmp.Or(s.Deferred, &Deferral{Request: r.Request}).Request
	s.Applied, s.Deferred = s.Applied || result.Outcome == events.Done && s.AppliesAll(), nil
	lapses := len(o.Prune)+len(o.Replace)+len(o.Waivers) > 0 || o.StopAfter > 0 || o.CreateMachineDeployments || o.UpgradeMachineDeployments
	if result.Code != events.OutsideWindow || lapses {
		return
	}
	s.Deferred = &Deferral{Run: r.ID, Request: request, Only: o.Only, Reason: o.Reason}
	if r.Approval != nil {
		s.Deferred.Approval = &events.Approval{Work: r.Approval.List()}
	}
}

// Window is nil if a maintenance window is open, or if the run is of a kind that needs none.
func (e *Evidence) Window() Blockers {
	s := e.s
	repairs := s.RepairsOnly() && len(s.Run.Options.Prune)+len(s.Run.Options.Replace) == 0
	closed, urgent := s.Manifest.Rollout.Closed(e.now), repairs || s.Resetting() || s.Run.Asked == events.GoalRestore
	if closed == "" || urgent || s.Run.Previewed {
		return nil
	}
	return Block(Temporary, nil, events.CheckWindow, "%s", closed).Fix("wait for it; in an emergency, --waive window:cluster --reason TEXT")
}

// Undisturbed reports whether the node is in service, and its turn has not begun.
func (h Host) Undisturbed() bool {
	return h.Turn.Operation == "" && (h.State == events.Healthy || h.State == events.Upgraded || h.State == events.Joined)
}
