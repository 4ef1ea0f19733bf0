package sim

import (
	"cmp"
	"slices"

	"github.com/pawl/pawl/events"
)

// A phase is a part of a step that cannot be cut. It is named for what is true
// after it, and may stop its job with a fault.
type phase struct {
	name string
	do   func()
}

// steps has what each step does to the world.
var steps = map[events.Step]func(*Job) []phase{
	events.Lock:           lock,
	events.Unlock:         unlock,
	events.Prepare:        prepare,
	events.Init:           initCluster,
	events.FinishInit:     finishInit,
	events.UndoInit:       undoInit,
	events.InstallNetwork: installNetwork,
	events.Join:           join,
	events.UndoJoin:       undoJoin,
	events.Label:          label,
	events.RevokeTokens:   revokeTokens,
	events.Reset:          reset,
	events.RecordIdentity: recordIdentity,
	events.MoveSnapshots:  moveSnapshots,

	events.Restart:            restart,
	events.RestoreFiles:       restoreFiles,
	events.StoreSettings:      storeSettings,
	events.ConfigureKubeProxy: storeSettings,
	events.CheckFetch:         func(j *Job) []phase { return []phase{j.launch()} },
	events.Fetch:              fetch,
	events.Snapshot:           snapshot,
	events.Configure:          configure,
	events.RollBack:           rollBack,
	events.UpgradeEtcd:        upgradeEtcd,
	events.UpgradePlane:       upgradePlane,
	events.UpgradeKubelet:     upgradeKubelet,
	events.Reboot:             reboot,
	events.Remove:             remove,
	events.BeforeDrain:        beforeDrain,
	events.Drain:              drain,
	events.LeaveEtcd:          leaveEtcd,
	events.Uncordon:           uncordon,
	events.AfterHealthy:       confirm,
	events.Confirm:            confirm,

	events.AfterDrain:       func(j *Job) []phase { return []phase{j.launch()} },
	events.CheckUpdates:     checkUpdates,
	events.Patch:            patch,
	events.StartMaintenance: startMaintenance,
	events.EndMaintenance:   endMaintenance,

	events.ApplyAddon:         applyAddon,
	events.PruneAddon:         pruneAddon,
	events.RewriteSecrets:     rewriteSecrets,
	events.ApproveCertificate: approveCertificate,
	events.NoteSettings:       func(j *Job) []phase { return []phase{j.launch()} },

	events.Backup:            backup,
	events.SetAside:          setAside,
	events.Restore:           restore,
	events.Rebuild:           rebuild,
	events.FinishRestore:     finishRestore,
	events.RenewCertificates: renewCertificates,
	events.Defragment:        defragment,
	events.DisarmAlarm:       disarmAlarm,

	events.Rekey:       rekey,
	events.PublishKeys: publishKeys,
	events.RestartPods: restartPods,

	events.RenewServiceCertificates: renewServiceCertificates,
	events.CreateMachineDeployment:  createMachineDeployment,
	events.UpgradeMachineDeployment: upgradeMachineDeployment,

	events.InstallController: installController,
	events.Identify:          identify,
	events.SetUpCloud:        setUpCloud,
	events.MarkLeftovers:     markLeftovers,
	events.TearDownCloud:     tearDownCloud,
	events.CreateServer:      createServer,
	events.DeleteServer:      deleteServer,
	events.SetMembers:        setMembers,
}

func prepare(j *Job) []phase {
	return []phase{j.launch(), {"prepared", func() { j.host.prepared, j.host.binary, j.host.lostFile = j.Digest, j.Version, false }}}
}

func initCluster(j *Job) []phase {
	h := j.host
	return []phase{
		j.launch(),
		{"marked", func() {
			if h.cluster == nil {
				j.mark(events.InitBegun)
			} else if !j.marked(events.InitBegun, events.InitWaiting) {
				j.stop(events.Transient, "the host holds a cluster")
			}
		}},
		{"files", func() {
			if h.cluster == nil {
				h.cluster = j.found()
				h.cluster.name, h.cluster.version = j.manifest.Name, j.Version
				j.write(&h.configuration, nil)
				h.cluster.members = []events.Member{{ID: "etcd-" + h.name, Name: h.name, IP: h.ip}}
				h.writePods(j.manifest)
				h.enrolled, h.kubeletID = true, j.ProviderID
				if j.manifest.StartsEncrypted() {
					h.plane.encryption = events.Encrypting
				}
			}
		}},
		{"serving", func() {
			h.plane.running = j.need(!h.broken(events.PartKubelet), events.Permanent, "the kubelet does not start")
		}},
		{"waiting", func() { j.mark(events.InitWaiting) }},
	}
}

