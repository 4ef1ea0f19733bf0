package desired

import (
	"cmp"
	"encoding/json"
	"slices"
)

// Diff returns what changed between two manifests: settings by path, then hosts
// in the order listed. Hosts are matched by address and SSH port, and one that
// was added or dropped is a single Change. A nil manifest is an empty one.
// Free text is compared, and shown, by digest.
func Diff(before, after *Cluster) []Change {
	before, after = cmp.Or(before, &Cluster{}), cmp.Or(after, &Cluster{})
	changes := Compare("", Texts{}.Seal(*before).settings(), Texts{}.Seal(*after).settings())
	for i, list := range after.hostLists() {
		oldHosts := before.hostLists()[i].hosts
		unmatched := make(map[string]json.RawMessage, len(oldHosts))
		for _, h := range oldHosts {
			unmatched[before.identity(h)] = marshal(h)
		}
		path := func(id string) string { return list.key + "[" + id + "]" }
		for _, h := range list.hosts {
			id := after.identity(h)
			if old, ok := unmatched[id]; ok {
				changes = append(changes, Compare(path(id), old, marshal(h))...)
				delete(unmatched, id)
			} else {
				changes = append(changes, Change{Path: path(id), To: string(marshal(h))})
			}
		}
		for _, h := range oldHosts {
			if id := before.identity(h); unmatched[id] != nil {
				changes = append(changes, Change{Path: path(id), From: string(unmatched[id])})
			}
		}
	}
	return changes
}

// DiffSettings is [Diff] for two manifests that have their free text, and leaves their hosts out. loggable has
// that text by digest, apart from the audit policy, and revealed has it all. Both are masked.
func DiffSettings(before, after Cluster) (loggable, revealed []Change) {
	seal := func(c Cluster) json.RawMessage {
		sealed := Texts{}.Seal(c)
		sealed.Audit = c.Audit
		return sealed.settings()
	}
	return Mask(Compare("", seal(before), seal(after))), Mask(Compare("", before.settings(), after.settings()))
}

// settings returns everything but the hosts as JSON, or nothing for an empty manifest.
func (c Cluster) settings() json.RawMessage {
	if c.Name == "" && c.Kubernetes.IsZero() {
		return nil
	}
	// A fingerprint changes only with its digest, and older logs have none.
	c.Addons = slices.Clone(c.Addons)
	for i := range c.Addons {
		c.Addons[i].Fingerprint = ""
	}
	return marshal(c.withoutHosts())
}
