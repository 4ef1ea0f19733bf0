package events

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// These read an observation. They know nothing of its age.

// Why is what a failed check saw. One that was never made saw nothing.
func (c Check) Why() string { return cmp.Or(c.Saw, "unknown") }

// Occupied reports whether the host holds anything of a cluster.
func (h *HostObserved) Occupied() bool { return len(h.Traces) > 0 || h.Unfinished.Stage != "" }

// UnusedInit reports whether it holds an init of pawl's that nobody can have used.
func (h *HostObserved) UnusedInit() bool {
	return h.Unfinished.Stage == InitBegun || h.Unfinished.Stage == InitWaiting
}

// CutRestore reports whether a step of a restore was cut short on it.
func (h *HostObserved) CutRestore() bool {
	return slices.Contains([]Stage{SetAsideBegun, RestoreBegun, RebuildBegun}, h.Unfinished.Stage)
}

// Encryption is how far a control plane has taken encryption at rest.
func (h *HostObserved) Encryption() Encryption { return cmp.Or(h.Plane, &PlaneFacts{}).Encryption }

// Unchanged reports whether an operation has yet to begin its change.
func (o Operation) Unchanged() bool { return o.Progress == "" || o.Progress == Announced }

// Expiring tells of the first to end of the host's renewable certificates, or of its others, if that is within a span of now.
func (h *HostObserved) Expiring(renewable bool, now time.Time, within time.Duration) string {
	first := Certificate{Expires: now.Add(within)}
	for _, c := range h.Certificates {
		if c.Renewable == renewable && c.Expires.Before(first.Expires) {
			first = c
		}
	}
	switch {
	case first.Name == "":
		return ""
	case first.Expires.Before(now):
		return first.Name + " expired on " + first.Expires.UTC().Format(time.DateOnly)
	}
	return first.Name + " expires on " + first.Expires.UTC().Format(time.DateOnly)
}

// Copy returns one whose Node and Plane can be changed.
func (h *HostObserved) Copy() HostObserved {
	twin := *h
	twin.Node, twin.Plane = copyOf(h.Node), copyOf(h.Plane)
	return twin
}

// IsNotReady reports whether the API lists the Node of a name as not Ready.
func (c *ClusterObserved) IsNotReady(name string) bool {
	_, found := slices.BinarySearch(c.NotReady, name)
	return found
}

// Member returns etcd's member with a name or address.
func (c *ClusterObserved) Member(name string) (Member, bool) {
	return find(c.Members, func(m Member) bool { return name != "" && (m.IP == name || m.Name == name) })
}

// HasMember reports whether there is such a member.
func (c *ClusterObserved) HasMember(name string) bool {
	_, listed := c.Member(name)
	return listed
}

// Sighting returns the Node with a name or address that was asked for, or else the etcd member that has outlived its Node.
func (c *ClusterObserved) Sighting(name string) Sighting {
	node, found := find(c.Found, func(s Sighting) bool { return s.Name == name || s.IP == name })
	m, listed := c.Member(name)
	if listed && !found {
		return Sighting{Name: cmp.Or(m.Name, name), IP: m.IP, Role: ControlPlane}
	}
	node.IP = cmp.Or(node.IP, m.IP) // a Node need not show an address
	return node
}

// Full reports whether etcd has raised its alarm for space.
func (c *ClusterObserved) Full() bool { return slices.ContainsFunc(c.Alarms, IsNoSpace) }

// IsNoSpace reports whether an alarm is that one.
func IsNoSpace(alarm string) bool { return strings.HasPrefix(alarm, NoSpace) }

// Addon returns the cluster's record of an add-on.
func (c *ClusterObserved) Addon(name string) (AddonFacts, bool) {
	return find(c.Addons, func(a AddonFacts) bool { return a.Name == name })
}

// ForeignRelease returns an add-on's Helm release, if someone else made its latest revision.
func (c *ClusterObserved) ForeignRelease(addon string) (ForeignRelease, bool) {
	return find(c.Releases, func(r ForeignRelease) bool { return r.Addon == addon })
}

