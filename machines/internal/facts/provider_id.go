package facts

import (
	"cmp"
	"strings"

	"github.com/pawl/pawl/events/desired"
)

// ProviderID is what a node should be to an external cloud controller, or empty
// if there is none or the server is unknown.
func (s *State) ProviderID(n *Node) string {
	switch {
	case !s.Manifest.Cloud.External():
		return ""
	case n.Host.OutsideCloud:
		return "pawl://" + n.Name() // a controller deletes a Node that it takes for its own and cannot find
	case n.Member() && n.namesServer():
		return n.Last().Node.ProviderID
	}
	return n.Server.ProviderID
}

// namesServer reports whether the Node's provider ID is its server's, with a region or without.
func (n *Node) namesServer() bool {
	node := n.Last().Node
	scheme, _, _ := strings.Cut(n.Server.ProviderID, "://")
	return node != nil && n.Server.ID != "" && strings.HasPrefix(node.ProviderID, scheme+"://") && strings.HasSuffix(node.ProviderID, "/"+n.Server.ID)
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
	case !n.namesServer():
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
	case !n.namesServer():
		return Block(Temporary, n, "provider-id", "its Node says %s, and its server is %s", node.ProviderID, n.Server.ProviderID).
			Fix("a providerID cannot be changed: --replace %s", n.Name())
	case node.Uninitialized:
		return Block(Temporary, n, "cloud-controller", "the cloud controller has not initialized its Node").
			Fix("see the log of the cloud controller manager in kube-system")
	}
	return nil
}
