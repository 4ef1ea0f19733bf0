package machines

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

type node struct {
	id      string
	role    events.Role
	host    desired.Host
	place   place
	dropped bool
	state   events.NodeState

	// keys, settled and held outlast a probe that fails.
	keys    map[string]string
	settled struct{ name, ip string }
	held    heritage
	// keyHeldCA is the CA that the host last held while it had these keys.
	keyHeldCA string

	// voided is the event that last made the evidence out of date.
	voided uint64
	// changed is when a step last left it to be verified.
	changed time.Time
	step    *step
	// failing is since when it has been unhealthy.
	failing time.Time
	// operation is the one under way, from its first claim until it is confirmed.
	operation events.Step
	// rebooted outlasts a reboot run that did not finish, for the next to go on from.
	rebooted bool
	// rejoined likewise outlasts a run that replaced it, and rolled one that changed it.
	rejoined, rolled bool
	// successor tells that it replaces another node.
	successor bool

	inRun
	// The large parts come last, so that a walk over all nodes reads little memory.
	seen evidence[events.HostObserved]
	inCloud
}

// inRun is what holds of a node for one run only.
type inRun struct {
	// locked tells that the run is written on it as owner.
	locked bool
	// lockFailures counts the lock steps that have failed on it while it answered, the last with lockFault.
	lockFailures int
	lockFault    *events.Fault
	// consent is set if the run is to remove it.
	consent events.Consent
	// drained tells that its operation's drain is done, and touched that the run changed it.
	drained, touched bool
	// announced tells that the run has run its beforeDrain hook, and left that it is out of etcd.
	announced, left bool
	// ordered tells that the cloud has done what the run asked for it, which is not asked twice.
	ordered bool
	// rekeyed tells that the run has accepted a new SSH key, and lost that it took a listed node for lost.
	rekeyed, lost bool
	// renewed, defragmented and recorded tell that the run has done that.
	renewed, defragmented, recorded bool
	// founded tells that the run has restored the cluster on it, and joined that the run has made it a node in any way.
	founded, joined bool
}

// is tells whether an operator means this node by a name or address.
func (n *node) is(name string) bool {
	return slices.Contains([]string{n.host.Name, n.host.Address, n.settled.name, n.settled.ip, n.server.ID, n.server.Address, n.server.PrivateAddress}, name)
}

func (n *node) among(names []string) bool { return slices.ContainsFunc(names, n.is) }

// A place is where a host takes SSH, or what a cloud calls it. It ties the hosts
// of one manifest to those of the next.
type place struct {
	Address string
	Port    int
}

func (s *State) place(h desired.Host) place { return placeIn(&s.manifest, h) }

func placeIn(c *desired.Cluster, h desired.Host) place {
	if h.Address == "" {
		return place{Address: cmp.Or(h.Server, h.Name)}
	}
	return place{h.Address, cmp.Or(c.Login(h).Port, 22)}
}

func (n *node) name() string {
	return cmp.Or(n.host.Name, n.settled.name, n.host.Address, n.host.Server)
}

func (n *node) facts() *events.HostObserved { return &n.seen.facts }

func (n *node) isPlane() bool { return n.role == events.ControlPlane }

// member tells that the node completed an init or join.
func (n *node) member() bool {
	return n.state == events.Healthy || n.state == events.Joined || n.state == events.Upgraded || n.state == events.Unhealthy
}

// shaking tells that a step that voids what is known of the API is running on the node.
func (n *node) shaking() bool {
	return n.step != nil && n.step.running && stepRules[n.step.Step].shakes
}

// fresh tells that the node was probed since it last changed.
func (n *node) fresh() bool { return n.seen.after(n.voided) }

// answers tells that the latest probe, however old, reached the host.
func (n *node) answers() bool { return n.seen.after(0) && n.facts().Fault == nil }

// target describes the node to a probe, which settles what the manifest leaves out.
func (s *State) target(n *node) events.Target {
	host := n.host
	host.SSH = s.manifest.Login(host)
	if n.pool != "" {
		host.Address, host.PrivateAddress = s.address(n), n.server.PrivateAddress
	}
	t := events.Target{ID: n.id, Role: n.role, Host: host, Keys: n.keys, NewKey: s.acceptsNewKey(n)}
	if n.pool != "" {
		t.Server = n.server.ID
	}
	rebuilt := n.among(s.run.options.Replace) || n.among(s.run.options.Lost)
	if n.pool == "" && (rebuilt && !n.seen.after(s.run.started.sequence) || n.consent == events.ByReplace && !n.answers()) {
		t.Keys = nil // a rebuilt host has a new one
	}
	if n.consent != "" {
		t.Host.Name = n.settled.name
	}
	return t
}

// contact is a target with only what it takes to log in.
func (s *State) contact(n *node) events.Target {
	t := s.target(n)
	t.Host.Labels, t.Host.Annotations, t.Host.Taints = nil, nil, nil
	return t
}

// settle fills in the name and address that the probe found.
func settle(n *node, t events.Target) *events.Target {
	t.Host.Name, t.Host.PrivateAddress = n.settled.name, n.settled.ip
	return &t
}

func digestOf(values ...any) string {
	sum := sha256.New()
	// These are plain data, which always encodes.
	_ = json.NewEncoder(sum).Encode(values)
	return hex.EncodeToString(sum.Sum(nil))[:12]
}
