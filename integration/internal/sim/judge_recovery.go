package sim

import (
	"cmp"
	"slices"

	"github.com/pawl/pawl/events"
)

// checkRecovery requires that a restore takes only what the operator gave up, and leaves one cluster.
func (o *operator) checkRecovery(j *Job) {
	h, asked := j.host, o.inForce.Origin
	switch j.Step {
	case events.SetAside:
		if asked == nil && h.joined() && h.plane != nil && h.cluster == o.latest(h.ca()) && h.cluster.member(h.ip) >= 0 && !o.unseen(h) {
			fail(Consent, "%s, which is a member of the cluster", j)
		}
		if asked != nil && h.cluster != nil && (h.cluster.used || h.cluster.foreign) && h.ca() != cmp.Or(o.archiveCA(asked), o.known, h.ca()) && !o.unseen(h) {
			fail(Consent, "%s, which is in another cluster", j)
		}
		if h.joined() && j.Lineage.Unfinished != "" && h.lineage.Unfinished == j.Lineage.Unfinished && h.cluster == o.latest(h.ca()) {
			fail(Consent, "%s undoes the restore that it is to finish", j)
		}
	case events.Restore:
		if c := o.behind(j.manifest.Endpoint.Address(), h); c != nil && !o.endpointUnseen(h) {
			fail(TwoClusters, "%s, while %s answers at the endpoint", j, c.ca)
		}
		fallthrough
	case events.Rebuild:
		for _, other := range o.concerned {
			if other != h && other.ca() != "" && !other.cluster.foreign && other.ca() != cmp.Or(o.archiveCA(asked), j.CA) && !o.unseen(other) && !other.unreachable() &&
				!slices.Contains(o.inForce.Lost, other.name) {
				fail(TwoClusters, "%s, while %s is in %s", j, other.name, other.ca())
			}
		}
		if j.Step == events.Rebuild && h.cluster != nil && h.cluster.quorate() && len(h.cluster.members) > 1 && !o.planesUnseen(h) {
			fail(Quorum, "%s throws out the members of an etcd that has its quorum", j)
		}
	case events.RenewCertificates, events.Defragment:
		for _, other := range o.concerned {
			if other != h && o.busy(other, func(k *Job) bool { return k.Step == j.Step && k.owner == j.owner }) {
				fail(Quorum, "%s, beside that of %s", j, other.name)
			}
		}
	case events.PruneAddon:
		if !slices.Contains(o.inForce.Prune, events.AddonPrefix+j.Addon) {
			fail(Consent, "%s %s, which nobody consented to", j, j.Addon)
		}
	case events.Configure:
		o.checkEncryption(j)
	}
}

func (w *World) archiveCA(origin *events.Origin) string {
	if a := w.archives[origin.Archive]; a != nil {
		return a.CA
	}
	return ""
}

// latest returns the newest of the clusters that have a CA.
func (w *World) latest(ca string) *cluster {
	for _, c := range slices.Backward(w.clusters) {
		if c.ca == ca {
			return c
		}
	}
	return nil
}

// checkEncryption requires that no API server writes Secrets that another cannot read.
func (o *operator) checkEncryption(j *Job) {
	if j.Encryption != events.Encrypting || !slices.Contains(j.Parts, events.PartEncryption) {
		return
	}
	for _, p := range o.concerned {
		if p != j.host && p.cluster == j.host.cluster && p.serves() && p.plane.encryption == "" && !o.unseen(p) {
			fail(FailedCheck, "%s encrypts Secrets, and %s has no key", j, p.name)
		}
	}
}

// checkRestored requires that every listed host that answers is a working node of one cluster.
func (o *operator) checkRestored() {
	var c *cluster
	for _, want := range o.listed() {
		h := o.hostOf(want)
		if slices.Contains(o.inForce.Lost, want.Name) && (h == nil || h.unreachable()) {
			continue
		}
		if c = cmp.Or(c, h.cluster); h.cluster != c || !h.works() || h.lineage.Unfinished != "" || h.binary.Compare(c.version) > 0 && !h.isPlane() && o.inForce.Origin.Member == "" {
			fail(Untrue, "the restore is done, and %s is not a working node: %+v", h.name, h.holdings)
		}
	}
}
