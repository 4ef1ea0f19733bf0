package events

import (
	"time"

	"github.com/pawl/pawl/events/desired"
)

// ProbeRequested asks for a round of looks. The answer is a [HostObserved] for
// each target and, if Cluster is set, one [ClusterObserved].
type ProbeRequested struct {
	Targets []Target `json:"targets,omitempty"`
	// Planes are the control planes through which the API and etcd may be reached.
	Planes  []Target `json:"planes"`
	Cluster bool     `json:"cluster,omitempty"`
	// Opens is the sequence of the run's start. It is set on the first round of a plan, and of a run that
	// has one. The probe may answer the second with what it has just seen for the first.
	Opens uint64 `json:"opens,omitempty"`
	// UnderWay is set once preflight is over. The probe may then watch a node that is coming up.
	UnderWay bool `json:"underWay,omitempty"`
	// Kubernetes, if set, is the version at which a node needs no look for obstacles. Nor does any once the run is under way.
	Kubernetes desired.Version `json:"kubernetes,omitzero"`
	// Census also asks for the names of all the cluster's Nodes.
	Census bool `json:"census,omitempty"`
	// Drains and Releases ask, with a census, what the run would delete, overwrite or run into.
	Drains   *DrainSurvey    `json:"drains,omitempty"`
	Releases []WantedRelease `json:"releases,omitempty"`
	// Compare asks how what runs differs from Wanted: on the targets, and with Cluster in what that stores.
	// With a census it also asks about the manifest that was last applied.
	Compare bool `json:"compare,omitempty"`
	// Addons names those to compare, and Pruned those that the run is to prune.
	Addons []string `json:"addons,omitempty"`
	Pruned []string `json:"pruned,omitempty"`
	// Holders asks, with Cluster, what may still need an old key.
	Holders *HolderSurvey `json:"holders,omitempty"`
	// Secrets are those to compare with what is in force.
	Secrets NamedSecrets `json:"secrets,omitzero"`
	// Find names Nodes to describe, and Checks are the operator's own to make.
	Find   []string        `json:"find,omitempty"`
	Checks []desired.Check `json:"checks,omitempty"`
	// GroupBy is a label whose value to report for each target.
	GroupBy string `json:"groupBy,omitempty"`
	// Endpoint is the API's host:port, and CA the cluster's identity if known.
	Endpoint string `json:"endpoint"`
	CA       string `json:"ca,omitempty"`
	// KubeOne asks, with Cluster, for MachineDeployments and Services' certificates. So does a census that finds KubeOne's add-ons.
	KubeOne bool `json:"kubeOne,omitempty"`
	// Leftovers asks for the cluster's load balancers and volumes.
	Leftovers bool `json:"leftovers,omitempty"`
	// Virtual asks each control plane about the endpoint's address.
	Virtual bool `json:"virtual,omitempty"`
	// Peer is a control plane's private address. A host that would take a public
	// address for its node takes the one that reaches this, if it has one.
	Peer string `json:"peer,omitempty"`
	// Epoch is the latest [Lineage] known. A control plane of an earlier one is no
	// way to the API or etcd.
	Epoch int64 `json:"epoch,omitempty"`
	// Origin asks, with Cluster, for its archive to be checked.
	Origin *Origin `json:"origin,omitempty"`
	// Wanted is set for a comparison, and where pawl may not have set things up itself.
	Wanted *Wanted `json:"wanted,omitempty"`
}

// Wanted lets a cluster be adopted with no restart. Where a host or the cluster
// has no record of a part, and already has all that the manifest says of it, the
// probe reports that part with the digest given here.
type Wanted struct {
	// Manifest lacks its hosts. It has its pools and add-ons only for a comparison of the cluster.
	Manifest desired.Cluster `json:"manifest"`
	Settings Settings        `json:"settings"`
	NoProxy  []string        `json:"noProxy,omitempty"`
}

// Check is the result of one test. The zero value, unknown, counts as failing.
type Check struct {
	OK  bool   `json:"ok"`
	Saw string `json:"saw,omitempty"`
	// Fix is the cure, where a program's own log has shown the cause.
	Fix string `json:"fix,omitempty"`
}

// Moment is a place in a cluster's log, and a time.
type Moment struct {
	Sequence uint64    `json:"sequence"`
	Time     time.Time `json:"time"`
}

