package machines

import (
	"slices"

	"github.com/pawl/pawl/events"
)

// An operation is work of several steps on a node of the cluster:
//
//	before-drain, drain, THE CHANGE, (a probe passes), uncordon, after-healthy or confirm
//
// Its next step follows from marks on the host and the Node, so a run that has
// lost its log goes on from the same place.

// aim is what an operation is to bring, as the host's mark records it.
func (s *State) aim(operation events.Step) string {
	switch operation {
	case events.Configure:
		return s.settings().all
	case events.UpgradePlane, events.UpgradeKubelet:
		return s.manifest.Kubernetes.String()
	}
	return ""
}

// drains tells whether an operation moves the node's pods away first. In a
// cluster of one node they have nowhere to go.
func (s *State) drains(operation events.Step) bool {
	alone := len(s.census) == 1 && len(s.inScope()) == 1
	return !alone && slices.Contains([]events.Step{events.UpgradeKubelet, events.Reboot, events.Remove}, operation)
}

// begin returns the next step of a phase on a node, up to the change itself.
func (s *State) begin(n *node, phase events.Step) task {
	target := s.manifest.Kubernetes
	switch phase {
	case events.Remove:
		return s.removal(n)
	case events.Fetch:
		return do(phase, n, "download Kubernetes %s and its images", target)
	case events.RenewCertificates:
		return renewal(n)
	case events.Snapshot:
		if to := s.destination(); to != nil {
			return do(phase, n, "back up etcd and the cluster's keys to %s", to.To)
		}
		return do(phase, n, "save etcd to /var/lib/pawl/snapshots/before-v%s.db on %s", target, n.name())
	}
	if t := s.vacate(n, phase); t.step != "" {
		return t
	}
	return s.change(n, phase)
}

// vacate returns the next of the steps that empty a node, if any is left.
func (s *State) vacate(n *node, operation events.Step) task {
	switch {
	case !s.drains(operation) || n.drained:
		return task{}
	case s.manifest.Rollout.BeforeDrain != nil && n.facts().Operation.Kind == "" && s.stillThere(n):
		return do(events.BeforeDrain, n, "run the manifest's hook").in(operation)
	}
	return do(events.Drain, n, "cordon it and evict its pods").in(operation)
}

func (s *State) change(n *node, operation events.Step) task {
	h, target := n.facts(), s.manifest.Kubernetes
	t := do(operation, n, "reboot the host")
	switch {
	case operation == events.Configure && s.onlyTakesBack(n):
		t = do(operation, n, "take back an earlier manifest's settings for %s", list(s.outdated(n)))
	case operation == events.Configure:
		t = do(operation, n, "new settings for %s", list(s.outdated(n)))
	case operation == events.Identify:
		t = do(operation, n, "make it %s, and have the cloud controller label it", s.providerID(n))
	case operation == events.UpgradePlane:
		t = do(operation, n, "etcd and the control plane, from %s to %s", versionOf(n), target)
	case operation == events.UpgradeKubelet && h.Node != nil:
		t = do(operation, n, "from %s to %s", h.Node.Version, target)
	}
	return t.in(operation)
}

// onlyTakesBack tells that the manifest is silent on every part that a node must be configured for.
func (s *State) onlyTakesBack(n *node) bool {
	return !slices.ContainsFunc(s.outdated(n), func(part events.Part) bool { return s.settings().digests[part] != "" })
}

const harmed = "it has been unhealthy since it took settings that the manifest no longer has"

