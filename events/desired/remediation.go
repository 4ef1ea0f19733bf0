package desired

import "time"

// Remediation lets a run replace nodes that stay unhealthy, without being told to.
type Remediation struct {
	// After is how long a node must have been unhealthy.
	After Duration `json:"after,omitzero"`
	// MaxNodes is the most nodes that one run replaces. With more unhealthy, it replaces none.
	MaxNodes int `json:"maxNodes,omitempty" jsonschema:"minimum=1,default=1"`
}

func (m *Remediation) setDefaults() {
	if m != nil {
		orDefault(&m.After, Duration(10*time.Minute))
		orDefault(&m.MaxNodes, 1)
	}
}

func (m *Remediation) validate(r *report) {
	if m == nil {
		return
	}
	if m.After < 0 {
		r.add("remediation.after", "must not be negative")
	}
	if m.MaxNodes < 0 {
		r.add("remediation.maxNodes", "must be 1 or more")
	}
}
