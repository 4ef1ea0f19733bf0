package desired

import (
	"errors"
	"strconv"
	"strings"
	"time"
)

// Rollout bounds the disruption that a change may cause.
type Rollout struct {
	// MaxUnavailable is how many workers may be out of service at once: a count or a percentage.
	MaxUnavailable Budget `json:"maxUnavailable,omitzero"`
	// DrainTimeout is how long a node's pods have to leave it.
	DrainTimeout Duration `json:"drainTimeout,omitzero"`
	// DeleteEmptyDirData lists the namespaces whose pods may lose their emptyDir data in a drain, or "*" for all.
	DeleteEmptyDirData Namespaces `json:"deleteEmptyDirData,omitempty" jsonschema:"maxItems=1000"`
	// GroupBy is a Node label. Workers with different values of it are never changed at once.
	GroupBy string `json:"groupBy,omitempty"`
	// Windows, if there are any, are the only times at which a node is started on. Repair goes on outside them.
	Windows []Window `json:"windows,omitempty" jsonschema:"maxItems=20"`
	// TimeZone is that of the windows, such as Europe/Berlin or UTC.
	TimeZone string `json:"timeZone,omitempty"`
	// Checks must all hold before each node is started on.
	Checks []Check `json:"checks,omitempty" jsonschema:"maxItems=20"`
	// BeforeDrain runs before each node is drained.
	BeforeDrain *Hook `json:"beforeDrain,omitempty"`
	// AfterDrain runs once a node is drained, before it is changed.
	AfterDrain *Hook `json:"afterDrain,omitempty"`
	// AfterHealthy runs once a drained node is healthy and schedulable again.
	AfterHealthy *Hook `json:"afterHealthy,omitempty"`
}

const maxDrainTimeout = Duration(45 * time.Minute)

func (o Rollout) validate(r *report) {
	checkDuration(r, "rollout.drainTimeout", o.DrainTimeout, maxDrainTimeout)
	o.DeleteEmptyDirData.validate(r, "rollout.deleteEmptyDirData")
	if o.GroupBy != "" && !isLabelKey(o.GroupBy) {
		r.add("rollout.groupBy", "must be a label's key, such as topology.kubernetes.io/zone")
	}
	o.checkWindows(r)
	validateChecks(r, "rollout.checks", o.Checks)
	o.BeforeDrain.validate(r, "rollout.beforeDrain")
	o.AfterDrain.validate(r, "rollout.afterDrain")
	o.AfterHealthy.validate(r, "rollout.afterHealthy")
}

// Budget is a count or a percentage of nodes. As text it is "3" or "10%".
// The zero Budget allows one node.
type Budget struct {
	n       int
	percent bool
}

// Of returns how many of total nodes the budget allows: rounded down, and at least 1.
func (b Budget) Of(total int) int {
	if b.percent {
		return max(total*b.n/100, 1)
	}
	return max(b.n, 1)
}

// String returns the budget as a manifest writes it.
func (b Budget) String() string {
	if b.percent {
		return strconv.Itoa(b.n) + "%"
	}
	return strconv.Itoa(max(b.n, 1))
}

// MarshalText implements [encoding.TextMarshaler].
func (b Budget) MarshalText() ([]byte, error) { return []byte(b.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (b *Budget) UnmarshalText(text []byte) error {
	digits, percent := strings.CutSuffix(string(text), "%")
	n, err := strconv.Atoi(strings.TrimSpace(digits))
	inRange := n >= 1 && (!percent || n <= 100)
	if err != nil || !inRange {
		return errors.New("must be a count of 1 or more, or a whole percentage from 1% to 100%")
	}
	*b = Budget{n, percent}
	return nil
}

// Duration is a [time.Duration] that is written as text, such as "10m".
type Duration time.Duration

// String returns the duration without trailing zero units: 10m, not 10m0s.
func (d Duration) String() string {
	s := strings.Replace(time.Duration(d).String(), "m0s", "m", 1)
	if hours, ok := strings.CutSuffix(s, "h0m"); ok {
		return hours + "h"
	}
	return s
}

// MarshalText implements [encoding.TextMarshaler].
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	if err != nil {
		return errors.New("must be a duration with a unit, such as 90s, 10m or 1h30m")
	}
	*d = Duration(parsed)
	return nil
}
