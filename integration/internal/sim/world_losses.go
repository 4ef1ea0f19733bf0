package sim

import (
	"maps"
	"slices"

	"github.com/pawl/pawl/events"
)

const dataNamespace = "shop"

// observeLosses answers what the run would delete or overwrite.
func (r round) observeLosses(seen *events.ClusterObserved) {
	c := r.entry.cluster
	if d := r.ask.Drains; d != nil && (d.Always || seen.Oldest.Version.Compare(d.Version) < 0) && !d.Allowed.Has(dataNamespace) {
		for _, name := range slices.Sorted(maps.Keys(c.nodes)) {
			if c.nodes[name].emptyDir {
				seen.EmptyDirs = append(seen.EmptyDirs, events.EmptyDirs{Node: name, Pods: []string{dataNamespace + "/db"}, Namespaces: []string{dataNamespace}})
			}
		}
	}
	for _, wanted := range r.ask.Releases {
		applied := slices.Contains(c.addons, events.AddonFacts{Name: wanted.Addon, Digest: wanted.Digest})
		if !applied && slices.Contains(c.handMade, wanted.Addon) {
			seen.Releases = append(seen.Releases, events.ForeignRelease{WantedRelease: wanted, Revision: 1, Chart: "other 1.0.0", Fingerprint: "other"})
		}
	}
}

// mayEvict tells that a drain deletes no data that is still wanted.
func (j *Job) mayEvict(node *kubeNode) bool {
	givenUp := j.manifest.Rollout.DeleteEmptyDirData.Has(dataNamespace) || slices.Contains(j.Waived, events.CheckEmptyDir)
	return !node.emptyDir || givenUp || j.Operation == events.Remove && !(round{World: j.World}).alive(node)
}
