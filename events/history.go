package events

// A RunMark is what a run leaves on the control planes as it locks and unlocks them: the head of its log at that time.
type RunMark struct {
	Run      string `json:"run"`
	Sequence uint64 `json:"sequence"`
	Hash     string `json:"hash"`
	// Who started the run, by their own account.
	Who string `json:"who,omitempty"`
}

// RunMissing records the mark of a run which the log does not have, or not that far.
type RunMissing struct {
	RunMark
}

// Type implements [Data].
func (RunMissing) Type() Type { return "pawl.run.missing.v1" }
