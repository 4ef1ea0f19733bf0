package sim

import (
	"slices"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// drawWindows gives the manifest a window that is closed already, or closes within a run, and a long one that opens an hour later.
func (st *story) drawWindows() {
	at := func(d time.Duration) string { return st.now.Add(d).Format("15:04") }
	st.manifest.Rollout.TimeZone, st.manifest.Rollout.Windows = "UTC", []desired.Window{
		{From: at(-30 * time.Minute), To: at(pick(st, 0, time.Minute, time.Minute, 2*time.Minute))}, {From: at(time.Hour), To: at(23 * time.Hour)},
	}
	st.say("windows %s", lazyJSON{&st.manifest.Rollout.Windows})
}

// windowOpen knows only daily windows in UTC.
func windowOpen(windows []desired.Window, now time.Time) bool {
	clock := now.Format("15:04")
	return windows == nil || slices.ContainsFunc(windows, func(w desired.Window) bool {
		if w.From < w.To {
			return w.From <= clock && clock < w.To
		}
		return w.From <= clock || clock < w.To
	})
}

// checkWindow requires an open one for a job that begins the turn of a node which the log has as healthy.
func (o *operator) checkWindow(j *Job) {
	run, h := o.inForce, j.host
	exempt := run.Goal == events.GoalReset || run.Goal == events.GoalRestore || slices.Equal(run.Only, []string{events.OnlyRepair}) ||
		slices.ContainsFunc(run.Waivers, func(w events.Waiver) bool { return w.Check == events.CheckWindow })
	if exempt || h == nil || j.Target == nil || windowOpen(run.Manifest.Rollout.Windows, o.now) {
		return
	}
	atRest := h.works() && h.operation.Kind == "" && h.node().cordonedFor == "" && !slices.Contains(o.begun, h) && !o.unseen(h) && !j.displaced()
	if atRest && o.lives[j.Target.ID].state == events.Healthy && (j.takesOut() || j.Step == events.UpgradePlane || j.Step == events.UpgradeEtcd) {
		fail(FailedCheck, "%s outside every window", j)
	}
}

// cureWindow waits for the next.
func (st *story) cureWindow(c complaint) bool {
	windows := st.manifest.Rollout.Windows
	if !c.is(events.CheckWindow) || windowOpen(windows, st.now.Add(-evidenceLife)) && windowOpen(windows, st.now) {
		return false
	}
	st.do("wait", "1h")
	return true
}
