package steps

import (
	"slices"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/machines/internal/drift"
	"github.com/pawl/pawl/machines/internal/facts"
)

var clusterSteps = table{
	events.InstallNetwork: {
		effects: does(events.CallsAPI, events.Deploys), request: func(r request) { r.PodNetwork = drift.PodNetwork(r.s) },
		forecast: func(o outcome) {
			o.cluster.Flannel, o.cluster.PodNetwork = true, &events.NetworkFacts{PodNetwork: o.r.PodNetwork}
			for _, h := range o.hosts {
				if h.Node != nil && h.Node.LacksNetwork {
					h.Node.Ready, h.Node.Flannel, h.Node.LacksNetwork = pass, pass, false
				}
			}
		},
	},
	events.StoreSettings: {
		event: facts.Visit, fits: onPlanes, effects: does(events.ChangesHost, events.CallsAPI, events.Stores), forecast: outcome.store,
		request: func(r request) { r.bring(desired.Version{}, drift.StoredParts...); r.Via = nil }, // its target is the way to the API
		work: func(s *facts.State, t Task) []facts.Work {
			return SettingsWork("", t.Step, drift.Unstored(s), s.Cluster.Last.Settings)
		},
		// One that is cut short leaves every part in doubt.
		exempt: func(s *facts.State, t Task) bool {
			return slices.ContainsFunc(s.Entrances(), func(n *facts.Node) bool { return s.Run.Tried(t.Step, n) })
		},
	},
	events.ConfigureKubeProxy: {
		event: facts.Visit, fits: onPlanes, effects: does(events.ChangesHost, events.Deploys, events.LoadsPlanes), forecast: outcome.store,
		request: func(r request) { r.bring(desired.Version{}, events.PartKubeProxy) },
		work:    func(_ *facts.State, t Task) []facts.Work { return []facts.Work{{Step: t.Step}} },
	},
	events.RewriteSecrets: {
		effects: does(events.CallsAPI, events.Stores, events.LoadsPlanes), forecast: outcome.store,
		request: func(r request) {
			r.Parts, r.Settings, r.Hosts = []events.Part{events.PartEncryption}, events.Settings{events.PartEncryption: drift.Rewritten}, r.contacts(r.s.Voters())
		},
	},
	events.RevokeTokens: {effects: does(events.CallsAPI), unlisted: true, forecast: func(o outcome) { o.cluster.Tokens = 0 }},
	events.ApplyAddon:   {effects: does(events.CallsAPI, events.Deploys), request: requestAddon, forecast: outcome.keepAddon},
	events.PruneAddon:   {effects: does(events.CallsAPI, events.Deploys, events.DeletesAddon), request: requestAddon, forecast: outcome.keepAddon},
	events.Defragment:   {event: facts.Visit, fits: onPlanes, effects: does(events.Compacts, events.StopsMember), unlisted: true},
	events.DisarmAlarm: {
		event: facts.Visit, fits: onPlanes, effects: does(events.Compacts), unlisted: true,
		forecast: func(o outcome) { o.cluster.Alarms = slices.DeleteFunc(slices.Clone(o.cluster.Alarms), facts.IsNoSpace) },
	},
}

func (o outcome) store() { o.cluster.Settings = o.inForce(o.cluster.Settings) }

func requestAddon(r request) {
	a, _ := drift.WantedAddon(r.s, r.Addon)
	r.Digest, r.TakeOver = drift.AddonDigest(a), facts.NamesAddon(r.s.Run.Options.Replace, r.Addon)
}

// keepAddon cannot foresee what an update will orphan. Only the step can tell.
func (o outcome) keepAddon() {
	left := events.AddonFacts{Name: o.r.Addon, Digest: o.r.Digest}
	if before, _ := drift.AppliedAddon(o.s, left.Name); o.r.Step == events.ApplyAddon {
		left.Orphans = before.Orphans
	}
	o.cluster.Addons = slices.DeleteFunc(slices.Clone(o.cluster.Addons), func(a events.AddonFacts) bool { return a.Name == left.Name })
	if _, wanted := drift.WantedAddon(o.s, left.Name); wanted {
		o.cluster.Addons = append(o.cluster.Addons, left)
	}
}
