package ops

import (
	"fmt"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines/internal/facts"
	"github.com/pawl/pawl/machines/internal/steps"
)

func keepAddons(p *plan) *steps.Task { return nextAddon(p.State).If(!p.growing()) }

// AddonsDue reports whether the run has an add-on to apply or prune.
func AddonsDue(s *facts.State) bool { return nextAddon(s) != nil }

// nextAddon takes them in order, so that one which fails stops those that may depend on it.
func nextAddon(s *facts.State) *steps.Task {
	if tasks := addonTasks(s); tasks != nil && s.AppliesAll() && s.Cluster.Last.API.OK {
		return &tasks[0]
	}
	return nil
}

func addonTasks(s *facts.State) (tasks []steps.Task) {
	add := func(step events.Step, addon, format string, args ...any) {
		tasks = append(tasks, steps.Task{Step: step, Addon: addon, Reason: fmt.Sprintf(format, args...)})
	}
	for _, a := range s.Manifest.Addons {
		kind := "add-on"
		if a.Helm != nil {
			kind = "Helm release"
		}
		live, known := s.Cluster.Last.Addon(a.Name)
		switch other, foreign := s.Cluster.Last.ForeignRelease(a.Name); {
		case live.Digest == events.AddonDigest(a) && s.Run.Compared.ToMend(events.AddonPrefix+a.Name):
			add(events.ApplyAddon, a.Name, undoEdit+"%s %s", kind, a.Name)
		case live.Digest == events.AddonDigest(a):
		case foreign:
			add(events.ApplyAddon, a.Name, "take over Helm release %s, whose revision %d (chart %s) pawl did not make", a.Name, other.Revision, other.Chart)
		case !known:
			add(events.ApplyAddon, a.Name, "install %s %s", kind, a.Name)
		case live.Digest == "":
			add(events.ApplyAddon, a.Name, "finish %s %s", kind, a.Name)
		default:
			add(events.ApplyAddon, a.Name, "update %s %s", kind, a.Name)
		}
	}
	for _, live := range s.Cluster.Last.Addons {
		switch _, wanted := s.Manifest.Addon(live.Name); {
		case !events.NamesAddon(s.Run.Options.Prune, live.Name):
		case !wanted:
			add(events.PruneAddon, live.Name, "delete add-on %s", live.Name)
		case live.Orphans > 0:
			add(events.PruneAddon, live.Name, "delete the %d objects that add-on %s no longer has", live.Orphans, live.Name)
		}
	}
	return tasks
}
