package machines

import (
	"fmt"
	"slices"
)

// unbalanced tells that the provider does not make up for a worker that leaves the pool.
func (s *State) unbalanced(pool string) bool {
	m := s.cloud.facts.Managed
	return m != nil && slices.Contains(m.Unbalanced, pool)
}

// shortageFix is the advice for a pool that lacks a worker. Waiting cures that only if the provider is at work on it.
func (s *State) shortageFix(pool string) string {
	if s.unbalanced(pool) {
		return fmt.Sprintf("ibmcloud ks worker-pool rebalance --cluster %s --worker-pool %s", s.cloud.facts.Managed.ID, pool)
	}
	return "wait for the provider; or, to go on without: --waive '" + checkPoolSize + ":*'"
}

// successorPromised requires that a worker which the provider deletes gets a successor. No waiver passes it.
func (s *State) successorPromised(n *node) []blocker {
	if s.cloud.facts.Managed.InPlace || !s.unbalanced(n.pool) {
		return nil
	}
	b := block(passing, nil, "pool-balance", "pool %s has automatic rebalancing off, so a replaced worker would get no successor", n.pool)
	return []blocker{inTheCloud(b.fix("%s", s.shortageFix(n.pool)))}
}
