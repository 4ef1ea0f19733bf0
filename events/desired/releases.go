package desired

import (
	"slices"
	"time"
)

// A KubernetesRelease is what pawl knows of one minor version of Kubernetes. The images come from
// kubeadm's constants, and the rest from the notes of Kubernetes, etcd and containerd.
type KubernetesRelease struct {
	// Version is the patch release whose kubeadm names these images.
	Version        Version
	EndOfLife      time.Time
	CoreDNS, Pause string
	Etcd           Version
	// EtcdFrom is the oldest etcd from which a member can move to Etcd's minor version.
	// An older one goes to etcdVia first.
	EtcdFrom, etcdVia Version
	// kubeletFlags are those on which its kubelet is the first to exit, and kubeadmGates those that its kubeadm is the first to refuse.
	kubeletFlags, kubeadmGates []string
	// containerd has the first release that supports it of each of containerd's minor versions, the oldest first.
	containerd []Version
	brings     []Novelty
}

// A Novelty is a change in Kubernetes that pawl must allow for.
type Novelty int

// The novelties.
const (
	// PhasedUpgrade: kubeadm upgrade apply has phases.
	PhasedUpgrade Novelty = iota
	// VerifiedUpgrade: kubeadm upgrade runs the check SystemVerification.
	VerifiedUpgrade
	// KernelRequired: that check refuses a kernel before 4.19.
	KernelRequired
	// KernelAdvised: it only warns of one.
	KernelAdvised
	// NoCgroupV1: kubeadm and the kubelet refuse cgroup v1, unless both are told not to.
	NoCgroupV1
	// NoExperimentalEtcd: its etcd exits on any flag that starts with experimental-.
	NoExperimentalEtcd
)

var releases = []KubernetesRelease{
	{
		Version: Version{1, 31, 14}, EndOfLife: day(2025, 11, 11), CoreDNS: "v1.11.3", Pause: "3.10", Etcd: Version{3, 5, 24},
		containerd: []Version{{1, 6, 34}, {1, 7, 20}, {2, 0, 0}},
	},
	{
		Version: Version{1, 32, 13}, EndOfLife: day(2026, 2, 28), CoreDNS: "v1.11.3", Pause: "3.10", Etcd: Version{3, 5, 24},
		containerd: []Version{{1, 6, 36}, {1, 7, 24}, {2, 0, 1}},
		brings:     []Novelty{PhasedUpgrade, KernelRequired},
	},
	{
		Version: Version{1, 33, 4}, EndOfLife: day(2026, 6, 28), CoreDNS: "v1.12.0", Pause: "3.10", Etcd: Version{3, 5, 21},
		containerd: []Version{{1, 6, 36}, {1, 7, 24}, {2, 0, 4}},
		brings:     []Novelty{VerifiedUpgrade},
	},
	{
		Version: Version{1, 34, 3}, EndOfLife: day(2026, 10, 27), CoreDNS: "v1.12.1", Pause: "3.10.1", Etcd: Version{3, 6, 5},
		EtcdFrom: Version{3, 5, 26}, etcdVia: Version{3, 5, 26},
		kubeletFlags: []string{"cloud-config", "register-schedulable"},
		containerd:   []Version{{1, 6, 39}, {1, 7, 28}, {2, 0, 6}, {2, 1, 3}},
		brings:       []Novelty{KernelAdvised},
	},
	{
		Version: Version{1, 35, 4}, EndOfLife: day(2027, 2, 28), CoreDNS: "v1.13.1", Pause: "3.10.1", Etcd: Version{3, 6, 6},
		EtcdFrom: Version{3, 5, 26}, etcdVia: Version{3, 5, 26},
		kubeletFlags: []string{"pod-infra-container-image"}, kubeadmGates: []string{"WaitForAllControlPlaneComponents"},
		containerd: []Version{{1, 7, 28}, {2, 1, 5}},
		brings:     []Novelty{NoCgroupV1},
	},
	{
		Version: Version{1, 36, 3}, EndOfLife: day(2027, 6, 28), CoreDNS: "v1.14.2", Pause: "3.10.2", Etcd: Version{3, 6, 8},
		EtcdFrom: Version{3, 5, 26}, etcdVia: Version{3, 5, 26},
		kubeadmGates: []string{"ControlPlaneKubeletLocalMode"},
		containerd:   []Version{{2, 2, 0}},
	},
	{
		Version: Version{1, 37, 2}, EndOfLife: day(2027, 10, 28), CoreDNS: "v1.14.6", Pause: "3.10.2", Etcd: Version{3, 7, 0},
		EtcdFrom: Version{3, 6, 11}, etcdVia: Version{3, 6, 16},
		kubeletFlags: []string{ // cadvisor's
			"application-metrics-count-limit", "boot-id-file", "container-hints", "containerd", "containerd-namespace", "enable-load-reader",
			"event-storage-age-limit", "event-storage-event-limit", "global-housekeeping-interval", "log-cadvisor-usage", "machine-id-file",
			"storage-driver-buffer-duration", "storage-driver-db", "storage-driver-host", "storage-driver-password", "storage-driver-secure",
			"storage-driver-table", "storage-driver-user",
		},
		kubeadmGates: []string{"NodeLocalCRISocket", "PublicKeysECDSA"},
		brings:       []Novelty{NoExperimentalEtcd},
		containerd:   []Version{{2, 3, 0}},
	},
}

// These are what pawl installs beside every release. containerd 2.3 has long-term support, until April 2028.
var (
	containerdVersion = Version{2, 3, 9}
	runcVersion       = Version{1, 5, 4}
	cniPluginsVersion = Version{1, 9, 1}
)

func oldestRelease() KubernetesRelease { return releases[0] }

// NewestRelease is the latest that pawl knows and was tested with.
func NewestRelease() KubernetesRelease { return releases[len(releases)-1] }

func day(year int, month time.Month, day int) time.Time {
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
}

// Release returns that of v's minor version, or else the nearest that pawl knows.
func (v Version) Release() KubernetesRelease {
	return releases[min(max(v.Minor-oldestRelease().Version.Minor, 0), len(releases)-1)]
}

// Has reports whether a novelty came with v's minor version or an earlier one.
func (v Version) Has(c Novelty) bool {
	return slices.Contains(upTo(v, func(r KubernetesRelease) []Novelty { return r.brings }), c)
}

// RemovedKubeletFlags lists the flags of earlier releases on which v's kubelet exits.
func (v Version) RemovedKubeletFlags() []string {
	return upTo(v, func(r KubernetesRelease) []string { return r.kubeletFlags })
}

// RemovedKubeadmGates lists the feature gates of earlier releases that v's kubeadm refuses.
func (v Version) RemovedKubeadmGates() []string {
	return upTo(v, func(r KubernetesRelease) []string { return r.kubeadmGates })
}

// upTo gathers a column of the table, from v's minor version and all before it.
func upTo[T any](v Version, column func(KubernetesRelease) []T) (all []T) {
	for _, r := range releases {
		if r.Version.Minor <= v.Minor {
			all = append(all, column(r)...)
		}
	}
	return all
}

// NeedsContainerd returns the oldest containerd that supports the release and is no older than v.
func (r KubernetesRelease) NeedsContainerd(v Version) Version {
	for _, first := range r.containerd {
		if v.Compare(first) < 0 {
			return first
		}
		if v.Major == first.Major && v.Minor == first.Minor {
			break
		}
	}
	return v
}
