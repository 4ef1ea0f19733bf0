package ops

import (
	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/machines/internal/drift"
	"github.com/pawl/pawl/machines/internal/facts"
	"github.com/pawl/pawl/machines/internal/steps"
)

// Left is what the manifest still asks of a node, or of the cluster if n is nil, whether or not its turn has come.
func Left(s *facts.State, n *facts.Node) (tasks []steps.Task) {
	add := func(needed bool, step events.Step) {
		if needed {
			tasks = append(tasks, steps.Task{Step: step, Node: n})
		}
	}
	switch {
	case n == nil && (s.Managed || !s.ChangesCluster()):
	case n == nil && len(s.Voters()) == 0:
		return []steps.Task{{Step: events.Any, Addon: events.Any}} // there is a whole cluster to build
	case n == nil:
		add(!drift.NetworkSettled(s), events.InstallNetwork)
		add(s.Manifest.Cloud.Controller == desired.InstallController, events.InstallController)
		add(!drift.SettingsStored(s), events.StoreSettings)
		add(drift.KubeProxyDiffers(s), events.ConfigureKubeProxy)
		add(s.Manifest.Encryption != nil && s.Cluster.Last.Settings[events.PartEncryption] != drift.Rewritten, events.RewriteSecrets)
		return append(tasks, addonTasks(s)...)
	case s.Resetting():
		add(n.Pool != "", events.DeleteServer)
		add(n.Pool == "", events.Reset)
	case s.Managed:
		add(s.Outdated(n) && s.Selected(n) && n.IsPlane(), events.UpdateMaster)
		add(s.Outdated(n) && s.Selected(n) && !n.IsPlane(), events.ReplaceWorker)
	case !n.Member() && s.ToJoin(n):
		add(true, events.Join)
	default:
		tasks = Remaining(s, n)
		add(label(&plan{State: s}, n) != nil, events.Label)
	}
	return tasks
}
