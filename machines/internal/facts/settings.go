package facts

import (
	"cmp"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// Settings is what follows from the manifest and the nodes' addresses. Digests are those that all nodes share,
// and Applied is that of the control planes' copy of the manifest.
type Settings struct {
	Digests      events.Settings
	Applied      string
	NoProxy      []string
	Secrets      events.NamedSecrets
	preparations map[preparation]string
	// nodes has the digests of each kind of node, once they were asked for.
	nodes map[kindOfNode]events.Settings
}

func (s *State) Settings() *Settings {
	if s.cache.settings == nil {
		var addresses []string
		for _, n := range s.Listed() {
			addresses = append(addresses, cmp.Or(n.Known.IP, n.Host.PrivateAddress, n.Host.Address))
		}
		noProxy := events.NoProxyOf(&s.Manifest, addresses)
		digests := events.SettingsOf(&s.Manifest, noProxy)
		s.cache.settings = &Settings{
			digests, events.Digest(s.Manifest.Applied()), noProxy, events.SecretsOf(&s.Manifest), map[preparation]string{}, map[kindOfNode]events.Settings{},
		}
	}
	return s.cache.settings
}

type kindOfNode struct {
	role       events.Role
	group, own string
}

func kindOf(n *Node) kindOfNode {
	kind := kindOfNode{role: n.Role, group: n.Host.Group}
	if len(n.Host.Kubelet)+len(n.Host.Sysctl) > 0 {
		kind.own = n.ID
	}
	return kind
}

// SettingsOf returns the digests that all nodes share, with those of a node's own setup.
func (s *State) SettingsOf(n *Node) events.Settings {
	known, kind := s.Settings(), kindOf(n)
	if known.nodes[kind] == nil {
		known.nodes[kind] = known.Digests.With(events.FilesOf(&s.Manifest, n.Host, n.Role))
	}
	return known.nodes[kind]
}

type preparation struct {
	version desired.Version
	kindOfNode
}

// Preparation stands for everything that the prepare step puts on a node for a version.
func (s *State) Preparation(n *Node, version desired.Version) string {
	m, known, key := &s.Manifest, s.Settings(), preparation{version, kindOf(n)}
	if known.preparations[key] == "" {
		known.preparations[key] = events.Digest(version, n.Role, m.Network.CNI, m.KubeletOf(n.Host)["failSwapOn"], known.Digests[events.PartRuntime])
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
