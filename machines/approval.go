package machines

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/pawl/pawl/events"
)

// A run whose request has an approval makes the changes that its plan showed, and repairs.
// It halts on any other. Changes are compared by what they do, and not step by step, so
// that a retry or another order of the same work needs no new approval.

const (
	checkApproval = "approval"
	// maxApprovalBytes caps an approval's JSON, which must fit a message beside the manifest.
	maxApprovalBytes = 512 << 10
)

// A change is the unit of approval. Its node is empty for the cluster as a whole, and any field may be [events.Any].
type change struct {
	node string
	step events.Step
	item string
}

// An approval is the set of changes that a run may make. Nil allows all.
type approval map[change]bool

func approvalOf(work []events.Work) approval {
	a := approval{}
	for _, w := range work {
		if len(w.Nodes) == 0 {
			a[change{"", w.Step, w.Item}] = true
		}
		for _, node := range w.Nodes {
			a[change{node, w.Step, w.Item}] = true
		}
	}
	return a
}

func (a approval) add(changes ...change) {
	for _, c := range changes {
		a[c] = true
	}
}

func (a approval) coversAll(changes []change, n *node) bool {
	return !slices.ContainsFunc(changes, func(c change) bool { return !a.covers(c, n) })
}

// covers tells that a change is approved under one of its node's names.
func (a approval) covers(c change, n *node) bool {
	names := []string{""}
	if c.node != "" {
		// A plan calls a host by its address until it has answered.
		names = []string{c.node, events.Any, cmp.Or(n.host.Address, n.host.Server, c.node)}
	}
	part, _, _ := strings.Cut(c.item, "@")
	return slices.ContainsFunc(names, func(name string) bool {
		return a[change{name, c.step, c.item}] || a[change{name, c.step, part}] || a[change{name, c.step, events.Any}] || a[change{name, events.Any, events.Any}]
	})
}

// work lists an approval for a request. One that is too large for a message keeps its kinds of step, for every node.
func (a approval) work() []events.Work {
	list := a.grouped()
	if encoded, _ := json.Marshal(list); len(encoded) <= maxApprovalBytes { // plain data, which always encodes
		return list
	}
	coarse := approval{}
	for c := range a {
		if c.node != "" {
			c.node, c.item = events.Any, events.Any
		}
		coarse[c] = true
	}
	return coarse.grouped()
}

func (a approval) grouped() (list []events.Work) {
	for _, c := range slices.SortedFunc(maps.Keys(a), func(x, y change) int {
		return cmp.Or(cmp.Compare(x.step, y.step), cmp.Compare(x.item, y.item), cmp.Compare(x.node, y.node))
	}) {
		last := len(list) - 1
		switch {
		case c.node == "":
			list = append(list, events.Work{Step: c.step, Item: c.item})
		case last >= 0 && list[last].Step == c.step && list[last].Item == c.item && list[last].Nodes != nil:
			list[last].Nodes = append(list[last].Nodes, c.node)
		default:
			list = append(list, events.Work{Step: c.step, Item: c.item, Nodes: []string{c.node}})
		}
	}
	return list
}

// changesOf returns what a task makes, or leads up to. A step that is not named here is a change of its own.
func (s *State) changesOf(t task) []change {
	var name string
	if t.node != nil {
		name = t.node.name()
	}
	switch t.step {
	case events.Lock, events.Unlock, events.Fetch, events.Snapshot, events.Backup, events.NoteSettings, events.RecordIdentity:
		return nil // they change nothing in the cluster
	case events.Restart, events.RollBack, events.RenewCertificates, events.ApproveCertificate, events.RevokeTokens, events.SetMembers,
		events.UndoInit, events.UndoJoin, events.Defragment, events.DisarmAlarm:
		return nil // repair
	case events.Uncordon, events.AfterHealthy, events.Confirm, events.FinishInit, events.FinishRestore:
		return nil // they end what has begun
	case events.CreateServer, events.Prepare, events.Join:
		return []change{{node: name, step: events.Join}}
	case events.Init, events.Restore:
		return []change{{step: t.step}, {node: name, step: events.Join}} // on whichever control plane
	case events.ConfigureKubeProxy:
		return []change{{step: t.step}}
	case events.StoreSettings:
		return itemized("", t.step, replacing(s.unstored(), s.cluster.facts.Settings))
	case events.Configure:
		return itemized(name, t.step, replacing(s.outdated(t.node), t.node.facts().Settings))
	case events.Label:
		return itemized(name, t.step, t.node.facts().Node.Drift)
	}
	main := []change{{name, cmp.Or(t.operation, t.step), t.addon}}
	if parts := upgradeParts[t.operation]; parts != nil {
		live := t.node.facts().Settings
		return append(main, itemized(name, events.Configure, replacing(s.differing(parts, live), live))...)
	}
	return main
}

