package machines

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// addonDigest stands for what an add-on puts in the cluster.
func addonDigest(a desired.Addon) string { return digestOf(a.Digest, a.Objects, a.Helm) }

func (s *State) wantedAddon(name string) (desired.Addon, bool) {
	i := slices.IndexFunc(s.manifest.Addons, func(a desired.Addon) bool { return a.Name == name })
	if i < 0 {
		return desired.Addon{}, false
	}
	return s.manifest.Addons[i], true
}

func (s *State) appliedAddon(name string) (events.AddonFacts, bool) {
	i := slices.IndexFunc(s.cluster.facts.Addons, func(a events.AddonFacts) bool { return a.Name == name })
	if i < 0 {
		return events.AddonFacts{}, false
	}
	return s.cluster.facts.Addons[i], true
}

// addonTask returns the next step on the add-ons. They go one at a time and in
// order, so that one which fails stops those that may depend on it.
func (s *State) addonTask() task {
	if !s.appliesAll() || !s.cluster.facts.API.OK {
		return task{}
	}
	for _, a := range s.manifest.Addons {
		kind, verb := "add-on", "update"
		if a.Helm != nil {
			kind = "Helm release"
		}
		live, known := s.appliedAddon(a.Name)
		other, foreign := s.foreignRelease(a)
		switch {
		case live.Digest == addonDigest(a):
			continue
		case foreign:
			return do(events.ApplyAddon, nil, "take over Helm release %s, whose revision %d (chart %s) pawl did not make", a.Name, other.Revision, other.Chart).of(a.Name)
		case !known:
			verb = "install"
		case live.Digest == "":
			verb = "finish"
		}
		return do(events.ApplyAddon, nil, "%s %s %s", verb, kind, a.Name).of(a.Name)
	}
	for _, live := range s.cluster.facts.Addons {
		switch _, wanted := s.wantedAddon(live.Name); {
		case !s.mayPrune(live.Name):
		case !wanted:
			return do(events.PruneAddon, nil, "delete add-on %s", live.Name).of(live.Name)
		case live.Orphans > 0:
			return do(events.PruneAddon, nil, "delete the %d objects that add-on %s no longer has", live.Orphans, live.Name).of(live.Name)
		}
	}
	return task{}
}

func (t task) of(addon string) task {
	t.addon = addon
	return t
}

func (s *State) mayPrune(addon string) bool {
	return slices.Contains(s.run.options.Prune, events.AddonPrefix+addon)
}

// addonConflicts refuses consent for an add-on that is not there, and work on one that needs consent.
func (s *State) addonConflicts() []blocker {
	found := s.releaseConflicts()
	for _, name := range s.run.options.Replace {
		name, isAddon := strings.CutPrefix(name, events.AddonPrefix)
		if a, _ := s.wantedAddon(name); isAddon && a.Helm == nil {
			found = append(found, block(conflict, nil, "replace", "the manifest has no Helm release %q", name).fix("use the name of an add-on that has helm"))
		}
	}
	for _, name := range s.run.options.Prune {
		name, isAddon := strings.CutPrefix(name, events.AddonPrefix)
		_, wanted := s.wantedAddon(name)
		if _, known := s.appliedAddon(name); isAddon && !known && !wanted && !s.deleted[events.AddonPrefix+name] && s.cluster.facts.API.OK {
			found = append(found, block(conflict, nil, "prune", "the cluster has no add-on %q", name).fix("use a name that pawl status shows"))
		}
	}
	return found
}

// addonWarnings says what is in the cluster and is nobody's to keep.
func (s *State) addonWarnings() (warnings []string) {
	for _, live := range s.cluster.facts.Addons {
		name := events.AddonPrefix + live.Name
		switch _, wanted := s.wantedAddon(live.Name); {
		case s.mayPrune(live.Name):
		case !wanted:
			warnings = append(warnings, name+": in the cluster but not in the manifest, and left alone unless named with --prune")
		case live.Orphans > 0:
			warnings = append(warnings, fmt.Sprintf("%s: %d objects that it no longer has are left alone unless it is named with --prune", name, live.Orphans))
		}
	}
	for _, in := range s.inherited {
		_, applied := s.appliedAddon(in.Name)
		if _, wanted := s.wantedAddon(in.Name); !wanted {
			warnings = append(warnings, fmt.Sprintf("%s installed %s: it runs on, and is yours to upgrade unless you list it under addons", in.From, in.Name))
		} else if !applied {
			warnings = append(warnings, fmt.Sprintf("%s installed %s: pawl upgrades it from now on", in.From, in.Name))
		}
	}
	return warnings
}

// cni is the manifest's network plugin, with auto settled by what the cluster has.
func (s *State) cni() desired.CNI {
	switch {
	case s.manifest.Network.CNI != desired.Auto:
		return s.manifest.Network.CNI
	case s.cluster.facts.Flannel || s.founded() || s.otherNetwork(s.planes()) == "":
		return desired.Flannel
	}
	return desired.External
}

// founded tells that this run made the cluster, which then has no network, whatever files its hosts have.
func (s *State) founded() bool {
	return slices.ContainsFunc(s.planes(), func(n *node) bool { return s.run.attempts[attempt{node: n.id, step: events.FinishInit}].count > 0 })
}

// otherNetwork names a network plugin that is not pawl's, by the API's word or the nodes' files.
func (s *State) otherNetwork(nodes []*node) string {
	for _, n := range nodes {
		if files := n.facts().System.Networks; n.member() && len(files) > 0 {
			return "/etc/cni/net.d/" + files[0] + " on " + n.name()
		}
	}
	return s.cluster.facts.Network
}
