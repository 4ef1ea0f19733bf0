package machines_test

import (
	"reflect"
	"slices"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/machines"
)

// maxAppend is the most that JetStream takes in one atomic batch.
const maxAppend = 1000

// checkDecision holds for every call of Decide, in every test.
func (s *sim) checkDecision(batch []events.Event) {
	if len(batch) > maxAppend {
		s.t.Fatalf("a batch has %d events", len(batch))
	}
	if s.active && s.wake.IsZero() {
		s.t.Fatalf("a run is active, and no deadline would wake it if every input were lost")
	}
	for _, e := range batch {
		if m, ok := e.Data.(events.NodeMoved); ok && !machines.IsMove(m.From, m.To) {
			s.t.Fatalf("%s moved from %s to %s, which the table does not allow", e.NodeName, m.From, m.To)
		}
	}
}

// checkStart holds for every step that is granted. The scripts have guards of
// their own, but the machines must not lean on them.
func (s *sim) checkStart(j *job) {
	if s.jobs[j.ID] != nil {
		s.t.Fatalf("%s %s was started twice", j.Step, j.ID)
	}
	s.checkQuorum(j)
	s.checkBudget(j)
	s.checkSkew(j)
	s.checkConsent(j)
	switch j.Step {
	case events.Init:
		for _, h := range s.hosts {
			if h.cluster != nil && (h != j.host || h.cluster.used) {
				s.t.Fatalf("init on %s, while %s holds a cluster", j.host.name, h.name)
			}
		}
	case events.Join:
		if j.host.joined() {
			s.t.Fatalf("join of %s, which has joined", j.host.name)
		}
		if isPlane(j.host.name) && slices.ContainsFunc(s.running, func(other *job) bool {
			return other.Step == events.Join && isPlane(other.host.name)
		}) {
			s.t.Fatalf("join of %s, while another control plane is joining", j.host.name)
		}
	case events.UndoInit, events.UndoJoin:
		if j.host.joined() {
			s.t.Fatalf("%s on %s, which is a working node", j.Step, j.host.name)
		}
	}
}

// stopsEtcd tells that a job takes a member down for a while, or for good.
func (j *job) stopsEtcd() bool {
	switch j.Step {
	case events.Configure:
		return slices.Contains(j.Parts, events.PartEtcd)
	case events.Reset:
		return j.Operation == events.Remove
	}
	return slices.Contains([]events.Step{events.UpgradePlane, events.Reboot, events.RollBack, events.LeaveEtcd}, j.Step)
}

// checkQuorum requires that etcd can spare the member that a job stops. A fault
// too recent for any probe to have seen is not held against the machines.
func (s *sim) checkQuorum(j *job) {
	if !j.stopsEtcd() || !j.host.etcdServes() {
		return
	}
	c := j.host.cluster
	var voters, left int
	for _, m := range c.members {
		h := s.byAddress[m.IP]
		if m.Learner {
			continue
		}
		voters++
		busy := slices.ContainsFunc(s.running, func(other *job) bool { return other.host == h && other.stopsEtcd() })
		if h != j.host && !busy && (h.votes() || s.unseen(h)) {
			left++
		}
	}
	planned := voters <= 2 && left == voters-1
	if j.Step == events.LeaveEtcd {
		voters, planned = voters-1, false
	}
	if 2*left <= voters && !planned {
		s.t.Fatalf("%s on %s leaves %d of %d voters", j.Step, j.host.name, left, voters)
	}
}

// unseen tells that a host was struck so lately that older evidence is still good.
func (s *sim) unseen(h *host) bool { return s.now.Sub(s.struck[h]) < 2*time.Minute }

// checkBudget requires room for a working worker that a job takes out of service.
func (s *sim) checkBudget(j *job) {
	h := j.host
	if j.Step != events.Drain && j.Step != events.Configure || isPlane(h.name) || !h.kubeletRuns() || h.sick || s.unseen(h) {
		return
	}
	var taken []string
	for _, other := range s.hosts {
		node := other.node()
		busy := slices.ContainsFunc(s.running, func(r *job) bool { return r.host == other && (r.Step == events.Drain || r.Step == r.Operation) })
		out := node != nil && !node.plane && (busy || node.cordonedFor != "" || other.operation.Progress == events.Begun)
		if out && other == h {
			return
		}
		if out && (s.lists(other) || busy) {
			taken = append(taken, other.name)
		}
	}
	if len(taken) >= j.manifest.Rollout.MaxUnavailable.Of(len(s.hosts)) {
		s.t.Fatalf("%s on %s, while %v are out of service, after:%s", j.Step, h.name, taken, s.story())
	}
}

