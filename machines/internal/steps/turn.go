package steps

import (
	"cmp"
	"slices"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines/internal/drift"
	"github.com/pawl/pawl/machines/internal/facts"
)

// restarts are the effects of every change that restarts a node's programs, with some of its own.
func restarts(own ...events.Effect) events.Effects {
	return append(own, events.ChangesHost, events.Restarts, events.TakesOut)
}

var turnSteps = table{
	events.BeforeDrain: {
		event: facts.Visit, part: leadUp, effects: does(events.ChangesHost, events.CallsAPI, events.TakesOut),
		forecast: func(o outcome) { o.host.Operation = events.Operation{Kind: o.r.Operation, Progress: events.Announced} },
	},
	events.Drain: {
		event: facts.Visit, part: leadUp, effects: does(events.CallsAPI, events.TakesOut), request: requestDrain,
		forecast: func(o outcome) {
			if node := o.node(); node.Schedulable { // an operator's cordon stays theirs
				node.Cordoned, node.Schedulable = o.r.Operation, false
			}
		},
	},
	events.AfterDrain: {event: facts.Visit, part: leadUp, effects: does(events.ChangesHost, events.CallsAPI, events.TakesOut, events.StopsPods)},
	events.Uncordon: {
		event: facts.Tend, part: windUp, effects: does(events.CallsAPI, events.Uncordons), unlisted: true,
		forecast: func(o outcome) {
			o.node().Cordoned, o.node().Schedulable = "", o.node().Schedulable || o.node().Cordoned != ""
		},
	},
	events.AfterHealthy: {event: facts.Tend, part: windUp, effects: does(events.ChangesHost, events.CallsAPI, events.EndsTurn), unlisted: true, forecast: outcome.unmark},
	events.Confirm:      {event: facts.Tend, part: windUp, effects: does(events.ChangesHost, events.EndsTurn), unlisted: true, forecast: outcome.unmark},

	events.Configure: {
		event: facts.Change, part: change, effects: does(events.ChangesHost, events.CallsAPI, events.Reconfigures), more: configureEffects,
		request: requestConfigure, forecast: outcome.change,
		work: func(s *facts.State, t Task) []events.WorkItem {
			return events.SettingsWork(t.NodeName(), t.Step, drift.Outdated(s, t.Node), t.Node.Last().Settings)
		},
		// It follows from a change that the run's plan showed. A turn that another run began may be for other parts.
		exempt: func(s *facts.State, t Task) bool {
			upgraded := func(step events.Step) bool {
				return t.Node.Tried(step) && s.Run.Approval.Covers([]events.WorkItem{{Node: t.NodeName(), Step: step}}, t.Node.PlannedAs())
			}
			return t.Node.Tried(events.Configure) || upgraded(events.UpgradePlane) || upgraded(events.UpgradeKubelet)
		},
	},
	events.RollBack: {event: facts.Change, part: change, effects: restarts(events.RollsBack), onPlane: stopsPlane, unlisted: true, forecast: outcome.change},
	events.Reboot:   {event: facts.Change, part: change, effects: restarts(events.StopsPods), onPlane: stopsPlane, forecast: outcome.change},

	events.CheckUpdates: {event: facts.Tend, effects: does(events.ChangesHost), unlisted: true, forecast: func(o outcome) { o.host.Updates = "its packages, if any has an update" }},
	events.Patch: {
		event: facts.Change, part: change, effects: restarts(events.StopsPods), onPlane: stopsPlane,
		forecast: func(o outcome) { o.change(); o.host.Updates, o.host.RebootRequired = "", false },
	},

	events.CheckFetch: {event: facts.Tend, effects: does(events.ChangesHost), unlisted: true, request: requestFetch, forecast: func(outcome) {}},
	events.Fetch:      {event: facts.Tend, effects: does(events.ChangesHost), unlisted: true, request: requestFetch, forecast: func(o outcome) { o.host.Fetched = o.r.Version }},
	events.UpgradeEtcd: {
		event: facts.Change, fits: onPlanes, part: change, effects: restarts(events.InstallsEtcd), onPlane: stopsPlane,
		request:  func(r request) { r.Etcd = r.s.Manifest.Upgrade.EtcdBefore(r.Version) },
		forecast: func(o outcome) { o.change(); o.plane().EtcdVersion = o.r.Etcd },
	},
	events.UpgradePlane: {
		event: facts.Change, fits: onPlanes, part: change, effects: restarts(events.InstallsAPI), onPlane: stopsPlane, request: requestUpgrade,
		forecast: func(o outcome) {
			o.change()
			plane := o.plane()
			if brought := o.r.Version.Release().Etcd; facts.Older(plane.EtcdVersion, brought) {
				plane.EtcdVersion = brought
			}
			plane.Version, plane.Oldest, o.cluster.Version, o.host.Certificates = o.r.Version, o.r.Version, o.r.Version, nil
		},
	},
	events.UpgradeKubelet: {
		event: facts.Change, part: change, effects: restarts(events.InstallsKubelet, events.StopsPods),
		// It tells edits on the host from the settings that the cluster has stored.
		request:  func(r request) { requestUpgrade(r); r.via(nil) },
		forecast: func(o outcome) { o.change(); o.node().Version = o.r.Version },
	},
	events.RenewCertificates: {
		event: facts.Change, fits: onPlanes, part: change, optional: true, effects: restarts(events.Renews, events.StopsAPI), unlisted: true, forecast: outcome.renew,
	},
	events.Restart: {event: facts.Restart, effects: does(events.ChangesHost, events.Restarts, events.Revives), unlisted: true, forecast: outcome.restart},

	events.Label: {
		event: facts.Tend, effects: does(events.CallsAPI), exempt: registeredAgain, forecast: func(o outcome) { o.node().Drift = nil },
		work: func(_ *facts.State, t Task) (work []events.WorkItem) {
			for _, item := range cmp.Or(t.Node.Last().Node, &events.NodeFacts{}).Drift {
				work = append(work, events.WorkItem{Node: t.NodeName(), Step: t.Step, Item: item})
			}
			return work
		},
	},
	events.RestoreFiles: {event: facts.Tend, effects: does(events.ChangesHost), forecast: func(o outcome) { o.host.Altered = nil }},
	events.NoteSettings: {
		event: facts.Tend, effects: does(events.ChangesHost, events.CallsAPI), unlisted: true, forecast: func(o outcome) { o.host.Unrecorded = nil },
		request: func(r request) { r.Parts, r.Settings = r.n.Last().Unrecorded, r.n.Last().Settings },
	},
	events.ApproveCertificate: {
		event: facts.Tend, effects: does(events.CallsAPI), unlisted: true,
		request:  func(r request) { r.ServerNames = r.s.ServerNames(r.n) },
		forecast: func(o outcome) { o.node().Requests, o.node().Unproven, o.host.Uncertified = 0, nil, false },
	},
}

