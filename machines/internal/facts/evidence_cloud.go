package facts

import (
	"slices"
	"time"

	"github.com/pawl/pawl/events"
)

// listingLag is how long a cloud may take to list a new server.
const listingLag = time.Minute

// Cloud is nil if the cloud has given a complete answer lately, and since a step last changed the host's server.
func (e *Evidence) Cloud(h Host) Blockers {
	since := e.s.Run.Started.Sequence
	if h.n != nil {
		since = max(since, h.n.serverStaleAfter)
	}
	if !e.s.Cloud.currentAfter(since, e.now) {
		return AwaitingCloud()
	}
	return e.s.CloudFault()
}

// ServerMayExist is nil if the node has never had a server, and the cloud has none of its name.
func (h Host) ServerMayExist() Blockers {
	s := h.e.s
	return h.after(h.e.Cloud(h), func(n *Node) Blockers {
		if s.Cloud.AsOf.Time.Before(n.CreateDoubted.Add(listingLag)) {
			return h.Block(Temporary, "server", "its create may have gone through, and the cloud does not list it yet").Fix("wait").InCloud()
		}
		for _, server := range s.Cloud.Last.Servers {
			if server.Pool != "" && server.Name == n.Host.Name && !s.Deleted[server.ID] {
				return h.Block(Temporary, "server", "server %s has its name, and is %s", server.ID, server.Status).
					Fix("wait for it to go; of several with one name, delete all but one in the cloud").InCloud()
			}
		}
		if !s.LacksServer(n) {
			return h.Block(Temporary, "server", "it has had a server, and gets no other without consent").Fix("--replace %s", h.Name).InCloud()
		}
		return nil
	})
}

// ServerDenied is nil unless the cloud lacks the node's server while its host answers. Deleting it would only seem to work.
func (h Host) ServerDenied() Blockers {
	n, s := h.n, h.e.s
	shown := slices.ContainsFunc(s.Cloud.Last.Servers, func(server events.Server) bool { return server.ID == n.Server.ID })
	if !n.Absent || shown || n.Server.ID == "" || !n.Answers() || s.Foreign(n, s.CA) != nil {
		return nil
	}
	denied := h.Block(Temporary, "server", "the cloud has no server %s, and yet its host answers", n.Server.ID).
		Fix("check that the credentials are for its project and region")
	return append(slices.Clone(denied), denied.InCloud()...) // either may have changed
}

// ServerIsAnothers is nil unless the node's server has turned out to be another node's.
func (h Host) ServerIsAnothers() Blockers {
	if name := h.e.s.alias(h.n); name != "" {
		return h.Block(Unfit, "server", "server %s is the cluster's node %s", h.n.Server.ID, name).
			Fix("in the cloud, give it that name again, and the same in its pawl-name mark")
	}
	return nil
}

// ServerUnknown is nil if the cloud shows which server the host is.
func (h Host) ServerUnknown() Blockers {
	return h.after(h.e.Cloud(h), func(n *Node) Blockers {
		if n.Absent && n.Answers() {
			return h.Block(Temporary, "server", "%s", h.e.s.ServerNews(n)).Fix("wait for the cloud to show it again").InCloud()
		}
		return h.e.s.Unmatched(n, Temporary)
	})
}

// MayBeReaped reports whether a first cloud controller would have to find its server by guessing.
func (h Host) MayBeReaped() bool {
	return h.e.s.Cluster.Last.Settings[events.PartCloudController] == "" && h.e.s.MayLackID(h.n)
}

// UnknownToCluster is [State.UnknownToCluster].
func (h Host) UnknownToCluster() bool {
	return h.n.Fresh() && h.e.s.ClusterSurveyed() && h.e.s.UnknownToCluster(h.n)
}

// ProviderBusy is nil if the provider shows a managed node, and has no work on it under way.
func (h Host) ProviderBusy() Blockers {
	if h.Unseen() == nil && h.n.AtRest() {
		return nil
	}
	return h.Health()
}

// HasPods reports whether it may run any. A provider's worker that never got a Node does not.
func (h Host) HasPods() bool { return !h.e.Managed || h.n.Worker.Name != "" }

// NoSuccessor is nil if a managed worker that its provider deletes gets a successor.
func (h Host) NoSuccessor() Blockers {
	s := h.e.s
	if !s.unbalanced(h.n.Pool) || s.Cloud.Last.Managed.InPlace {
		return nil
	}
	return Block(Temporary, nil, "pool-balance", "pool %s has automatic rebalancing off, so a replaced worker would get no successor", h.n.Pool).
		Fix("%s", s.shortageFix(h.n.Pool)).InCloud()
}
