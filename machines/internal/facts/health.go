package facts

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// Health lists what is wrong with a node that is meant to be in the cluster.
func (s *State) Health(n *Node) Blockers {
	h := n.Last()
	switch {
	case s.Managed:
		return s.managedHealth(n)
	case h.Fault != nil:
		return s.Unreachable(n)
	case !s.Belongs(n):
		return Block(Unhealthy, n, "membership", "the host no longer holds this cluster's CA and kubelet credentials").
			Fix("look at /etc/kubernetes on the host, or join it afresh with --replace %s", n.Name())
	}
	return append(n.FailingPrograms(), s.nodeHealth(n)...)
}

// nodeHealth is what the API has against a node.
func (s *State) nodeHealth(n *Node) Blockers {
	switch h := n.Last(); {
	case !h.Lookup.OK:
		return n.lookupFailed()
	case h.Node == nil:
		return Block(Unhealthy, n, "node", "the API has no Node of this name").Fix("restart its kubelet, which registers it again: systemctl restart kubelet")
	case h.Operation.Kind == events.UpgradeKubelet && h.Operation.Progress == events.Changed && h.Node.Version.String() != h.Operation.Aim:
		return Block(Unhealthy, n, "version", "its kubelet still reports %s", h.Node.Version).
			Fix("check that its unit runs /usr/local/bin/kubelet: systemctl cat kubelet")
	case h.Node.StaticPods != "":
		return Block(Unhealthy, n, "static-pods", "%s", h.Node.StaticPods).Fix("on the host, see journalctl -u kubelet and /var/log/pods")
	case h.Node.LacksNetwork && s.CNI() == desired.External:
	case !h.Node.Ready.OK:
		return Block(Unhealthy, n, "ready", "the Node is not Ready: %s", h.Node.Ready.Why()).Fix("see kubectl describe node %s", n.Name())
	case !h.Node.Flannel.OK:
		return Block(Unhealthy, n, "network", "the pod network is not ready: %s", h.Node.Flannel.Why()).
			Fix("%s", cmp.Or(h.Node.Flannel.Fix, "see kubectl -n kube-system describe pods -l app=pawl-flannel"))
	}
	return nil
}

func (n *Node) lookupFailed() Blockers {
	return Block(Unhealthy, n, "api", "its Node could not be looked up: %s", n.Last().Lookup.Why()).Fix("bring a control plane's API server back")
}

// Verified reports whether a node passes every check that the run does not waive.
func (s *State) Verified(n *Node) bool { return s.Unwaived(s.Health(n)) == nil }

// FailingPrograms lists the programs on a node's host that are not working.
func (n *Node) FailingPrograms() Blockers {
	ills := About(Unhealthy, n, n.Last().FailingPrograms(n.IsPlane())...)
	for i := 0; i < len(ills) && n.Expiring(true, 0) != ""; i++ {
		ills[i].Fix = n.Expiring(true, 0) + ": pawl apply renews it, and so does pawl certs renew"
	}
	return ills
}

// Unreachable is the blocker of a host that a probe did not reach.
func (s *State) Unreachable(n *Node) Blockers {
	fault, news := n.Last().Fault, s.ServerNews(n)
	kind, fix := Temporary, fault.Fix
	switch {
	case n.Member():
		kind = Unhealthy
	case !n.IsPlane() && s.Run.Options.Origin != nil: // no worker stops a restore before the control planes are back
	case n.Pool == "" && n.Consent == "" && !fault.Retriable():
		kind = Unfit
	}
	if n.Member() || n.Pool != "" && news != "" {
		fix = strings.TrimSuffix(fix, ".") + "; or, if the host is lost for good: --replace " + n.Name()
	}
	return Block(kind, n, "ssh", "%s", strings.TrimPrefix(news+": "+fault.Message, ": ")).Fix("%s", fix)
}

// Doubts lists what is known to be wrong with a node, by its own probe or by the API's later word.
func (s *State) Doubts(n *Node) Blockers {
	switch {
	case s.Managed:
	case !n.Member() && !s.AccountedFor(n):
		return nil
	case !n.Member():
		return Block(Unhealthy, n, "ready", "it is in the cluster, and its host is %s", n.State).Fix("repair or prune it")
	case s.contradicted(n) && s.Health(n) == nil && n.Last().Node.Ready.OK:
		return Awaiting(n)
	}
	return s.Health(n)
}

// contradicted reports whether, since a node's probe, the API has called its Node not Ready, or has lost one that may be its.
func (s *State) contradicted(n *Node) bool {
	return s.Cluster.Last.IsNotReady(n.Name()) && s.Cluster.After(n.Seen.AsOf.Sequence) || !n.Seen.After(s.nodeLost)
}

