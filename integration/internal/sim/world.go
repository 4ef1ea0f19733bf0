package sim

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// A World is what exists apart from pawl: hosts, etcd, the API, a balancer and a
// cloud. It answers probes and undergoes steps. It reads no clock, has no randomness,
// and is not safe for concurrent use.
//
// It shares no code with the forecast that plans are made from, so that each can
// catch the other out.
type World struct {
	// vanished are the hosts whose servers someone else has deleted. Only the invariants read it.
	vanished []*host

	// Balancer is how the load balancer at [BalancerHost] behaves.
	Balancer Balancer

	hosts             []*host
	byAddress, byName map[string]*host
	// clusters has every cluster that was ever founded, the oldest first.
	clusters []*cluster
	archives map[string]*archive
	jobs     map[string]*Job
	mishaps  []*mishap
	// failing has the names of the operator's checks that do not pass.
	failing map[string]bool
	// keysMade counts those that rotations have made.
	keysMade int
	// deadDNS keeps CoreDNS from being ready.
	deadDNS bool
	cloud

	now    time.Time
	chores []chore
}

// BalancerHost is the address of the load balancer. An endpoint that is neither
// this nor a control plane is silent.
const BalancerHost = "api.example.com"

// A Balancer is a way for the load balancer to behave.
type Balancer string

// The ways of a balancer.
const (
	Working Balancer = "working"
	Broken  Balancer = "broken"  // it accepts connections and forwards none
	Hairpin Balancer = "hairpin" // it drops a backend's connections to itself
)

const supportedOS, unsupportedOS = "Debian 13", "Plan 9"

type host struct {
	name, ip string
	// public is the address at which it is listed, if that is a public one.
	public string
	role   events.Role
	system events.System
	down   bool
	// muted keeps SSH from it, and nothing else.
	muted bool
	// walled keeps the other nodes from it, and it from them.
	walled bool
	// full leaves no room for pawl's marks, which a probe sees. jammed fails only a lock.
	full, jammed bool
	pause        events.PauseMark
	// owner is the run that has locked it, and renewals how often that has shown life.
	owner    owner
	renewals int
	// job holds the host's lock.
	job      *Job
	prepared string
	// binary is the version of the kubelet on disk, and key counts its SSH host keys.
	binary desired.Version
	key    int
	boots  int
	// struck is when a fault last came or went. Only the invariants read it.
	struck time.Time
	// vouched is the key that the operator's known_hosts has for it, if any.
	vouched *int
	holdings
	packages
	notes
	server
}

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
	undo *configuration
	// undoEtcd is the version in the saved static pod, if the operation has changed that.
	undoEtcd desired.Version
	stopped  stoppage
	// sick keeps its Node from being Ready, whatever is restarted.
	sick bool
	// cluster is the one whose CA the host has.
	cluster  *cluster
	enrolled bool
	// kubeletID is the provider ID in its kubelet's flags.
	kubeletID string
	plane     *staticPods
	lineage   events.Lineage
	backup    events.BackupFacts
	lifetime  lifetime
	// rings has the kinds of key that a rotation has touched.
	rings map[events.Keys]ring
	// bloated tells that its member is over etcd's quota, and asking that its kubelet wants a serving certificate.
	bloated, asking bool
	// alias is a name in that request which the host does not show.
	alias string
	// lostFile tells that a file of kernel settings is gone, and overridden that a flag in its kubelet's unit beats the manifest.
	lostFile, overridden bool
	// updates are those that pawl last found for it.
	updates     string
	maintenance *events.Maintenance
}

// staticPods are a control plane's manifests, and whether they run.
type staticPods struct {
	// kubeadm upgrades the scheduler last.
	version, scheduler, etcd desired.Version
	endpoint, pods, services string
	running                  bool
	encryption               events.Encryption
}

// An owner is the run that has locked a host.
type owner struct{ store, run string }

type cluster struct {
	// name is kubeadm's for it, and hostKeys its record of SSH keys.
	name     string
	hostKeys map[string]hostKey

	ca      string
	members []events.Member
	nodes   map[string]*kubeNode
	// flannel and controller tell that the network plugin and a cloud controller run.
	flannel, controller bool
	network             events.PodNetwork
	// plugin tells that it has a network plugin of its own.
	plugin bool
	// version and configuration are what kubeadm has stored.
	version desired.Version
	configuration
	// encryption is what that gives a control plane which joins.
	encryption events.Encryption
	// tokens are the join tokens, by the host they were made for.
	tokens map[string]bool
	// used tells that admin.conf has been given its rights.
	used bool
	// foreign tells that it is somebody else's, and alarm that its etcd has one which a person must clear.
	foreign, alarm bool
	// full tells that etcd's alarm for space is raised.
	full   bool
	addons []events.AddonFacts
	// handMade has the add-ons whose Helm release someone else has set otherwise.
	handMade []string
	// editedAddons have an object that was changed by hand.
	editedAddons []string
	hazards      []events.Hazard
	// rotations is its record of those in progress, and announced has the CAs of cluster-info. rotated tells that any has begun.
	rotations map[events.Keys]events.Published
	announced []string
	rotated   bool
	// kubeOne is nil unless it has machine-controller.
	kubeOne *leftByKubeOne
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
	// cordonedByHand is what the operator last did to the cordon.
	cordonedByHand bool
	// budgeted tells that a disruption budget holds one of its pods.
	budgeted bool
	// emptyDir tells that a pod in the namespace shop keeps data on its disk.
	emptyDir bool
	// podsKnow is the new key with which its pods were last restarted.
	podsKnow    string
	maintenance *events.Maintenance
	// group is the one that pawl has noted on it.
	group string
	identity
}

