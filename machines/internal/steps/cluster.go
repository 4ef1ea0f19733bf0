package steps

import (
	"cmp"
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
			o.cluster.Flannel, o.cluster.DNS, o.cluster.PodNetwork = true, nil, &events.NetworkFacts{PodNetwork: o.r.PodNetwork}
			for _, h := range o.hosts {
				if h.Node != nil && h.Node.LacksNetwork {
					h.Node.Ready, h.Node.Flannel, h.Node.LacksNetwork = pass, pass, false
				}
			}
		},
	},
	events.StoreSettings: {
		event: facts.Visit, fits: onPlanes, effects: does(events.ChangesHost, events.CallsAPI, events.Stores), forecast: outcome.store,
		request: func(r request) { r.bring(desired.Version{}, events.StoredParts...); r.Via = nil }, // its target is the way to the API
		work: func(s *facts.State, t Task) []events.WorkItem {
			return events.SettingsWork("", t.Step, drift.Unstored(s), s.Cluster.Last.Settings)
		},
		// One that is cut short leaves every part in doubt, and so may an init.
		exempt: func(s *facts.State, t Task) bool {
			return slices.ContainsFunc(s.Entrances(), func(n *facts.Node) bool { return n.Tried(t.Step, events.FinishInit) })
		},
	},
	events.ConfigureKubeProxy: {
		event: facts.Visit, fits: onPlanes, effects: does(events.ChangesHost, events.CallsAPI, events.Deploys, events.LoadsPlanes), forecast: outcome.store,
		request: func(r request) { r.bring(desired.Version{}, events.PartKubeProxy); r.Via = nil },
		work:    func(_ *facts.State, t Task) []events.WorkItem { return []events.WorkItem{{Step: t.Step}} },
	},
	events.RewriteSecrets: {
		effects: does(events.CallsAPI, events.Stores, events.LoadsPlanes, events.StallsMembers), forecast: outcome.store,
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
		forecast: func(o outcome) {
			o.cluster.Alarms = slices.DeleteFunc(slices.Clone(o.cluster.Alarms), events.IsNoSpace)
		},
	},
}

func (o outcome) store() { o.cluster.Settings = o.inForce(o.cluster.Settings) }

func requestAddon(r request) {
	a, _ := r.s.Manifest.Addon(r.Addon)
	r.Digest, r.TakeOver = events.AddonDigest(a), events.NamesAddon(r.s.Run.Options.Replace, r.Addon)
}

// keepAddon cannot foresee what an update will orphan. Only the step can tell.
func (o outcome) keepAddon() {
	left := events.AddonFacts{Name: o.r.Addon, Digest: o.r.Digest}
	if before, _ := o.s.Cluster.Last.Addon(left.Name); o.r.Step == events.ApplyAddon {
		left.Orphans = before.Orphans
	}
	o.cluster.Addons = slices.DeleteFunc(slices.Clone(o.cluster.Addons), func(a events.AddonFacts) bool { return a.Name == left.Name })
	if _, wanted := o.s.Manifest.Addon(left.Name); wanted {
		o.cluster.Addons = append(o.cluster.Addons, left)
	}
}

var lockSteps = table{
	events.Lock: {effects: does(events.Locks), unlisted: true, request: requestLock},
	events.Unlock: {effects: does(events.Harmless), unlisted: true, request: func(r request) {
		r.Owner, r.Hosts = r.s.LockHolder, r.s.Contacts(r.s.Entrances())
	}},
	events.RecordIdentity: {effects: does(events.CallsAPI), unlisted: true, request: requestRecord},
}

// requestLock names the control planes that can be locked, on which the lock is decided, and as many unlocked workers as one event holds.
func requestLock(r request) {
	hosts := r.s.Contacts(facts.Filter(r.s.InScope(), func(n *facts.Node) bool { return r.s.ToLock(n) || n.IsPlane() && n.Lockable() }))
	slices.SortStableFunc(hosts, func(a, b events.Target) int { return cmp.Compare(a.Role, b.Role) })
	voters := r.s.LockVoters()
	r.Hosts, r.Held = events.Head(hosts), 2*len(facts.Filter(voters, func(n *facts.Node) bool { return n.Locked })) > len(voters)
}

// requestRecord names the control planes, which each keep a copy of all keys, and as many other unrecorded nodes as one event holds.
func requestRecord(r request) {
	s := r.s
	r.Hosts = events.Head(r.contacts(slices.Concat(facts.Filter(s.Voters(), (*facts.Node).Answers), slices.DeleteFunc(drift.Unrecorded(s), (*facts.Node).IsPlane))))
	if slices.ContainsFunc(s.Voters(), func(n *facts.Node) bool { return drift.LacksManifestCopy(s, n) }) {
		r.Digest = s.Settings().Applied
	}
}
