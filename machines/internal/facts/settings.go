package facts

import (
	"cmp"
	"net/netip"
	"reflect"
	"slices"
	"strings"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// Settings is what follows from the manifest and the nodes' addresses.
type Settings struct {
	// Digests has one for each part that the manifest says anything about, and All stands for them together.
	Digests events.Settings
	All     string
	// NoProxy is what must bypass the manifest's proxy.
	NoProxy []string
	Secrets events.NamedSecrets

	preparations map[preparation]string
}

type preparation struct {
	version desired.Version
	role    events.Role
}

// Settings returns those of the run's manifest.
func (s *State) Settings() *Settings {
	if s.cache.settings != nil {
		return s.cache.settings
	}
	m := &s.Manifest
	found := &Settings{Digests: events.Settings{}, NoProxy: s.noProxy(), Secrets: events.SecretsOf(m), preparations: map[preparation]string{}}
	set := func(part events.Part, values ...any) {
		// Silence has no digest, so a cluster built by other means starts out in step,
		// and a setting that a later pawl adds changes none.
		values = slices.DeleteFunc(values, func(v any) bool { return reflect.ValueOf(v).IsZero() })
		if len(values) > 0 {
			found.Digests[part] = Digest(values...)
		}
	}
	proxy := desired.Proxy{HTTP: m.Proxy.HTTP, HTTPS: m.Proxy.HTTPS, NoProxy: found.NoProxy}
	images, encryption := m.Kubeadm.ImageRepository, m.Encryption
	if !m.AsksForEncryption() {
		encryption = nil // to decline it changes nothing that runs
	}
	set(events.PartCertificate, m.Endpoint.AlternativeNames)
	set(events.PartKubeProxy, m.KubeProxy, proxy, m.FeatureGates)
	set(events.PartRuntime, m.Containerd, m.Mirrors.Images, proxy, m.TrustedCAs, images)
	set(events.PartKubelet, m.Kubelet, proxy, m.FeatureGates)
	set(events.PartStaticPods, m.StaticPods)
	set(events.PartScheduler, m.Scheduler, proxy, m.FeatureGates, m.TrustedCAs, images)
	set(events.PartControllerManager, m.ControllerManager, proxy, m.FeatureGates, m.TrustedCAs, images)
	set(events.PartAPIServer, m.APIServer, proxy, m.FeatureGates, m.TrustedCAs, images, m.OIDC, m.Audit, encryption)
	set(events.PartEtcd, m.Etcd, images)
	found.All, s.cache.settings = Digest(found.Digests), found
	return found
}

// noProxy lists the operator's own entries, and all of the cluster.
func (s *State) noProxy() []string {
	m := &s.Manifest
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
	for _, n := range s.Listed() {
		address := cmp.Or(n.Known.IP, n.Host.PrivateAddress, n.Host.Address)
		ip, _ := netip.ParseAddr(address) // a name is in no range
		if address != "" && !slices.ContainsFunc(ranges, func(p netip.Prefix) bool { return p.Contains(ip) }) {
			direct = append(direct, address)
		}
	}
	slices.Sort(direct)
	return slices.Compact(direct)
}

// Preparation stands for everything that the prepare step puts on a node for a version.
func (s *State) Preparation(n *Node, version desired.Version) string {
	m, known, key := &s.Manifest, s.Settings(), preparation{version, n.Role}
	if known.preparations[key] == "" {
		known.preparations[key] = Digest(version, n.Role, m.Network.CNI, m.Kubelet["failSwapOn"], known.Digests[events.PartRuntime])
	}
	return known.preparations[key]
}

// RunningVersion is the oldest API server's, or zero if there is none that stays.
func (s *State) RunningVersion() (oldest desired.Version) {
	if s.RestoringArchive() {
		return oldest
	}
	for _, n := range s.Voters() {
		if v := n.Version(); oldest.IsZero() || Older(v, oldest) {
			oldest = v
		}
	}
	return oldest
}

// JoinVersion is the version at which a node joins, to be upgraded after. For a
// control plane kubeadm allows only the stored one, which an upgrade moves first.
func (s *State) JoinVersion(n *Node, running desired.Version) desired.Version {
	if n.IsPlane() && !running.IsZero() {
		return cmp.Or(s.Cluster.Last.Version, running)
	}
	return cmp.Or(running, s.Manifest.Kubernetes)
}
