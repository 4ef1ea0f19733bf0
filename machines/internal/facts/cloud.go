package facts

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// InCloud is what is known of a node from its cloud.
type InCloud struct {
	// Pool is set if the cloud creates or runs it.
	Pool, Zone string
	// Server is the last one seen for it, and Absent is set if the latest answer lacked that.
	Server events.Server
	Absent bool
	// CreateDoubted is when a create last ended with its outcome unknown.
	CreateDoubted time.Time
	// Worker is a managed node as its provider last showed it.
	Worker events.ManagedWorker
	// serverStaleAfter is the event that last put the cloud's answer about it out of date.
	serverStaleAfter uint64
}

// Ordered reports whether the cloud has done what the run asked for the node, which is not asked twice.
func (n *Node) Ordered() bool {
	return n.Did(events.CreateServer, events.SetMembers, events.UpdateMaster, events.ReplaceWorker)
}

// Address is where the node takes SSH, or empty if it has no server yet.
func (s *State) Address(n *Node) string {
	switch bastion := s.Manifest.SSH.Bastion; {
	case n.Pool == "":
		return n.Host.Address
	case bastion != nil && bastion.Address != "none":
		return cmp.Or(n.Server.PrivateAddress, n.Server.Address)
	}
	return cmp.Or(n.Server.Address, n.Server.PrivateAddress)
}

// Addressable reports whether a probe can be sent to the node. Until then, the cloud answers for it.
func (s *State) Addressable(n *Node) bool {
	return s.Address(n) != "" && s.Manifest.Endpoint.Host != ""
}

// CloudSurveyed reports whether the cloud has answered in this run.
func (s *State) CloudSurveyed() bool { return s.Cloud.After(s.Run.Started.Sequence) }

// CloudFault is nil unless the cloud's latest answer was a fault.
func (s *State) CloudFault() Blockers {
	fault, kind := s.Cloud.Last.Fault, Temporary
	switch {
	case fault == nil:
		return nil
	case !fault.Retriable():
		kind = Unfit
	}
	return Block(kind, nil, "cloud", "%s", fault.Message).Fix("%s", cmp.Or(fault.Fix, "wait for the cloud to answer")).InCloud()
}

// Owns reports whether a server is the cluster's, and not on its way out.
func (s *State) Owns(server events.Server) bool {
	return server.Pool != "" && server.Status != events.ServerDeleting && !s.Deleted[server.ID]
}

// LacksServer reports whether a server is yet to be created for a node. One that has had a server
// gets no other: a cloud that says it is gone may be wrong, and so replacing it takes consent.
func (s *State) LacksServer(n *Node) bool {
	return n.Pool != "" && n.Server.ID == "" && !n.Ordered() && !n.Member() && (!s.AccountedFor(n) || s.Restoring()) && s.Predecessor(n) == nil
}

// UnknownToCluster reports whether the cluster has no record of a pooled node, so that
// deleting its server is all that it takes to remove it.
func (s *State) UnknownToCluster(n *Node) bool {
	mayHoldData := n.State == events.Partial && (s.CA != "" || !n.Absent && !n.LockedOut())
	if n.Pool == "" || n.InTurn() || s.AccountedFor(n) || mayHoldData || n.Known.IP != "" && s.HasMember(n) {
		return false
	}
	blank := n.Answers() && len(n.Last().Traces) == 0
	dead := n.Absent || n.Server.Status != events.ServerRunning || n.LockedOut()
	return blank || s.Cluster.Last.API.OK && s.Cluster.Last.Etcd.OK || dead && (s.CA == "" || First(s.Planes(), func(p *Node) bool { return p.Last().Unfinished.Stage == events.InitFinishing }) != nil)
}

// LockedOut reports whether a host that let pawl in before now refuses it for good.
func (n *Node) LockedOut() bool {
	return n.Keys != nil && n.Last().Fault != nil && !n.Last().Fault.Retriable()
}

// AwaitsAPI reports whether only the API could say if a pooled node is in the cluster.
// The silence of its host must not hold up the repair that brings the API back.
func (s *State) AwaitsAPI(n *Node) bool {
	return n.Pool != "" && !s.Cluster.Last.API.OK && len(s.Voters()) > 0
}

// ServerNews is what the cloud adds to the silence of a node's host.
func (s *State) ServerNews(n *Node) string {
	switch {
	case n.Pool != "" && n.Absent && (n.Server.ID != "" || s.AccountedFor(n)):
		return "the cloud has no server of its name"
	case n.Server.ID != "" && n.Server.Status != events.ServerRunning:
		return fmt.Sprintf("server %s is %s", n.Server.ID, n.Server.Status)
	}
	return ""
}

