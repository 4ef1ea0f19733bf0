package events

import "github.com/pawl/pawl/events/desired"

// SnapshotTaken begins a copy of the state that the events before it fold to, so that a replay can start here.
type SnapshotTaken struct {
	// Format is that of the text.
	Format int `json:"format"`
	// Manifest is the one in force, without its workers.
	Manifest desired.Cluster `json:"manifest"`
	// Parts is how many [SnapshotPart] events follow.
	Parts int `json:"parts"`
}

// SnapshotPart is a piece of that state. Its text is the controller's own, and no contract.
type SnapshotPart struct {
	Text string `json:"text"`
}

// LogSetAside is stored after a damaged log, and is no part of any chain. The cluster's log begins anew after it.
type LogSetAside struct {
	Reason string `json:"reason"`
	Actor  Actor  `json:"actor,omitzero"`
}

// Type implements [Data].
func (SnapshotTaken) Type() Type { return "pawl.snapshot.taken.v1" }

// Type implements [Data].
func (SnapshotPart) Type() Type { return "pawl.snapshot.part.v1" }

// Type implements [Data].
func (LogSetAside) Type() Type { return "pawl.log.set-aside.v1" }
