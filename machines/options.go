package machines

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// waivable are the checks that an operator may waive, beside the manifest's own.
// Quorum, version skew, the lock and the init gate are not among them.
var waivable = []string{
	"ssh", "runtime", "kubelet", "node", "ready", "network", "static-pods", "serving-certificate", "endpoint",
	"etcd", "api-server", "controller-manager", "scheduler", "etcd-alarm", "etcd-members", "etcd-version",
	events.CheckBudget, events.CheckBarePods, events.CheckEmptyDir, checkPoolSize,
}

// ownCheck names one of the manifest's checks, so that it is never taken for one of pawl's.
func ownCheck(c desired.Check) string { return "check/" + c.Name }

// maxNameSize is that of the longest DNS name.
const maxNameSize = 253

// checkOptions says what is wrong with a run's options, if anything.
func checkOptions(want events.Desired, manifest *desired.Cluster) string {
	o := want.Options
	names := slices.Concat(o.Prune, o.Replace, o.Only, o.Lost)
	known := slices.Clone(waivable)
	for _, check := range manifest.Rollout.Checks {
		known = append(known, ownCheck(check))
	}
	for _, w := range o.Waivers {
		if !slices.Contains(known, w.Check) {
			return fmt.Sprintf("the check %.40q cannot be waived; these can: %s", w.Check, strings.Join(known, ", "))
		}
		names = append(names, w.Node)
	}
	switch {
	case len(names) > maxNamed || len(o.Reason) > maxNamed:
		return fmt.Sprintf("a run may name %d nodes, and give a reason of as many bytes", maxNamed)
	case slices.ContainsFunc(names, func(name string) bool { return name == "" || len(name) > maxNameSize }):
		return "a node's name is empty, or too long to be one"
	case len(o.Waivers) > 0 && strings.TrimSpace(o.Reason) == "":
		return "a waiver needs a reason"
	case o.StopAfter < 0:
		return "the time to stop after must not be negative"
	case want.Goal == events.GoalReset && (len(names) > 0 || o.StopAfter != 0):
		return "a reset is of the whole cluster, and takes no options"
	case manifest.Cloud.Managed() && (cmp.Or(want.Goal, events.GoalApply) != events.GoalApply || len(o.Prune)+len(o.Replace) > 0):
		return "pawl only updates a cluster that its provider runs: it never resets, reboots, prunes or replaces there, and has no way to its etcd or keys"
	case cmp.Or(want.Goal, events.GoalApply) != events.GoalApply && len(o.Prune)+len(o.Replace) > 0:
		return "a " + string(want.Goal) + " removes no node"
	case want.Goal == events.GoalBackup && o.Backup == nil && manifest.Backup == nil:
		return "a backup needs a place to go, and a recipient"
	case o.Backup.Validate() != nil:
		return o.Backup.Validate().Error()
	case want.Goal == events.GoalRestore:
		return checkOrigin(o)
	case o.Origin != nil || len(o.Lost) > 0:
		return "only a restore takes an origin, or nodes that are lost"
	}
	return ""
}

func checkOrigin(o events.Options) string {
	switch origin := cmp.Or(o.Origin, &events.Origin{}); {
	case (origin.Archive == "") == (origin.Member == "") || (origin.Archive == "") != (origin.Identity == ""):
		return "a restore needs either an archive and the identity that opens it, or a member"
	case max(len(origin.Archive), len(origin.Identity), len(origin.Member)) > maxNamed:
		return fmt.Sprintf("the names of a restore's origin may have %d bytes each", maxNamed)
	case strings.Contains(strings.ToUpper(origin.Identity), "AGE-SECRET-KEY-") || strings.Contains(origin.Identity, "PRIVATE KEY"):
		return "the identity must be the name of a secret, and not the key itself, which would be logged"
	case len(o.Only) > 0:
		return "a restore is of the whole cluster"
	}
	return ""
}

// unknownNames refuses options that name a node which is not there.
func (s *State) unknownNames() []blocker {
	names := slices.Clone(s.run.options.Only)
	for _, w := range s.run.options.Waivers {
		names = append(names, w.Node)
	}
	var found []blocker
	for _, name := range names {
		general := slices.Contains([]string{events.OnlyRepair, events.OnlyControlPlane, events.Any, "cluster"}, name)
		if !general && !slices.ContainsFunc(s.nodes, func(n *node) bool { return n.is(name) }) {
			found = append(found, block(conflict, nil, "node", "there is no node %q", name).fix("use a name that pawl status shows"))
		}
	}
	return found
}

// selected tells that the run may do more than repair on a node.
func (s *State) selected(n *node) bool { return n.selectedBy(s.run.options.Only) }

func (n *node) selectedBy(only []string) bool {
	return len(only) == 0 || n.among(only) || n.isPlane() && slices.Contains(only, events.OnlyControlPlane)
}

// concerns tells that the run repairs a node, and waits for it to be healthy.
func (s *State) concerns(n *node) bool {
	return s.selected(n) || slices.Contains(s.run.options.Only, events.OnlyRepair) && (n.member() || s.wanted(n) || n.state == events.Partial)
}

// wanted tells that the run is to join a blank host. For one that was in the
// cluster before, that is repair.
func (s *State) wanted(n *node) bool {
	return s.run.goal == events.GoalApply && (s.selected(n) || slices.Contains(s.run.options.Only, events.OnlyRepair) && s.returning(n))
}

func (s *State) returning(n *node) bool { return n.successor || slices.Contains(s.census, n.name()) }

// changesCluster tells that the run may change what belongs to no one node.
func (s *State) changesCluster() bool {
	return s.run.asked == events.GoalApply && !slices.Equal(s.run.options.Only, []string{events.OnlyRepair})
}

// appliesAll tells that the run is to bring the whole of the manifest.
func (s *State) appliesAll() bool {
	return s.run.asked == events.GoalApply && len(s.run.options.Only) == 0
}

// planesOnly tells that the run has nothing to do with workers.
func (s *State) planesOnly() bool {
	return s.run != nil && (s.run.goal == events.GoalBackup || s.run.goal == events.GoalRenew)
}

// waived tells that the run ignores a check on a node, or on the cluster if n is nil.
func (s *State) waived(check string, n *node) bool {
	return slices.ContainsFunc(s.run.options.Waivers, func(w events.Waiver) bool {
		return w.Check == check && (w.Node == events.Any || n == nil && w.Node == "cluster" || n != nil && n.is(w.Node))
	})
}

func (s *State) unwaived(blockers []blocker) []blocker {
	var kept []blocker
	for _, b := range blockers {
		if b.kind == unseen || !s.waived(b.Check, b.node) {
			kept = append(kept, b)
		}
	}
	return kept
}
