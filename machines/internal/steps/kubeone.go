package steps

import (
	"cmp"
	"slices"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines/internal/facts"
)

// kubeOneSteps keep up what only KubeOne's apply did.
var kubeOneSteps = table{
	events.RenewServiceCertificates: {
		effects: does(events.CallsAPI, events.Certifies), unlisted: true, forecast: outcome.certify,
		request: func(r request) {
			for _, c := range r.s.ServiceCertificatesDue() {
				r.Certificates = append(r.Certificates, c.Secret)
			}
		},
	},
	events.CreateMachineDeployment: {
		effects: does(events.CallsAPI, events.CreatesMachines), request: requestMachines, work: machineWork,
		forecast: func(o outcome) {
			if want, listed := o.s.Manifest.MachineDeployment(o.r.MachineDeployment); listed {
				o.keepMachines(events.MachineDeployment{Name: want.Name, Replicas: *want.Replicas, Kubelet: o.r.Version})
			}
		},
	},
	events.UpgradeMachineDeployment: {
		effects: does(events.CallsAPI, events.ReplacesMachines), request: requestMachines, work: machineWork,
		forecast: func(o outcome) {
			d, _ := o.cluster.MachineController.Deployment(o.r.MachineDeployment)
			d.Kubelet = o.r.Version
			o.keepMachines(d)
		},
	},
}

func requestMachines(r request) { r.Version = r.s.Hop() }

func machineWork(_ *facts.State, t Task) []events.WorkItem {
	return []events.WorkItem{{Step: t.Step, Item: t.MachineDeployment}}
}

func (o outcome) certify() {
	const lifetime = 365 * 24 * time.Hour
	all := slices.Clone(o.cluster.ServiceCertificates)
	for i, c := range all {
		if slices.Contains(o.r.Certificates, c.Secret) {
			all[i] = events.ServiceCertificate{Secret: c.Secret, Expires: o.s.Run.Started.Time.Add(lifetime)}
		}
	}
	o.cluster.ServiceCertificates = all
}

// keepMachines assumes that machine-controller gives a MachineDeployment what its spec asks for.
func (f *Forecast) keepMachines(d events.MachineDeployment) {
	d.Observed, d.Oldest, d.NotReady = true, d.Kubelet, nil
	d.Machines, d.Updated, d.Available, d.Current = d.Replicas, d.Replicas, d.Replicas, d.Replicas
	all := append(facts.Filter(f.cluster.MachineController.All(), func(other events.MachineDeployment) bool { return other.Name != d.Name }), d)
	slices.SortFunc(all, func(a, b events.MachineDeployment) int { return cmp.Compare(a.Name, b.Name) })
	f.cluster.MachineController = &events.MachineController{Deployments: all}
}
