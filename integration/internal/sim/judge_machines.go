package sim

import (
	"cmp"
	"slices"

	"github.com/pawl/pawl/events"
)

// checkMachines requires that machine-controller is set to work only with consent, on one MachineDeployment
// at a time and never past one that was harmed, and that its kubelets stay within reach of the API servers.
func (o *operator) checkMachines(j *Job) {
	via := cmp.Or(j.at(j.Via), j.host)
	if via == nil || via.cluster == nil || via.cluster.kubeOne == nil {
		return
	}
	switch k := via.cluster.kubeOne; j.Step {
	case events.CreateMachineDeployment:
		o.checkPurchase(j, o.inForce.CreateMachineDeployments)
	case events.UpgradeMachineDeployment:
		o.checkPurchase(j, o.inForce.UpgradeMachineDeployments)
		for _, d := range k.deployments {
			if d.name != j.MachineDeployment && d.kubelet == j.Version && !d.paused && !d.whole() && len(o.inForce.Waivers) == 0 {
				fail(FailedCheck, "%s of %s, and %s has not come through its own: %v", j, j.MachineDeployment, d.name, d.machines)
			}
		}
	case events.UpgradePlane:
		for _, d := range k.deployments {
			if oldest := d.observe().Oldest; j.Version.Minor-oldest.Minor > 3 && j.host.plane != nil && j.Version.Minor > j.host.plane.version.Minor {
				fail(Skew, "%s brings %s, and %s has kubelet %s", j, j.Version, d.name, oldest)
			}
		}
	}
}

func (o *operator) checkPurchase(j *Job, consented bool) {
	if !consented {
		fail(Consent, "%s of %s without its flag", j, j.MachineDeployment)
	}
	for _, p := range o.concerned {
		if p.plane != nil && p.joined() && p.serves() && p.plane.version.Compare(j.Version) < 0 && !o.unseen(p) {
			fail(Skew, "%s gives %s kubelet %s, and the API server of %s is %s", j, j.MachineDeployment, j.Version, p.name, p.plane.version)
		}
	}
}

// checkMachinesKept requires of a run that is done what its flags asked for, and a webhook that will last.
func (o *operator) checkMachinesKept(k *leftByKubeOne) {
	if k == nil {
		return
	}
	if k.webhookUntil.Before(o.now.AddDate(0, 0, 29)) {
		fail(Untrue, "the run is done, and the webhook's certificate ends on %s", k.webhookUntil)
	}
	behind := func(d *deployment) bool {
		return !d.paused && (d.kubelet != o.inForce.Manifest.Kubernetes || !d.whole())
	}
	if i := slices.IndexFunc(k.deployments, behind); i >= 0 && o.inForce.UpgradeMachineDeployments && len(o.inForce.Waivers) == 0 {
		fail(Untrue, "the run is done, and has left %+v", k.deployments[i])
	}
	for _, want := range o.inForce.Manifest.MachineDeployments {
		if k.deployment(want.Name) == nil && o.inForce.CreateMachineDeployments {
			fail(Untrue, "the run is done, and there is no MachineDeployment %s", want.Name)
		}
	}
}
