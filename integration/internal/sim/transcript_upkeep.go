package sim

import (
	"slices"
	"strings"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

var upkeepCommands = map[string]func(*Transcript, []string){
	// These name their nodes with --only.
	"patch":           start(events.GoalPatch),
	"maintain":        start(events.GoalMaintain),
	"end-maintenance": start(events.GoalEndMaintenance),
	// group NAME HOST... puts listed hosts in one, or with - in none.
	"group": func(tr *Transcript, args []string) {
		for _, list := range []*[]desired.Host{&tr.manifest.ControlPlane, &tr.manifest.Workers} {
			*list = slices.Clone(*list)
			for i, h := range *list {
				if slices.Contains(args[1:], h.Name) {
					(*list)[i].Group = strings.TrimPrefix(args[0], "-")
				}
			}
		}
	},
	// boots prints how often each host has booted.
	"boots": func(tr *Transcript, _ []string) {
		for _, h := range tr.hosts {
			if h.boots > 0 {
				tr.printf("%s has booted %d times", h.name, h.boots)
			}
		}
	},

	// These take HOST..., which get updates. A new kernel then asks for a reboot.
	"updates":    each(func(_ *World, h *host) { h.stale = true }),
	"new-kernel": each(func(_ *World, h *host) { h.stale, h.newKernel = true, true }),
}
