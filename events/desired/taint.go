package desired

import (
	"errors"
	"slices"
	"strings"
)

const (
	noSchedule       = "NoSchedule"
	preferNoSchedule = "PreferNoSchedule"
	noExecute        = "NoExecute"
)

var effects = []string{noSchedule, preferNoSchedule, noExecute}

// Taint is a Kubernetes node taint. A manifest may also write it as key=value:Effect.
type Taint struct {
	// Key has the form of a label's key.
	Key string `json:"key"`
	// Value has the form of a label's value.
	Value string `json:"value,omitempty"`
	// Effect is what happens to pods that do not tolerate the taint.
	Effect string `json:"effect" jsonschema:"enum=NoSchedule,enum=PreferNoSchedule,enum=NoExecute"`
}

// ControlPlaneTaint is what a control plane has unless the manifest gives it taints.
func ControlPlaneTaint() Taint {
	return Taint{Key: "node-role.kubernetes.io/control-plane", Effect: noSchedule}
}

// String returns the taint as kubectl writes it: key=value:Effect, or key:Effect.
func (t Taint) String() string {
	if t.Value == "" {
		return t.Key + ":" + t.Effect
	}
	return t.Key + "=" + t.Value + ":" + t.Effect
}

func (t *Taint) expand(s string) error {
	pair, effect, ok := strings.Cut(s, ":")
	if !ok {
		return errors.New("must be key=value:Effect or key:Effect, such as dedicated=db:NoSchedule")
	}
	t.Key, t.Value, _ = strings.Cut(pair, "=")
	t.Effect = effect
	return nil
}

func (t Taint) keepsPodsOff() bool { return t.Effect != preferNoSchedule }

func checkTaints(r *report, list string, taints []Taint) {
	seen := map[Taint]bool{}
	for i, t := range taints {
		path := index(list, i)
		checkLabel(r, path+".key", t.Key, path+".value", t.Value)
		if !slices.Contains(effects, t.Effect) {
			r.add(path+".effect", "must be NoSchedule, PreferNoSchedule or NoExecute")
		}
		t.Value = ""
		if seen[t] {
			r.add(path, "has the key and effect of an earlier taint")
		}
		seen[t] = true
	}
}
