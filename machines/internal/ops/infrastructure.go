package ops

import (
	"slices"
	"strings"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines/internal/facts"
)

// setUpCloud leaves what follows from a server to the step that is making or deleting it.
func setUpCloud(p *plan) {
	switch {
	case !p.SetUpDue() || p.AnyInFlight(events.SetUpCloud, events.CreateServer, events.DeleteServer):
	case !p.Cloud.Fresh():
		p.wait(facts.AwaitingCloud())
	default:
		p.first(do(events.SetUpCloud, nil, "%s", p.Cloud.Last.Infrastructure.Summary()))
	}
}

// markLeftovers holds back the rest of a reset.
func markLeftovers(p *plan) {
	if found := p.Unmarked(); found != nil {
		if p.closed = true; !p.AnyInFlight(events.MarkLeftovers) {
			p.first(do(events.MarkLeftovers, nil, "mark as this cluster's what its controllers have made: %s", events.NameLeftovers(found)))
		}
	}
}

// tearDownCloud comes last, so that no controller is left to make anything again.
func tearDownCloud(p *plan) {
	if !p.Resetting() || !p.quiet() || slices.ContainsFunc(p.InScope(), func(n *facts.Node) bool { return !n.Fresh() || NeedsReset(p.State, n) }) {
		return
	}
	if fault := p.Cloud.Last.Unlisted; fault != nil && p.Run.Options.Remove != nil {
		p.wait(facts.Block(facts.Temporary, nil, "leftovers", "%s", fault.Message).Fix("%s", fault.Fix).InCloud())
		return
	}
	var deletions []string
	if doomed := facts.Filter(p.Cloud.Last.Leftovers, p.Run.Options.Removes); doomed != nil {
		deletions = append(deletions, "delete "+events.NameLeftovers(doomed))
	}
	if own := p.Cloud.Last.Infrastructure; own.Changes != nil {
		deletions = append(deletions, own.Summary())
	}
	if deletions != nil {
		p.first(do(events.TearDownCloud, nil, "%s", strings.Join(deletions, ", ")))
	}
}

// awaitRolls keeps upgrades and the like from servers that are about to go.
func awaitRolls(p *plan) {
	if p.PoolsToRoll() != nil {
		p.rolling = p.rolling || slices.ContainsFunc(p.Listed(), func(n *facts.Node) bool { return p.ToRoll(n) || p.IsSpare(n) })
	}
}