// Copy returns one whose servers, balancer and workers can be changed.
func (c *CloudObserved) Copy() CloudObserved {
	twin := *c
	twin.Servers, twin.Balancer, twin.Managed = slices.Clone(c.Servers), copyOf(c.Balancer), copyOf(c.Managed)
	if c.Balancer != nil {
		twin.Balancer.Members = slices.Clone(c.Balancer.Members)
	}
	if c.Managed != nil {
		twin.Managed.Workers = slices.Clone(c.Managed.Workers)
	}
	return twin
}

// Names returns what the cloud knows a server by: its names, in lower case, and its addresses.
func (s Server) Names() []string {
	return slices.DeleteFunc(append([]string{strings.ToLower(s.Name), s.Address, s.PrivateAddress}, s.Aliases...), func(name string) bool { return name == "" })
}

// Vacancies is by how many workers each pool is short.
func (m *Managed) Vacancies() map[string]int {
	short := maps.Clone(m.Pools)
	for _, w := range m.Workers {
		if !w.Leaving && short[w.Pool] > 0 {
			short[w.Pool]--
		}
	}
	return short
}

// Oldest is the worker with the oldest kubelet.
func (m *Managed) Oldest() (oldest Sighting) {
	for _, w := range m.Workers {
		if oldest.Version.IsZero() || !w.Version.IsZero() && w.Version.Compare(oldest.Version) < 0 {
			oldest = Sighting{Name: w.ID, Role: Worker, Version: w.Version}
		}
	}
	return oldest
}

// Is reports whether two members of a balancer are the same: by server, or else by address.
func (b Backend) Is(other Backend) bool {
	if b.Server != "" && other.Server != "" {
		return b.Server == other.Server
	}
	return b.Address != "" && b.Address == other.Address
}

func find[T any](list []T, match func(T) bool) (found T, ok bool) {
	if i := slices.IndexFunc(list, match); i >= 0 {
		return list[i], true
	}
	return found, false
}

func copyOf[T any](p *T) *T {
	if p == nil {
		return nil
	}
	return new(*p)
}

// FailingPrograms lists those that should run on a node, or on a control plane, and are not working.
func (h *HostObserved) FailingPrograms(plane bool) (failing []Blocker) {
	require := func(c Check, name, where string) {
		if !c.OK {
			failing = append(failing, Blocker{Check: name, Saw: c.Why(), Fix: cmp.Or(c.Fix, "on the host, see "+where)})
		}
	}
	require(h.Runtime, "runtime", "journalctl -u containerd")
	require(h.Kubelet, "kubelet", "journalctl -u kubelet")
	if p := cmp.Or(h.Plane, &PlaneFacts{}); plane {
		require(p.Etcd, "etcd", "/var/log/pods/kube-system_etcd-*")
		require(p.API, "api-server", "/var/log/pods/kube-system_kube-apiserver-*")
		require(p.ControllerManager, "controller-manager", "/var/log/pods/kube-system_kube-controller-manager-*")
		require(p.Scheduler, "scheduler", "/var/log/pods/kube-system_kube-scheduler-*")
	}
	return failing
}

// Diagnosis is the cloud's view of an endpoint that fails. name says what to call a member.
func (b *Balancer) Diagnosis(name func(Backend) string) (view []Blocker) {
	for _, f := range b.Findings {
		view = append(view, Blocker{Check: "balancer", Saw: f.Saw, Fix: f.Fix})
	}
	for _, m := range b.Members {
		if !m.Health.OK {
			view = append(view, Blocker{Check: "balancer", Saw: "the cloud has its member " + name(m) + " down: " + m.Health.Why(), Fix: "let the balancer reach TCP port 6443 of " + name(m)})
		}
	}
	if view == nil {
		return []Blocker{{Check: "balancer", Saw: fmt.Sprintf("the cloud shows no fault in %s (members: %d)", b.Address, len(b.Members)), Fix: "look between the hosts and the balancer"}}
	}
	return view
}

// IsUnbalanced reports whether the provider does not make up for a worker that leaves a pool.
func (m *Managed) IsUnbalanced(pool string) bool {
	return m != nil && slices.Contains(m.Unbalanced, pool)
}

// IsNamedBy reports whether a Node's provider ID is this server's, with a region or without.
func (s Server) IsNamedBy(node *NodeFacts) bool {
	scheme, _, _ := strings.Cut(s.ProviderID, "://")
	return node != nil && s.ID != "" && strings.HasPrefix(node.ProviderID, scheme+"://") && strings.HasSuffix(node.ProviderID, "/"+s.ID)
}
