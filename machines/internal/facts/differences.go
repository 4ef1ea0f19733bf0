package facts

import (
	"maps"
	"slices"

	"github.com/pawl/pawl/events"
)

// To compare what runs with the manifest costs more than the rest of a probe. So a run does it
// before its first change, and after that only for what was edited, until that is seen to be undone.

// Comparisons are a run's of one node, or of the cluster.
type Comparisons struct {
	// latest is by what each is of.
	latest map[string]events.Difference
	// mended has what a step of the run has put in force. An edit that outlasts that gets no second step.
	mended map[string]bool
	// current is unset until there has been a comparison, and again after each such step.
	current bool
}

func (c *Comparisons) note(found []events.Difference, whole bool) {
	if c.latest == nil || whole {
		c.latest = map[string]events.Difference{}
	}
	for _, d := range found {
		c.latest[d.Of] = d
	}
	c.current = true
}

// noteStep forgets the edits that a step has undone.
func (c *Comparisons) noteStep(st *Step) {
	all := []string{events.AddonPrefix + st.Addon}
	for _, part := range st.Parts {
		all = append(all, string(part))
	}
	for _, of := range all {
		if c.latest[of].Edited {
			if c.mended == nil {
				c.mended = map[string]bool{}
			}
			c.mended[of], c.current = true, false
			delete(c.latest, of)
		}
	}
}

// Differences are in order of what they are of.
func (c *Comparisons) Differences() (all []events.Difference) {
	for _, of := range slices.Sorted(maps.Keys(c.latest)) {
		all = append(all, c.latest[of])
	}
	return all
}

// ToMend reports whether the run is to undo an edit of something.
func (c *Comparisons) ToMend(of string) bool { return c.latest[of].Mendable() && !c.mended[of] }

// Lasting returns the edits that no step will undo.
func (c *Comparisons) Lasting() []events.Difference {
	return Filter(c.Differences(), func(d events.Difference) bool { return d.Edited && !c.ToMend(d.Of) })
}

// Settled reports whether something has been compared, and has no edit.
func (c *Comparisons) Settled(of string) bool {
	d, compared := c.latest[of]
	return compared && !d.Edited
}

// AllSettled is that for everything.
func (c *Comparisons) AllSettled() bool {
	return c.current && !slices.ContainsFunc(c.Differences(), func(d events.Difference) bool { return d.Edited })
}
