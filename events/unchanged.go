package events

import (
	"bytes"
	"encoding/json"
)

// HostsUnchanged stands for a [HostObserved] of each of some nodes, by id, that says what the last one did.
type HostsUnchanged struct {
	Nodes []string `json:"nodes"`
}

// Type implements [Data].
func (HostsUnchanged) Type() Type { return "pawl.hosts.unchanged.v1" }

// These readings move by themselves. They are compared with the last that was logged, so a slow drift still shows.
const (
	freeMiBNoise     = 64
	clockOffsetNoise = 1
)

// Repeats reports whether an observation has no news since an earlier one.
func (h HostObserved) Repeats(earlier HostObserved) bool {
	near := func(a, b, noise int) bool { return max(a-b, b-a) <= noise }
	if !near(h.System.FreeMiB, earlier.System.FreeMiB, freeMiBNoise) || !near(h.System.ClockOffset, earlier.System.ClockOffset, clockOffsetNoise) {
		return false
	}
	h.System.FreeMiB, h.System.ClockOffset, h.AsOf = earlier.System.FreeMiB, earlier.System.ClockOffset, earlier.AsOf
	// They are compared as the log has them, where an empty list is the same as none.
	now, errNow := json.Marshal(h)
	before, errBefore := json.Marshal(earlier)
	return errNow == nil && errBefore == nil && bytes.Equal(now, before)
}
