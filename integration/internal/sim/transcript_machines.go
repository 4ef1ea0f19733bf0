package sim

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/pawl/pawl/events/desired"
)

var machineCommands = map[string]func(*Transcript, []string){
	// webhook DAYS gives the cluster machine-controller, with a certificate that lasts so long.
	"webhook": func(tr *Transcript, args []string) { tr.kubeOne().webhookUntil = tr.now.AddDate(0, 0, number(args[0])) },
	// deployment NAME REPLICAS VERSION gives it a MachineDeployment, and want-deployment NAME REPLICAS gives the manifest one.
	"deployment": func(tr *Transcript, args []string) {
		d := &deployment{name: args[0], replicas: number(args[1]), kubelet: tr.version(args[2]), observed: true}
		tr.kubeOne().add(d)
		for range d.replicas {
			tr.kubeOne().buy(d)
		}
	},
	"want-deployment": func(tr *Transcript, args []string) {
		tr.manifest.MachineDeployments = append(slices.Clip(tr.manifest.MachineDeployments), desired.MachineDeployment{
			Name: args[0], Replicas: new(number(args[1])),
			ProviderSpec: desired.Fields{"cloudProvider": json.RawMessage(`"fake"`), "cloudProviderSpec": json.RawMessage(`{}`), "operatingSystem": json.RawMessage(`"ubuntu"`)},
		})
	},
	// These take the NAME of a MachineDeployment.
	"pause-deployment": func(tr *Transcript, args []string) { tr.kubeOne().deployment(args[0]).paused = true },
	"spoil-deployment": func(tr *Transcript, args []string) { tr.kubeOne().deployment(args[0]).spoilt = true },
	"mend-deployment": func(tr *Transcript, args []string) {
		d := tr.kubeOne().deployment(args[0])
		d.spoilt = false
		for i := range d.machines {
			d.machines[i].ready = true
		}
		tr.reconcile(tr.kubeOne(), d)
	},
	// machines prints each one's Nodes as they are.
	"machines": func(tr *Transcript, _ []string) {
		for _, d := range tr.kubeOne().deployments {
			var nodes []string
			for _, m := range d.machines {
				nodes = append(nodes, m.name+" "+m.kubelet.String()+map[bool]string{false: " not Ready"}[m.ready])
			}
			tr.printf("%s at %s: %s", d.name, d.kubelet, strings.Join(nodes, ", "))
		}
	},
}

func (tr *Transcript) kubeOne() *leftByKubeOne {
	c := tr.clusters[0]
	if c.kubeOne == nil {
		c.kubeOne = &leftByKubeOne{webhookUntil: tr.now.AddDate(1, 0, 0)}
	}
	return c.kubeOne
}
