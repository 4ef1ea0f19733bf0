package events

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pawl/pawl/events/desired"
)

const (
	// MaxNamed caps each list of nodes or waivers in a run's options, and the bytes of a reason.
	MaxNamed = 1000
	// maxNameSize is that of the longest DNS name.
	maxNameSize = 253
)

var goals = []Goal{GoalApply, GoalReset, GoalReboot, GoalBackup, GoalRestore, GoalRenew, GoalRotate, GoalPatch, GoalMaintain, GoalEndMaintenance}

// waivable are the checks that an operator may waive, beside the manifest's own.
// Quorum, version skew, the lock and the proof that there is no cluster are not among them.
var waivable = []string{
	"ssh", "runtime", "kubelet", "node", "ready", "network", "static-pods", "serving-certificate", "endpoint",
	"etcd", "api-server", "controller-manager", "scheduler", "etcd-alarm", "etcd-members", CheckEtcdVersion, CheckPorts, CheckDNS,
	CheckBudget, CheckBarePods, CheckEmptyDir, CheckPoolSize, CheckSettings, CheckRemovedAPI, CheckWebhook, CheckForesight, CheckOldKeys, CheckUnlisted, CheckMaintenance, CheckMachines,
	CheckWindow,
}

// CheckWindow is that one of the manifest's maintenance windows is open.
const CheckWindow = "window"

// CheckPoolSize is that a provider's pool has all its workers, but for those that the run is replacing.
const CheckPoolSize = "pool-size"

// CheckEtcdVersion is that every member of etcd is new enough for etcd's next minor version.
const CheckEtcdVersion = "etcd-version"

// CheckName names one of the manifest's checks, so that it is never taken for one of pawl's.
func CheckName(c desired.Check) string { return "check/" + c.Name }

// Parse returns the manifest of a request that was sent to a cluster, or what is wrong with either.
func (d Desired) Parse(cluster string) (*desired.Cluster, desired.Problems) {
	refuse := func(path, format string, args ...any) (*desired.Cluster, desired.Problems) {
		return nil, desired.Problems{{Path: path, Message: fmt.Sprintf(format, args...)}}
	}
	switch {
	case d.Manifest == "" && d.Digest != "":
		return refuse("", "no manifest with that digest is in the cluster's object store")
	case d.Goal != "" && !slices.Contains(goals, d.Goal):
		return refuse("", "the goal must be one of %s", strings.ReplaceAll(strings.Trim(fmt.Sprint(goals), "[]"), " ", ", "))
	case d.Timeout < 0:
		return refuse("", "the timeout must not be negative")
	}
	manifest, err := desired.Parse([]byte(d.Manifest))
	var problems desired.Problems
	switch {
	case errors.As(err, &problems):
		return nil, problems
	case err != nil:
		return refuse("", "%v", err)
	case manifest.Name != cluster:
		return refuse("name", "it is %q, but the manifest was sent to cluster %q", manifest.Name, cluster)
	}
	// Its values and params may be secret, so it must not get as far as the log.
	if i := slices.IndexFunc(manifest.Addons, func(a desired.Addon) bool { return !a.Packed() }); i >= 0 {
		return refuse(fmt.Sprintf("addons[%d]", i), "names files or a chart, and a service opens neither: send the manifest with pawl apply --nats, or give the add-on as objects")
	}
	if problem := d.check(cmp.Or(d.Goal, GoalApply), manifest); problem != "" {
		return refuse("", "%s", problem)
	}
	return manifest, nil
}

