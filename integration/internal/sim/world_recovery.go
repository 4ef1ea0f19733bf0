package sim

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/pawl/pawl/events"
)

// An archive is a backup: the cluster as it was, and the control plane that it came from.
type archive struct {
	events.ArchiveFacts
	cluster cluster
	from    holdings
}

// clone copies what the API holds, with no host behind it.
func (c *cluster) clone() cluster {
	twin := *c
	twin.members, twin.peers, twin.tokens, twin.nodes = nil, nil, maps.Clone(c.tokens), map[string]*kubeNode{}
	twin.addons = slices.Clone(c.addons)
	for name, node := range c.nodes {
		twin.nodes[name] = new(*node)
	}
	return twin
}

// save takes a backup. The archives are called a1, a2 and so on.
func (w *World) save(h *host) {
	name, p := "a"+strconv.Itoa(len(w.archives)+1), h.plane
	w.archives[name] = &archive{cluster: h.cluster.clone(), from: h.holdings, ArchiveFacts: events.ArchiveFacts{
		Digest: "digest-of-" + name, Taken: w.now, Cluster: clusterName, CA: h.ca(), Kubernetes: h.cluster.version,
		Endpoint: p.endpoint, Pods: p.pods, Services: p.services, Keyrings: h.keyrings(),
	}}
	h.backup = events.BackupFacts{Taken: w.now, Archive: name}
}

func (w *World) readArchive(origin *events.Origin) *events.ArchiveFacts {
	switch {
	case origin == nil:
		return nil
	case w.archives[origin.Archive] == nil:
		return &events.ArchiveFacts{Fault: &events.Fault{Kind: events.Permanent, Message: "it is cut off"}}
	}
	return new(w.archives[origin.Archive].ArchiveFacts)
}

func backup(j *Job) []phase {
	return []phase{{"saved", func() {
		if h := j.host; j.need(!h.unreachable() && h.etcdServes(), events.Transient, "etcd gave no snapshot") && j.need(!h.operation.CutRekey(), events.Permanent, "its keys are half written") {
			j.save(h)
		}
	}}}
}

func (j *Job) inherit() phase {
	return phase{"inherited", func() { j.host.lineage = j.Lineage }}
}

func setAside(j *Job) []phase {
	return []phase{j.launch(), {"marked", func() { j.mark(events.SetAsideBegun) }}, j.wipe(), j.inherit(), {"unmarked", func() {
		j.host.mark = events.Mark{}
		j.rehome()
	}}}
}

// rehome lets the workers of a cluster that has no control plane left find one with the same CA.
func (w *World) rehome() {
	for _, h := range w.hosts {
		if h.cluster == nil || h.isPlane() || slices.ContainsFunc(w.hosts, func(p *host) bool { return p.plane != nil && p.cluster == h.cluster }) {
			continue
		}
		if i := slices.IndexFunc(w.hosts, func(p *host) bool { return p.serves() && p.ca() == h.ca() }); i >= 0 {
			h.cluster = w.hosts[i].cluster
			h.post()
		}
	}
}

// restore makes a cluster of its own with the old one's CA, so that control planes
// which missed it can go on with the old one.
func restore(j *Job) []phase {
	h, a := j.host, j.archives[j.Origin.Archive]
	return []phase{
		j.launch(),
		{"marked", func() {
			if j.need(h.cluster == nil && h.binary == a.Kubernetes, events.Transient, "the host is not blank, or not at the archive's version") {
				j.mark(events.RestoreBegun)
			}
		}},
		{"files", func() {
			h.cluster, h.configuration, h.kubeletID = new(a.cluster.clone()), a.from.configuration, j.ProviderID
			j.clusters = append(j.clusters, h.cluster)
			h.writePods(j.manifest)
			h.plane.encryption, h.rings = a.from.plane.encryption, a.from.rings
		}},
		j.standAlone(),
		j.inherit(),
		j.unmark(),
	}
}

// rebuild keeps the cluster, whose other members stop when they learn that they were removed.
func rebuild(j *Job) []phase {
	return []phase{
		j.launch(),
		{"marked", func() {
			if j.need(j.host.plane != nil, events.Permanent, "the host has no member") {
				j.mark(events.RebuildBegun)
			}
		}},
		j.standAlone(),
		j.inherit(),
		j.unmark(),
	}
}

