package events

// A Hazard is something in a cluster that some of a run's work would run into.
type Hazard struct {
	Blocker
	// Meets is that work.
	Meets Exposure `json:"meets"`
	// Stops reports whether the work cannot get past it. Otherwise it is worth a warning.
	Stops bool `json:"stops,omitempty"`
}

// An Exposure is a kind of work that a [Hazard] can be in the way of.
type Exposure string

// The exposures.
const (
	OnDrain   Exposure = "drain"   // of the hazard's node, or of any if it names none
	OnUpgrade Exposure = "upgrade" // of the control planes
	OnChange  Exposure = "change"  // of any node, or of the stored settings
)

// The checks that hazards fail, beside [CheckBudget] and [CheckBarePods].
const (
	// CheckPlacement is that every pod of a drained node has somewhere else to go.
	CheckPlacement = "placement"
	// CheckRemovedAPI is that nothing uses an API which the upgrade removes.
	CheckRemovedAPI = "removed-api"
	// CheckWebhook is that no admission webhook which fails closed is down.
	CheckWebhook = "webhook"
	// CheckForesight stands for them all. To waive it leaves each to the step that meets it.
	CheckForesight = "foresight"
)

// MaxHazards caps the list of them in one event.
const MaxHazards = 200

// Impact is what a plan's steps disturb.
type Impact struct {
	// Drained, Joined and Removed name nodes.
	Drained []string `json:"drained,omitempty"`
	Joined  []string `json:"joined,omitempty"`
	Removed []string `json:"removed,omitempty"`
	// Restarted has, by program, the nodes on which it is restarted.
	Restarted map[string][]string `json:"restarted,omitempty"`
	// AtRisk says what data is or may be deleted.
	AtRisk []string `json:"atRisk,omitempty"`
	// Hazards are those that do not stop the run before it begins.
	Hazards []Blocker `json:"hazards,omitempty"`
}
