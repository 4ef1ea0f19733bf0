package facts

import (
	"encoding/json"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// SnapshotFormat is that of [State.Save]. It must grow whenever the same log would give another text, since a
// snapshot is then no longer what a replay arrives at. An archived log begins with one, so [Load] must read them all.
const SnapshotFormat = 1

// These types spell out what JSON cannot reach. What only a run in progress needs is left out.
type (
	savedState struct {
		CA, Digest, LockHolder string
		Epoch                  int64
		Generation             int
		EndpointFromCloud      bool
		Nodes                  []savedNode
		Run, BeforeBackup      *savedRun
		History                History
		Paused                 *events.Paused
		PauseMark              events.PauseMark
		Cluster                Observation[events.ClusterObserved]
		Cloud                  Observation[events.CloudObserved]
		Census                 []string
		Inherited              []events.Inherited
		Deleted                map[string]bool
		Keyrings               events.Keyrings
		StaleAfter             []uint64
		NodeCount              int
		AnyMarked              bool

		Claims, OldClaims map[string]bool
		Requests, Runs    recent
	}
	savedRun struct {
		Run
		Differences       savedComparisons
		Restored, Rotated bool
	}
	savedNode struct {
		Node
		KeysHeldCA, DataCA                    string
		Marked                                *events.Maintenance
		LockFailures                          int
		LockFault                             *events.Fault
		StepsTried, StepsDone, StepsConfirmed []events.Step
		Differences                           savedComparisons
		StaleAfter                            []uint64
		// Unaddressable stands for [errNoServer], which is told by its identity.
		Unaddressable bool
	}
	savedComparisons struct {
		Latest  map[string]events.Difference
		Mended  map[string]bool
		Current bool
	}
)

// Savable reports whether the cluster is between runs, which is the only time that [State.Save] keeps all that matters.
func (s *State) Savable() bool {
	return s.Run != nil && s.Run.Finished && len(s.InFlight) == 0 && s.Displaced == nil
}

// Save returns the state as text, without its manifest.
func (s *State) Save() string {
	var saved savedState
	saved.exchange(s, saving)
	text, _ := json.Marshal(saved) // plain data
	return string(text)
}

// Load returns the state that was saved.
func Load(cluster string, manifest desired.Cluster, text string) (*State, error) {
	var saved savedState
	if err := json.Unmarshal([]byte(text), &saved); err != nil {
		return nil, err
	}
	s := New(cluster)
	s.workFrom(manifest)
	saved.exchange(s, loading)
	for _, n := range s.Nodes {
		if s.byID[n.ID] = n; !n.Unlisted {
			s.byPlace[n.Place] = n
		}
	}
	return s, nil
}

// A direction lets one list of fields serve both ways, so that none is saved and not loaded.
type direction bool

const saving, loading direction = false, true

func exchange[T any](dir direction, saved, live *T) {
	if dir == loading {
		*live = *saved
	} else {
		*saved = *live
	}
}

func exchangeEach(dir direction, saved *[]uint64, live ...*uint64) {
	*saved = append(*saved, make([]uint64, len(live))...)[:len(live)]
	for i := range live {
		exchange(dir, &(*saved)[i], live[i])
	}
}

func (v *savedState) exchange(s *State, dir direction) {
	exchange(dir, &v.CA, &s.CA)
	exchange(dir, &v.Digest, &s.Digest)
	exchange(dir, &v.LockHolder, &s.LockHolder)
	exchange(dir, &v.Epoch, &s.Epoch)
	exchange(dir, &v.Generation, &s.Generation)
	exchange(dir, &v.EndpointFromCloud, &s.EndpointFromCloud)
	exchange(dir, &v.History, &s.History)
	exchange(dir, &v.Paused, &s.Paused)
	exchange(dir, &v.PauseMark, &s.PauseMark)
	exchange(dir, &v.Cluster, &s.Cluster)
	exchange(dir, &v.Cloud, &s.Cloud)
	exchange(dir, &v.Census, &s.Census)
	exchange(dir, &v.Inherited, &s.Inherited)
	exchange(dir, &v.Deleted, &s.Deleted)
	exchange(dir, &v.Keyrings, &s.keyrings)
	exchange(dir, &v.NodeCount, &s.nodeCount)
	exchange(dir, &v.AnyMarked, &s.anyMarked)
	exchange(dir, &v.Requests, &s.requests)
	exchange(dir, &v.Claims, &s.claims)
	exchange(dir, &v.OldClaims, &s.oldClaims)
	exchange(dir, &v.Runs, &s.runs)
	exchangeEach(dir, &v.StaleAfter, &s.allStaleAfter, &s.nodeLost, &s.Cluster.staleAfter, &s.Cloud.staleAfter)
	exchangeRun(dir, &v.Run, &s.Run)
	exchangeRun(dir, &v.BeforeBackup, &s.beforeBackup)
	for i := range max(len(v.Nodes), len(s.Nodes)) {
		if dir == loading {
			s.Nodes = append(s.Nodes, new(Node))
		} else {
			v.Nodes = append(v.Nodes, savedNode{})
		}
		v.Nodes[i].exchange(s.Nodes[i], dir)
	}
}

func exchangeRun(dir direction, saved **savedRun, live **Run) {
	switch {
	case *saved == nil && *live == nil:
		return
	case dir == loading:
		*live = new(Run)
	default:
		*saved = new(savedRun)
	}
	v, r := *saved, *live
	exchange(dir, &v.Run, r)
	exchange(dir, &v.Restored, &r.restored)
	exchange(dir, &v.Rotated, &r.rotated)
	v.Differences.exchange(&r.Compared, dir)
}

func (v *savedNode) exchange(n *Node, dir direction) {
	exchange(dir, &v.Node, n)
	exchange(dir, &v.KeysHeldCA, &n.keysHeldCA)
	exchange(dir, &v.DataCA, &n.Data.ca)
	exchange(dir, &v.Marked, &n.marked)
	exchange(dir, &v.LockFailures, &n.lockFailures)
	exchange(dir, &v.LockFault, &n.lockFault)
	exchange(dir, &v.StepsTried, &n.tried)
	exchange(dir, &v.StepsDone, &n.done)
	exchange(dir, &v.StepsConfirmed, &n.confirmed)
	exchangeEach(dir, &v.StaleAfter, &n.Seen.staleAfter, &n.Seen.stepEnd, &n.contentsStaleAfter, &n.versionStaleAfter, &n.serverStaleAfter)
	v.Differences.exchange(&n.Compared, dir)
	if dir == saving {
		v.Unaddressable = n.KnownUnaddressable()
	} else if v.Unaddressable {
		n.Seen.Last.Fault = errNoServer
	}
}

func (v *savedComparisons) exchange(c *Comparisons, dir direction) {
	exchange(dir, &v.Latest, &c.latest)
	exchange(dir, &v.Mended, &c.mended)
	exchange(dir, &v.Current, &c.current)
}