// HostObserved is what a probe saw of one node. With a fault, all else is unknown.
type HostObserved struct {
	// AsOf is set on an observation that answers no request, such as a watch's. It has
	// the last event that the observer had read when it began to look, and that time.
	AsOf  Moment `json:"asOf,omitzero"`
	Fault *Fault `json:"fault,omitempty"`
	// Watched reports whether the node only has yet to come up, and the probe will report again as soon as it has.
	Watched bool `json:"watched,omitempty"`
	// Keys are the SSH host keys that each hop showed.
	Keys map[string]string `json:"keys,omitempty"`
	// KeyTrust is why the host's own was accepted. StaleKeys reports whether a control
	// plane's copy of the cluster's record of keys is missing or out of date.
	KeyTrust  KeyTrust `json:"keyTrust,omitempty"`
	StaleKeys bool     `json:"staleKeys,omitempty"`
	// Name and IP are what Kubernetes knows, or will know, the node by.
	Name   string `json:"name,omitempty"`
	IP     string `json:"ip,omitempty"`
	System System `json:"system,omitzero"`
	// FollowsPeer reports whether nothing has fixed IP yet, and that it is public unless the request's peer is in reach.
	FollowsPeer bool `json:"followsPeer,omitempty"`

	// Unwritable says why /var/lib/pawl takes no writes, if it does not.
	Unwritable string `json:"unwritable,omitempty"`
	// Pause is the mark that a control plane keeps.
	Pause PauseMark `json:"pause,omitzero"`
	// LastRun is a control plane's note of the last run that locked it.
	LastRun RunMark `json:"lastRun,omitzero"`
	// Running is the step that holds the host's lock now.
	Running Step `json:"running,omitempty"`
	// Unfinished is the mark of an operation that began and did not complete.
	Unfinished Mark `json:"unfinished,omitzero"`
	// Prepared is the digest left by the last prepare step, if all that it set
	// up is still in place.
	Prepared string `json:"prepared,omitempty"`
	// Settings are those in force on the node.
	Settings Settings `json:"settings,omitempty"`
	// Unrecorded are the parts of those that it has by other means than pawl's.
	Unrecorded []Part `json:"unrecorded,omitempty"`
	// Fetched is the version whose binaries and images are ready for an upgrade.
	Fetched desired.Version `json:"fetched,omitzero"`
	// Operation is the one that is under way on the node.
	Operation Operation `json:"operation,omitzero"`

	// Maintenance is the host's mark of that.
	Maintenance *Maintenance `json:"maintenance,omitempty"`
	// Updates is what the last check-updates found, until a patch has brought it.
	Updates        string `json:"updates,omitempty"`
	RebootRequired bool   `json:"rebootRequired,omitempty"`
	// Virtual answers a request about a virtual endpoint.
	Virtual *VirtualFacts `json:"virtual,omitempty"`
	// Traces lists the files of a cluster that the host holds.
	Traces []string `json:"traces,omitempty"`
	CA     string   `json:"ca,omitempty"`
	// Cluster says what that cluster is called, and Remains what else a reset would delete.
	Cluster ClusterName `json:"cluster,omitzero"`
	Remains Remains     `json:"remains,omitzero"`
	// Sections is the digest of a control plane's copy of the manifest that was last applied.
	Sections string `json:"sections,omitempty"`
	// Compared reports whether Differences is known. Refusals are what the host's programs say of the manifest's new flags.
	Compared    bool         `json:"compared,omitempty"`
	Differences []Difference `json:"differences,omitempty"`
	Refusals    []Blocker    `json:"refusals,omitempty"`
	// Altered are the files of pawl's kernel settings that are gone, or lack a line.
	Altered []string `json:"altered,omitempty"`
	// RuntimeEdited reports whether a node's containerd has a configuration that is not as pawl wrote it.
	RuntimeEdited bool `json:"runtimeEdited,omitempty"`
	// Secrets are the named ones that could not be compared. OtherEncryption is the
	// host's EncryptionConfiguration, if that is not the one named.
	Secrets         []SecretFault `json:"secrets,omitempty"`
	OtherEncryption string        `json:"otherEncryption,omitempty"`
	// Lineage is a control plane's, and Backup the last that was taken from it.
	Lineage Lineage     `json:"lineage,omitzero"`
	Backup  BackupFacts `json:"backup,omitzero"`
	// Certificates are in order of name.
	Certificates []Certificate `json:"certificates,omitempty"`
	// Keyrings has a worker's CA, and all three kinds of a control plane's.
	Keyrings Keyrings `json:"keyrings,omitempty"`
	// Enrolled reports whether the kubelet has credentials of its own.
	Enrolled bool  `json:"enrolled,omitempty"`
	Runtime  Check `json:"runtime,omitzero"`
	Kubelet  Check `json:"kubelet,omitzero"`
	// Uncertified reports whether the kubelet is to get its serving certificate from the API, and has none.
	Uncertified bool `json:"uncertified,omitempty"`
	// KubeletCloud is what the kubelet's flags say of the cloud.
	KubeletCloud KubeletCloud `json:"kubeletCloud,omitzero"`
	// Endpoint is /readyz through the endpoint, from this host, verified against
	// the cluster's CA. EndpointAnswers reports whether some API server is there.
	Endpoint        Check `json:"endpoint,omitzero"`
	EndpointAnswers bool  `json:"endpointAnswers,omitempty"`
	// ShutPorts are those between the cluster's nodes and a host that has yet to join.
	ShutPorts []ShutPort `json:"shutPorts,omitempty"`
	// DNS is a query from a node to a pod of CoreDNS, on another node if there is one. It is made only on pawl's own network.
	DNS Check `json:"dns,omitzero"`

	// Plane is set on a host that has an API server's manifest.
	Plane *PlaneFacts `json:"plane,omitempty"`
	// Lookup reports whether the API answered for this name. Only then does a nil
	// Node mean that there is none.
	Lookup Check      `json:"lookup,omitzero"`
	Node   *NodeFacts `json:"node,omitempty"`
}

