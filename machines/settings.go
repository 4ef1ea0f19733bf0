package machines

import (
	"cmp"
	"maps"
	"net/netip"
	"reflect"
	"slices"
	"strings"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

var (
	workerParts = []events.Part{events.PartRuntime, events.PartKubelet}
	podParts    = []events.Part{events.PartEtcd, events.PartAPIServer, events.PartControllerManager, events.PartScheduler}
	planeParts  = slices.Concat(workerParts, podParts, []events.Part{events.PartCertificate, events.PartStaticPods})
	parts       = append(slices.Clone(planeParts), events.PartKubeProxy)

	// storedParts are those that kubeadm keeps in the cluster, for joins and upgrades.
	storedParts = append(slices.Clone(podParts), events.PartCertificate, events.PartKubelet)
	// upgradeParts are those that an upgrade writes afresh, and so puts in force.
	upgradeParts = map[events.Step][]events.Part{events.UpgradePlane: podParts, events.UpgradeKubelet: {events.PartKubelet}}
)

// settings is what follows from the manifest and the nodes' addresses.
type settings struct {
	digests events.Settings
	noProxy []string
	secrets events.NamedSecrets
	// all is the digest of the digests, and prepared has those of [State.preparation].
	all      string
	prepared map[preparation]string
}

type preparation struct {
	version desired.Version
	role    events.Role
}

// settings is asked for each node, so it is kept until an event changes what it follows from.
func (s *State) settings() *settings {
	if s.derived != nil {
		return s.derived
	}
	m, noProxy := &s.manifest, s.noProxy()
	proxy := desired.Proxy{HTTP: m.Proxy.HTTP, HTTPS: m.Proxy.HTTPS, NoProxy: noProxy}
	s.derived = &settings{digests: events.Settings{}, noProxy: noProxy, secrets: events.SecretsOf(m), prepared: map[preparation]string{}}
	set := func(part events.Part, values ...any) {
		// Silence has no digest, so a cluster built by other means starts out in step,
		// and a setting that a later pawl adds changes none.
		if values = slices.DeleteFunc(values, func(v any) bool { return reflect.ValueOf(v).IsZero() }); len(values) > 0 {
			s.derived.digests[part] = digestOf(values...)
		}
	}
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
	s.derived.all = digestOf(s.derived.digests)
	return s.derived
}

// noProxy lists what must bypass the proxy: the operator's own, and all of the cluster.
func (s *State) noProxy() []string {
	m := &s.manifest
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
	for _, n := range s.listed() {
		address := cmp.Or(n.settled.ip, n.host.PrivateAddress, n.host.Address)
		ip, _ := netip.ParseAddr(address) // a name is in no range
		if address != "" && !slices.ContainsFunc(ranges, func(p netip.Prefix) bool { return p.Contains(ip) }) {
			direct = append(direct, address)
		}
	}
	slices.Sort(direct)
	return slices.Compact(direct)
}

func (s *State) differing(among []events.Part, live events.Settings) []events.Part {
	var differ []events.Part
	if len(live)+len(s.settings().digests) == 0 {
		return nil
	}
	for _, part := range among {
		if live[part] != s.settings().digests[part] {
			differ = append(differ, part)
		}
	}
	return differ
}

// outdated lists the parts that a node must be configured for. Those that its
// upgrade will rewrite are left to that, so that it is disrupted once, unless
// they may be what has broken it: an unhealthy node is never upgraded.
func (s *State) outdated(n *node) []events.Part {
	among := workerParts
	if n.isPlane() {
		among = planeParts
	}
	differ := s.differing(among, n.facts().Settings)
	if len(differ) > 0 && n.state == events.Unhealthy && n.operation != events.Configure && upgradeParts[n.operation] == nil && len(components(n)) > 0 {
		return differ
	}
	outdated := slices.DeleteFunc(differ, func(part events.Part) bool {
		upgrade := events.UpgradePlane
		if part == events.PartKubelet {
			upgrade = events.UpgradeKubelet
		}
		return slices.Contains(upgradeParts[upgrade], part) && s.behind(n, upgrade)
	})
	if !s.lagsInEncryption(n) {
		return outdated
	}
	if !slices.Contains(outdated, events.PartAPIServer) {
		outdated = append(outdated, events.PartAPIServer)
	}
	return append(outdated, events.PartEncryption)
}

func (s *State) unstored() []events.Part { return s.differing(storedParts, s.cluster.facts.Settings) }

// unlikeAny is a digest that no manifest has, so that its part is configured later.
const unlikeAny = "stored"

// brought returns the digests of what a step puts in force. Joins and upgrades
// read the stored settings, which a narrowed run leaves behind the manifest's.
func (s *State) brought(step events.Step) events.Settings {
	digests := maps.Clone(s.settings().digests)
	if (step == events.Join || upgradeParts[step] != nil) && s.cluster.facts.API.OK {
		for _, part := range s.unstored() {
			digests[part] = unlikeAny
		}
	}
	if len(digests) == 0 {
		return nil // as it comes back from the log
	}
	return digests
}

// settingsStored tells that a join, upgrade or configure would get the manifest's settings.
func (s *State) settingsStored() bool {
	return !s.changesCluster() || len(s.unstored()) == 0
}

// kubeProxyDue waits for an upgrade to end, since kubeadm also sets kube-proxy's version,
// and for new nodes, whose addresses may be among its settings.
func (s *State) kubeProxyDue() bool {
	return s.appliesAll() && !s.growing() &&
		s.cluster.facts.Settings[events.PartKubeProxy] != s.settings().digests[events.PartKubeProxy] &&
		!slices.ContainsFunc(s.listed(), func(n *node) bool { return n.operation != "" || s.behind(n, events.UpgradePlane) })
}

// preparation stands for everything that the prepare step puts on the node.
func (s *State) preparation(n *node, running desired.Version) string {
	m, known, key := &s.manifest, s.settings(), preparation{s.joinVersion(n, running), n.role}
	if known.prepared[key] == "" {
		known.prepared[key] = digestOf(key.version, key.role, m.Network.CNI, m.Kubelet["failSwapOn"], known.digests[events.PartRuntime])
	}
	return known.prepared[key]
}

// blueprint stands for all that an init builds into the node.
func (s *State) blueprint(n *node) string {
	m := &s.manifest
	built := []any{m.Kubernetes, m.Endpoint, m.Network.Pods, m.Network.Services, m.Network.Domain, s.settings().digests, n.settled.name, n.settled.ip}
	if declinesEncryption(m) {
		built = append(built, m.Encryption)
	}
	return digestOf(built...)
}

// runtimeEdits refuses new settings for a containerd whose files someone else has written. They are replaced whole.
func (s *State) runtimeEdits(n *node) []blocker {
	if !n.facts().RuntimeEdited || !n.member() || n.operation != "" || s.run.goal != events.GoalApply || !s.selected(n) || !slices.Contains(s.outdated(n), events.PartRuntime) {
		return nil
	}
	return []blocker{block(conflict, n, "containerd", "/etc/containerd/config.toml, or a hosts.toml that goes with it, is not as pawl wrote it, and would be replaced").
		fix("move what you need of it to the manifest's containerd section; then, on the host: sha256sum /etc/containerd/config.toml >/var/lib/pawl/containerd.sum")}
}

// overrideWarnings names the hand edits that pawl does not keep.
func (s *State) overrideWarnings() []string {
	var edits []string
	for _, n := range s.listed() {
		for _, name := range n.facts().Overridden {
			edits = append(edits, n.name()+" ("+name+")")
		}
	}
	return warning(edits, "changed by hand, and set in the manifest, whose value comes back with that program's next upgrade or new settings")
}

func list[S ~string](names []S) string {
	words := make([]string, len(names))
	for i, name := range names {
		words[i] = string(name)
	}
	return strings.Join(words, ", ")
}