// check says what is wrong with a run's options, if anything.
func (o Options) check(goal Goal, manifest *desired.Cluster) string {
	names, known := slices.Concat(o.Prune, o.Replace, o.Only, o.Lost), slices.Clone(waivable)
	for _, check := range manifest.Rollout.Checks {
		known = append(known, CheckName(check))
	}
	for _, w := range o.Waivers {
		if !slices.Contains(known, w.Check) {
			return fmt.Sprintf("the check %.40q cannot be waived; these can: %s", w.Check, strings.Join(known, ", "))
		}
		names = append(names, w.Node)
	}
	switch removes := len(o.Prune)+len(o.Replace) > 0; {
	case len(names) > MaxNamed || len(o.Reason) > MaxNamed:
		return fmt.Sprintf("a run may name %d nodes, and give a reason of as many bytes", MaxNamed)
	case slices.ContainsFunc(names, func(name string) bool { return name == "" || len(name) > maxNameSize }):
		return "a node's name is empty, or too long to be one"
	case len(o.Waivers) > 0 && strings.TrimSpace(o.Reason) == "":
		return "a waiver needs a reason"
	case o.StopAfter < 0:
		return "the time to stop after must not be negative"
	case goal == GoalReset && (len(names) > 0 || o.StopAfter != 0):
		return "a reset is of the whole cluster, and takes no options"
	case manifest.Cloud.Managed() && (goal != GoalApply || removes):
		return "pawl only updates a cluster that its provider runs: it never resets, reboots, prunes or replaces there, and has no way to its etcd or keys"
	case len(o.Only) > 0 && slices.ContainsFunc(o.Replace, func(name string) bool { return strings.HasPrefix(name, PoolPrefix) }):
		return "a pool is replaced as a whole: to take some of its servers only, name those in --replace"
	case (o.CreateMachineDeployments || o.UpgradeMachineDeployments) && (goal != GoalApply || len(o.Only) > 0 || manifest.Cloud.Managed()):
		return "MachineDeployments are created and upgraded only by an apply with no --only, of a cluster that pawl logs in to"
	case goal != GoalApply && removes:
		return "a " + string(goal) + " removes no node"
	case (goal == GoalMaintain || goal == GoalEndMaintenance) && (len(o.Only) == 0 || slices.Contains(o.Only, OnlyRepair) || slices.Contains(o.Only, OnlyControlPlane)):
		return "maintenance is of the nodes that are named"
	case o.Remove != nil && (goal != GoalReset || manifest.Cloud.Provider() == ""):
		return "only the reset of a cluster whose manifest has a cloud section removes load balancers and volumes: elsewhere, delete their Services and claims with kubectl first"
	case slices.ContainsFunc(o.Remove, func(k LeftoverKind) bool { return k != LoadBalancers && k != Volumes }):
		return "a reset can remove the kinds load-balancer and volume"
	case goal == GoalMaintain && strings.TrimSpace(o.Reason) == "":
		return "maintenance needs a reason"
	case goal == GoalBackup && o.Backup == nil && manifest.Backup == nil:
		return "a backup needs a place to go, and a recipient"
	case o.Backup.Validate() != nil:
		return o.Backup.Validate().Error()
	case goal != GoalRotate && (o.Keys != "" || o.Until != "" || o.RestartPods):
		return "only a rotation takes keys, a last pass, or leave to restart pods"
	case goal == GoalRestore:
		return o.checkOrigin()
	case o.Origin != nil || len(o.Lost)+len(o.OldKeys) > 0:
		return "only a restore takes an origin, nodes that are lost, or old keys"
	case goal == GoalRotate:
		return o.checkRotation(manifest)
	}
	return ""
}

func (o Options) checkRotation(manifest *desired.Cluster) string {
	switch {
	case !slices.Contains(AllKeys, o.Keys):
		return fmt.Sprintf("the keys to rotate must be one of %v", AllKeys)
	case o.Until != "" && !slices.Contains(Passes, o.Until):
		return fmt.Sprintf("the last pass must be one of %v", Passes)
	case len(o.Only) > 0:
		return "a rotation is of the whole cluster"
	case o.Keys == KeysEncryption && o.RestartPods:
		return "no pod has the encryption key, so none is restarted"
	case o.Keys == KeysEncryption && SecretsOf(manifest).Encryption != "":
		return "the manifest's encryption.configuration names the keys, and would no longer match: write encryption: true, which keeps them, and rotate again"
	}
	return ""
}

func (o Options) checkOrigin() string {
	switch origin := cmp.Or(o.Origin, &Origin{}); {
	case (origin.Archive == "") == (origin.Member == "") || (origin.Archive == "") != (origin.Identity == ""):
		return "a restore needs either an archive and the identity that opens it, or a member"
	case max(len(origin.Archive), len(origin.Identity), len(origin.Member)) > MaxNamed:
		return fmt.Sprintf("the names of a restore's origin may have %d bytes each", MaxNamed)
	case strings.Contains(strings.ToUpper(origin.Identity), "AGE-SECRET-KEY-") || strings.Contains(origin.Identity, "PRIVATE KEY"):
		return "the identity must be the name of a secret, and not the key itself, which would be logged"
	case len(o.OldKeys) > len(AllKeys) || slices.ContainsFunc(o.OldKeys, func(k Keys) bool { return !slices.Contains(AllKeys, k) }):
		return fmt.Sprintf("the old keys must be among %v", AllKeys)
	case len(o.Only) > 0:
		return "a restore is of the whole cluster"
	}
	return ""
}

// Refuse returns the record of the request's refusal.
func (d Desired) Refuse(problems desired.Problems) DesiredRefused {
	return DesiredRefused{Digest: cmp.Or(d.Digest, fmt.Sprintf("%x", sha256.Sum256([]byte(d.Manifest)))), Problems: problems, Actor: d.Actor}
}

// RefuseFor is [Desired.Refuse] for what would have stopped its run.
func (d Desired) RefuseFor(result Result) DesiredRefused {
	refused := d.Refuse(result.Problems())
	if result.Code == NotApproved {
		refused.Code = result.Code
	}
	return refused
}

// Problems words the result's blockers as those of a manifest.
func (r Result) Problems() (problems desired.Problems) {
	for _, b := range r.Blockers {
		problems = append(problems, desired.Problem{Path: strings.TrimPrefix(b.Node+": "+b.Check, ": "), Message: b.Saw + "; " + b.Fix})
	}
	return problems
}
