package events

import "fmt"

// The checks that traffic passes between nodes, which a [Waiver] can name.
const (
	// CheckPorts is that a host and the cluster's nodes reach each other's ports, before it joins.
	CheckPorts = "ports"
	// CheckDNS is that CoreDNS is ready, and that each node gets an answer from it.
	CheckDNS = "dns"
)

// A ShutPort is a TCP port of one host that another could not reach.
type ShutPort struct {
	From Peer   `json:"from"`
	To   Peer   `json:"to"`
	Port int    `json:"port"`
	Saw  string `json:"saw"`
}

// A Peer is a node, or a host that is to be one.
type Peer struct {
	Name string `json:"name"`
	IP   string `json:"ip"`
}

func (p Peer) String() string { return p.Name + " (" + p.IP + ")" }

// Blocker names the port, and the rule that would open it.
func (p ShutPort) Blocker() Blocker {
	return Blocker{
		Check: CheckPorts, Saw: fmt.Sprintf("%s cannot reach port %d of %s: %s", p.From, p.Port, p.To, p.Saw),
		Fix: fmt.Sprintf("allow TCP port %d from %s to %s in every firewall and security group, and have its program listen on that address", p.Port, p.From.IP, p.To.IP),
	}
}

// DNSFacts is what the API shows of CoreDNS.
type DNSFacts struct {
	// Absent is set if the cluster runs none. Otherwise Ready reports whether any of its pods is.
	Absent bool  `json:"absent,omitempty"`
	Ready  Check `json:"ready,omitzero"`
	// Policy names a NetworkPolicy that says who may reach it. A query from a host then proves nothing.
	Policy string `json:"policy,omitempty"`
}
