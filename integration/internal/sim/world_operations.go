package sim

import (
	"cmp"
	"slices"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

func restart(j *Job) []phase {
	return []phase{j.launch(), {"restarted", j.host.restart}}
}

func (h *host) restart() {
	if h.stopped = ""; h.kubeletRuns() {
		h.enrol()
	}
}

// recover brings back a host that was down or muted. Its kubelet reports again.
func (h *host) recover() {
	h.down, h.muted = false, false
	h.post()
}

func (h *host) post() {
	if h.kubeletRuns() && h.node() != nil {
		h.enrol()
	}
}

func storeSettings(j *Job) []phase {
	return []phase{
		// The record is void while what it stands for may be half stored.
		j.call("voided", func(c *cluster) {
			void := *j
			void.Settings = events.Settings{}
			for _, part := range j.Parts {
				void.Settings[part] = "changing"
			}
			void.record(&c.configuration)
		}),
		j.launch(),
		{"stored", func() { j.write(&j.host.cluster.configuration, nil) }},
		j.call("recorded", func(c *cluster) { j.record(&c.configuration) }),
	}
}

func fetch(j *Job) []phase {
	return []phase{j.launch(), {"fetched", func() { j.host.fetched = j.Version }}}
}

func snapshot(j *Job) []phase {
	if j.Backup != nil {
		return backup(j)
	}
	return []phase{j.launch(), {"saved", func() {
		if j.need(j.host.etcdServes(), events.Permanent, "etcd gave no snapshot") {
			j.host.remains.Snapshots = true
		}
	}}}
}

func (j *Job) recordOnHost() phase {
	return phase{"recorded", func() { j.record(&j.host.configuration) }}
}

func configure(j *Job) []phase {
	h := j.host
	var phases []phase
	if h.plane != nil {
		phases = append(phases, j.call("read", func(*cluster) {}))
	}
	return append(phases,
		j.launch(),
		phase{"saved", func() { h.undo = new(h.configuration) }},
		j.operate(events.Begun, j.Digest),
		phase{"written", func() {
			j.restarting = j.stopsEtcd()
			j.write(&h.configuration, nil)
			if slices.Contains(j.Parts, events.PartEncryption) {
				if h.plane.encryption = j.Encryption; j.Encryption == events.Encrypting {
					h.cluster.encryption = j.Encryption
				}
			}
			// The kubelet's settings are downloaded from the cluster.
			if slices.Contains(j.Parts, events.PartKubelet) {
				h.content[events.PartKubelet] = h.cluster.content[events.PartKubelet]
				h.restart()
			} else if slices.Contains(j.Parts, events.PartOwnKubelet) && h.stopped != runtimeStopped {
				h.restart()
			}
		}},
		j.recordOnHost(),
		j.operate(events.Changed, j.Digest),
	)
}

func rollBack(j *Job) []phase {
	h := j.host
	return []phase{
		j.launch(),
		j.operate(events.Begun, ""),
		{"restored", func() {
			if j.need(h.undo != nil, events.Permanent, "the host has no saved configuration") {
				if h.configuration = *h.undo; h.plane != nil {
					h.plane.etcd = cmp.Or(h.undoEtcd, h.plane.etcd)
				}
				h.restart()
			}
		}},
		j.operate(events.Changed, ""),
	}
}

func (j *Job) checkFetched() phase {
	return phase{"checked", func() { j.need(j.host.fetched == j.Version, events.Transient, "the host has not fetched that version") }}
}

func upgradeEtcd(j *Job) []phase {
	h, aim := j.host, j.Etcd.String()
	return []phase{
		j.launch(),
		{"saved", func() {
			if j.need(h.plane != nil, events.Permanent, "the host has no etcd") {
				h.undo, h.undoEtcd = new(h.configuration), h.plane.etcd
			}
		}},
		j.operate(events.Begun, aim),
		{"swapped", func() { h.plane.etcd, j.restarting = j.Etcd, true }},
		{"ready", func() {
			j.restarting = false
			j.need(h.serves(), events.Permanent, "the API server is not ready")
		}},
		j.operate(events.Changed, aim),
	}
}

func upgradePlane(j *Job) []phase {
	h, aim := j.host, j.Version.String()
	return []phase{
		j.launch(),
		j.checkFetched(),
		j.operate(events.Begun, aim),
		{"api", func() {
			if j.need(h.serves(), events.Permanent, "the API server is not ready") {
				h.plane.version, h.plane.etcd, h.undoEtcd = j.Version, newer(h.plane.etcd, etcdOf(j.Version)), desired.Version{}
				j.restarting, h.lifetime = true, 0
				j.write(&h.configuration, h.cluster)
			}
		}},
		{"pods", func() { h.plane.scheduler, j.restarting = j.Version, false }},
		{"stored", func() { h.cluster.version = j.Version }},
		j.recordOnHost(),
		j.operate(events.Changed, aim),
	}
}

func newer(a, b desired.Version) desired.Version {
	return slices.MaxFunc([]desired.Version{a, b}, desired.Version.Compare)
}

func upgradeKubelet(j *Job) []phase {
	h, aim := j.host, j.Version.String()
	return []phase{
		j.launch(),
		j.checkFetched(),
		j.operate(events.Begun, aim),
		{"restarted", func() {
			if j.need(j.behind(j.manifest.Endpoint.Address(), h) == h.cluster, events.Permanent, "kubeadm upgrade failed") {
				h.binary, h.prepared = j.Version, "for another version"
				j.write(&h.configuration, h.cluster)
				h.restart()
			}
		}},
		j.recordOnHost(),
		j.operate(events.Changed, aim),
		{"tidied", func() { h.fetched = desired.Version{} }},
	}
}

func reboot(j *Job) []phase {
	return []phase{j.launch(), j.operate(events.Begun, ""), {"rebooted", func() {
		j.host.operation.Progress = events.Changed
		j.host.boot()
	}}}
}

func remove(j *Job) []phase {
	return []phase{j.call("forgotten", func(c *cluster) { c.forgetKey(j.Target.Host.Name) }), j.deleteNode()}
}

func beforeDrain(j *Job) []phase { return []phase{j.launch(), j.operate(events.Announced, "")} }

func confirm(j *Job) []phase {
	return []phase{j.launch(), {"concluded", func() { j.host.operation, j.host.undo, j.host.undoEtcd = events.Operation{}, nil, desired.Version{} }}}
}

// editNode is a phase that changes the target's Node. One being removed need have none.
func (j *Job) editNode(name string, edit func(*kubeNode)) phase {
	return j.call(name, func(c *cluster) {
		node, t := c.nodes[j.Target.Host.Name], j.Target.Host
		if j.Step == events.Drain && j.Operation == events.Remove && (node == nil || node.ip != t.PrivateAddress || !j.host.kubeletRuns()) {
			return
		}
		if j.Step == events.Drain && j.Operation == events.StartMaintenance && (node == nil || !(round{World: j.World}).alive(node)) {
			return
		}
		if j.need(node != nil, events.Transient, "no such Node") {
			edit(node)
		}
	})
}

func (node *kubeNode) uncordon() {
	if node.cordonedFor != "" {
		node.cordoned, node.cordonedFor = false, ""
	}
}

func drain(j *Job) []phase {
	return []phase{
		j.editNode("cordoned", func(node *kubeNode) {
			if !node.cordoned {
				node.cordoned, node.cordonedFor = true, j.Operation
			}
		}),
		j.editNode("evicted", func(node *kubeNode) {
			if !j.need(j.mayEvict(node), events.Permanent, "a drain would delete emptyDir data") ||
				!j.need(!node.budgeted || slices.Contains(j.Waived, events.CheckBudget), events.Permanent, "a budget holds its pod") {
				node.uncordon()
			}
		}),
	}
}

func uncordon(j *Job) []phase { return []phase{j.editNode("uncordoned", (*kubeNode).uncordon)} }

func leaveEtcd(j *Job) []phase {
	if j.Lost {
		return []phase{j.expel()}
	}
	h := j.host
	return []phase{
		j.launch(),
		{"saved", func() {
			if h.operation.Kind != events.Remove || h.operation.Progress != events.Begun {
				h.undo = new(h.configuration)
			}
		}},
		j.operate(events.Begun, ""),
		{"stopped", func() { h.apiRemoved = true }},
		j.expel(),
	}
}