func (s *sim) lists(h *host) bool {
	return slices.ContainsFunc(slices.Concat(s.manifest.ControlPlane, s.manifest.Workers), func(want desired.Host) bool { return want.Address == h.ip })
}

// checkSkew requires that no kubelet gets ahead of an API server. A joining
// control plane is exempt: kubeadm joins it at the stored version or not at all.
func (s *sim) checkSkew(j *job) {
	kubelet := j.Version
	switch {
	case j.Step == events.Join && !isPlane(j.host.name):
		kubelet = j.host.binary
	case j.Step != events.UpgradeKubelet:
		return
	}
	for _, h := range s.hosts {
		if h.joined() && h.serves() && h.plane.version.Compare(kubelet) < 0 {
			s.t.Fatalf("%s gives %s kubelet %s, and the API server of %s is %s", j.Step, j.host.name, kubelet, h.name, h.plane.version)
		}
	}
}

func (s *sim) checkConsent(j *job) {
	if j.Step != events.Reset && j.Operation != events.Remove || j.Step == events.Uncordon || j.Step == events.Confirm || j.Step == events.AfterHealthy {
		return
	}
	run := s.inForce
	named := slices.Contains(slices.Concat(run.Prune, run.Replace), j.Target.Host.Name)
	if !named && run.Goal != events.GoalReset && run.Manifest.Remediation == nil {
		s.t.Fatalf("%s on %s, which nobody consented to", j.Step, j.host.name)
	}
	if j.Step == events.Reset && j.Operation == events.Remove && j.host.cluster != nil && j.host.cluster.member(j.host.ip) >= 0 {
		s.t.Fatalf("reset of %s, which etcd still lists, after:%s", j.host.name, s.story())
	}
}

func (s *sim) checkReplay() {
	if replayed := s.replay(); !reflect.DeepEqual(replayed.Derive(), s.state.Derive()) {
		s.t.Fatalf("replay differs from the live state:\nreplayed %+v\nlive     %+v", replayed, s.state)
	}
}

// checkCurrent requires the manifest's version and settings on a node, and no trace of the work.
func (s *sim) checkCurrent(h *host) {
	want, node := s.inForce.Manifest, h.node()
	if node.version != want.Kubernetes || h.plane != nil && h.plane.scheduler != want.Kubernetes {
		s.t.Fatalf("%s has kubelet %s and pods %+v, want %s", h.name, node.version, h.plane, want.Kubernetes)
	}
	if h.operation.Kind != "" || node.cordonedFor != "" {
		s.t.Fatalf("%s is left marked %+v, and cordoned for %q", h.name, h.operation, node.cordonedFor)
	}
	for part, content := range sections(&want) {
		holder := &h.configuration
		if part == events.PartKubeProxy {
			holder = &h.cluster.configuration
		}
		if got := holder.content[part]; got != content && (h.plane != nil || part == events.PartKubelet || part == events.PartRuntime) {
			s.t.Fatalf("%s runs %s with %s, want %s", h.name, part, got, content)
		}
	}
}

// checkBuilt requires that the world is what the manifest asks for.
func (s *sim) checkBuilt() {
	c := s.host(s.manifest.ControlPlane[0].Name).cluster
	for _, want := range slices.Concat(s.manifest.ControlPlane, s.manifest.Workers) {
		h := s.host(want.Name)
		if !h.joined() || h.cluster != c || c.nodes[h.name] == nil || isPlane(h.name) && !h.serves() {
			s.t.Fatalf("%s is not a working node: %+v", h.name, h.holdings)
		}
		if got := c.nodes[h.name].labels; !reflect.DeepEqual(got, want.Labels) {
			s.t.Fatalf("%s has labels %v, want %v", h.name, got, want.Labels)
		}
		s.checkCurrent(h)
	}
	if len(c.members) != len(s.manifest.ControlPlane) || len(c.tokens) > 0 {
		s.t.Fatalf("etcd has members %v, and the API has tokens %v", c.members, c.tokens)
	}
	if phase := s.state.Status().Phase; phase != events.PhaseHealthy {
		s.t.Fatalf("the cluster is built, and its status is %s", phase)
	}
}