// NewWorld returns a world at some moment, with a working balancer and no hosts.
func NewWorld(now time.Time) *World {
	return &World{Balancer: Working,
		byAddress: map[string]*host{}, byName: map[string]*host{}, jobs: map[string]*Job{}, archives: map[string]*archive{}, failing: map[string]bool{},
		now: now,
	}
}

// Host returns a manifest's entry for the host called cpN or wN, which is blank when first named.
func (w *World) Host(name string) desired.Host {
	h := w.host(name)
	return desired.Host{Name: h.name, Address: cmp.Or(h.public, h.ip)}
}

// host also takes a name like w1=w5, for the name of the first at the address of the second.
func (w *World) host(name string) *host {
	if alias, place, ok := strings.Cut(name, "="); ok {
		h := w.host(place)
		h.name, w.byName[alias] = alias, h
		return h
	}
	n, _ := strconv.Atoi(strings.TrimLeft(name, "cpw"))
	role, ip := events.Worker, "10.1."+strconv.Itoa(n/250)+"."+strconv.Itoa(n%250)
	if strings.HasPrefix(name, "cp") {
		role, ip = events.ControlPlane, "10.0.0."+strconv.Itoa(n)
	}
	if h := w.byAddress[ip]; h != nil {
		return h
	}
	return w.add(name, ip, role)
}

// named returns the host that has a name or address now, or nil.
func (w *World) named(name string) *host {
	if h := w.byAddress[name]; h != nil {
		return h
	}
	return w.byName[name]
}

func (w *World) add(name, ip string, role events.Role) *host {
	h := &host{name: name, ip: ip, role: role, server: server{id: "server-" + ip}, system: events.System{
		MachineID: "id-of-" + ip, OS: supportedOS, Family: "debian", Arch: "amd64", Systemd: true,
		CPUs: 2, MemoryMiB: 4096, FreeMiB: 20480, Addresses: []string{ip},
	}}
	w.hosts, w.byAddress[ip], w.byName[name] = append(w.hosts, h), h, h
	return h
}

// at returns the host that a target names. Where there is none, nothing answers.
func (w *World) at(t *events.Target) *host {
	if t == nil {
		return nil
	}
	if h := w.byAddress[t.Host.Address]; h != nil {
		return h
	}
	return &host{name: t.Name(), ip: t.Host.Address, down: true}
}

func (w *World) found() *cluster {
	c := &cluster{ca: fmt.Sprint("ca-", len(w.clusters)+1), nodes: map[string]*kubeNode{}, tokens: map[string]bool{}, announced: []string{firstKey}}
	w.clusters = append(w.clusters, c)
	return c
}

// behind returns the cluster that a host reaches at an endpoint, or nil.
func (w *World) behind(endpoint string, from *host) *cluster {
	if h := w.byAddress[strings.TrimSuffix(endpoint, ":6443")]; h != nil && h.serves() {
		return h.cluster
	}
	if endpoint != BalancerHost+":6443" || w.Balancer == Broken {
		return nil
	}
	for _, c := range w.clusters {
		if slices.ContainsFunc(c.peers, func(h *host) bool {
			return h.cluster == c && h.serves() && (w.Balancer != Hairpin || h != from) && (!w.balanced || slices.Contains(w.members, h))
		}) {
			return c
		}
	}
	return nil
}

// inUse tells that some host still holds the cluster.
func (c *cluster) inUse(w *World) bool {
	return slices.ContainsFunc(w.hosts, func(h *host) bool { return h.cluster == c })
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

func (c *cluster) networked() bool { return c.flannel || c.plugin }

func (c *cluster) member(ip string) int {
	return slices.IndexFunc(c.members, func(m events.Member) bool { return m.IP == ip })
}

// byHand is what a host that pawl did not prepare has in place of a digest.
const byHand = "by hand"

// build makes a cluster of a manifest's hosts, as someone might by hand.
func (w *World) build(m *desired.Cluster, hosts []*host) {
	c := w.found()
	c.name, c.version, c.used = m.Name, m.Kubernetes, true
	c.flannel, c.plugin = m.Network.CNI == desired.Flannel, m.Network.CNI == desired.External
	if c.flannel {
		c.network.Backend = desired.VXLAN
	}
	for _, h := range hosts {
		h.prepared, h.binary, h.cluster = byHand, m.Kubernetes, c
		if h.enrol(); h.isPlane() {
			h.writePods(m)
			h.plane.running = true
			w.members = append(w.members, h)
			c.members = append(c.members, events.Member{ID: "etcd-" + h.name, Name: h.name, IP: h.ip})
		}
	}
}

// etcdOf is what a release of kubeadm brings.
func etcdOf(kubernetes desired.Version) desired.Version {
	switch minor := kubernetes.Minor; {
	case minor < 34:
		return desired.Version{Major: 3, Minor: 5, Patch: 21}
	case minor < 37:
		return desired.Version{Major: 3, Minor: 6, Patch: []int{5, 6, 8}[minor-34]}
	}
	return desired.Version{Major: 3, Minor: 7}
}