// standAlone makes the host its cluster's only control plane, which the workers then find.
func (j *Job) standAlone() phase {
	return phase{"serving", func() {
		h, c := j.host, j.host.cluster
		c.members, h.plane.running, h.stopped = []events.Member{{ID: "etcd-" + h.name, Name: h.name, IP: h.ip}}, true, ""
		maps.DeleteFunc(c.nodes, func(name string, node *kubeNode) bool { return node.plane && name != h.name })
		h.enrol()
		h.node().ip = h.ip
		for _, worker := range j.hosts {
			if !worker.isPlane() && worker.ca() == c.ca {
				if worker.cluster = c; !worker.down {
					worker.post()
				}
			}
		}
		j.need(h.serves(), events.Permanent, "the API server was not ready")
	}}
}

func finishRestore(j *Job) []phase { return []phase{j.launch(), j.inherit()} }

// trusts tells that a probe may read the API and etcd through the host.
func (r round) trusts(h *host) bool {
	return !h.unreachable() && h.plane != nil && (r.ask.CA == "" || r.ask.CA == h.ca()) && h.lineage.Epoch >= r.ask.Epoch
}

func (r round) restoreUnfinished() bool {
	return slices.ContainsFunc(r.ask.Planes, func(t events.Target) bool { return r.trusts(r.at(&t)) && r.at(&t).lineage.Unfinished != "" })
}

// lineageOf counts a control plane that etcd lists as one of its lineage, whatever the host has noted.
func (r round) lineageOf(h *host) events.Lineage {
	if h.plane != nil && !r.trusts(h) && r.entry != nil && r.entry.etcdServes() && r.entry.cluster.member(h.ip) >= 0 {
		return events.Lineage{Epoch: r.ask.Epoch}
	}
	return h.lineage
}

// A lifetime is how long a control plane's certificates have left. Zero is most of a year.
type lifetime time.Duration

const (
	nearTheEnd = lifetime(10 * 24 * time.Hour)
	expired    = lifetime(-24 * time.Hour)
)

func (w *World) certificates(h *host) []events.Certificate {
	if h.plane == nil {
		return nil
	}
	left := time.Duration(cmp.Or(h.lifetime, 30*nearTheEnd))
	return []events.Certificate{{Name: "apiserver", Expires: w.now.Add(left), Renewable: true}}
}

func renewCertificates(j *Job) []phase {
	renew := phase{"renewed", func() {
		j.host.lifetime = 0
		// The script starts a kubelet that has stopped, but not containerd.
		if j.host.stopped == kubeletStopped || j.host.stopped == podsStopped {
			j.host.restart()
		}
	}}
	if j.Operation == "" {
		return []phase{j.launch(), renew}
	}
	return []phase{j.launch(), j.operate(events.Begun, ""), renew, j.operate(events.Changed, "")}
}

// onMember is a phase that the executor does itself, in etcd.
func (j *Job) onMember(name string, do func(*cluster)) []phase {
	return []phase{{name, func() {
		if h := j.host; j.owns(h) && j.need(h.etcdServes(), events.Transient, "etcd does not answer") {
			do(h.cluster)
		}
	}}}
}

func defragment(j *Job) []phase {
	return j.onMember("defragmented", func(*cluster) { j.host.bloated = !j.canStop() && j.host.bloated })
}

func disarmAlarm(j *Job) []phase {
	return j.onMember("disarmed", func(c *cluster) { c.full = false })
}

// alarms are etcd's. A member that is over its quota raises one whenever it serves.
func (c *cluster) alarms() (raised []string) {
	if c.alarm {
		raised = append(raised, "CORRUPT")
	}
	if c.outOfSpace() {
		raised = append(raised, events.NoSpace)
	}
	return raised
}

func (c *cluster) outOfSpace() bool {
	c.full = c.full || slices.ContainsFunc(c.peers, func(h *host) bool { return h.cluster == c && h.bloated && h.etcdServes() })
	return c.full
}
