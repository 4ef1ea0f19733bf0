package sim

import (
	"cmp"
	"maps"
	"slices"

	"github.com/pawl/pawl/events"
)

// A nameMark is what pawl notes on a host of the cluster that it is in. A reset leaves it.
type nameMark struct{ name, ca string }

// notes are what a host keeps apart from its node, and a wipe leaves.
type notes struct {
	named nameMark
	// keyCopy is a control plane's copy of its cluster's hostKeys.
	keyCopy map[string]int
	// sections is the digest of its copy of the manifest's settings.
	sections string
	remains  events.Remains
	// etcdData tells that it has the data of some etcd, and nothing else of a cluster.
	etcdData bool
}

func (h *host) clusterName() events.ClusterName {
	found := events.ClusterName{Installed: h.prepared != "" && h.prepared != byHand}
	if m := h.named; h.cluster == nil || m.ca == h.ca() || m.ca == "" && h.mark.Stage != "" {
		found.Marked = m.name
	}
	if h.plane != nil {
		found.Kubeadm = cmp.Or(h.cluster.name, "kubernetes")
	}
	return found
}

// keyPlace is what the record of keys knows a host by.
func keyPlace(t events.Target) string { return cmp.Or(t.Server, t.Host.Address) }

// A hostKey is an entry of a cluster's record.
type hostKey struct {
	node string
	key  int
}

func (c *cluster) recordKey(t events.Target, h *host) {
	c.hostKeys = maps.Clone(c.hostKeys) // an archive may share it
	if c.hostKeys == nil {
		c.hostKeys = map[string]hostKey{}
	}
	c.hostKeys[keyPlace(t)] = hostKey{t.Host.Name, h.key}
}

func (c *cluster) forgetKey(node string) {
	c.hostKeys = maps.Clone(c.hostKeys)
	maps.DeleteFunc(c.hostKeys, func(_ string, k hostKey) bool { return k.node == node })
}

func (c *cluster) copyOfKeys() map[string]int {
	keys := map[string]int{}
	for place, k := range c.hostKeys {
		keys[place] = k.key
	}
	return keys
}

// recordedKey asks the API, or else a control plane's copy.
func (r round) recordedKey(t events.Target) (key int, recorded bool) {
	if r.api().OK {
		k, recorded := r.entry.cluster.hostKeys[keyPlace(t)]
		return k.key, recorded
	}
	for _, plane := range r.ask.Planes {
		if h := r.at(&plane); r.trusts(h) && h.keyCopy != nil {
			key, recorded = h.keyCopy[keyPlace(t)]
			break
		}
	}
	return key, recorded
}

// keyTrust is not ok for a host whose key is refused.
func (r round) keyTrust(t events.Target, h *host) (trust events.KeyTrust, ok bool) {
	switch key, recorded := r.recordedKey(t); {
	case recorded && key == h.key:
		return events.KeyRecorded, true
	case h.pinned():
		return events.KeyVouched, true
	case recorded:
		return events.KeyReplaced, t.NewKey
	}
	return "", true
}

// pinned tells that the operator's known_hosts has the host's present key.
func (h *host) pinned() bool { return h.vouched != nil && *h.vouched == h.key }

func (r round) staleKeys(h *host) bool {
	return h.plane != nil && r.api().OK && (h.keyCopy == nil || !maps.Equal(h.keyCopy, r.entry.cluster.copyOfKeys()))
}

func recordIdentity(j *Job) []phase {
	var c *cluster
	reached := func() []events.Target {
		return slices.DeleteFunc(slices.Clone(j.Hosts), func(t events.Target) bool { return !j.showsKey(t) })
	}
	return []phase{
		j.call("stored", func(live *cluster) {
			c = live
			for _, t := range reached() {
				c.recordKey(t, j.at(&t))
			}
		}),
		{"marked", func() {
			if !j.need(c != nil, events.Uncertain, "killed") {
				return
			}
			keys := c.copyOfKeys()
			for _, t := range reached() {
				h := j.at(&t)
				if h.named = (nameMark{j.manifest.Name, c.ca}); t.Role == events.ControlPlane {
					h.keyCopy, h.sections = keys, cmp.Or(j.Digest, h.sections)
				}
			}
		}},
	}
}

// showsKey tells that a host answers with the key that its probe accepted.
func (w *World) showsKey(t events.Target) bool {
	h := w.at(&t)
	return !h.unreachable() && (t.Keys == nil || h.pinned() || maps.Equal(t.Keys, h.keys()))
}

func moveSnapshots(j *Job) []phase {
	return []phase{
		{"copied", func() {
			if via := j.at(j.Via); j.need(!j.host.unreachable() && !via.unreachable(), events.Transient, "no route to host") {
				via.remains.Snapshots = via.remains.Snapshots || j.host.remains.Snapshots
			}
		}},
		j.launch(),
		{"deleted", func() { j.host.remains.Snapshots = false }},
	}
}

// discardRemains is the end of a reset.
func (j *Job) discardRemains() phase {
	return phase{"discarded", func() {
		h := j.host
		if h.remains.Logins {
			h.prepared = "outdated"
		}
		h.notes = notes{named: h.named}
	}}
}

var ownershipCommands = map[string]func(tr *Transcript, args []string){
	// call-it NAME gives the manifest another name, and so an empty log.
	"call-it": func(tr *Transcript, args []string) { tr.manifest.Name = args[0]; tr.loseLog() },
	// kubeadm-name NAME is the clusterName of the newest cluster.
	"kubeadm-name": func(tr *Transcript, args []string) { tr.clusters[len(tr.clusters)-1].name = args[0] },
	// unrecord leaves every cluster as a pawl would have that noted neither names nor keys.
	"unrecord": func(tr *Transcript, _ []string) {
		for _, c := range tr.clusters {
			c.hostKeys = nil
		}
		for _, h := range tr.hosts {
			h.named, h.keyCopy = nameMark{}, nil
		}
	},
	// bookkeeping prints record-identity from here on.
	"bookkeeping": func(tr *Transcript, _ []string) { tr.bookkeeping = true },
	// as-workers lists the control planes that it names under workers.
	"as-workers": func(tr *Transcript, args []string) {
		for _, name := range args {
			tr.manifest.Workers = append(tr.manifest.Workers, tr.Host(name))
		}
	},
	// remains prints which hosts have any.
	"remains": func(tr *Transcript, _ []string) {
		for _, h := range tr.hosts {
			if h.remains != (events.Remains{}) {
				tr.printf("%s has %+v", h.name, h.remains)
			}
		}
	},

	// These take HOST...
	"pin":       each(func(_ *World, h *host) { h.vouched = new(h.key) }),
	"etcd-data": each(func(_ *World, h *host) { h.etcdData = true }),
	"snapshots": each(func(_ *World, h *host) { h.remains.Snapshots = true }),
	"logins":    each(func(_ *World, h *host) { h.remains.Logins = true }),
}
