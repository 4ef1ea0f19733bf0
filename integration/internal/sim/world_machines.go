package sim

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// machineBoot is how long machine-controller takes over each server. It is within any story's timeout, and a whole roll is not.
const machineBoot = 3 * time.Second

// leftByKubeOne is machine-controller and its webhook.
type leftByKubeOne struct {
	// deployments are in order of name.
	deployments []*deployment
	// webhookUntil is the end of the webhook's certificate.
	webhookUntil time.Time
	made         int
}

// A deployment is a MachineDeployment.
type deployment struct {
	name     string
	kubelet  desired.Version
	replicas int
	paused   bool
	// spoilt keeps its new Nodes from being Ready.
	spoilt bool
	// observed tells that machine-controller has seen its spec, and working that it is due to look again.
	observed, working bool
	machines          []machine
}

type machine struct {
	name    string
	kubelet desired.Version
	ready   bool
}

func (k *leftByKubeOne) deployment(name string) *deployment {
	if k == nil {
		return nil
	}
	i := slices.IndexFunc(k.deployments, func(d *deployment) bool { return d.name == name })
	if i < 0 {
		return nil
	}
	return k.deployments[i]
}

func (k *leftByKubeOne) add(d *deployment) {
	k.deployments = append(k.deployments, d)
	slices.SortFunc(k.deployments, func(a, b *deployment) int { return cmp.Compare(a.name, b.name) })
}

func (k *leftByKubeOne) buy(d *deployment) {
	k.made++
	d.machines = append(d.machines, machine{fmt.Sprint(d.name, "-", k.made), d.kubelet, !d.spoilt})
}

// whole tells that it has just the Nodes that it asks for, all Ready.
func (d *deployment) whole() bool {
	return d.observed && len(d.machines) == d.replicas && !slices.ContainsFunc(d.machines, func(m machine) bool { return m.kubelet != d.kubelet || !m.ready })
}

// reconcile has machine-controller make one server after another, and delete an old one only when it can be spared.
func (w *World) reconcile(k *leftByKubeOne, d *deployment) {
	if d.working {
		return
	}
	d.working = true
	w.later(machineBoot, func() {
		d.observed, d.working = true, false
		old := slices.IndexFunc(d.machines, func(m machine) bool { return m.kubelet != d.kubelet && !m.ready })
		if old < 0 && !slices.ContainsFunc(d.machines, func(m machine) bool { return !m.ready }) {
			old = slices.IndexFunc(d.machines, func(m machine) bool { return m.kubelet != d.kubelet })
		}
		switch surplus := len(d.machines) - d.replicas; {
		case d.paused, d.whole():
			return
		case surplus > 0 && old >= 0:
			d.machines = slices.Delete(d.machines, old, old+1)
		case surplus < 0, surplus == 0 && slices.ContainsFunc(d.machines, func(m machine) bool { return m.kubelet != d.kubelet }):
			k.buy(d)
		default:
			return
		}
		w.reconcile(k, d)
	})
}

// admitted is a write that goes through the webhook.
func (j *Job) admitted(name string, do func(*leftByKubeOne)) []phase {
	return []phase{j.call(name, func(c *cluster) {
		if j.need(c.kubeOne != nil, events.Permanent, "no such kind") && j.need(c.kubeOne.webhookUntil.After(j.now), events.Transient, "the webhook's certificate has expired") {
			do(c.kubeOne)
		}
	})}
}

func createMachineDeployment(j *Job) []phase {
	return j.admitted("created", func(k *leftByKubeOne) {
		want, listed := j.manifest.MachineDeployment(j.MachineDeployment)
		if j.need(listed, events.Permanent, "the manifest has no such MachineDeployment") && k.deployment(want.Name) == nil {
			d := &deployment{name: want.Name, kubelet: j.Version, replicas: *want.Replicas}
			k.add(d)
			j.reconcile(k, d)
		}
	})
}

func upgradeMachineDeployment(j *Job) []phase {
	return j.admitted("patched", func(k *leftByKubeOne) {
		if d := k.deployment(j.MachineDeployment); d != nil && !d.paused && d.kubelet.Compare(j.Version) < 0 {
			d.kubelet, d.observed = j.Version, false
			j.reconcile(k, d)
		}
	})
}

const webhookSecret = "machinecontroller-webhook-serving-cert"

func renewServiceCertificates(j *Job) []phase {
	return []phase{j.call("stored", func(c *cluster) {
		if c.kubeOne != nil && slices.Contains(j.Certificates, webhookSecret) {
			c.kubeOne.webhookUntil = j.now.AddDate(1, 0, 0)
		}
	})}
}

// observeMachines comes after the other Nodes have been summed up.
func (r round) observeMachines(seen *events.ClusterObserved) {
	k := r.entry.cluster.kubeOne
	if k == nil {
		return
	}
	controller := &events.MachineController{}
	for _, d := range k.deployments {
		controller.Deployments = append(controller.Deployments, d.observe())
		for _, m := range d.machines {
			if seen.NodeCount++; r.ask.Census {
				seen.Nodes = append(seen.Nodes, m.name)
			}
			if !m.ready {
				seen.NotReady = append(seen.NotReady, m.name)
			}
			if m.kubelet.Compare(seen.Oldest.Version) < 0 {
				seen.Oldest = events.Sighting{Name: m.name, Role: events.Worker, Version: m.kubelet}
			}
		}
	}
	slices.Sort(seen.NotReady)
	if r.ask.Census {
		seen.Inherited = []events.Inherited{{Name: "machinecontroller", From: "KubeOne"}}
	}
	if r.ask.Census || r.ask.KubeOne {
		seen.MachineController, seen.ServiceCertificates = controller, []events.ServiceCertificate{{Secret: webhookSecret, Expires: k.webhookUntil}}
	}
}

func (d *deployment) observe() events.MachineDeployment {
	seen := events.MachineDeployment{Name: d.name, Kubelet: d.kubelet, Oldest: d.kubelet, Replicas: d.replicas, Held: d.paused, Observed: d.observed, Machines: len(d.machines)}
	for _, m := range d.machines {
		seen.Nodes = append(seen.Nodes, m.name)
		if m.ready {
			seen.Available++
		} else {
			seen.NotReady = append(seen.NotReady, m.name)
		}
		if m.kubelet == d.kubelet {
			seen.Updated++
		}
		if m.kubelet == d.kubelet && m.ready {
			seen.Current++
		}
		if m.kubelet.Compare(seen.Oldest) < 0 {
			seen.Oldest = m.kubelet
		}
	}
	return seen
}