// AccountedFor reports whether a node is known to be in the cluster, whatever its host says.
func (s *State) AccountedFor(n *Node) bool {
	// A cloud controller deletes the Node of a server that is gone, and leaves its etcd member.
	return n.Member() || n.marked != nil || slices.Contains(s.Census, n.Name()) || n.Pool != "" && s.HasMemberNamed(n)
}

// NotReady reports whether the API has no Ready Node for a node.
func (s *State) NotReady(n *Node) bool {
	// The census lacks the nodes that have joined since it was taken.
	return s.Cluster.Last.IsNotReady(n.Known.Name) || !slices.Contains(s.Census, n.Known.Name) && !n.ChangedAt.After(s.Run.Started.Time)
}

// leftCordoned reports whether a silent worker has pawl's cordon. With the log lost, only the API can tell.
func (s *State) leftCordoned(n *Node) bool {
	return !n.Answers() && !n.IsPlane() && slices.Contains(s.Cluster.Last.Cordoned, n.Name())
}

// Unavailable reports whether a node was shown to be out of service, so that work on it costs no more availability.
func (s *State) Unavailable(n *Node) bool {
	switch {
	case s.Managed:
		return !n.Worker.Health.OK
	case !n.Answers():
		return s.NotReady(n) || s.leftCordoned(n) // SSH may be all that fails, and then its pods still serve
	case n.IsPlane():
		return !n.ServesEtcd()
	case !n.Member() && n.Consent != "" && !s.StillThere(n):
		return s.NotReady(n) // the host is not shown to be that node, so it says nothing of its pods
	case n.Member() && !n.Last().Lookup.OK:
		return n.FailingPrograms() != nil // an API that was down says nothing against the node
	}
	return !n.Member() || s.Health(n) != nil
}

// Stopped says what a restart might cure on an unhealthy node. A run tries one
// restart, and on a node that it has itself just changed only to bring back its Node.
func (s *State) Stopped(n *Node) string {
	h := n.Last()
	unregistered := n.Member() && h.Lookup.OK && h.Node == nil
	lostItsNode := unregistered && (s.Renewed(n) || n.Changed)
	// The join of such a control plane cannot be undone until its member runs.
	holdsQuorumBack := h.Unfinished.Stage == events.JoinBegun && h.Plane != nil && !s.Cluster.Last.Etcd.OK
	switch {
	case !n.Answers() || n.Changed && !unregistered || n.Consent != "" && !s.StillVotes(n) || n.Tried(events.Restart):
	case (n.State != events.Unhealthy || !s.Belongs(n)) && !holdsQuorumBack && !lostItsNode:
	case !h.Runtime.OK:
		return h.Runtime.Why()
	case !h.Kubelet.OK:
		return "the kubelet does not answer"
	case unregistered:
		return "the kubelet must register its Node again"
	}
	return ""
}

// RenewWithin is how near its end a certificate is renewed.
const RenewWithin = 30 * 24 * time.Hour

// Expiring is [events.HostObserved.Expiring] as of the node's probe.
func (n *Node) Expiring(renewable bool, within time.Duration) string {
	return n.Last().Expiring(renewable, n.Seen.AsOf.Time, within)
}

// Renewed reports whether the run has renewed a node's certificates, or verified an earlier run's renewal.
func (s *State) Renewed(n *Node) bool {
	return n.Did(events.RenewCertificates) || s.Run.Goal == events.GoalRenew && slices.Contains(n.confirmed, events.RenewCertificates)
}

// Expired reports whether a node has an expired certificate that the run has yet to renew.
func (s *State) Expired(n *Node) bool { return n.Expiring(true, 0) != "" && !s.Renewed(n) }

// CNI is the manifest's network plugin, with auto settled by what the cluster has.
func (s *State) CNI() desired.CNI {
	switch {
	case s.Manifest.Network.CNI != desired.Auto:
		return s.Manifest.Network.CNI
	case s.Cluster.Last.Flannel || s.Founded() || s.OtherNetwork(s.Planes()) == "":
		return desired.Flannel
	}
	return desired.External
}

// Founded reports whether this run made the cluster, which then has no network, whatever files its hosts have.
func (s *State) Founded() bool {
	return slices.ContainsFunc(s.Planes(), func(n *Node) bool { return n.Tried(events.FinishInit) })
}

// OtherNetwork names a network plugin that is not pawl's, by the API's word or the nodes' files.
func (s *State) OtherNetwork(nodes []*Node) string {
	for _, n := range nodes {
		if files := n.Last().System.Networks; n.Member() && len(files) > 0 {
			return "/etc/cni/net.d/" + files[0] + " on " + n.Name()
		}
	}
	return s.Cluster.Last.Network
}
