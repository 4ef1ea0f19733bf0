package facts

import "slices"

// A cloud controller puts a server's name and addresses on its Node, and the kubelet then asks
// for a serving certificate with them. The host need not show them, as with a floating IP.

// ServerNames are the name and addresses of the node's server in the cloud's latest answer.
// After a fault there are none, since an address may have moved to another server meanwhile.
func (s *State) ServerNames(n *Node) []string {
	if s.Provider == "" || s.Cloud.Last.Fault != nil || n.Absent || n.Server.ID == "" {
		return nil
	}
	return n.Server.Names()
}

// CloudVouches reports whether the cloud accounts for all that the host could not, in its kubelet's newest doubtful request.
func (s *State) CloudVouches(n *Node) bool {
	node := n.Last().Node
	if node == nil || len(node.Unproven) == 0 {
		return false
	}
	known := s.ServerNames(n)
	return !slices.ContainsFunc(node.Unproven, func(name string) bool { return !slices.Contains(known, name) })
}

// MayHaveCertificate reports whether the node's kubelet has a pending request for no more than its own names and addresses.
func (s *State) MayHaveCertificate(n *Node) bool {
	node := n.Last().Node
	return node != nil && node.Requests > 0 || s.CloudVouches(n)
}
