package steps

import (
	"cmp"
	"maps"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/machines/internal/drift"
	"github.com/pawl/pawl/machines/internal/facts"
)

// A request is one in the making, for a node that is nil if it concerns the whole cluster.
type request struct {
	*events.StepRequested
	s *facts.State
	n *facts.Node
}

// Request gives a service all that it needs for a task. If no declaration describes the task, it has no effects.
func Request(s *facts.State, t Task, id string) events.StepRequested {
	r := request{&events.StepRequested{ID: id, Step: t.Step, Reason: t.Reason, Owner: s.Run.ID, Operation: t.Operation, Addon: t.Addon, MachineDeployment: t.MachineDeployment}, s, t.Node}
	d, n := declared(s, t.Step), t.Node
	if !d.describes(s, t) {
		return *r.StepRequested
	}
	if s.EndpointFromCloud {
		r.Endpoint = s.Manifest.Endpoint.Host
	}
	if n != nil {
		r.Target = new(settled(n, s.Target(n)))
		r.MachineID, r.CA, r.Lost, r.ProviderID = n.Last().System.MachineID, n.Last().CA, n.Consent != "" && !s.StillThere(n), s.ProviderID(n)
	}
	switch {
	case d.effects.Has(events.CallsCloud):
		r.Order = &events.Order{Provider: s.Provider}
	case d.effects.Has(events.CallsAPI) && (d.effects.Has(events.Joins, events.DeletesNode) || d.part == removal):
		r.via(n) // it is no way into a cluster that it is not in, or is leaving
	case d.effects.Has(events.CallsAPI):
		r.via(nil)
	}
	if Has(s, t.Operation, events.InstallsEtcd, events.InstallsAPI, events.InstallsKubelet) {
		r.Version = s.Hop()
	}
	if d.request != nil {
		d.request(r)
	}
	r.Effects = Effects(s, r.StepRequested)
	r.addVoters()
	return *r.StepRequested
}

// settled fills in the name and address that the probe found.
func settled(n *facts.Node, t events.Target) events.Target {
	t.Host.Name, t.Host.PrivateAddress = cmp.Or(n.Known.Name, t.Host.Name), n.Known.IP
	return t
}

func (r request) contacts(nodes []*facts.Node) (targets []events.Target) {
	for _, n := range nodes {
		targets = append(targets, settled(n, r.s.Contact(n)))
	}
	return targets
}

func (r request) via(except *facts.Node) {
	if n := r.s.Via(except); n != nil {
		r.Via = new(settled(n, r.s.Contact(n)))
	}
}

// addVoters is for a step that may stop or remove a member only because the others serve. It asks them again before it acts.
func (r request) addVoters() {
	s, n, does := r.s, r.n, r.Effects.Has
	if n == nil || !n.IsPlane() {
		return
	}
	sameCure := does(events.Renews) && (s.Expired(n) || n.Turn.Operation == r.Step) // the others may be waiting for it
	stops := does(events.Restarts) && does(events.TakesOut) && n.ServesEtcd() && !sameCure
	if stops || does(events.RemovesMember) || does(events.Compacts) && does(events.StopsMember) {
		r.Voters = r.contacts(facts.Filter(s.Entrances(), func(p *facts.Node) bool {
			return p != n && p.Fresh() && p.ServesEtcd() && s.HasMember(p)
		}))
	}
}

// unlikeAny is a digest that no manifest has, so that its part is configured later.
const unlikeAny = "stored"

// bring adds the manifest's settings, for a step that installs a version or puts some parts in force.
func (r request) bring(version desired.Version, parts ...events.Part) {
	s := r.s
	r.Version, r.Parts, r.NoProxy, r.Encryption = version, parts, s.Settings().NoProxy, drift.Encryption(s)
	settings := maps.Clone(s.SettingsOf(r.n))
	// Joins and upgrades read the stored settings, which a narrowed run leaves behind the manifest's.
	if (r.Step == events.Join || events.UpgradeParts[r.Step] != nil) && s.Cluster.Last.API.OK {
		for _, part := range drift.Unstored(s) {
			settings[part] = unlikeAny
		}
	}
	if len(settings) > 0 {
		r.Settings = settings
	}
}

// download says where to find the cluster's image repository: in the archive, or in the cluster if there is one to ask.
func (r request) download() {
	if r.s.RestoringArchive() {
		r.Origin = r.s.Run.Options.Origin
	} else if r.s.Cluster.Last.API.OK && !r.s.Restoring() {
		r.via(nil)
	}
}
