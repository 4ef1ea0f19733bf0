package sim

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

const clusterName = "prod"

// list sets the manifest's hosts.
func (s *sim) list(names ...string) {
	m := &s.manifest
	m.ControlPlane, m.Workers = nil, nil
	for _, name := range names {
		if s.host(name).isPlane() {
			m.ControlPlane = append(m.ControlPlane, s.Host(name))
		} else {
			m.Workers = append(m.Workers, s.Host(name))
		}
	}
}

// revert takes every setting out of the manifest.
func (s *sim) revert() {
	m := &s.manifest
	*m = desired.Cluster{
		Name: m.Name, Kubernetes: m.Kubernetes, Upgrade: m.Upgrade, Endpoint: desired.Endpoint{Host: m.Endpoint.Host, SingleHost: m.Endpoint.SingleHost},
		ControlPlane: m.ControlPlane, Workers: m.Workers, Network: m.Network, Rollout: m.Rollout,
		Remediation: m.Remediation, Cloud: m.Cloud, Pools: m.Pools, MachineDeployments: m.MachineDeployments, Backup: m.Backup, Encryption: m.Encryption, Groups: slices.Clone(m.Groups),
	}
	for i := range m.Groups {
		m.Groups[i].Kubelet = nil
	}
}

func (s *sim) desire(goal events.Goal) events.Desired {
	text, err := json.MarshalIndent(s.manifest, "", "") // YAML is slow to read from one long line
	must(err)
	return events.Desired{Manifest: string(text), Goal: goal, Timeout: desired.Duration(s.timeout), Options: s.options}
}

func encode(v any) []byte {
	text, err := json.Marshal(v)
	must(err)
	return text
}

// listed returns the manifest's hosts, static and pooled.
func (s *sim) listed() []desired.Host {
	m := &s.manifest
	hosts := slices.Concat(m.ControlPlane, m.Workers)
	for _, pool := range m.Pools {
		hosts = append(hosts, m.PoolHosts(pool)...)
	}
	return hosts
}

func (s *sim) lists(h *host) bool {
	return slices.ContainsFunc(s.listed(), func(want desired.Host) bool { return s.hostOf(want) == h })
}

// hostOf returns the host that a manifest's entry stands for, or nil if it has no server.
func (s *sim) hostOf(want desired.Host) *host { return s.named(cmp.Or(want.Address, want.Name)) }

func (s *sim) apiListed() bool {
	return slices.ContainsFunc(s.hosts, func(h *host) bool { return h.serves() && s.lists(h) })
}
