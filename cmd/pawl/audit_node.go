package main

import (
	"slices"
	"strings"

	"github.com/pawl/pawl/cmd/pawl/internal/exit"
	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/stream"
	"github.com/pawl/pawl/machines"
)

// aliases are all the ids and names that --node has ever meant.
type aliases struct{ ids, names map[string]bool }

func (au *audit) findNode() (aliases, error) {
	name := strings.ToLower(au.node)
	found := aliases{map[string]bool{}, map[string]bool{name: true}}
	if name == "" {
		return found, nil
	}
	state := machines.New(au.cluster)
	_, err := au.replay(func(r stream.Record) {
		// An archived log has its nodes from a snapshot, and no longer their declarations.
		state.Apply(r.Event)
		if _, ok := r.Data.(events.SnapshotPart); ok {
			for _, n := range state.Status().Nodes {
				if slices.Contains([]string{n.ID, n.Name, n.Address}, name) {
					found.ids[n.ID], found.names[n.Name] = true, true
				}
			}
		}
		if r.NodeName == name || found.ids[r.Node] {
			found.ids[r.Node], found.names[r.NodeName] = true, true
		}
		if declared, ok := r.Data.(events.NodesDeclared); ok {
			for _, n := range declared.Nodes {
				if slices.Contains([]string{n.ID, n.Host.Name, n.Host.Address, n.Host.PrivateAddress}, name) {
					found.ids[n.ID], found.names[events.Target{Host: n.Host}.Name()] = true, true
				}
			}
		}
	})
	if len(found.ids) > 0 {
		return found, nil // damage is reported where the history reaches it
	}
	if err == nil {
		err = exit.BadInput("the log of %s has no node %q", au.cluster, au.node)
	}
	return found, err
}

// isIn reports whether an event is about the node, or names it as what holds a run up.
func (a aliases) isIn(e events.Event) bool {
	var blockers []events.Blocker
	switch data := e.Data.(type) {
	case events.RunBlocked:
		blockers = data.Blockers
	case events.RunFinished:
		blockers = data.Blockers
	}
	aboutNode := a.ids[e.Node] || e.NodeName != "" && a.names[e.NodeName]
	return aboutNode || slices.ContainsFunc(blockers, func(b events.Blocker) bool { return b.Node != "" && a.names[b.Node] })
}