func finishInit(j *Job) []phase {
	h := j.host
	return []phase{
		j.launch(),
		{"marked", func() {
			if j.need(j.marked(events.InitWaiting, events.InitFinishing), events.Transient, "the host has no init to finish") {
				j.mark(events.InitFinishing)
			}
		}},
		{"used", func() {
			if j.need(j.behind(h.plane.endpoint, h) == h.cluster, events.Permanent, "kubeadm init failed") {
				h.cluster.used, h.cluster.encryption = true, h.plane.encryption
				h.enrol()
				j.write(&h.cluster.configuration, nil)
				j.mintToken(h.cluster)
			}
		}},
		j.settle(),
		j.call("recorded", func(c *cluster) { j.record(&c.configuration) }),
	}
}

func undoInit(j *Job) []phase {
	return []phase{
		j.launch(),
		{"marked", func() {
			if j.need(j.marked(events.InitBegun, events.InitWaiting), events.Transient, "the host has no unused init") {
				j.host.mark = events.Mark{Stage: events.InitBegun, Digest: "unfinishable"}
			}
		}},
		j.wipe(),
		j.unmark(),
	}
}

func installNetwork(j *Job) []phase {
	return []phase{j.call("applied", func(c *cluster) { c.flannel, c.network = true, j.PodNetwork })}
}

func join(j *Job) []phase {
	h := j.host
	phases := []phase{
		j.call("token", func(c *cluster) {
			if j.need(j.showsKey(*j.Target), events.Transient, "the host does not answer with its key") {
				c.recordKey(*j.Target, h)
				j.mintToken(c)
			}
		}),
		j.launch(),
		{"marked", func() {
			if j.need(h.cluster == nil, events.Transient, "the host already holds a cluster") {
				j.mark(events.JoinBegun)
				h.named.ca = j.minted.ca
			}
		}},
		{"enrolled", func() {
			if j.need(j.behind(j.manifest.Endpoint.Address(), h) == j.minted, events.Permanent, "kubeadm join failed") {
				h.cluster, h.kubeletID, h.lineage = j.minted, j.ProviderID, j.Lineage
				j.inheritKeys()
				j.write(&h.configuration, h.cluster)
				if j.need(!h.broken(events.PartKubelet), events.Permanent, "the kubelet does not start") {
					h.enrol()
				}
			}
		}},
	}
	if j.Target.Role == events.ControlPlane {
		phases = append(phases,
			phase{"learner", func() {
				if c := h.cluster; j.need(c.quorate() && c.member(h.ip) < 0, events.Permanent, "etcd refused the member") {
					h.writePods(j.manifest)
					h.plane.encryption = cmp.Or(j.Encryption, h.cluster.encryption)
					c.members = append(c.members, events.Member{ID: "etcd-" + h.name, IP: h.ip, Learner: true})
				}
			}},
			phase{"promoted", func() {
				if i := h.cluster.member(h.ip); j.need(i >= 0 && h.cluster.quorate() && !h.broken(events.PartEtcd), events.Permanent, "its etcd member was not promoted") {
					m := &h.cluster.members[i]
					h.plane.running, m.Name, m.Learner = true, h.name, false
				}
			}},
		)
	}
	return append(phases, j.settle())
}

func undoJoin(j *Job) []phase {
	h := j.host
	return []phase{
		j.expel(),
		j.launch(),
		{"checked", func() {
			j.need(j.marked(events.JoinBegun) || h.cluster == nil, events.Transient, "the host holds a cluster that is not an unfinished join")
		}},
		j.wipe(),
		j.unmark(),
		j.deleteNode(),
	}
}

func (j *Job) expel() phase {
	return j.call("expelled", func(c *cluster) {
		if !j.canRemove(c) {
			j.stay(c)
			return
		}
		c.members = slices.DeleteFunc(c.members, func(m events.Member) bool { return m.IP == j.Target.Host.PrivateAddress })
	})
}

func (j *Job) deleteNode() phase {
	return j.call("deleted", func(c *cluster) {
		if t := j.Target.Host; c.nodes[t.Name] != nil && c.nodes[t.Name].ip == t.PrivateAddress {
			delete(c.nodes, t.Name)
		}
	})
}

func label(j *Job) []phase {
	return []phase{j.call("labelled", func(c *cluster) {
		if node := c.nodes[j.host.name]; j.need(node != nil, events.Transient, "no such Node") {
			node.labels, node.group = j.Target.Host.Labels, j.Target.Host.Group
		}
	})}
}

func revokeTokens(j *Job) []phase {
	return []phase{j.call("revoked", func(c *cluster) { clear(c.tokens) })}
}

func reset(j *Job) []phase {
	return []phase{j.launch(), {"marked", func() { j.mark(events.ResetBegun) }}, j.wipe(), j.discardRemains(), j.unmark()}
}
