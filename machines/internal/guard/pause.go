package guard

import (
	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines/internal/facts"
)

// pause: nothing is changed while the cluster is paused.
func pause(c claim) facts.Blockers { return c.Pause().If(!c.does(events.Harmless)) }
