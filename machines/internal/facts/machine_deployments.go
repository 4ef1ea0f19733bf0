package facts

import (
	"slices"
	"strings"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// MachineEffects are those of the steps that set machine-controller to work.
var MachineEffects = events.Effects{events.CreatesMachines, events.ReplacesMachines}

// deploymentPrefix tells a MachineDeployment from a Node, where either may have the oldest kubelet.
const deploymentPrefix = "MachineDeployment "

// MachineDeployments are as last seen.
func (s *State) MachineDeployments() []events.MachineDeployment {
	return s.Cluster.Last.MachineController.All()
}

// MissingMachineDeployments are the manifest's that the API does not have.
func (s *State) MissingMachineDeployments() []desired.MachineDeployment {
	return Filter(s.Manifest.MachineDeployments, func(want desired.MachineDeployment) bool {
		_, exists := s.Cluster.Last.MachineController.Deployment(want.Name)
		return s.Cluster.Last.API.OK && !exists
	})
}

// TakesAlong reports whether the run is to upgrade a MachineDeployment with the cluster.
func (s *State) TakesAlong(d events.MachineDeployment) bool {
	return s.Run != nil && s.Run.Options.UpgradeMachineDeployments && !d.Held
}

// MachinesMustCatchUp reports whether the run has one to upgrade before the API moves to a minor version.
func (s *State) MachinesMustCatchUp(minor int) bool {
	return slices.ContainsFunc(s.MachineDeployments(), func(d events.MachineDeployment) bool { return s.TakesAlong(d) && LagsTooFar(d.Oldest, minor) })
}

// SightedDeployment returns the one that [State.OldestKubelet] has named, if it has named one.
func (s *State) SightedDeployment(oldest events.Sighting) (events.MachineDeployment, bool) {
	name, named := strings.CutPrefix(oldest.Name, deploymentPrefix)
	d, found := s.Cluster.Last.MachineController.Deployment(name)
	return d, named && found
}

// oldestWithMachines counts a MachineDeployment that has no Node if the API is to leave it further behind, since it may get one at any moment.
// Of two that are as old, one that is held comes first, since no run takes it along.
func (s *State) oldestWithMachines(oldest events.Sighting) events.Sighting {
	held := false
	for _, d := range s.MachineDeployments() {
		counts := d.Replicas+d.Machines > 0 || s.RunningVersion().Minor < s.Manifest.Kubernetes.Minor
		if counts && !d.Oldest.IsZero() && (oldest.Version.IsZero() || Older(d.Oldest, oldest.Version) || d.Oldest == oldest.Version && !held) {
			oldest, held = events.Sighting{Name: deploymentPrefix + d.Name, Role: events.Worker, Version: d.Oldest}, d.Held
		}
	}
	return oldest
}

// Unsettled lists a MachineDeployment that lacks a Node, or has one that is old or not Ready.
func Unsettled(d events.MachineDeployment) Blockers {
	return Block(Unhealthy, nil, events.CheckMachines, "MachineDeployment %s: %s", d.Name, d.Progress()).
		Fix("see kubectl -n kube-system get machines, and machine-controller's log; if its servers are only slow, run again with a longer --timeout").If(!d.Settled())
}

// A machineRoll is a MachineDeployment's way to one version.
type machineRoll struct {
	name    string
	kubelet desired.Version
}

// noteMachines takes each further Node of a MachineDeployment for progress, as the end of a turn is: the
// run's timeout and the manifest's checks start again. One that only comes back does not count.
func (s *State) noteMachines(e events.Event) {
	r := s.Run
	if !r.Active() || !r.Options.UpgradeMachineDeployments && !r.Options.CreateMachineDeployments {
		return
	}
	for _, d := range s.MachineDeployments() {
		roll := machineRoll{d.Name, d.Kubelet}
		most, seen := r.mostNodes[roll]
		if seen && d.Current > most {
			r.Progressed.Time = e.Time
			clear(s.PassingSince)
		}
		if r.mostNodes == nil {
			r.mostNodes = map[machineRoll]int{}
		}
		r.mostNodes[roll] = max(most, d.Current)
	}
}

// MachineController is nil if the cluster has none. It is voided by each step that sets that to work.
func (e *Evidence) MachineController() (*events.MachineController, Blockers) {
	s := e.s
	for _, st := range s.Steps() {
		if st.Running && st.Effects.Has(MachineEffects...) {
			return nil, Block(Temporary, nil, "one-at-a-time", "%s is running for %s", st.Step, st.MachineDeployment).Fix("wait for it to end")
		}
	}
	switch {
	case !s.Cluster.Current(e.now):
		return nil, Awaiting(nil)
	case !s.Cluster.Last.API.OK:
		return nil, s.APIDown()
	}
	return s.Cluster.Last.MachineController, nil
}
