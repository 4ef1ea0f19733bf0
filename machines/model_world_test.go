package machines_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// A world is what exists apart from pawl. It shares no code with the forecast
// that plans are made from, so that each can catch the other out.
type world struct {
	hosts     []*host
	byAddress map[string]*host
	// clusters has every cluster that was ever founded, the oldest first.
	clusters []*cluster
	balancer balancer
	mishaps  []*mishap
	// failing has the names of the operator's checks that do not pass.
	failing map[string]bool
}

// A balancer is how the load balancer at balancerHost behaves. Any other
// endpoint is silent.
type balancer string

const (
	balancerHost = "api.example.com"

	working balancer = "working"
	broken  balancer = "broken"  // it accepts connections and forwards none
	hairpin balancer = "hairpin" // it drops a backend's connections to itself
)

type host struct {
	name, ip string
	system   events.System
	down     bool
	// muted keeps SSH from it, and nothing else.
	muted bool
	owner owner
	// job holds the host's lock.
	job      *job
	prepared string
	// binary is the version of the kubelet on disk, and key counts its SSH host keys.
	binary desired.Version
	key    int
	boots  int
	holdings
}

func (h *host) unreachable() bool { return h.down || h.muted }

// A stoppage is what a restart cures.
type stoppage string

const (
	kubeletStopped stoppage = "kubelet" // its pods run on
	podsStopped    stoppage = "pods"    // as after a boot with the kubelet disabled
	runtimeStopped stoppage = "containerd"
)

// holdings are what a cluster puts on a host, and a reset takes off it.
type holdings struct {
	mark      events.Mark
	operation events.Operation
	fetched   desired.Version
	configuration
	undo    *configuration
	stopped stoppage
	// sick keeps its Node from being Ready, whatever is restarted.
	sick bool
	// cluster is the one whose CA the host has.
	cluster  *cluster
	enrolled bool
	plane    *staticPods
}

// staticPods are a control plane's manifests, and whether they run.
type staticPods struct {
	// kubeadm upgrades the scheduler last.
	version, scheduler, etcd desired.Version
	endpoint, pods, services string
	running                  bool
}

// An owner is the run that has locked a host.
type owner struct {
	store int
	run   string
	// renewing is set for a rival that is alive.
	renewing bool
}

type cluster struct {
	ca      string
	members []events.Member
	nodes   map[string]*kubeNode
	flannel bool
	// version and configuration are what kubeadm has stored.
	version desired.Version
	configuration
	// tokens are the join tokens, by the host they were made for.
	tokens map[string]bool
	// used tells that admin.conf has been given its rights.
	used bool
	// peers are the hosts that ever had its static pods.
	peers []*host
}

type kubeNode struct {
	ip      string
	version desired.Version
	labels  map[string]string
	plane   bool
	// cordonedFor is empty if the cordon is the operator's.
	cordoned    bool
	cordonedFor events.Step
	// budgeted tells that a disruption budget holds one of its pods.
	budgeted bool
}

func newWorld() *world {
	return &world{byAddress: map[string]*host{}, balancer: working, failing: map[string]bool{}}
}

func isPlane(name string) bool { return strings.HasPrefix(name, "cp") }

// host returns the host called cpN or wN, which is blank when first named. One
// called w1=w5 has the name of the first and the address of the second.
func (w *world) host(name string) *host {
	if alias, place, ok := strings.Cut(name, "="); ok {
		w.host(place).name = alias
		return w.host(place)
	}
	n, _ := strconv.Atoi(strings.TrimLeft(name, "cpw"))
	ip := fmt.Sprintf("10.1.%d.%d", n/250, n%250)
	if isPlane(name) {
		ip = fmt.Sprintf("10.0.0.%d", n)
	}
	if w.byAddress[ip] == nil {
		w.byAddress[ip] = &host{name: name, ip: ip, system: events.System{
			MachineID: "id-of-" + name, OS: "Debian 13", Family: "debian", Arch: "amd64", Systemd: true,
			CPUs: 2, MemoryMiB: 4096, FreeMiB: 20480, Addresses: []string{ip},
		}}
		w.hosts = append(w.hosts, w.byAddress[ip])
	}
	return w.byAddress[ip]
}

func (w *world) at(t *events.Target) *host {
	if t == nil {
		return nil
	}
	return w.byAddress[t.Host.Address]
}

func (w *world) found() *cluster {
	c := &cluster{ca: fmt.Sprint("ca-", len(w.clusters)+1), nodes: map[string]*kubeNode{}, tokens: map[string]bool{}}
	w.clusters = append(w.clusters, c)
	return c
}

// behind returns the cluster that a host reaches at an endpoint, or nil.
func (w *world) behind(endpoint string, from *host) *cluster {
	if h := w.byAddress[strings.TrimSuffix(endpoint, ":6443")]; h != nil && h.serves() {
		return h.cluster
	}
	if endpoint != balancerHost+":6443" || w.balancer == broken {
		return nil
	}
	for _, c := range w.clusters {
		if slices.ContainsFunc(c.peers, func(h *host) bool {
			return h.cluster == c && h.serves() && (w.balancer != hairpin || h != from)
		}) {
			return c
		}
	}
	return nil
}

// reinstall leaves the host as new, behind the cluster's back.
func (h *host) reinstall() { h.holdings, h.prepared, h.owner = holdings{}, "", owner{} }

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
	return !h.down && h.plane != nil && h.plane.running && (h.stopped == "" || h.stopped == kubeletStopped) && !h.broken(pod)
}

func (h *host) etcdServes() bool { return h.votes() && h.cluster.quorate() }

func (h *host) serves() bool { return h.etcdServes() && h.runs(events.PartAPIServer) && !h.apiRemoved }

func (h *host) runtimeRuns() bool {
	return h.prepared != "" && h.stopped != runtimeStopped && !h.broken(events.PartRuntime)
}

func (h *host) kubeletRuns() bool {
	return !h.down && h.enrolled && h.stopped == "" && !h.broken(events.PartKubelet) && !h.broken(events.PartRuntime)
}

// node returns the host's Node, or nil.
func (h *host) node() *kubeNode {
	if h.cluster == nil {
		return nil
	}
	return h.cluster.nodes[h.name]
}

func (c *cluster) quorate() bool {
	var voters, up int
	for _, m := range c.members {
		if !m.Learner {
			voters++
		}
	}
	for _, h := range c.peers {
		if h.cluster == c && h.votes() {
			up++
		}
	}
	return 2*up > voters
}

func (c *cluster) member(ip string) int {
	return slices.IndexFunc(c.members, func(m events.Member) bool { return m.IP == ip })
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
		h.cluster.nodes[h.name] = &kubeNode{ip: h.ip, plane: isPlane(h.name)}
	}
	h.node().version = h.binary
}

func etcdOf(kubernetes desired.Version) desired.Version {
	if kubernetes.Minor < 34 {
		return desired.Version{Major: 3, Minor: 5, Patch: 26}
	}
	return desired.Version{Major: 3, Minor: 6, Patch: 5}
}
