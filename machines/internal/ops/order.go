// Package ops says what is wanted: it compares the last thing seen with the manifest,
// and proposes steps. It may be wrong without being unsafe, since the guard has the last word.
//
// Each operation finds its next step from marks on the hosts and Nodes, so a run that
// has lost its log goes on from the same place.
package ops

// order has every operation. One that has work may hold back all that follow it.
var order = []operation{
	// Each of these is all the work of its kind of run.
	whole(updateManaged), whole(backup),

	whole(setUpCloud), whole(awaitHosts), whole(markLeftovers),
	// A node gets the step of the first of these that speaks for it.
	eachNode{
		awaitProbe, leave, skipUnselected, reset, createServer, setApart, awaitSSH, takeBack, restore, join,
		reportHealth, catchUp, repair, continueTurn, approveCertificate, label, restoreFiles, noteSettings,
	},
	whole(balance), whole(tearDownCloud),

	// Nothing routine goes on beside a reset, a restore or one of these repairs.
	whole(awaitEmergency), whole(makeRoom),

	// Nodes need these of the cluster before they join or change.
	whole(awaitPrerequisites), onCluster(installNetwork), onCluster(installController), onCluster(storeSettings),

	onCluster(renewServiceCertificates),

	// Each of these ends on every node before the next begins.
	whole(awaitJoins), remove, renew, configure, whole(awaitRolls), identify,
	// An upgrade goes through these once for each hop.
	fetch, snapshot, upgradeEtcd, upgradePlane, upgradeKubelet, whole(keepMachines), whole(awaitRoute),
	reboot, checkUpdates, patch, startMaintenance, endMaintenance, onCluster(restartPods), rekey,

	// Once the nodes are quiet, these go one at a time.
	whole(awaitQuiet), onCluster(revokeTokens), onCluster(keepAddons), onCluster(rewriteSecrets), onCluster(configureKubeProxy), onCluster(publishKeys),
	whole(verifyCluster), onCluster(recordIdentity), onCluster(finishRestore), whole(awaitSettings), whole(awaitDNS),
}
