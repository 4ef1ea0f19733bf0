package events

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"net/netip"
	"reflect"
	"slices"
	"strings"

	"github.com/pawl/pawl/events/desired"
)

// Part is a group of settings that changes as one.
type Part string

// The parts, from the least disruptive to the most.
const (
	PartCertificate       Part = "certificate"
	PartCloudController   Part = "cloud-controller"
	PartKubeProxy         Part = "kube-proxy"
	PartRuntime           Part = "containerd"
	PartKubelet           Part = "kubelet"
	PartStaticPods        Part = "static-pods"
	PartScheduler         Part = "kube-scheduler"
	PartControllerManager Part = "kube-controller-manager"
	PartAPIServer         Part = "kube-apiserver"
	PartEncryption        Part = "encryption"
	PartEtcd              Part = "etcd"
)

// Settings has a digest for each part that the manifest says anything about.
type Settings map[Part]string

// HalfStored is a part's digest in the cluster while a step is storing other settings for it.
const HalfStored = "unfinished"

// Digest stands for some plain data. Hosts and clusters store digests, so it must never change.
func Digest(values ...any) string {
	sum := sha256.New()
	_ = json.NewEncoder(sum).Encode(values)
	return hex.EncodeToString(sum.Sum(nil))[:12]
}

// SettingsOf returns those of a manifest, in a cluster where noProxy is what bypasses its proxy.
func SettingsOf(m *desired.Cluster, noProxy []string) Settings {
	digests := Settings{}
	set := func(part Part, values ...any) {
		// Silence has no digest, so a cluster built by other means starts out in step,
		// and a setting that a later pawl adds changes none.
		values = slices.DeleteFunc(values, func(v any) bool { return reflect.ValueOf(v).IsZero() })
		if len(values) > 0 {
			digests[part] = Digest(values...)
		}
	}
	proxy := desired.Proxy{HTTP: m.Proxy.HTTP, HTTPS: m.Proxy.HTTPS, NoProxy: noProxy}
	images, encryption := m.Kubeadm.ImageRepository, m.Encryption
	if !m.AsksForEncryption() {
		encryption = nil // to decline it changes nothing that runs
	}
	runtime := m.Containerd
	runtime.Upgrade = false // it says what an upgrade may do, and is no reason to restart anything
	set(PartCertificate, m.Endpoint.AlternativeNames)
	set(PartKubeProxy, m.KubeProxy, proxy, m.FeatureGates)
	set(PartRuntime, runtime, m.Mirrors.Images, proxy, m.TrustedCAs, images)
	set(PartKubelet, m.Kubelet, proxy, m.FeatureGates)
	set(PartStaticPods, m.StaticPods, m.Endpoint.Virtual)
	patches := func(part Part) []desired.Patch { return m.Kubeadm.PatchesOf(string(part)) }
	set(PartScheduler, m.Scheduler, proxy, m.FeatureGates, m.TrustedCAs, images, patches(PartScheduler))
	set(PartControllerManager, m.ControllerManager, proxy, m.FeatureGates, m.TrustedCAs, images, patches(PartControllerManager))
	set(PartAPIServer, m.APIServer, proxy, m.FeatureGates, m.TrustedCAs, images, m.OIDC, m.Audit, encryption, patches(PartAPIServer))
	set(PartEtcd, m.Etcd, images, patches(PartEtcd))
	return digests
}

// NoProxyOf lists what must bypass a manifest's proxy: the operator's own entries, and all
// of a cluster whose nodes have these addresses. It is nil if there is no proxy.
func NoProxyOf(m *desired.Cluster, addresses []string) []string {
	if m.Proxy.HTTP == "" && m.Proxy.HTTPS == "" {
		return nil
	}
	var ranges []netip.Prefix
	for _, entry := range m.Proxy.NoProxy {
		if prefix, err := netip.ParsePrefix(entry); err == nil {
			ranges = append(ranges, prefix)
		}
	}
	direct := slices.Concat(m.Proxy.NoProxy, m.Endpoint.AlternativeNames,
		[]string{"localhost", "127.0.0.1", "::1", ".svc", "." + cmp.Or(m.Network.Domain, "cluster.local"), m.Endpoint.Host},
		strings.Split(m.Network.Pods, ","), strings.Split(m.Network.Services, ","))
	for _, address := range addresses {
		ip, _ := netip.ParseAddr(address) // a name is in no range
		if address != "" && !slices.ContainsFunc(ranges, func(p netip.Prefix) bool { return p.Contains(ip) }) {
			direct = append(direct, address)
		}
	}
	slices.Sort(direct)
	return slices.Compact(direct)
}

var (
	// WorkerParts are those of every node.
	WorkerParts = []Part{PartRuntime, PartKubelet}
	// PodParts are those of kubeadm's static pods.
	PodParts = []Part{PartEtcd, PartAPIServer, PartControllerManager, PartScheduler}
	// PlaneParts are all of a control plane's.
	PlaneParts = slices.Concat(WorkerParts, PodParts, []Part{PartCertificate, PartStaticPods})
	// AllParts are those that an init or a join puts in force.
	AllParts = append(slices.Clone(PlaneParts), PartKubeProxy)
	// StoredParts are those that kubeadm keeps in the cluster, for joins and upgrades.
	StoredParts = append(slices.Clone(PodParts), PartCertificate, PartKubelet)
	// UpgradeParts are those that an upgrade writes afresh, and so puts in force.
	UpgradeParts = map[Step][]Part{UpgradePlane: PodParts, UpgradeKubelet: {PartKubelet}}
)
