package guard

import (
	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines/internal/facts"
)

// ownership: a host is shown to be this cluster's before it is wiped or handed secrets.
func ownership(c claim) facts.Blockers {
	switch n := c.Node; {
	case c.does(events.HandsKeys) && c.Restoring && !c.does(events.Joins):
		return n.Unseen() // the archive says which cluster it is, and no node is displaced
	case c.does(events.HandsKeys, events.Undoes):
		return append(n.Foreign(), n.Impostor()...)
	case c.does(events.SetsAside, events.DeletesServer, events.Reconfigures, events.Rekeys, events.CopiesKeys): // settings may hold secrets
		return n.Foreign()
	case c.does(events.Wipes):
		return n.Unproven()
	}
	return nil
}
