package fitness

import (
	"cmp"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// ToRestore lists what keeps an archive from taking the place of a manifest's cluster, whose CA may be known.
func ToRestore(a *events.ArchiveFacts, m *desired.Cluster, ca string) (found []events.Blocker) {
	switch {
	case a.Fault != nil:
		return append(found, blocker("archive", cmp.Or(a.Fault.Fix, "use another archive"), "%s", a.Fault.Message))
	case a.Cluster != m.Name:
		return append(found, blocker("archive", "use an archive of "+m.Name, "it is of another cluster, %s", a.Cluster))
	case ca != "" && ca != a.CA:
		return append(found, blocker("archive", "use an archive of this one; or, if the archive's is to take its place, first run pawl reset",
			"it is of another cluster of this name: its CA is %.12s, and this cluster's is %.12s", a.CA, ca))
	}
	same := func(field, archived, wanted string) {
		if archived != "" && wanted != "" && archived != wanted {
			found = append(found, blocker(field, "restore with "+archived, "it is %s in the archive, and the manifest asks for %s", archived, wanted))
		}
	}
	same("kubernetes", a.Kubernetes.String(), m.Kubernetes.String())
	same("endpoint", a.Endpoint, m.Endpoint.Address())
	same("network.pods", a.Pods, m.Network.Pods)
	same("network.services", a.Services, m.Network.Services)
	same("network.domain", a.Domain, m.Network.Domain)
	return found
}
