package fitness

import (
	"fmt"
	"strings"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// UnkeptAddons says what is in the cluster and is nobody's to keep.
func UnkeptAddons(seen *events.ClusterObserved, inherited []events.Inherited, m *desired.Cluster, prune []string) (warnings []string) {
	for _, live := range seen.Addons {
		switch _, wanted := m.Addon(live.Name); {
		case events.NamesAddon(prune, live.Name):
		case !wanted:
			warnings = append(warnings, events.AddonPrefix+live.Name+": in the cluster but not in the manifest, and left alone unless named with --prune")
		case live.Orphans > 0:
			warnings = append(warnings, fmt.Sprintf("%s: %d objects that it no longer has are left alone unless it is named with --prune", events.AddonPrefix+live.Name, live.Orphans))
		}
	}
	for _, in := range inherited {
		what := in.Name
		if len(in.Images) > 0 {
			what += " (" + strings.Join(in.Images, ", ") + ")"
		}
		_, applied := seen.Addon(in.Name)
		if _, wanted := m.Addon(in.Name); !wanted {
			warnings = append(warnings, fmt.Sprintf("%s installed %s: it runs on, and is yours to upgrade unless you list it under addons", in.From, what))
		} else if !applied {
			warnings = append(warnings, fmt.Sprintf("%s installed %s: pawl upgrades it from now on", in.From, what))
		}
	}
	return warnings
}
