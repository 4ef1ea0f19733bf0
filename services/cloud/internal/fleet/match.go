package fleet

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/pawl/pawl/events"
)

// match finds the server of each host. It returns node names by server id and, for each node
// with no server, the reason.
func match(hosts []events.Sought, servers []Server) (nodes, unmatched map[string]string) {
	nodes, unmatched = map[string]string{}, map[string]string{}
	claims := map[string][]string{}
	for _, host := range hosts {
		switch found := Candidates(host, servers); {
		case len(found) == 1:
			claims[found[0].ID] = append(claims[found[0].ID], host.Node)
		case host.Server != "":
			unmatched[host.Node] = "the project has no server with the id " + host.Server
		case len(found) == 0:
			unmatched[host.Node] = "no server has the address " + strings.Join(host.Addresses, " or ")
		default:
			unmatched[host.Node] = fmt.Sprintf("the servers %s all have the address %s", ids(found), strings.Join(host.Addresses, " or "))
		}
	}
	for id, claimants := range claims {
		if len(claimants) == 1 {
			nodes[id] = claimants[0]
			continue
		}
		for _, node := range claimants {
			unmatched[node] = fmt.Sprintf("%d hosts match the same server, %s", len(claimants), id)
		}
	}
	return nodes, unmatched
}

// Candidates returns the servers that fit a host best.
func Candidates(host events.Sought, servers []Server) (found []Server) {
	if host.Server != "" {
		if i := slices.IndexFunc(servers, func(s Server) bool { return strings.EqualFold(s.ID, host.Server) }); i >= 0 {
			found = append(found, servers[i])
		}
		return found
	}
	var addrs []netip.Addr
	for _, text := range host.Addresses {
		if addr, err := netip.ParseAddr(text); err == nil && !slices.Contains(addrs, addr.Unmap()) {
			addrs = append(addrs, addr.Unmap())
		}
	}
	best := 1
	for _, s := range servers {
		switch score := s.matchScore(addrs); {
		case score > best:
			best, found = score, []Server{s}
		case score == best:
			found = append(found, s)
		}
	}
	return found
}

// matchScore rates how well a server matches some addresses. Private addresses repeat across
// networks, so those outside the manifest's network count for less.
func (s Server) matchScore(addrs []netip.Addr) (score int) {
	for _, addr := range addrs {
		switch {
		case !slices.ContainsFunc(s.Addresses, func(p netip.Prefix) bool { return p.Contains(addr) }):
		case addr.IsPrivate() && addr.String() != s.PrivateAddress && addr.String() != s.Address:
			score++
		default:
			score += 2
		}
	}
	return score
}
