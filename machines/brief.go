package machines

import (
	"cmp"
	"slices"

	"github.com/pawl/pawl/events"
)

// brief gives an executor all that it needs for a task.
func (s *State) brief(t task) events.StepRequested {
	r := events.StepRequested{
		ID: eventID(s.run.id, s.sequence+1), Step: t.step, Reason: t.reason, Owner: s.run.id, Operation: t.operation,
	}
	if s.borrowed {
		r.Endpoint = s.manifest.Endpoint.Host
	}
	r.Order, r.Voters = s.order(t), s.otherVoters(t)
	n := t.node
	if n != nil {
		r.Target = settle(n, s.target(n))
		r.MachineID, r.CA = n.facts().System.MachineID, n.facts().CA
		r.Lost, r.ProviderID = n.consent != "" && !s.stillThere(n), s.providerID(n)
	}
	// A download reads the cluster's image repository, if there is a cluster to ask.
	downloads := (t.step == events.Prepare || t.step == events.Fetch) && s.cluster.facts.API.OK && !s.restoring()
	// A kubelet's upgrade tells edits on the host from the settings that the cluster has stored.
	if uses, except := usesAPI(t); uses || downloads || t.step == events.UpgradeKubelet {
		if via := s.via(except); via != nil {
			r.Via = settle(via, s.contact(via))
		}
	}
	// The archive says where images come from, and no host is wiped unless the executor can open it too.
	if s.fromArchive() && (t.step == events.Fetch || t.step == events.Prepare || t.step == events.SetAside) {
		r.Origin = s.run.options.Origin
	}
	switch t.step {
	case events.Lock:
		r.Hosts, r.Held = s.toLock(), len(s.majority(locked)) == 0
	case events.Unlock:
		r.Owner, r.Hosts = s.holder, s.inquiry().Planes
	case events.Prepare:
		running := s.runningVersion()
		r.Version, r.Digest, r.PodNetwork = s.joinVersion(n, running), s.preparation(n, running), s.podNetwork()
	case events.InstallNetwork:
		r.PodNetwork = s.podNetwork()
	case events.Init, events.FinishInit, events.Join:
		r.Version, r.Digest, r.Parts = s.manifest.Kubernetes, s.blueprint(n), parts
		if n.isPlane() {
			r.Lineage.Epoch = s.epoch
		}
	case events.RecordIdentity:
		if r.Hosts = s.toRecord(); slices.ContainsFunc(s.voters(), s.staleSections) {
			r.Digest = s.settings().all
		}
	case events.Backup:
		r.Backup = s.destination()
	case events.SetAside:
		if s.restoring() {
			r.Lineage = s.nextLineage()
		}
	case events.Restore:
		r.Version, r.Digest = s.manifest.Kubernetes, s.source()
		fallthrough
	case events.Rebuild:
		r.Origin, r.Lineage = s.run.options.Origin, s.nextLineage()
	case events.FinishRestore:
		r.Lineage.Epoch = s.epoch
	case events.StoreSettings:
		r.Parts = storedParts
	case events.InstallController:
		r.Parts, r.Settings = []events.Part{events.PartCloudController}, events.Settings{events.PartCloudController: s.controllerDigest()}
		r.Version, r.ProviderIDs = s.controllerVersion(), s.lackingIDs()
		return r
	case events.ApplyAddon, events.PruneAddon:
		a, _ := s.wantedAddon(t.addon)
		r.Addon, r.Digest, r.TakeOver = t.addon, addonDigest(a), s.mayTakeOver(t.addon)
	case events.RewriteSecrets:
		r.Parts, r.Settings = []events.Part{events.PartEncryption}, events.Settings{events.PartEncryption: rewritten}
		for _, plane := range s.voters() {
			r.Hosts = append(r.Hosts, *settle(plane, s.contact(plane)))
		}
		return r
	case events.NoteSettings:
		r.Parts, r.Settings = n.facts().Unrecorded, n.facts().Settings
		return r
	case events.UpdateMaster:
		r.Version = s.manifest.Kubernetes
		return r
	case events.ConfigureKubeProxy:
		r.Parts = []events.Part{events.PartKubeProxy}
	case events.Configure:
		r.Version, r.Digest, r.Parts = versionOf(n), s.aim(events.Configure), s.outdated(n)
		if slices.Contains(r.Parts, events.PartEncryption) {
			for _, other := range s.voters() { // any of them may have the key already
				r.Hosts = append(r.Hosts, s.contact(other))
			}
		}
	case events.Snapshot:
		r.Version, r.Backup = s.manifest.Kubernetes, s.destination()
	case events.Fetch, events.UpgradePlane, events.UpgradeKubelet:
		r.Version, r.Parts = s.manifest.Kubernetes, upgradeParts[t.step]
	case events.Drain:
		for _, check := range []string{events.CheckBudget, events.CheckBarePods, events.CheckEmptyDir} {
			if s.waived(check, n) {
				r.Waived = append(r.Waived, check)
			}
		}
	}
	if r.Parts != nil || !r.Version.IsZero() {
		r.Settings, r.NoProxy, r.Encryption = s.brought(t.step), s.settings().noProxy, s.encryption()
	}
	if t.step == events.FinishInit && n.facts().Unfinished.Digest != r.Digest {
		// It began under another manifest, and brings that one's version and settings.
		r.Version, r.Digest, r.Settings = cmp.Or(versionOf(n), r.Version), n.facts().Unfinished.Digest, events.Settings{}
		for _, part := range r.Parts {
			r.Settings[part] = unlikeAny
		}
	}
	return r
}

// usesAPI tells whether a task goes through a control plane, and which it cannot use.
func usesAPI(t task) (uses bool, except *node) {
	switch t.step {
	case events.Join, events.UndoJoin, events.MoveSnapshots, events.LeaveEtcd, events.Remove:
		return true, t.node
	case events.InstallNetwork, events.InstallController, events.Identify, events.Label, events.RevokeTokens, events.Configure,
		events.ApplyAddon, events.PruneAddon, events.ApproveCertificate, events.RewriteSecrets, events.NoteSettings, events.RecordIdentity,
		events.BeforeDrain, events.Drain, events.Uncordon, events.AfterHealthy:
		return true, nil
	}
	return false, nil
}

// toLock returns the control planes that can be locked, on which the lock is decided,
// and as many of the unlocked workers as one event holds.
func (s *State) toLock() []events.Target {
	var hosts []events.Target
	for _, n := range s.inScope() {
		if unlocked(n) || n.isPlane() && lockable(n) {
			hosts = append(hosts, s.contact(n))
		}
	}
	slices.SortStableFunc(hosts, func(a, b events.Target) int { return cmp.Compare(a.Role, b.Role) })
	return chunks(hosts)[0]
}
