package sim

import (
	"io"
	"strings"
	"testing"
)

func TestSeeds(t *testing.T) { soak(t, Run) }

func TestAHostilePlannerDoesNoHarm(t *testing.T) { soak(t, RunHostile) }

func soak(t *testing.T, run func(uint64, io.Writer) Outcome) {
	const seeds = 2000
	report := Soak(t.Context(), run, 1, seeds, func(Outcome) {})
	for _, f := range report.Failures {
		var trace strings.Builder
		run(f.Shortest.Seed, &trace)
		t.Errorf("%d failed like seed %d:\n%s%v", f.Count, f.Shortest.Seed, &trace, f.Shortest.Violation)
	}
	if report.Seeds != seeds || report.Steps < 10*seeds {
		t.Errorf("%d seeds took only %d steps", report.Seeds, report.Steps)
	}
}

// These found bugs in stories that are hard to tell in a transcript. A change
// to what stories draw gives them other runs, and calls for a new soak.
func TestSeedsThatOnceFailed(t *testing.T) {
	for seed, bug := range map[uint64]string{
		6300001011: "maintenance was said to have started on a Node that had come back with no cordon",
		6000003550: "a request for hosts alone did not say that the cluster has MachineDeployments",
		31384:      "the policy replaced a node that another run had just mended",
		142394:     "a node that had just joined was taken for dead, since the census lacked it",
		163929:     "a consent was dropped on a probe from while the API was down",
		178943:     "a cut upgrade was resumed on a probe from before the quorum came back",
		7002297:    "nothing said how to trust the new key of a pool's only control plane",
		7004852:    "a control plane was prepared again for a version guessed while the API was down",
		7075197:    "a node that the run had changed was left without its Node",
		7128428:    "the judge took its budget from fewer workers than pawl could know of",
		7175645:    "a cut restore beside a finished one was told to run again, which changed nothing",
		7195614:    "new settings skipped the manifest's checks, on a probe from while the API was down",
		9007078:    "the judge expected a plan to see an API server that pawl did not know of",
		9009248:    "the judge took an init that nobody had used for another cluster",
		9037262:    "a cut rebuild on the endpoint's host was told to use --replace, which is refused there",
		9037982:    "the judge held a displaced run to its gates, since the host it would call through was silent",
		9056780:    "a control plane that had left etcd waited for a quorum without it",
		11044926:   "a plan missed the certificate request of a kubelet that had no Node",
		11064361:   "a host was prepared on a probe that was too old",
		11138996:   "a pool's silent host was blamed, and not the cloud that could not be asked about it",
		11161801:   "a plan drained a lone node, for want of the census that the run still had",
		11186468:   "the judge looked at a server that pawl could not have heard of",
		731002327:  "a plan made while settings were being stored did not approve storing them again",
		731003785:  "a restore's own retry asked for a new approval",
		731017725:  "a member left etcd while another was joining",
		842008137:  "a run ended as done with a node still to remove, whose join had not been verified",
		842031275:  "a cure waited for the renewal of a control plane that was to be removed",
		610025625:  "a report from during a join was believed over that join's own end",
		610019912:  "two tries at a restore had one lineage, so both etcds passed for the cluster's",
		610036593:  "a control plane that had left etcd was to be given new settings",
		953013283:  "with the API down, a worker that was wiped in the run was not known to have been a node",
		953002658:  "a control plane's cure waited for a removal, which waited for its health",
		613018866:  "a reset's plan missed the init that the run in progress was about to begin",
		611036513:  "a narrowed plan missed the init that the run in progress was making possible",
		614001190:  "the new SSH key of a host that was to be pruned failed the run",
		614032524:  "a join waited for a half-made control plane, whose removal waited for the join",
		614026305:  "the late end of a prepare had a joined host logged as blank",
		614016793:  "a control plane that had left etcd was counted on as the one that stays",
		616015401:  "a plan with etcd down took control planes for ones that had left it",
		616019141:  "a plan made while the cloud was down did not approve what only the cloud could show",
		616020033:  "a plan that was held up missed the second stage of encryption",
		616022918:  "a plan counted on the policy to replace a node",
		631023087:  "an init whose settings went unrecorded needed a new approval to store them",
		631042675:  "the late end of a set-aside had a joined host logged as blank",
		2100020440: "bad news of a node was dropped, since a step had been requested on it",
		2100000158: "a plan took a cluster for unfounded that the run in progress was founding",
		2100007570: "a host that was down for its replacement came back, and needed a new approval",
		2200009026: "a plan that was held up missed the settings that a roll-back would restore",
		2200024051: "a reboot's plan missed the node that an earlier run was joining",
		2200033549: "two removals of control planes waited for each other",
		2200044783: "a plan took the init that it would undo for another cluster",
		2200046406: "a run was done with a pruned control plane still in the balancer",
		2200155821: "a worker that lost its Node and was then wiped needed a new approval",
		2200183411: "a blank host's old cordon kept a reboot from starting on any node",
		2200198485: "a plan made during the end of an init missed the settings to store",
		2200305189: "a plan made during a master's update did not approve its workers' turns",
		2200450022: "a join that was cut short at its very end left its labels unapproved",
		2200551746: "a provider's worker that was still coming up was asked to be replaced, again and again",
		2200569266: "a roll-back that could not start kept a full etcd from being given room",
		2200628831: "a member whose name had moved to a new server was told to use --prune, which is refused",
		2200766088: "a blank server was deleted while the API was down, and its Node kept its successor from being made",
		2200845741: "a server that vanished in mid-init could not be replaced without the API, which needed its lock",
		2200775605: "a plan went by probes from before a control plane to prune had become a way to the API",
		2200913839: "a plan that was held up missed the identity of a sick node",
		2200186644: "the only API server was restarted under a step that needed it",
		3200170086: "a server was condemned before its address was known, and deleted while etcd listed it",
		3200510266: "an earlier run's late step had a member count as gone that had since joined again",
		3200273804: "a second configure saved failing settings over the copy to roll back to",
		3200631889: "a member that never started was to be pruned by its name, which is empty",
		3200501094: "a plan made in a pause missed the settings that a roll-back would restore",
		3200350744: "the model's renewal left a kubelet stopped, which the script starts",
		3400057333: "the locks for three new control planes counted as failed tries at one",
		3400188602: "the judge held a displaced run to its gates, since one control plane had missed the new lock",
		3400407025: "a node that was named to prune and to replace was replaced, and the run called done",
		3500033250: "with no log, the cordon of a silent worker did not count against the budget",
		3600572395: "the story never gave up a stranger's cluster that the log had taken for its own",
		3600695470: "a run halted just before it could configure a node that was rolled back to bad settings",
		3900031817: "with the cluster only on control planes to prune, a Ready worker was taken for one that is out of service",
		3900046049: "a plan went by the old version of a kubelet that it had joined afresh",
	} {
		if v := Run(seed, nil).Violation; v != nil {
			t.Errorf("seed %d, in which %s: %v", seed, bug, v)
		}
	}
}

