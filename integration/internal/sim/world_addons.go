package sim

import (
	"slices"

	"github.com/pawl/pawl/events"
)

// keepAddon records an add-on under a digest. An empty one is that of a step that has not ended.
func (j *Job) keepAddon(name, digest string) phase {
	return j.call(name, func(c *cluster) {
		c.dropAddon(j.Addon)
		c.editedAddons = slices.DeleteFunc(c.editedAddons, func(name string) bool { return name == j.Addon })
		c.addons = append(c.addons, events.AddonFacts{Name: j.Addon, Digest: digest})
	})
}

func (c *cluster) dropAddon(name string) {
	c.addons = slices.DeleteFunc(slices.Clone(c.addons), func(a events.AddonFacts) bool { return a.Name == name })
}

func applyAddon(j *Job) []phase {
	looked := j.call("looked", func(c *cluster) {
		j.need(j.TakeOver || !slices.Contains(c.handMade, j.Addon), events.Permanent, "pawl did not make the release")
	})
	return []phase{looked, j.keepAddon("begun", ""), j.keepAddon("applied", j.Digest)}
}

func pruneAddon(j *Job) []phase {
	return []phase{j.call("deleted", func(c *cluster) { c.dropAddon(j.Addon) })}
}

func rewriteSecrets(j *Job) []phase {
	return []phase{j.call("recorded", func(c *cluster) { j.record(&c.configuration) })}
}

func approveCertificate(j *Job) []phase {
	return []phase{j.call("approved", func(*cluster) {
		if h := j.host; h.alias == "" || slices.Contains(j.ServerNames, h.alias) {
			h.asking, h.alias = false, ""
		}
	})}
}

func (h *host) showRequest(node *events.NodeFacts) {
	if h.alias == "" {
		node.Requests = 1
		return
	}
	node.Misfit, node.Unproven = "its request names "+h.alias, []string{h.alias}
}