// VirtualFacts is what a control plane shows of a virtual endpoint's address.
type VirtualFacts struct {
	// Interface is the one whose network has the address, if any has.
	Interface string `json:"interface,omitempty"`
	// Kept reports whether the host has kube-vip's pod. If not, TakenBy is the hardware address of whatever answers there.
	Kept    bool   `json:"kept,omitempty"`
	TakenBy string `json:"takenBy,omitempty"`
}

// KubeletCloud is a kubelet's --cloud-provider=external and --provider-id.
type KubeletCloud struct {
	External   bool   `json:"external,omitempty"`
	ProviderID string `json:"providerId,omitempty"`
}

// System describes a host apart from Kubernetes.
type System struct {
	MachineID string `json:"machineId"`
	// OS is the name in os-release, and Family "debian", "rhel" or empty.
	OS        string   `json:"os"`
	Family    string   `json:"family,omitempty"`
	Arch      string   `json:"arch"`
	Kernel    string   `json:"kernel,omitempty"`
	Systemd   bool     `json:"systemd"`
	CgroupV1  bool     `json:"cgroupV1,omitempty"`
	Firewall  string   `json:"firewall,omitempty"`
	CPUs      int      `json:"cpus"`
	MemoryMiB int      `json:"memoryMiB"`
	FreeMiB   int      `json:"freeMiB"`
	Addresses []string `json:"addresses"`
	// Private are those on private networks, each with the length of the range that it reaches.
	Private []string `json:"private,omitempty"`
	// Ports are those that Kubernetes needs and something listens on.
	Ports []int `json:"ports,omitempty"`
	// ClockOffset is how far the host's clock is ahead of the probe's, in seconds.
	ClockOffset int `json:"clockOffset,omitempty"`
	// Networks are the CNI configuration files that pawl did not install, and that its own does not come before.
	Networks []string `json:"networks,omitempty"`
	// Obstacles are what may break an install or an upgrade.
	Obstacles []Obstacle `json:"obstacles,omitempty"`
}

// Mark is what pawl writes on a host before an operation, and removes after.
type Mark struct {
	Stage  Stage  `json:"stage"`
	Digest string `json:"digest,omitempty"`
}

// Stage is how far an unfinished operation got.
type Stage string

// The stages that a [Mark] can show.
const (
	InitBegun     Stage = "init-begun"     // the control plane may not be up
	InitWaiting   Stage = "init-waiting"   // it is up, and nobody has rights in it yet
	InitFinishing Stage = "init-finishing" // it may be in use, and is never cleaned
	JoinBegun     Stage = "join-begun"
	ResetBegun    Stage = "reset-begun"
	SetAsideBegun Stage = "set-aside-begun"
	RestoreBegun  Stage = "restore-begun"
	RebuildBegun  Stage = "rebuild-begun"
)

