package events

import (
	"net"
	"strconv"
	"strings"
	"time"
)

// CheckMaintenance is that a node is not in maintenance. A [Waiver] keeps such a worker from counting against the budget.
const CheckMaintenance = "maintenance"

// MaxInMaintenance is how many nodes a probe reports as in maintenance, and a cluster can have.
const MaxInMaintenance = 100

// Maintenance is the mark of a node that pawl is to leave alone. Its Node has it, and so does its host if that answered.
type Maintenance struct {
	// Node is its name. Place tells a run with no log which of the manifest's hosts that is, while the host is off.
	Node   string    `json:"node"`
	Place  string    `json:"place"`
	Reason string    `json:"reason"`
	Actor  Actor     `json:"actor,omitzero"`
	Since  time.Time `json:"since"`
	// Cordoned reports whether the cordon is pawl's, and so ends with it.
	Cordoned bool `json:"cordoned,omitempty"`
}

func (m Maintenance) String() string {
	return strings.TrimSuffix("in maintenance since "+m.Since.UTC().Format("2006-01-02 15:04")+", by "+m.Actor.String()+": "+m.Reason, ": ")
}

func (p Place) String() string { return net.JoinHostPort(p.Address, strconv.Itoa(p.Port)) }
