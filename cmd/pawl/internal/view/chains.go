package view

import (
	"cmp"

	"github.com/pawl/pawl/events"
)

// maxChain is how many events explain a node: its latest.
const maxChain = 40

// Chains keeps, for each node, the events since it was last healthy and idle,
// each after the start of its run.
type Chains struct {
	run    events.Event
	byNode map[string]*chain
	byName map[string]string
}

type chain struct {
	links []events.Event
	state events.NodeState
	run   string
}

// settled reports whether another run begins another chain.
func (ch *chain) settled() bool { return ch.state == events.Healthy }

// Add takes the log's next event.
func (c *Chains) Add(e events.Event) {
	if c.byNode == nil {
		c.byNode, c.byName = map[string]*chain{}, map[string]string{}
	}
	switch data := e.Data.(type) {
	case events.RunStarted:
		c.run = e
	case events.RunFinished:
		for _, ch := range c.byNode {
			if ch.run == e.Run && !ch.settled() && data.Outcome != events.Done {
				ch.links = append(ch.links, e)
			}
		}
	case events.NodeMoved:
		c.link(e).state = data.To
	case events.StepRequested, events.StepRejected, events.StepAttached, events.StepFinished, events.NodeCondemned, events.NodeSpared:
		if e.Node != "" {
			c.link(e)
		}
	}
}

func (c *Chains) link(e events.Event) *chain {
	ch := cmp.Or(c.byNode[e.Node], &chain{})
	c.byNode[e.Node], c.byName[e.NodeName] = ch, e.Node
	if ch.run != e.Run {
		ch.run = e.Run
		if ch.settled() {
			ch.links = nil
		}
		if e.Run != "" {
			ch.links = append(ch.links, c.run)
		}
	}
	ch.links = append(ch.links[max(0, len(ch.links)-maxChain+1):], e)
	return ch
}

// Find returns the id of the last node to have had a name, or nothing.
func (c *Chains) Find(name string) string { return c.byName[name] }

// Of returns a node's chain, the oldest event first.
func (c *Chains) Of(id string) []events.Event {
	return append([]events.Event{}, cmp.Or(c.byNode[id], &chain{}).links...)
}

// State returns where a node's last move took it.
func (c *Chains) State(id string) events.NodeState {
	return cmp.Or(cmp.Or(c.byNode[id], &chain{}).state, events.Pending)
}
