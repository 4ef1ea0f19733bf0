package sim

import (
	"slices"

	"github.com/pawl/pawl/events"
)

// checkHealth requires that nothing but repair follows a check that fails.
func (o *operator) checkHealth(j *Job) {
	h := j.host
	switch {
	case j.Step == events.Prepare || j.Step == events.Init:
		o.requireFit(j)
	case j.Step == events.FinishInit:
		o.requireEndpoint(j, h)
	case j.Step == events.InstallNetwork:
		o.requireEndpoint(j, o.at(j.Via))
	case j.Step == events.Join:
		o.requireFit(j)
		if h.walled && !o.unseen(h) && !o.planesUnseen(h) && len(o.inForce.Waivers) == 0 {
			fail(FailedCheck, "%s, whose ports are shut", j)
		}
		if o.requireEndpoint(j, h); h.isPlane() {
			o.requirePlanes(j, o.at(j.Via).cluster)
		}
	case o.beginsTurn(j):
		o.requirePlanes(j, h.cluster)
		o.requireChangedNodes(j)
		o.requireOwnChecks(j)
	}
}

// beginsTurn tells that a job is the first to disturb a node that works.
func (o *operator) beginsTurn(j *Job) bool {
	h := j.host
	switch {
	case j.Operation == "", j.Step == events.Uncordon, j.Step == events.AfterHealthy, j.Step == events.Confirm, j.Step == events.EndMaintenance:
		return false
	case slices.Equal(j.Parts, []events.Part{events.PartCertificate}):
		return false // it restarts nothing, and may be the endpoint's cure
	}
	return h.works() && !o.planesUnseen(h) && h.operation.Kind == "" && h.node().cordonedFor == "" && !slices.Contains(o.begun, h)
}

func (o *operator) requireFit(j *Job) {
	if h := j.host; h.system.OS == unsupportedOS && !o.unseen(h) {
		fail(FailedCheck, "%s, which runs %s", j, h.system.OS)
	}
}

func (o *operator) requireEndpoint(j *Job, from *host) {
	if o.behind(j.manifest.Endpoint.Address(), from) == nil && !o.endpointUnseen(from) {
		fail(FailedCheck, "%s, while %s does not reach the API through the endpoint", j, from.name)
	}
}

// planesUnseen tells that a fault struck the host or a control plane since pawl looked from the host.
func (o *operator) planesUnseen(from *host) bool {
	return slices.ContainsFunc(slices.Concat(o.hosts, o.concerned), func(h *host) bool { return (h.isPlane() || h == from) && o.since(o.sighted[from], h.struck) })
}

func (o *operator) endpointUnseen(from *host) bool {
	return o.since(o.sighted[from], o.shifted) || o.planesUnseen(from)
}

// requirePlanes requires that etcd has no alarm, and that its other members and their control planes run.
func (o *operator) requirePlanes(j *Job, c *cluster) {
	if c == nil || len(o.inForce.Waivers) > 0 {
		return
	}
	if c.alarm && !o.since(o.sightedCluster, o.shifted) {
		fail(FailedCheck, "%s, while etcd has an alarm", j)
	}
	for _, m := range c.members {
		h := o.byAddress[m.IP]
		if h != j.host && !o.unseen(h) && (h.cluster != c || !h.votes() || !h.programsRun() || o.busy(h, (*Job).stopsEtcd)) {
			fail(FailedCheck, "%s, while the control plane %s is not healthy", j, h.name)
		}
	}
}

func (o *operator) requireChangedNodes(j *Job) {
	for _, h := range o.changed {
		// Until its operation is over, a node may still be coming up.
		if h.joined() && h.operation.Kind == "" && o.unready(h) && !o.waived(h) {
			fail(FailedCheck, "%s, while %s is not Ready since this run changed it", j, h.name)
		}
	}
}

func (o *operator) requireOwnChecks(j *Job) {
	for _, check := range j.manifest.Rollout.Checks {
		if o.failing[check.Name] && !o.since(o.sightedCluster, o.shifted) && len(o.inForce.Waivers) == 0 {
			fail(FailedCheck, "%s, while the check %s fails", j, check.Name)
		}
	}
}