// NoServerShown reports whether a reset has found no server of the cluster, and pawl's own deletes are not why.
func (s *State) NoServerShown() bool {
	seen := &s.Cloud.Last
	return s.Resetting() && len(s.Manifest.Pools) > 0 && s.CloudSurveyed() && seen.Fault == nil && !s.hasServers() && !s.CloudRemains() &&
		(len(s.Deleted) == 0 || slices.ContainsFunc(s.InScope(), func(n *Node) bool { return n.Pool != "" && n.Server.ID != "" }))
}

// alias is the name of another node that a node's server turns out to be, if any.
func (s *State) alias(n *Node) string {
	if h := n.Last(); n.Answers() && h.Name != n.Name() && s.Belongs(n) {
		return h.Name
	}
	if other := First(s.Nodes, func(o *Node) bool { return o != n && o.Pool != "" && o.Member() && o.Server.ID == n.Server.ID }); other != nil {
		return other.Name()
	}
	for _, m := range s.Cluster.Last.Members {
		if m.Name != n.Name() && m.IP == cmp.Or(n.Server.PrivateAddress, n.Server.Address) {
			return m.Name
		}
	}
	return ""
}

// ProviderID is what a node should be to an external cloud controller, or empty
// if there is none or the server is unknown.
func (s *State) ProviderID(n *Node) string {
	switch {
	case !s.Manifest.Cloud.External():
		return ""
	case n.Host.OutsideCloud:
		return "pawl://" + n.Name() // a controller deletes a Node that it takes for its own and cannot find
	case n.Member() && n.Server.IsNamedBy(n.Last().Node):
		return n.Last().Node.ProviderID
	}
	return n.Server.ProviderID
}

// MayLackID reports whether a node stays in the cluster, and is not known to have a provider ID.
func (s *State) MayLackID(n *Node) bool {
	node := n.Last().Node
	return n.Consent == "" && (n.Member() || !n.Answers() && s.AccountedFor(n)) && (node == nil || node.ProviderID == "")
}

// Unmatched is nil if the cloud has shown which server a host is, or if that does not matter.
func (s *State) Unmatched(n *Node, kind Kind) Blockers {
	matters := s.Manifest.Cloud.External() || n.IsPlane() && s.Cloud.Last.Balancer != nil
	switch {
	case !matters || n.Host.OutsideCloud || n.Server.ID != "":
		return nil
	case !s.CloudFresh(n) || !s.CloudSurveyed():
		return AwaitingCloud()
	case s.Cloud.Last.Fault != nil:
		return s.CloudFault()
	}
	return Block(kind, n, "server", "%s", cmp.Or(s.Cloud.Last.Unmatched[n.ID], "no server of the cloud has its address")).
		Fix("give its id as server, or set outsideCloud: true").InCloud()
}

// Unidentified reports whether a Node lacks what only pawl can get the cloud controller to give it.
func (s *State) Unidentified(n *Node) bool {
	node, flags := n.Last().Node, n.Last().KubeletCloud
	switch {
	case node == nil || !s.Manifest.Cloud.External():
		return false
	case n.Host.OutsideCloud:
		return node.ProviderID == "" || node.ProviderID == s.ProviderID(n) && flags.ProviderID != node.ProviderID
	case !n.Server.IsNamedBy(node):
		return n.Server.ID != "" && node.ProviderID == ""
	case !flags.External:
		return true // its kubelet would overwrite the cloud's addresses
	case flags.ProviderID == "" && s.Manifest.Cloud.Controller == desired.InstallController && !strings.EqualFold(n.Name(), n.Server.Name):
		return true // the install gave its Node the ID, which it would lose on registering again
	}
	return node.Retainted || !node.Placed && !node.Uninitialized
}

// IdentityProblems lists what is wrong with a member's identity in the cloud that no step can cure.
func (s *State) IdentityProblems(n *Node) Blockers {
	node := n.Last().Node
	switch found := s.Unmatched(n, Temporary); {
	case !s.Selected(n) || !s.Applying():
	case found != nil || node == nil || !s.Manifest.Cloud.External() || n.Host.OutsideCloud || s.Unidentified(n):
		return found
	case !n.Server.IsNamedBy(node):
		return Block(Temporary, n, "provider-id", "its Node says %s, and its server is %s", node.ProviderID, n.Server.ProviderID).
			Fix("a providerID cannot be changed: --replace %s", n.Name())
	case node.Uninitialized:
		return Block(Temporary, n, "cloud-controller", "the cloud controller has not initialized its Node").
			Fix("see the log of the cloud controller manager in kube-system")
	}
	return nil
}
