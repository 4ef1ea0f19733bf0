package sim

import (
	"maps"
	"slices"
	"time"

	"github.com/pawl/pawl/events"
)

// Evidence need not come from a probe that was asked for. In some stories a step's end
// carries it, and a watch sends it unasked.

// lookAt answers as the latest probe would, for some of the targets that the run has had.
func (o *operator) lookAt(cluster bool, targets ...events.Target) []events.Event {
	ask := o.lastProbe
	ask.Targets, ask.Cluster, ask.Census, ask.Find, ask.Drains, ask.Releases, ask.Origin = targets, cluster, false, nil, nil, nil, nil
	ask.Checks = o.inForce.Manifest.Rollout.Checks
	return o.Answer(events.Event{Data: ask})
}

// finish returns the report on a job's end.
func (o *operator) finish(j *Job) events.StepFinished {
	end := j.Finish()
	if !o.reportsUnasked || !j.launched || end.Fault != nil || j.owner.run != o.runID {
		return end
	}
	target := o.targets[j.Target.ID]
	target.Keys = j.Target.Keys
	end.Observed, o.asked[j.ID] = new(o.lookAt(false, target)[0].Data.(events.HostObserved)), o.now
	return end
}

// sendWatch reports on the cluster and on each host that the run has met.
func (o *operator) sendWatch() {
	if !o.reportsUnasked || !o.active || len(o.targets) == 0 || o.frozen() {
		return
	}
	var targets []events.Target
	for _, id := range slices.Sorted(maps.Keys(o.targets)) {
		if t := o.targets[id]; t.Keys != nil {
			targets = append(targets, t)
		}
	}
	asOf := events.Moment{Sequence: o.log[len(o.log)-1].Sequence, Time: o.now.Add(-time.Nanosecond)} // a fault may yet strike in this instant
	for _, e := range o.lookAt(true, targets...) {
		switch seen := e.Data.(type) {
		case events.HostObserved:
			seen.AsOf = asOf
			e.Data = seen
		case events.ClusterObserved:
			seen.AsOf = asOf
			e.Data = seen
		}
		o.report(e)
	}
}
