package facts

import (
	"maps"
	"slices"
)

// maxRecent is how many ids are sure to be remembered. Each snapshot holds them, so they must not grow with the log.
const maxRecent = 1000

// recent has the number of the last event for each of the latest ids.
type recent map[string]uint64

func (r recent) note(id string, sequence uint64) {
	if len(r) >= 2*maxRecent {
		oldest := slices.Sorted(maps.Values(r))[len(r)-maxRecent]
		maps.DeleteFunc(r, func(_ string, at uint64) bool { return at < oldest })
	}
	r[id] = sequence
}

// Remembered is how many ids of requests and runs the state holds.
func (s *State) Remembered() int { return len(s.requests) + len(s.runs) }
