package sim

import (
	"cmp"
	"maps"

	"github.com/pawl/pawl/events"
)

// An identity is what a Node has from a cloud controller.
type identity struct {
	providerID                       string
	placed, uninitialized, retainted bool
}

// initialize is the cloud controller's work on the Nodes that call for it.
func (c *cluster) initialize() {
	if !c.controller {
		return
	}
	for _, node := range c.nodes {
		if node.uninitialized {
			node.placed, node.uninitialized = true, false
		}
	}
}

func installController(j *Job) []phase {
	return []phase{
		j.call("named", func(c *cluster) {
			for name, node := range c.nodes {
				node.providerID = cmp.Or(node.providerID, j.ProviderIDs[name])
			}
		}),
		j.call("applied", func(c *cluster) {
			c.controller = true
			c.initialize()
			// The controller deletes a Node that is not Ready, if it can find no server for it.
			maps.DeleteFunc(c.nodes, func(_ string, node *kubeNode) bool {
				h := j.byAddress[node.ip]
				return node.providerID == "" && h.called != "" && !h.ready()
			})
		}),
		j.call("recorded", func(c *cluster) { j.record(&c.configuration) }),
	}
}

func identify(j *Job) []phase {
	h := j.host
	return []phase{
		j.editNode("checked", func(node *kubeNode) {
			j.need(node.providerID == "" || node.providerID == j.ProviderID, events.Permanent, "its Node has another provider ID")
		}),
		j.launch(),
		j.operate(events.Begun, j.ProviderID),
		{"flagged", func() {
			h.kubeletID = j.ProviderID
			h.restart()
			j.need(!j.orphaned, events.Uncertain, "killed")
		}},
		j.editNode("tainted", func(node *kubeNode) {
			if node.providerID == "" || !node.placed {
				node.providerID, node.uninitialized, node.retainted = j.ProviderID, true, true
			}
			h.cluster.initialize()
		}),
		j.editNode("initialized", func(node *kubeNode) {
			j.need(!node.uninitialized, events.Permanent, "no cloud controller initialized its Node")
			node.uninitialized, node.retainted = node.uninitialized && !node.retainted, false
		}),
		{"awaited", func() { j.need(!j.orphaned, events.Uncertain, "killed") }},
		j.operate(events.Changed, j.ProviderID),
	}
}
