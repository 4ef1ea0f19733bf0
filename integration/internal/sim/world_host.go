package sim

import (
	"slices"
	"strconv"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

func (h *host) unreachable() bool { return h.down || h.muted || h.firewalled }

func (h *host) keys() map[string]string { return map[string]string{h.ip + ":22": strconv.Itoa(h.key)} }

func (h *host) isPlane() bool { return h.role == events.ControlPlane }

// reinstall leaves the host as new, behind the cluster's back.
func (h *host) reinstall() {
	h.halt()
	h.notes = notes{}
	h.holdings, h.prepared, h.owner, h.pause = holdings{}, "", owner{}, events.PauseMark{}
}

// halt ends whatever runs on the host.
func (h *host) halt() {
	if j := h.job; j != nil {
		cut(j)
		j.release()
	}
}

func (h *host) ca() string {
	if h.cluster == nil {
		return ""
	}
	return h.cluster.ca
}

func (h *host) joined() bool { return h.enrolled && h.mark.Stage == "" }

func (h *host) votes() bool {
	return h.runs(events.PartEtcd) &&
		slices.ContainsFunc(h.cluster.members, func(m events.Member) bool { return m.IP == h.ip && !m.Learner })
}

// runs tells that one of a control plane's static pods is up.
func (h *host) runs(pod events.Part) bool {
	return !h.down && h.plane != nil && h.plane.running && (h.stopped == "" || h.stopped == kubeletStopped) &&
		!h.broken(pod) && h.lifetime != expired && (h.job == nil || !h.job.restarting)
}

func (h *host) etcdServes() bool { return h.votes() && h.cluster.quorate() }

func (h *host) serves() bool { return h.etcdServes() && h.runs(events.PartAPIServer) && !h.apiRemoved }

func (h *host) runtimeRuns() bool {
	return h.prepared != "" && h.stopped != runtimeStopped && !h.broken(events.PartRuntime)
}

func (h *host) kubeletRuns() bool {
	return !h.down && h.enrolled && h.stopped == "" && !h.broken(events.PartKubelet) && !h.broken(events.PartRuntime)
}

// programsRun tells that all that should run on a node does.
func (h *host) programsRun() bool {
	return h.kubeletRuns() && h.runtimeRuns() && (h.plane == nil || !slices.ContainsFunc(podParts, func(pod events.Part) bool { return !h.runs(pod) }))
}

// ready tells that the host has a Node, which is Ready or lacks only a network.
func (h *host) ready() bool {
	return h.kubeletRuns() && !h.sick && h.node() != nil && h.node().ip == h.ip && !h.cutOff()
}

// works tells that the host is a node with nothing wrong.
func (h *host) works() bool {
	return h.joined() && h.ready() && h.programsRun() && (h.plane == nil || h.serves())
}

// node returns the host's Node, or nil.
func (h *host) node() *kubeNode {
	if h.cluster == nil {
		return nil
	}
	return h.cluster.nodes[h.name]
}

// writePods gives a host the static pods that a manifest calls for.
func (h *host) writePods(m *desired.Cluster) {
	v := h.cluster.version
	h.plane = &staticPods{version: v, scheduler: v, etcd: etcdOf(v), endpoint: m.Endpoint.Address(), pods: m.Network.Pods, services: m.Network.Services}
	if !slices.Contains(h.cluster.peers, h) {
		h.cluster.peers = append(h.cluster.peers, h)
	}
}

// enrol gives the host's kubelet its credentials, and registers its Node.
func (h *host) enrol() {
	h.enrolled = true
	if h.node() == nil {
		h.cluster.nodes[h.name] = &kubeNode{ip: h.ip, plane: h.isPlane(), identity: identity{providerID: h.kubeletID, uninitialized: h.kubeletID != ""}}
		h.cluster.initialize()
	}
	h.node().version = h.binary
}
