package facts

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/pawl/pawl/events"
)

// Work is the unit of approval. It says what is done and not by which steps, so that a retry or
// another order needs no new approval. Node is empty for the cluster, and any field may be [events.Any].
type Work struct {
	Node string
	Step events.Step
	Item string
}

// An Approval is the work that a plan showed. Nil allows all.
type Approval map[Work]bool

func approvalOf(list []events.Work) Approval {
	a := Approval{}
	for _, w := range list {
		if len(w.Nodes) == 0 {
			a.Add(Work{"", w.Step, w.Item})
		}
		for _, node := range w.Nodes {
			a.Add(Work{node, w.Step, w.Item})
		}
	}
	return a
}

// Add approves some work.
func (a Approval) Add(work ...Work) {
	for _, w := range work {
		a[w] = true
	}
}

// Covers reports whether all of some work is approved, under one of its node's names.
func (a Approval) Covers(work []Work, n *Node) bool {
	return a == nil || !slices.ContainsFunc(work, func(w Work) bool {
		names := []string{""}
		if w.Node != "" {
			// A plan calls a host by its address until it has answered.
			names = []string{w.Node, events.Any, cmp.Or(n.Host.Address, n.Host.Server, w.Node)}
		}
		part, _, _ := strings.Cut(w.Item, "@")
		return !slices.ContainsFunc(names, func(name string) bool {
			return a[Work{name, w.Step, w.Item}] || a[Work{name, w.Step, part}] || a[Work{name, w.Step, events.Any}] || a[Work{name, events.Any, events.Any}]
		})
	})
}

// maxApprovalBytes caps an approval's JSON, which must fit a message beside the manifest.
const maxApprovalBytes = 512 << 10

// List is the approval as a request carries it. One that is too large keeps its kinds of step, for every node.
func (a Approval) List() []events.Work {
	list := a.grouped()
	if encoded, _ := json.Marshal(list); len(encoded) <= maxApprovalBytes { // plain data, which always encodes
		return list
	}
	coarse := Approval{}
	for w := range a {
		if w.Node != "" {
			w.Node, w.Item = events.Any, events.Any
		}
		coarse.Add(w)
	}
	return coarse.grouped()
}

func (a Approval) grouped() (list []events.Work) {
	for _, w := range slices.SortedFunc(maps.Keys(a), func(x, y Work) int {
		return cmp.Or(cmp.Compare(x.Step, y.Step), cmp.Compare(x.Item, y.Item), cmp.Compare(x.Node, y.Node))
	}) {
		switch last := len(list) - 1; {
		case w.Node == "":
			list = append(list, events.Work{Step: w.Step, Item: w.Item})
		case last >= 0 && list[last].Step == w.Step && list[last].Item == w.Item && list[last].Nodes != nil:
			list[last].Nodes = append(list[last].Nodes, w.Node)
		default:
			list = append(list, events.Work{Step: w.Step, Item: w.Item, Nodes: []string{w.Node}})
		}
	}
	return list
}
