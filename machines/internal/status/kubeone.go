package status

import (
	"fmt"
	"slices"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines/internal/facts"
)

func serviceCertificateWarnings(s *facts.State) []string {
	var troubles []string
	for _, c := range s.Cluster.Last.ServiceCertificates {
		troubles = append(troubles, note(s.ServiceTrouble(c) != "", s.ServiceTrouble(c))...)
	}
	if !s.HasCAKey() {
		return warning(troubles, "pawl cannot renew the certificates in these Secrets, since a control plane lacks the CA's key")
	}
	return warning(troubles, "pawl apply renews the certificates in these Secrets, and so does pawl certs renew")
}

// machineWarnings says what the run leaves undone for want of a flag.
func machineWarnings(s *facts.State) []string {
	var missing, behind, held, unsettled []string
	for _, want := range s.MissingMachineDeployments() {
		missing = append(missing, want.Name)
	}
	for _, d := range s.MachineDeployments() {
		old := note(facts.Older(d.Kubelet, s.Manifest.Kubernetes), fmt.Sprintf("%s (%s)", d.Name, d.Kubelet))
		if d.Held {
			held = append(held, old...)
			continue
		}
		if !s.TakesAlong(d) {
			behind = append(behind, old...)
		}
		unsettled = append(unsettled, note(!d.Settled(), "MachineDeployment "+d.Name+": "+d.Progress())...)
	}
	return slices.Concat(
		missingWarning(s.Cluster.Last.MachineController, s.Run.Options, missing),
		warning(behind, "MachineDeployments behind the manifest's version, whose servers --upgrade-machine-deployments replaces"),
		warning(held, "MachineDeployments behind the manifest's version, and left alone while they are paused or being deleted"),
		unsettled[:min(len(unsettled), maxShown)])
}

func missingWarning(controller *events.MachineController, options events.Options, names []string) []string {
	switch {
	case controller == nil:
		return warning(names, "the manifest has these MachineDeployments, and the cluster has no machine-controller")
	case options.CreateMachineDeployments:
		return nil
	}
	return warning(names, "MachineDeployments that the cluster lacks, whose servers --create-machine-deployments buys")
}
