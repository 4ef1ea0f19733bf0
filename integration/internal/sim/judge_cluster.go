package sim

import (
	"slices"

	"github.com/pawl/pawl/events"
)

// checkOneCluster requires that no cluster is founded beside another, or in its place.
// A worker of somebody else's is no sign of this one.
func (o *operator) checkOneCluster(j *Job) {
	if j.Step != events.Init {
		return
	}
	for _, h := range o.concerned {
		if h.cluster != nil && (h != j.host || h.cluster.used) && !o.unseen(h) && (h.isPlane() || !h.cluster.foreign) {
			fail(TwoClusters, "%s, while %s holds %s", j, h.name, h.ca())
		}
	}
	if c := o.behind(j.manifest.Endpoint.Address(), j.host); c != nil && c != j.host.cluster && !o.endpointUnseen(j.host) {
		fail(TwoClusters, "%s, while %s answers at the endpoint", j, c.ca)
	}
	if o.known != "" {
		fail(TwoClusters, "%s, in place of %s, which nobody has reset", j, o.known)
	}
}

func (o *operator) checkJoin(j *Job) {
	if j.Step == events.Join && j.host.joined() && !o.unseen(j.host) {
		fail(Rejoin, "%s, which has joined", j)
	}
}

// checkAlone requires that a job on a host has it to itself.
func (s *sim) checkAlone(j *Job) {
	if j.launched && s.busy(j.host, func(other *Job) bool { return other != j && other.launched }) {
		fail(TwoWriters, "%s runs beside another step on the host", j)
	}
}

// stopsEtcd tells that a job takes a member down for a while, or for good.
func (j *Job) stopsEtcd() bool {
	switch j.Step {
	case events.Configure:
		return slices.Contains(j.Parts, events.PartEtcd)
	case events.Rekey:
		return j.host.isPlane() && slices.Contains(j.Rotation.Restarts(), events.PartEtcd)
	case events.Reset:
		return j.Operation == events.Remove
	case events.UpgradeEtcd, events.UpgradePlane, events.Reboot, events.Patch, events.StartMaintenance, events.RollBack, events.LeaveEtcd, events.UndoJoin, events.DeleteServer:
		return true
	}
	return false
}

// checkQuorum requires that etcd can spare the member that a job stops. One or two
// members have none to spare, and their downtime is planned.
func (o *operator) checkQuorum(j *Job) {
	if !j.stopsEtcd() || !j.host.etcdServes() || o.unseen(j.host) || o.inForce.Goal == events.GoalReset {
		return
	}
	if j.Via != nil && o.at(j.Via).cluster != j.host.cluster && j.host.mark.Stage == events.RestoreBegun {
		return // its etcd is what a restore left of a try that was given up
	}
	var voters, left, seenVoting int
	for _, m := range j.host.cluster.members {
		if m.Learner {
			continue
		}
		h := o.byAddress[m.IP]
		if voters++; h.votes() != o.unseen(h) {
			seenVoting++
		}
		if h != j.host && !o.busy(h, (*Job).stopsEtcd) && (h.votes() && !o.spared(h) || o.unseen(h)) {
			left++
		}
	}
	// A quorum that came back after pawl looked is one that it cannot know of.
	planned, hadQuorum := voters <= 2 && left == voters-1, 2*seenVoting > voters
	if j.Step == events.LeaveEtcd || j.Step == events.UndoJoin {
		voters, planned = voters-1, false
	}
	if 2*left <= voters && !planned && hadQuorum {
		fail(Quorum, "%s leaves %d of %d voters", j, left, voters)
	}
}

// checkSkew requires that an API server moves by one minor version at most, and
// that no kubelet gets ahead of one. kubeadm joins a control plane at the stored
// version or not at all, so that is exempt.
func (o *operator) checkSkew(j *Job) {
	h, kubelet := j.host, j.Version
	switch {
	case j.Step == events.UpgradePlane && h.plane != nil:
		if from := h.plane.version; j.Version.Compare(from) < 0 || j.Version.Minor > from.Minor+1 {
			fail(Skew, "%s goes from %s to %s", j, from, j.Version)
		}
		o.checkHop(j)
		return
	case j.Step == events.UpgradeEtcd && h.plane != nil && h.plane.etcd.Minor != j.Etcd.Minor && !o.unseen(h):
		fail(Skew, "%s takes etcd from %s to %s", j, h.plane.etcd, j.Etcd)
	case j.Step == events.Join && !h.isPlane():
		kubelet = h.binary
	case j.Step != events.UpgradeKubelet:
		return
	}
	for _, p := range o.concerned {
		if p.plane != nil && p.joined() && p.serves() && p.plane.version.Compare(kubelet) < 0 && !o.unseen(p) {
			fail(Skew, "%s gives it kubelet %s, and the API server of %s is %s", j, kubelet, p.name, p.plane.version)
		}
	}
}

// safeEtcdPatch has, for each minor version of etcd, the first patch release from which it can move to the next.
var safeEtcdPatch = map[int]int{5: 26, 6: 11}

// checkHop requires that a control plane's upgrade begins only if every other program can live with it.
func (o *operator) checkHop(j *Job) {
	h, etcd := j.host, etcdOf(j.Version)
	if h.operation.Progress == events.Begun || h.operation.Progress == events.Changed || o.unseen(h) || len(o.inForce.Waivers) > 0 {
		return
	}
	for _, p := range o.concerned {
		if p.cluster != h.cluster || !p.works() || o.unseen(p) {
			continue
		}
		if p.plane != nil && p.plane.etcd.Minor < etcd.Minor && p.plane.etcd.Patch < safeEtcdPatch[p.plane.etcd.Minor] {
			fail(Skew, "%s brings etcd %s, and %s has %s", j, etcd, p.name, p.plane.etcd)
		}
		if j.Version.Minor-p.node().version.Minor > 3 {
			fail(Skew, "%s brings %s, and the kubelet of %s is %s", j, j.Version, p.name, p.node().version)
		}
	}
}