// Operation is the mark of work of several steps on a node of the cluster. It
// stays on the host until the node is verified.
type Operation struct {
	Kind     Step     `json:"kind"`
	Progress Progress `json:"progress"`
	// Aim is the version or the digest of the settings that it brings.
	Aim string `json:"aim,omitempty"`
}

// Progress is how far an [Operation] got.
type Progress string

// The progress of an operation.
const (
	Announced Progress = "announced" // the beforeDrain hook has run
	Begun     Progress = "begun"     // the change may be half made
	Changed   Progress = "changed"   // it is made, and not yet verified
)

// PlaneFacts are the settings and health of one control plane.
type PlaneFacts struct {
	// Version is the API server's, and Oldest that of the component that lags most.
	Version           desired.Version `json:"version,omitzero"`
	Oldest            desired.Version `json:"oldest,omitzero"`
	EtcdVersion       desired.Version `json:"etcdVersion,omitzero"`
	Endpoint          string          `json:"endpoint,omitempty"`
	Pods              string          `json:"pods,omitempty"`
	Services          string          `json:"services,omitempty"`
	Domain            string          `json:"domain,omitempty"`
	Encryption        Encryption      `json:"encryption,omitempty"`
	API               Check           `json:"api"`
	ControllerManager Check           `json:"controllerManager"`
	Scheduler         Check           `json:"scheduler"`
	Etcd              Check           `json:"etcd"`
	Database          Database        `json:"database,omitzero"`
	// PawlKeyFile is the file of pawl's from which the API server takes the keys to Secrets, if it does.
	PawlKeyFile string `json:"pawlKeyFile,omitempty"`
}

// Encryption is what an API server does with the key to Secrets. Every one must
// be able to read them before any writes them encrypted.
type Encryption string

// The stages of encryption at rest. Empty means none.
const (
	Decrypting Encryption = "decrypting"
	Encrypting Encryption = "encrypting"
)

// NodeFacts is what the API holds about a node.
type NodeFacts struct {
	IP      string          `json:"ip,omitempty"`
	Version desired.Version `json:"version,omitzero"`
	Ready   Check           `json:"ready"`
	// UID tells it from an earlier or later Node of the same name.
	UID string `json:"uid,omitempty"`
	// Runtime is the container runtime and its version, as the kubelet reports them.
	Runtime string `json:"runtime,omitempty"`
	// LacksNetwork reports whether a network plugin is all that it needs to be Ready.
	LacksNetwork bool `json:"lacksNetwork,omitempty"`
	// Flannel is the state of the node's pod of pawl's flannel.
	Flannel Check `json:"flannel,omitzero"`
	// StaticPods says which of the manifest's static pods is not ready, if any.
	StaticPods string `json:"staticPods,omitempty"`
	// Cordoned is the operation for which pawl cordoned it, if pawl did.
	Cordoned Step `json:"cordoned,omitempty"`
	// Schedulable reports whether nobody's cordon is in force.
	Schedulable bool `json:"schedulable,omitempty"`
	// Maintenance is its mark of that.
	Maintenance *Maintenance `json:"maintenance,omitempty"`
	// Group is its value of the label that the request named.
	Group string `json:"group,omitempty"`
	// Drift lists how its labels and taints differ from the manifest's.
	Drift []string `json:"drift,omitempty"`
	// Requests counts its kubelet's pending requests for a serving certificate that
	// name only the node's own name and addresses. Misfit says what is wrong with the newest of the others.
	Requests int    `json:"requests,omitempty"`
	Misfit   string `json:"misfit,omitempty"`
	// Unproven are the names and addresses in that request which the host does not show, if nothing
	// else is wrong with it. They are the kubelet's word, until the cloud reports them too.
	Unproven []string `json:"unproven,omitempty"`
	// ProviderID is its spec's, and Placed reports whether it has a region or zone label.
	ProviderID string `json:"providerId,omitempty"`
	Placed     bool   `json:"placed,omitempty"`
	// Uninitialized reports whether it has the taint that calls the cloud controller,
	// and Retainted that pawl put it back.
	Uninitialized bool `json:"uninitialized,omitempty"`
	Retainted     bool `json:"retainted,omitempty"`
}