// replacing names each part with the settings that it has now. To replace others, which
// someone has put in force since the plan was made, is other work. A plan that cannot
// tell what a part will have names it alone.
func replacing(parts []events.Part, live events.Settings) []string {
	items := make([]string, len(parts))
	for i, part := range parts {
		items[i] = string(part) + "@" + cmp.Or(live[part], "none")
	}
	return items
}

func itemized[S ~string](node string, step events.Step, items []S) []change {
	changes := make([]change, len(items))
	for i, item := range items {
		changes[i] = change{node, step, string(item)}
	}
	return changes
}

// needsNoApproval tells that a task is repair, or follows from a consent or from what the run has done.
func (s *State) needsNoApproval(t task) bool {
	n := t.node
	switch {
	case t.step == events.StoreSettings:
		return s.run.hasTried(t.step) // one that is cut short leaves every part in doubt
	case n == nil || t.step == events.ConfigureKubeProxy || t.step == events.Init:
		return false
	case n.consent != "", n.joined:
		return true
	}
	switch t.step {
	case events.CreateServer, events.Prepare, events.Join:
		return s.returning(n)
	case events.SetAside:
		return !s.restoring() || s.run.attempts[attempt{node: n.id, step: events.Restore}].count > 0 // what its own try has left
	case events.Label, events.Identify:
		// A kubelet that is started again may register a new Node.
		if s.run.attempts[attempt{node: n.id, step: events.Restart}].count > 0 {
			return true
		}
	case events.Configure:
		return n.touched // an operation that another run began may be for other parts
	}
	return t.operation != "" && t.operation == n.operation
}

func (r *run) hasTried(step events.Step) bool {
	for key := range r.attempts {
		if key.step == step {
			return true
		}
	}
	return false
}

func (s *State) approves(t task) bool {
	return s.run.approval == nil || s.run.approval.coversAll(s.changesOf(t), t.node) || s.needsNoApproval(t)
}

// keepToPlan takes out the tasks that are not approved. Once one of those could start, the run
// finishes the nodes that it is in the middle of, and halts.
func (d *decision) keepToPlan(tasks []task) (approved []task, blockers []blocker) {
	for _, t := range tasks {
		// While its gate is shut, the evidence for a task may be out of date.
		if d.approves(t) || len(d.gate(t, d.now)) > 0 {
			approved = append(approved, t)
			continue
		}
		blockers = append(blockers, block(passing, t.node, checkApproval, "the plan did not show %s: %s", t.step, t.reason).
			fix("the cluster has changed since the plan was made: see pawl plan, and take into the manifest what is to stay"))
	}
	if blockers == nil {
		return approved, nil
	}
	if !slices.ContainsFunc(d.restless(), func(n *node) bool { return n.operation != "" && d.concerns(n) }) {
		d.end(events.Result{Outcome: events.Halted, Code: events.NotApproved, Blockers: publish(blockers)})
	}
	return slices.DeleteFunc(approved, opens), blockers
}

// unapprovedTakeover refuses a request that would end a run which began after its plan was made.
func (s *State) unapprovedTakeover(want events.Desired) []blocker {
	automatic := s.unasked > 0 || s.run.active() && s.run.goal == events.GoalBackup
	if want.Approval == nil || !s.run.active() || automatic || want.Approval.Supersedes == s.run.id || want.Approval.Supersedes == events.Any {
		return nil
	}
	return []blocker{block(conflict, nil, checkApproval, "%s started run %s after the plan was made, and this would end it", s.run.actor, s.run.id).
		fix("wait for it to end, or approve a new plan")}
}
