package sim

import (
	"cmp"
	"slices"

	"github.com/pawl/pawl/events"
)

// packages is the state of a host's own system.
type packages struct {
	// stale tells that some have updates, and newKernel that one of those asks for a reboot.
	stale, newKernel, rebootRequired bool
}

func checkUpdates(j *Job) []phase {
	return []phase{j.launch(), {"listed", func() {
		if j.host.updates = ""; j.host.stale {
			j.host.updates = "openssl"
		}
	}}}
}

func patch(j *Job) []phase {
	h := j.host
	return []phase{
		j.launch(),
		j.operate(events.Begun, ""),
		{"updated", func() { h.updates, h.packages = "", packages{rebootRequired: h.rebootRequired || h.newKernel} }},
		{"rebooted", func() {
			if h.operation.Progress = events.Changed; h.rebootRequired {
				h.boot()
			}
		}},
	}
}

func (h *host) boot() {
	h.boots, h.rebootRequired = h.boots+1, false
	h.restart()
}

func startMaintenance(j *Job) []phase {
	mark := *j.Maintenance
	phases := []phase{j.editNode("noted", func(node *kubeNode) {
		mark.Cordoned = !node.cordoned || node.cordonedFor != "" || node.maintenance != nil && node.maintenance.Cordoned
		node.cordoned, node.cordonedFor, node.maintenance = true, "", &mark
	})}
	if j.Lost {
		return phases
	}
	return append(phases, j.launch(), phase{"marked", func() {
		if j.host.maintenance = &mark; j.host.operation.Kind == j.Step {
			j.host.operation = events.Operation{}
		}
	}})
}

func endMaintenance(j *Job) []phase {
	return []phase{
		j.call("noted", func(c *cluster) {
			node := cmp.Or(c.nodes[j.host.name], &kubeNode{})
			if node.maintenance != nil && node.maintenance.Cordoned {
				node.cordonedFor = j.Step
			}
			node.maintenance = nil
		}),
		j.launch(),
		{"changed", func() {
			if j.host.operation.Kind == "" && j.Operation != "" {
				j.host.operation = events.Operation{Kind: j.Step, Progress: events.Changed}
			}
		}},
		{"unmarked", func() { j.host.maintenance = nil }},
	}
}

// inMaintenance goes by either mark. A Node keeps its own when its host is wiped.
func (w *World) inMaintenance(h *host) bool {
	return h.joined() && h.maintenance != nil || slices.ContainsFunc(w.clusters, func(c *cluster) bool {
		return cmp.Or(c.nodes[h.name], &kubeNode{}).maintenance != nil && c.inUse(w) && (h.cluster == nil || h.cluster == c || h.cluster.foreign)
	})
}
