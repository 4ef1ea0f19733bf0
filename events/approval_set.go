package events

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// A WorkItem is [Work] on one node, or on the cluster if Node is empty.
type WorkItem struct {
	Node string
	Step Step
	Item string
}

// A WorkSet is the work of an [Approval], for looking up. Nil allows all.
type WorkSet map[WorkItem]bool

// WorkSetOf returns the set of a list.
func WorkSetOf(list []Work) WorkSet {
	set := WorkSet{}
	for _, w := range list {
		if len(w.Nodes) == 0 {
			set.Add(WorkItem{"", w.Step, w.Item})
		}
		for _, node := range w.Nodes {
			set.Add(WorkItem{node, w.Step, w.Item})
		}
	}
	return set
}

// Add approves some work.
func (set WorkSet) Add(work ...WorkItem) {
	for _, w := range work {
		set[w] = true
	}
}

// Covers reports whether all of some work on one node is approved. A plan calls a host by its address until it has answered.
func (set WorkSet) Covers(work []WorkItem, address string) bool {
	return set == nil || !slices.ContainsFunc(work, func(w WorkItem) bool {
		names := []string{""}
		if w.Node != "" {
			names = []string{w.Node, Any, cmp.Or(address, w.Node)}
		}
		part, _, _ := strings.Cut(w.Item, "@")
		return !slices.ContainsFunc(names, func(name string) bool {
			return set[WorkItem{name, w.Step, w.Item}] || set[WorkItem{name, w.Step, part}] || set[WorkItem{name, w.Step, Any}] || set[WorkItem{name, Any, Any}]
		})
	})
}

// maxApprovalBytes caps an approval's JSON, which must fit a message beside the manifest.
const maxApprovalBytes = 512 << 10

// List is the set as a request carries it. One that is too large keeps its kinds of step, for every node.
func (set WorkSet) List() []Work {
	list := set.grouped()
	if encoded, _ := json.Marshal(list); len(encoded) <= maxApprovalBytes { // plain data, which always encodes
		return list
	}
	coarse := WorkSet{}
	for w := range set {
		if w.Node != "" {
			w.Node, w.Item = Any, Any
		}
		coarse.Add(w)
	}
	return coarse.grouped()
}

func (set WorkSet) grouped() (list []Work) {
	for _, w := range slices.SortedFunc(maps.Keys(set), func(x, y WorkItem) int {
		return cmp.Or(cmp.Compare(x.Step, y.Step), cmp.Compare(x.Item, y.Item), cmp.Compare(x.Node, y.Node))
	}) {
		switch last := len(list) - 1; {
		case w.Node == "":
			list = append(list, Work{Step: w.Step, Item: w.Item})
		case last >= 0 && list[last].Step == w.Step && list[last].Item == w.Item && list[last].Nodes != nil:
			list[last].Nodes = append(list[last].Nodes, w.Node)
		default:
			list = append(list, Work{Step: w.Step, Item: w.Item, Nodes: []string{w.Node}})
		}
	}
	return list
}

// SettingsWork names each part with the settings that it has now. To replace others, which
// someone has put in force since the plan was made, is other work.
func SettingsWork(node string, step Step, parts []Part, live Settings) (work []WorkItem) {
	for _, part := range parts {
		work = append(work, WorkItem{node, step, string(part) + "@" + cmp.Or(live[part], "none")})
	}
	return work
}
