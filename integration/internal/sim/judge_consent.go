package sim

import (
	"slices"

	"github.com/pawl/pawl/events"
)

// checkConsent requires an operator's word for each step towards destroying a node.
func (o *operator) checkConsent(j *Job) {
	h, run := j.host, o.inForce
	switch {
	case j.Step == events.UndoInit || j.Step == events.UndoJoin:
		if h.joined() && !o.unseen(h) {
			fail(Consent, "%s, which is a working node", j)
		}
		return
	case j.Step == events.Uncordon, j.Step == events.Confirm, j.Step == events.AfterHealthy:
		return // they wind up a removal that is no longer wanted
	case !j.wipes() && j.Operation != events.Remove:
		return
	}
	names := slices.Concat(run.Prune, run.Replace)
	named := slices.Contains(names, j.Target.Host.Name) || slices.Contains(names, h.name) || o.rolls(j)
	if j.consented = named || run.Goal == events.GoalReset || run.Manifest.Remediation != nil; !j.consented {
		fail(Consent, "%s, which nobody consented to", j)
	}
	if !named && run.Goal != events.GoalReset && o.beginsTurn(j) {
		fail(Consent, "the policy starts %s, which works", j)
	}
	if !j.wipes() || j.Operation != events.Remove || h.cluster == nil || o.unseen(h) {
		return
	}
	if o.latest(h.ca()).member(h.ip) >= 0 { // an etcd from before a restore has no say
		fail(Consent, "%s, which etcd still lists", j)
	}
	if named && h.joined() && slices.Contains(o.wiped, h) && !o.rolls(j) && run.Manifest.Remediation == nil {
		fail(Consent, "%s spends one consent twice", j)
	}
}

func (j *Job) wipes() bool { return j.Step == events.Reset || j.Step == events.DeleteServer }

// checkPolicy requires that the remediation policy takes only nodes that are ill, and no more than it may.
func (o *operator) checkPolicy(h *host) {
	// Another operator may have mended it, which shows only once this one has the lock.
	if h.works() && !o.planesUnseen(h) && len(o.operators) == 1 {
		fail(Consent, "the policy condemns %s, which works", h.name)
	}
	if o.unasked++; o.unasked > o.inForce.Manifest.Remediation.MaxNodes {
		fail(Consent, "the policy condemns %d nodes in one run", o.unasked)
	}
}

// assets are what a job's host has to lose.
type assets struct {
	cluster        *cluster
	stage          events.Stage
	member, silent bool
}

func (j *Job) assets() assets {
	h := j.host
	if h == nil || h.cluster == nil {
		return assets{}
	}
	return assets{h.cluster, h.mark.Stage, h.cluster.member(h.ip) >= 0, h.unreachable()}
}

// checkLosses judges what a phase has destroyed. Only pawl's own unfinished work goes without consent.
func (o *operator) checkLosses(j *Job, had assets) {
	h, c := j.host, had.cluster
	if c == nil {
		return
	}
	wiped, expelled := h.cluster == nil, had.member && c.member(h.ip) < 0
	switch {
	case !wiped && !expelled, j.Step == events.SetAside: // which keeps the data
		return
	case c.foreign && j.Step == events.DeleteServer && (had.silent || h.struck.After(o.sighted[h])):
		// A cloud cannot look at the host as it deletes it.
	case c.foreign && (!j.consented || j.Operation != "" || o.known != "" && o.known != c.ca):
		fail(Consent, "%s destroyed a node of %s, another cluster", j, c.ca)
	case j.consented, had.stage == events.JoinBegun, !c.used:
	default:
		fail(Consent, "%s destroyed a node of %s, which is in use", j, c.ca)
	}
	if wiped && j.owner.run == o.runID {
		o.wiped = append(o.wiped, h)
	}
}
