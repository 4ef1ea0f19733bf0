// Package facts is what is known of a cluster: the fold over its log, the evidence
// and its age, and the node machine. It decides nothing.
//
// There are two ways to read it. A [State] has the last thing seen, however old,
// and is for planning. An [Evidence] has only what is current, and is for the guard.
package facts

import (
	"maps"
	"time"

	"github.com/looplab/fsm"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// State is all that is known of one cluster. Only [State.Apply] changes it.
type State struct {
	Name     string
	Sequence uint64
	// CA identifies the cluster until it is reset, and Epoch its latest restore.
	CA    string
	Epoch int64

	// Manifest is the run's. It lacks its workers, which are among the nodes.
	Manifest desired.Cluster
	// Digest and Generation are those of the manifest in force. Displaced is that
	// manifest, whole, while a run works from a temporary one.
	Digest     string
	Generation int
	Displaced  *desired.Cluster
	// Provider is the manifest's cloud, and Managed is set if that runs the cluster.
	Provider          string
	Managed           bool
	EndpointFromCloud bool

	// Nodes has every node that there has been, and InFlight the steps that have not ended, by id.
	Nodes    []*Node
	InFlight map[string]*Step
	byID     map[string]*Node
	byPlace  map[events.Place]*Node // listed nodes only

	Run *Run
	History
	// LockHolder is the run that may still be written on the hosts as their owner.
	LockHolder string
	// Paused is set during a pause, and PauseMark is the latest pause or resume.
	Paused    *events.Paused
	PauseMark events.PauseMark

	Cluster Observation[events.ClusterObserved]
	Cloud   Observation[events.CloudObserved]
	// Census names the cluster's Nodes as they were before the run's first change.
	Census    []string
	Inherited []events.Inherited
	// PassingSince is since when each of the operator's checks has been seen to pass.
	PassingSince map[string]time.Time
	// Deleted has the ids of the servers that pawl has deleted, which a cloud may
	// list for a while, and the names of the add-ons.
	Deleted map[string]bool
	// keyrings are the last that a control plane showed. They outlast it, for a restore to compare with.
	keyrings events.Keyrings
	// allStaleAfter is the event before which nothing seen of the cluster counts, and nodeLost no host's word that it has a Node.
	allStaleAfter, nodeLost uint64
	nodeCount               int
	// anyMarked is set if some node may have a mark of maintenance.
	anyMarked bool

	// requests and claims are the inputs already answered, by id. Reports of
	// progress count as claims, which are forgotten after the next run.
	requests          recent
	claims, oldClaims map[string]bool
	// runs has the last event of each that may have left a mark on the control planes.
	runs recent

	cache cache
}

// cache has what follows from the rest. Each part is filled on first use.
type cache struct {
	settings *Settings
	roster   *roster
	machine  *fsm.FSM
	hop      desired.Version
}

func New(cluster string) *State {
	return &State{
		Name: cluster, InFlight: map[string]*Step{}, byID: map[string]*Node{}, byPlace: map[events.Place]*Node{},
		PassingSince: map[string]time.Time{}, Deleted: map[string]bool{}, requests: recent{}, claims: map[string]bool{}, runs: recent{},
	}
}

// CopyIdle returns a copy of s with no run in progress, no step in flight and no evidence of the cluster.
func (s *State) CopyIdle() *State {
	c := New(s.Name)
	c.Sequence, c.CA, c.Epoch, c.Paused, c.PauseMark, c.keyrings = s.Sequence, s.CA, s.Epoch, s.Paused, s.PauseMark, s.keyrings
	if s.Run != nil {
		last := s.LastChange()
		c.Run = &Run{Goal: last.Goal, Options: last.Options, Timeout: s.Run.Timeout, Result: last.Result, Finished: true}
	}
	c.Manifest, c.Displaced, c.Digest, c.Generation = s.Manifest, s.Displaced, s.Digest, s.Generation
	c.anyMarked, c.runs, c.LastBackup = s.anyMarked, maps.Clone(s.runs), s.LastBackup
	c.Provider, c.Managed, c.EndpointFromCloud, c.Deleted = s.Provider, s.Managed, s.EndpointFromCloud, maps.Clone(s.Deleted)
	for _, n := range s.Nodes {
		twin := new(*n)
		twin.Step = nil
		c.Nodes, c.byID[n.ID] = append(c.Nodes, twin), twin
		if !n.Unlisted {
			c.byPlace[n.Place] = twin
		}
	}
	return c
}

func (s *State) Node(id string) *Node { return s.byID[id] }

// NodeAt returns the listed node in a place, or nil.
func (s *State) NodeAt(p events.Place) *Node { return s.byPlace[p] }

func (s *State) AnsweredRequest(id string) bool { return s.requests[id] > 0 }

// AnsweredClaim reports whether the log has the answer to a claim or a report of progress.
func (s *State) AnsweredClaim(id string) bool { return s.claims[id] || s.oldClaims[id] }

// InForce returns the manifest of the latest apply or restore. It has no name if there has been none.
func (s *State) InForce() *desired.Cluster {
	if s.Displaced != nil {
		return s.Displaced
	}
	whole := s.ManifestAsLogged()
	for _, n := range s.Listed() {
		if !n.IsPlane() && n.Pool == "" {
			whole.Workers = append(whole.Workers, n.Host)
		}
	}
	return &whole
}

// ManifestAsLogged returns the run's manifest without what the cloud has filled in.
func (s *State) ManifestAsLogged() desired.Cluster {
	m := s.Manifest
	if s.EndpointFromCloud {
		m.Endpoint.Host = ""
	}
	return m
}
