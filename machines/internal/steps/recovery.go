package steps

import (
	"cmp"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines/internal/drift"
	"github.com/pawl/pawl/machines/internal/facts"
)

var recoverySteps = table{
	events.Backup: {
		event: facts.Tend, effects: does(events.Harmless), unlisted: true, request: func(r request) { r.Backup = r.s.BackupDestination() },
		fits: func(s *facts.State, n *facts.Node) bool { return n.IsPlane() && s.BackupDestination() != nil },
	},
	events.Snapshot: {
		event: facts.Tend, fits: onPlanes, effects: does(events.ChangesHost, events.LoadsPlanes), unlisted: true,
		request: func(r request) {
			r.bring(r.s.Hop())
			kubelet := cmp.Or(r.n.Last().Node, &events.NodeFacts{}).Version
			r.Etcd, r.Backup, r.Midway = drift.NextHop(r.s).Etcd, r.s.BackupDestination(), kubelet.Minor < r.n.Version().Minor
		},
	},
	events.SetAside: {
		event: facts.Wipe, effects: does(events.ChangesHost, events.TakesOut, events.StopsPods, events.SetsAside), onPlane: stopsPlane,
		// Outside a restore it is repair. In one, it may be clearing what the run's own try has left.
		exempt: func(s *facts.State, t Task) bool { return !s.Restoring() || t.Node.Tried(events.Restore) },
		request: func(r request) {
			if r.s.Restoring() { // no host is emptied unless the executor can open the archive too
				requestOrigin(r)
			}
		},
		forecast: outcome.empty,
	},
	events.Restore: {
		event: facts.Join, fits: onPlanes, effects: does(events.ChangesHost, events.HandsKeys, events.Restores), work: foundingWork,
		request: func(r request) {
			requestOrigin(r)
			r.bring(r.s.Manifest.Kubernetes, events.SetupParts(r.s.SettingsOf(r.n))...)
			r.Digest = r.s.Origin()
		},
		forecast: func(o outcome) {
			o.cluster.Version = o.r.Version
			o.enter()
			o.host.CA, o.host.Keyrings = cmp.Or(o.s.Run.Archive.CA, o.host.CA), o.s.Run.Archive.Keyrings
			o.standAlone()
		},
	},
	events.Rebuild: {event: facts.Restart, fits: onPlanes, effects: does(events.ChangesHost, events.Restarts, events.Rebuilds), request: requestOrigin, forecast: outcome.standAlone},
	events.FinishRestore: {
		event: facts.Tend, fits: onPlanes, effects: does(events.ChangesHost), unlisted: true,
		request: func(r request) { r.Lineage.Epoch = r.s.Epoch }, forecast: func(o outcome) { o.host.Lineage = o.r.Lineage },
	},
}

// requestOrigin gives a lineage later than any that a host has, even one that is lost, or that this run has tried and given up.
func requestOrigin(r request) {
	s := r.s
	r.Origin, r.Lineage = s.Run.Options.Origin, events.Lineage{Epoch: max(s.Run.Progressed.Time.Unix(), s.Epoch+1), Unfinished: s.Origin()}
}

func (o outcome) standAlone() {
	o.host.Unfinished, o.host.Lineage, o.cluster.Etcd, o.cluster.Members, o.cluster.Alarms = events.Mark{}, o.r.Lineage, pass, nil, nil
	o.mend(o.host)
	o.revive()
}

// revive brings back the API, and with it the workers that wanted only that.
func (o outcome) revive() {
	o.Guessed = true
	o.assumeAPI()
	o.openEndpoint()
	for _, n := range o.s.Listed() {
		if h := o.hostOf(n); h.Fault == nil && h.Kubelet.OK && !n.IsPlane() {
			o.mend(h)
		} else if n.IsPlane() && n != o.n && o.s.Run.Options.Origin != nil {
			h.Node = nil
		}
	}
}
