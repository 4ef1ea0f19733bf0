package sim

import (
	"slices"

	"github.com/pawl/pawl/events"
)

// canStop asks the step's voters whether they can do without its host for a while.
func (j *Job) canStop() bool {
	return len(j.Voters) == 0 || j.poll(func(voters int) int { return min(voters/2+1, len(j.Voters)) })
}

// canRemove asks them whether they can do without its member for good.
func (j *Job) canRemove(c *cluster) bool {
	if i := c.member(j.Target.Host.PrivateAddress); i < 0 || c.members[i].Learner {
		return true
	}
	return j.poll(func(voters int) int {
		quorum := (voters-1)/2 + 1
		if len(j.Voters) < quorum && !j.Lost && (j.host.unreachable() || !j.host.etcdServes()) {
			return 1
		}
		return quorum
	})
}

func (j *Job) poll(needed func(voters int) int) bool {
	var serving, voters int
	hasAPI := j.Step == events.Defragment
	for _, t := range j.Voters {
		if h := j.at(&t); !h.unreachable() && h.etcdServes() {
			serving, hasAPI = serving+1, hasAPI || h.serves()
			voters = len(slices.DeleteFunc(slices.Clone(h.cluster.members), func(m events.Member) bool { return m.Learner }))
		}
	}
	return j.need(hasAPI && serving > 0 && serving >= needed(voters), events.Transient, "backed off, as the other control planes cannot do without it")
}

// stay puts a control plane whose removal has backed off into service again.
func (j *Job) stay(c *cluster) {
	h := j.host
	if j.Step != events.LeaveEtcd || !j.Lost && (h.unreachable() || h.undo == nil) {
		return
	}
	if !j.Lost {
		h.configuration, h.operation, h.undo = *h.undo, events.Operation{}, nil
	}
	if node := c.nodes[j.Target.Host.Name]; node != nil {
		node.uncordon()
	}
}
