package desired

import "time"

// Hook is a script of the operator's that runs, as root, for each drained node.
type Hook struct {
	// Run is the script, in bash.
	Run Text `json:"run"`
	// Host is where it runs: on the node itself, or on a control plane.
	Host HookHost `json:"host,omitempty" jsonschema:"enum=node,enum=control-plane,default=node"`
	// Timeout is how long it may take.
	Timeout Duration `json:"timeout,omitzero"`
}

// HookHost says where a hook runs.
type HookHost string

// The hosts of a hook.
const (
	onNode         HookHost = "node"
	OnControlPlane HookHost = "control-plane"
)

const maxHookTimeout = Duration(40 * time.Minute)

func (h *Hook) expand(script string) error { //nolint:unparam // it implements shorthand
	h.Run = Text(script)
	return nil
}

func (h *Hook) normalise() {
	if h != nil {
		h.Host = oneOf(h.Host, onNode, OnControlPlane)
	}
}

func (h *Hook) setDefaults() {
	if h != nil {
		orDefault(&h.Host, onNode)
		orDefault(&h.Timeout, Duration(5*time.Minute))
	}
}

func (h *Hook) validate(r *report, path string) {
	if h == nil {
		return
	}
	if h.Run == "" {
		r.add(path+".run", "is required")
	}
	if h.Host != onNode && h.Host != OnControlPlane {
		r.add(path+".host", "must be %s or %s", onNode, OnControlPlane)
	}
	checkDuration(r, path+".timeout", h.Timeout, maxHookTimeout)
}
