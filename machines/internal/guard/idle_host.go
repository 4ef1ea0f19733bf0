package guard

import (
	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines/internal/facts"
)

// idleHost: a step's host has answered since it last changed, and runs no other step.
func idleHost(c claim) facts.Blockers {
	if c.Node == (facts.Host{}) || c.does(events.Harmless, events.CreatesServer) {
		return nil
	}
	_, missing := c.Node.Contents()
	return missing
}
