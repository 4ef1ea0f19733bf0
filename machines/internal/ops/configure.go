package ops

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines/internal/drift"
	"github.com/pawl/pawl/machines/internal/facts"
	"github.com/pawl/pawl/machines/internal/steps"
)

var configure = &rollout{
	name: events.Configure, pace: planesThenCanary, stages: []stage{putInForce}, windUp: verifyAndConfirm,
	needed: func(s *facts.State, n *facts.Node) bool {
		return s.Run.Asked == events.GoalApply && s.Selected(n) && len(drift.Outdated(s, n)) > 0 && !s.Expelled(n)
	},
}

func putInForce(t turn) *steps.Task {
	parts := drift.Outdated(t.State, t.n)
	if !slices.ContainsFunc(parts, func(part events.Part) bool { return t.SettingsOf(t.n)[part] != "" }) {
		return t.do(events.Configure, "take back an earlier manifest's settings for %s", facts.Commas(parts))
	}
	return t.do(events.Configure, "%s", reasonFor(parts, &t.n.Compared, "new settings for %s"))
}

// reasonFor says which parts get new settings, in the words of a format, and in which an edit is undone.
func reasonFor(parts []events.Part, compared *facts.Comparisons, format string) string {
	var reasons []string
	edited := drift.Edited(parts, compared)
	if changed := facts.Filter(parts, func(part events.Part) bool { return !slices.Contains(edited, part) }); changed != nil {
		reasons = append(reasons, fmt.Sprintf(format, facts.Commas(changed)))
	}
	if edited != nil {
		reasons = append(reasons, undoEdit+facts.Commas(edited))
	}
	return strings.Join(reasons, "; ")
}

const undoEdit = "undo a hand edit of "

func storeSettings(p *plan) *steps.Task {
	return p.onPlane(!drift.SettingsStored(p.State), events.StoreSettings, reasonFor(drift.Unstored(p.State), &p.Run.Compared, "store the settings of %s in the cluster"))
}

func restoreFiles(p *plan, n *facts.Node) *steps.Task {
	altered := n.Last().Altered
	return do(events.RestoreFiles, n, undoEdit+"%s", facts.Commas(altered)).If(len(altered) > 0 && p.ChangesCluster() && p.Selected(n))
}

// awaitSettings keeps a run from being done while an edit lasts that no step will undo.
func awaitSettings(p *plan) {
	report := func(n *facts.Node, compared *facts.Comparisons) {
		for _, d := range compared.Lasting() {
			var paths []string
			for _, c := range d.Changes[:min(len(d.Changes), 3)] {
				paths = append(paths, c.Path)
			}
			p.wait(facts.Block(facts.Temporary, n, events.CheckSettings, "%s is not as the manifest sets it: %s", d.Of, facts.Commas(paths)).
				Fix("%s", cmp.Or(d.Manual, "pawl has put it back once: find out what changes it, or take it out of the manifest")))
		}
	}
	if p.AppliesAll() {
		report(nil, &p.Run.Compared)
		for _, n := range facts.Filter(p.Listed(), p.Selected) {
			report(n, &n.Compared)
		}
	}
}

// configureKubeProxy waits for an upgrade to end, since kubeadm also sets kube-proxy's version,
// and for new nodes, whose addresses may be among its settings.
func configureKubeProxy(p *plan) *steps.Task {
	upgrading := func(n *facts.Node) bool { return n.InTurn() || drift.PlaneBehind(p.State, n) }
	due := p.AppliesAll() && drift.KubeProxyDiffers(p.State) && !p.growing() && !slices.ContainsFunc(p.Listed(), upgrading)
	return p.onPlane(due, events.ConfigureKubeProxy, reasonFor([]events.Part{events.PartKubeProxy}, &p.Run.Compared, "restart %s with new settings")+", one node at a time")
}

// onPlane gives work for the whole cluster to a control plane that serves.
func (p *plan) onPlane(due bool, step events.Step, reason string) *steps.Task {
	n := p.Via(nil)
	if due && n == nil {
		return p.wait(p.NoAPI(p.now))
	}
	return cmp.Or(do(step, n, "%s", reason).If(due && n.Step == nil), hold.If(due))
}

// rewriteSecrets is due while Secrets from before encryption may still be stored in the clear.
func rewriteSecrets(p *plan) *steps.Task {
	unready := func(n *facts.Node) bool { return n.Last().Encryption() != events.Encrypting || n.InTurn() }
	wanted := p.Manifest.AsksForEncryption() && p.AppliesAll() && p.Cluster.Last.Settings[events.PartEncryption] != drift.Rewritten
	return do(events.RewriteSecrets, nil, "store every Secret again, encrypted; then defragment etcd, and delete the copies of it on the hosts that have Secrets in the clear").
		If(wanted && !slices.ContainsFunc(p.Voters(), unready))
}

func label(p *plan, n *facts.Node) *steps.Task {
	differences := cmp.Or(n.Last().Node, &events.NodeFacts{}).Drift
	return do(events.Label, n, "%s", facts.Commas(differences)).If(len(differences) > 0 && p.Applying() && p.Selected(n))
}

func noteSettings(p *plan, n *facts.Node) *steps.Task {
	parts, due := n.Last().Unrecorded, p.AppliesAll() && drift.Unstored(p.State) == nil
	return cmp.Or(do(events.NoteSettings, n, "note that it already has the settings of %s", facts.Commas(parts)).If(due), hold).If(len(parts) > 0)
}