func requestDrain(r request) {
	for _, check := range []string{events.CheckBudget, events.CheckBarePods, events.CheckEmptyDir} {
		if r.s.Waived(check, r.n) {
			r.Waived = append(r.Waived, check)
		}
	}
}

func requestFetch(r request) {
	r.bring(cmp.Or(drift.ToFetch(r.s, r.n), r.s.Hop()))
	r.download()
	if r.n.IsPlane() && drift.EtcdDue(r.s, r.n) {
		r.Etcd = r.s.Manifest.Upgrade.EtcdBefore(r.s.Hop())
	}
}

func requestUpgrade(r request) { r.bring(r.s.Hop(), events.UpgradeParts[r.Step]...) }

func requestConfigure(r request) {
	r.bring(r.n.Version(), drift.Outdated(r.s, r.n)...)
	r.Digest, r.Edited = drift.Aim(r.s, r.n, r.Step), drift.Edited(r.Parts, &r.n.Compared)
	if slices.Contains(r.Parts, events.PartEncryption) {
		r.Hosts = r.s.Contacts(r.s.Voters()) // any of them may have the key already
	}
}

func configureEffects(r *events.StepRequested) (effects events.Effects) {
	has := func(part events.Part) bool {
		return slices.Contains(r.Parts, part) || slices.Contains(r.Parts, events.PartOfFiles(string(part)))
	}
	if slices.Equal(r.Parts, []events.Part{events.PartCertificate}) {
		return nil // it restarts nothing, and the endpoint may be failing for want of just this
	}
	effects = does(events.Restarts, events.TakesOut)
	if has(events.PartEtcd) {
		effects = append(effects, stopsPlane...)
	} else if has(events.PartAPIServer) || has(events.PartStaticPods) {
		effects = append(effects, events.StopsAPI)
	}
	if has(events.PartEncryption) && r.Encryption == events.Encrypting {
		effects = append(effects, events.Encrypts)
	}
	return effects
}

func (o outcome) unmark() { o.host.Operation = events.Operation{} }

func (o outcome) change() {
	h := o.host
	h.Operation = events.Operation{Kind: o.r.Step, Progress: events.Changed, Aim: drift.Aim(o.s, o.n, o.r.Step)}
	h.Settings = o.inForce(h.Settings)
	o.mend(h)
	if slices.Contains(o.r.Parts, events.PartEncryption) && h.Plane != nil {
		h.Plane.Encryption = o.r.Encryption
	}
}

func (o outcome) renew() {
	o.mend(o.host)
	o.host.Certificates = nil
	if o.r.Operation != "" {
		o.host.Operation = events.Operation{Kind: o.r.Step, Progress: events.Changed}
	}
	if !o.cluster.API.OK {
		o.revive()
	}
}

func (o outcome) restart() {
	registers := o.host.Lookup.OK && o.host.Node == nil
	o.mend(o.host)
	if registers {
		o.node().Drift = firstDrift(o.s, o.n)
	}
	if registers && o.host.Uncertified {
		o.node().Requests = 1
	}
}