// recovery finishes or undoes a change that was cut short or has done harm.
func (s *State) recovery(n *node) task {
	mark := n.facts().Operation
	current := mark.Aim == s.aim(mark.Kind)
	if mark.Kind == events.Identify {
		current = s.unidentified(n)
	}
	switch {
	case mark.Progress == events.Begun && slices.Contains([]events.Step{events.Configure, events.Remove, events.RollBack}, mark.Kind):
		return do(events.RollBack, n, "undo the %s that was cut short", mark.Kind).in(events.RollBack)
	case mark.Progress == events.Changed && current && upgradeParts[mark.Kind] != nil && n.state == events.Unhealthy:
		return s.amend(n, mark.Kind)
	case mark.Progress == events.Begun && (current || s.behind(n, mark.Kind) && n.facts().Fetched == s.manifest.Kubernetes):
		if node := n.facts().Node; s.drains(mark.Kind) && node != nil && node.Schedulable && node.Ready.OK && !n.drained {
			return do(events.Drain, n, "it was uncordoned in the middle of its %s", mark.Kind).in(mark.Kind)
		}
		return do(mark.Kind, n, "finish the %s that was cut short", mark.Kind).in(mark.Kind)
	case mark.Progress == events.Changed && mark.Kind == events.Configure && !current && len(s.health(n)) > 0:
		return do(events.RollBack, n, harmed).in(events.RollBack)
	}
	return task{}
}

// amend repairs a node that an upgrade left unhealthy with settings that the
// manifest no longer has. The old ones are not for the new version.
func (s *State) amend(n *node, upgrade events.Step) task {
	switch {
	case s.run.goal != events.GoalApply || len(s.differing(upgradeParts[upgrade], n.facts().Settings)) == 0 || len(s.unstored()) > 0:
		return task{}
	case upgrade == events.UpgradePlane:
		return do(events.Configure, n, harmed).in(events.Configure)
	case n.facts().Fetched != s.manifest.Kubernetes:
		return s.begin(n, events.Fetch)
	}
	// Doing it again keeps the operation, and so its cordon and its hook.
	return do(upgrade, n, harmed).in(upgrade)
}

// proceed returns the next step of a node's operation. With none, the node is
// waiting to be verified.
func (s *State) proceed(n *node) task {
	h, operation := n.facts(), n.operation
	untouched := h.Operation.Progress == "" || h.Operation.Progress == events.Announced
	// A turn that an earlier run gave up is wound up, and begun again through its whole gate.
	underWay := n.announced || n.drained || cordoned(n)
	switch {
	case untouched && underWay && s.needs(n, operation) && !s.needs(n, events.Fetch):
		return s.begin(n, operation)
	case h.Node != nil && h.Node.Cordoned != "" && (untouched || s.verified(n)), n.drained && h.Operation.Kind == "":
		return do(events.Uncordon, n, "let pods back onto it").in(operation)
	case !s.verified(n):
		return task{}
	case s.manifest.Rollout.AfterHealthy != nil && s.drains(operation):
		return do(events.AfterHealthy, n, "run the manifest's hook").in(operation)
	}
	return do(events.Confirm, n, "it is healthy after its %s", operation).in(operation)
}

// cordoned tells that pawl's own cordon is in force on the node.
func cordoned(n *node) bool {
	node := n.facts().Node
	return node != nil && node.Cordoned != "" && !node.Schedulable
}

func (s *State) verified(n *node) bool { return len(s.unwaived(s.health(n))) == 0 }

// disruptive tells whether a step stops a control plane's etcd or API server.
func disruptive(step events.Step, parts []events.Part) bool {
	if step == events.Configure {
		return slices.ContainsFunc(parts, func(p events.Part) bool {
			return p == events.PartEtcd || p == events.PartAPIServer || p == events.PartStaticPods
		})
	}
	return step == events.UpgradePlane || step == events.Reboot || step == events.RenewCertificates
}

// downtime tells whether the endpoint stops answering during a step: because it
// is the node's own address, or because etcd has no member to spare.
func (s *State) downtime(st *step) bool {
	if st.Step == events.SetAside && s.restoring() {
		return true
	}
	if s.hosted || st.node == nil || !st.node.isPlane() || !disruptive(st.Step, st.Parts) {
		return false
	}
	stopsEtcd := st.Step == events.UpgradePlane || st.Step == events.Reboot || slices.Contains(st.Parts, events.PartEtcd)
	voters := len(s.voters())
	return voters == 1 || voters == 2 && stopsEtcd || s.isEndpoint(st.node)
}

func (s *State) isEndpoint(n *node) bool {
	return s.manifest.Endpoint.Host != "" && slices.Contains([]string{s.address(n), n.settled.ip, n.settled.name}, s.manifest.Endpoint.Host)
}
