package events

import "github.com/pawl/pawl/events/desired"

// WithManifests returns e with what change makes of each manifest in it, or part
// of one that has free text. The log keeps that text by digest.
func (e Event) WithManifests(change func(desired.Cluster) desired.Cluster) Event {
	switch data := e.Data.(type) {
	case RunStarted:
		data.Manifest = change(data.Manifest)
		e.Data = data
	case SnapshotTaken:
		data.Manifest = change(data.Manifest)
		e.Data = data
	case ProbeRequested:
		if len(data.Checks) > 0 {
			data.Checks = change(desired.Cluster{Rollout: desired.Rollout{Checks: data.Checks}}).Rollout.Checks
		}
		if data.Wanted != nil {
			data.Wanted = new(*data.Wanted)
			data.Wanted.Manifest = change(data.Wanted.Manifest)
		}
		e.Data = data
	}
	return e
}