func TestHostileSeedsThatOnceDidHarm(t *testing.T) {
	for seed, bug := range map[uint64]string{
		6400003045: "the budget left out a Node that was not Ready, since its join had yet to end",
		2700011187: "a provider's worker was drained as the time of another's successor ran out",
		2800012590: "to repeat an earlier run's upgrade approved new settings for its node",
		2900051244: "the policy deleted a server that had a new SSH key, and was in another cluster",
		3000118138: "a member that had lacked only a quorum was stopped as one that is down",
		620022080:  "a control plane was restarted while another was joining",
		620001126:  "unknown work on a node approved work on the whole cluster",
		620003587:  "a step that disrupts nothing opened a removal, past the checks of its start",
		620025907:  "a worker joined ahead of an API server whose host was silent",
		621038857:  "the API's list of Nodes that are not Ready hid one that was deleted",
		621034990:  "the policy condemned a node on a probe from before the network was installed",
		620016271:  "a member that lacked only a quorum was stopped while another's cure brought that back",
		622005884:  "the network was installed during a planned downtime that had yet to show",
		622043348:  "a worker counted as drained after an uncordon whose outcome was unknown",
		622071016:  "a worker was drained while the master's update was being ordered",
		2400039917: "consent to a removal passed for consent to a wipe outside it",
		2400086645: "a node's server was deleted as unused, and its Node no longer counted against the budget",
		2400197573: "a worker was disrupted while an earlier run's upgrade of a control plane was still running",
	} {
		if v := RunHostile(seed, nil).Violation; v != nil {
			t.Errorf("seed %d, in which %s: %v", seed, bug, v)
		}
	}
}

func TestSeedReproducesItsRun(t *testing.T) {
	for seed := range uint64(100) {
		var first, second strings.Builder
		traced, silent := Run(seed, &first), Run(seed, nil)
		Run(seed, &second)
		if first.String() != second.String() || traced.Events != silent.Events {
			t.Fatalf("seed %d gave\n%s\nand then\n%s", seed, &first, &second)
		}
	}
}

func BenchmarkSeed(b *testing.B) {
	for seed := uint64(1); b.Loop(); seed++ {
		Run(seed, nil)
	}
}