// ClusterObserved is what a probe saw of the API and etcd.
type ClusterObserved struct {
	// AsOf is as in [HostObserved].
	AsOf Moment `json:"asOf,omitzero"`
	// API reports whether the API answered with an administrator's rights. Only
	// then is all that follows known, up to Etcd.
	API     Check `json:"api"`
	Flannel bool  `json:"flannel,omitempty"`
	// Addons are pawl's, by name. Inherited answers a census with what other tools installed.
	Addons    []AddonFacts `json:"addons,omitempty"`
	Inherited []Inherited  `json:"inherited,omitempty"`
	// These answer a request about KubeOne. The first is nil if the API has no such kind as a MachineDeployment.
	MachineController   *MachineController   `json:"machineController,omitempty"`
	ServiceCertificates []ServiceCertificate `json:"serviceCertificates,omitempty"`
	// Network names a network plugin that is not pawl's flannel, if the API shows one.
	Network string `json:"network,omitempty"`
	// PodNetwork is unset in the events of releases that did not look at it.
	PodNetwork *NetworkFacts `json:"podNetwork,omitempty"`
	// DNS is unset in those of releases that did not look at that.
	DNS *DNSFacts `json:"dns,omitempty"`
	// Tokens counts pawl's join tokens.
	Tokens int `json:"tokens,omitempty"`
	// Version and Settings are those stored in the cluster, which joins and upgrades use.
	Version  desired.Version `json:"version,omitzero"`
	Settings Settings        `json:"settings,omitempty"`
	// EtcdPin is the release of etcd that kubeadm's stored configuration holds it to, if no manifest has set that.
	EtcdPin desired.Version `json:"etcdPin,omitzero"`
	// NotReady names the Nodes that are not Ready, and Cordoned those that have pawl's cordon, each in order.
	NotReady []string `json:"notReady,omitempty"`
	Cordoned []string `json:"cordoned,omitempty"`
	// Leftovers answers a request for those.
	Leftovers []Leftover `json:"leftovers,omitempty"`
	// Maintenance has the marks of the Nodes that are in it.
	Maintenance []Maintenance `json:"maintenance,omitempty"`
	// NodeCount is how many there are in all, so that the loss of one shows.
	NodeCount int `json:"nodeCount,omitempty"`
	// Oldest is the Node with the oldest kubelet, listed or not, and OldestPlane the version of the oldest on a control plane.
	Oldest      Sighting        `json:"oldest,omitzero"`
	OldestPlane desired.Version `json:"oldestPlane,omitzero"`
	// Nodes answers a census, Found the names to find, and Checks the checks.
	Nodes  []string         `json:"nodes,omitempty"`
	Found  []Sighting       `json:"found,omitempty"`
	Checks map[string]Check `json:"checks,omitempty"`

	// EmptyDirs answers a [DrainSurvey], and Releases has those asked about that are not as pawl left them.
	EmptyDirs []EmptyDirs      `json:"emptyDirs,omitempty"`
	Releases  []ForeignRelease `json:"releases,omitempty"`
	// Differences has one for each thing that was compared, even if it has no change.
	Differences []Difference `json:"differences,omitempty"`
	Hazards     []Hazard     `json:"hazards,omitempty"`

	// Rotations are those in progress, and Holders answers a [HolderSurvey].
	Rotations map[Keys]Published `json:"rotations,omitempty"`
	Holders   *Holders           `json:"holders,omitempty"`
	// Archive answers an origin, whether or not the API does.
	Archive *ArchiveFacts `json:"archive,omitempty"`

	// Etcd reports whether a quorum answered. Only then are the rest known.
	Etcd    Check    `json:"etcd"`
	EtcdID  string   `json:"etcdId,omitempty"`
	Members []Member `json:"members,omitempty"`
	Alarms  []string `json:"alarms,omitempty"`
}

// Sighting is a Node as the API lists it.
type Sighting struct {
	Name    string          `json:"name"`
	IP      string          `json:"ip,omitempty"`
	Role    Role            `json:"role"`
	Version desired.Version `json:"version,omitzero"`
	// UID is given for a Node that a request asks to find.
	UID string `json:"uid,omitempty"`
}

// Member is a member of etcd. One that never started has no name.
type Member struct {
	ID      string `json:"id"`
	Name    string `json:"name,omitempty"`
	IP      string `json:"ip"`
	Learner bool   `json:"learner,omitempty"`
}

// Type implements [Data].
func (ProbeRequested) Type() Type { return "pawl.probe.requested.v1" }

// Type implements [Data].
func (HostObserved) Type() Type { return "pawl.host.observed.v1" }

// Type implements [Data].
func (ClusterObserved) Type() Type { return "pawl.cluster.observed.v1" }
