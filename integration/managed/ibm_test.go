package managed

import (
	"net/http"
	"strings"
	"testing"

	"github.com/pawl/pawl/integration/internal/emulator/ibm"
)

func TestAPatchUpdateOfTenWorkersSurvivesEverything(t *testing.T) {
	o, cloud := newOperator(t, ibm.Spec{PerZone: 5, Zones: 2, Master: ibm.NewPatch, Workers: ibm.OldPatch}, "1.33.4", 1)
	var (
		first  = cloud.Hold(ibm.Vacant, 1)
		third  = cloud.Hold(ibm.Deleting, 3)
		stuck  = cloud.Hold(ibm.Provisioning, 4)
		unseen = cloud.Hold(ibm.Accepted, 6)
		late   = cloud.Hold(ibm.Vacant, 6)
	)
	o.wantOutdated(10)

	// While the pool is one short, everything goes wrong for a while.
	run := o.apply(ample)
	run.reaches("the count dipped", first.Has(1))
	for _, fault := range []ibm.Fault{
		{Route: ibm.Token, Reply: ibm.Hang(), Times: 1},
		{Route: ibm.GetWorkers, Reply: ibm.Page(521), Times: 1},
		{Route: ibm.GetCluster, Reply: ibm.Status(http.StatusNotFound), Times: 1},
	} {
		struck := cloud.Inject(fault)
		cloud.ExpireTokens()
		run.reaches("a fault of "+string(fault.Route), struck)
	}
	// The worker whose turn is next drops out of sight, and then the answer to its replace is lost.
	next := o.first[1].ID
	struck := cloud.Inject(ibm.Fault{Route: ibm.GetWorker, Reply: ibm.Status(http.StatusNotFound), Times: 4})
	cloud.SetListed(next, false)
	run.reaches("the 404s for a worker", struck)
	cloud.SetListed(next, true)
	struck = cloud.Inject(ibm.Fault{Route: ibm.ReplaceWorker, Reply: ibm.Page(521), Taken: true, Times: 1})
	first.Release()
	run.reaches("a lost answer", struck)

	run.reaches("the third worker was going", third.Has(1))
	run.kill()
	o.wantOutdated(7)

	// The fourth stays in its update past the timeout.
	third.Release()
	o.haltsOn("it is provisioning")
	for !stuck.Holding(1) { // that was the third, on a slow machine
		o.haltsOn("it is provisioning")
	}
	o.wantOutdated(6)

	// The sixth's replace is taken and does not show, when pawl is killed and its log lost.
	stuck.Release()
	run = o.apply(ample)
	run.reaches("the sixth replace", unseen.Has(1))
	run.kill()
	o.loseState()
	o.wantOutdated(5)
	run = o.apply(ample)
	run.says("for IBM Cloud to show the replacement")
	unseen.Release()

	// Its successor is late, and a run with no log has only the pool's size to tell that one is due.
	run.reaches("the sixth worker was gone", late.Has(1))
	run.kill()
	o.loseState()
	o.wantOutdated(4)
	o.haltsOn("pool default lacks 1")
	o.wantOutdated(4)

	late.Release()
	o.apply(ample).exits(exitDone)
	o.wantUpdated(ibm.NewPatch, 1)
}

func TestAClassicClusterUpdatesItsMasterAndThenThreeWorkersAtATime(t *testing.T) {
	o, cloud := newOperator(t, ibm.Spec{Classic: true, PerZone: 2, Zones: 3, Master: ibm.NewPatch, Workers: ibm.NewPatch}, "1.34.3", 3)
	master, afterCanary := cloud.Hold(ibm.MasterUpdating, 1), cloud.Hold(ibm.Reloading, 2)
	run := o.apply(ample)
	run.reaches("the master's update", master.Has(1))
	run.says("it is updating")
	if record := cloud.Record(); record.PeakUnavailable > 0 {
		t.Errorf("a worker was touched before the master was done: %+v", record)
	}
	master.Release()

	run.reaches("three workers were reloading", afterCanary.Has(3))
	run.kill()
	o.loseState()
	o.wantOutdated(2)
	afterCanary.Release()
	o.apply(ample).exits(exitDone)
	o.wantUpdated(ibm.NextMinor, 3)
	if n := cloud.Record().Calls[ibm.UpdateMaster]; n != 1 {
		t.Errorf("the master's update was asked for %d times", n)
	}
}

func TestAMasterThatComesBackOnTheOldVersionStopsTheRun(t *testing.T) {
	o, cloud := newOperator(t, ibm.Spec{PerZone: 1, Zones: 1, Master: ibm.NewPatch, Workers: ibm.OldPatch}, "1.34.3", 1)
	cloud.FailMasterUpdates(true)
	runs := o.haltsOn("still runs the old version")
	if record := cloud.Record(); record.Calls[ibm.UpdateMaster] > runs || record.PeakUnavailable > 0 || cloud.Master() != ibm.NewPatch {
		t.Fatalf("the master runs %s after %+v", cloud.Master(), record)
	}

	cloud.FailMasterUpdates(false)
	o.apply(ample).exits(exitDone)
	o.wantUpdated(ibm.NextMinor, 1)
}

func TestARevokedKeyStopsTheRunAndAnotherResumesIt(t *testing.T) {
	o, cloud := newOperator(t, ibm.Spec{PerZone: 2, Zones: 1, Master: ibm.NewPatch, Workers: ibm.OldPatch}, "1.33.4", 1)
	hold := cloud.Hold(ibm.Provisioning, 1)
	run := o.apply(ample)
	run.reaches("the first successor", hold.Has(1))
	cloud.Rekey("the-next-key")
	run.exits(exitFailed, "refuses the API key", "IBMCLOUD_API_KEY")
	if strings.Contains(run.stderr.String(), "still runs the old version") {
		t.Error("it took a replace that had only just been accepted for one that failed")
	}

	o.env["IBMCLOUD_API_KEY"] = "the-next-key"
	o.wantOutdated(1)
	hold.Release()
	o.apply(ample).exits(exitDone)
	o.wantUpdated(ibm.NewPatch, 1)
}

func TestAPoolThatDoesNotRebalanceLosesNoWorker(t *testing.T) {
	o, cloud := newOperator(t, ibm.Spec{PerZone: 3, Zones: 1, Master: ibm.NewPatch, Workers: ibm.OldPatch}, "1.33.4", 3)
	cloud.RemoveWorker(o.first[2].ID)
	advice := "ibmcloud ks worker-pool rebalance --cluster " + ibm.ClusterID + " --worker-pool default"
	o.haltsOn(advice)
	o.start("apply", "-y", "--timeout", brief, "--waive", "pool-size:*", "--reason", "short").exits(exitHalted, advice)
	if record := cloud.Record(); record.Calls[ibm.ReplaceWorker] > 0 {
		t.Fatalf("a worker was replaced: %+v", record)
	}

	cloud.Rebalance()
	o.apply(ample).exits(exitDone)
	if o.wantOutdated(0); len(cloud.Workers()) != 3 {
		t.Errorf("the pool has %+v", cloud.Workers())
	}
}

func TestEmptyDirDataIsRefusedBeforeTheMasterIsUpdated(t *testing.T) {
	o, cloud := newOperator(t, ibm.Spec{PerZone: 1, Zones: 1, Master: ibm.NewPatch, Workers: ibm.NewPatch}, "1.34.3", 1)
	cloud.GiveEmptyDir("web-0")
	o.apply(ample).exits(exitFailed, "emptyDir data of default/web-0", "deleteEmptyDirData: [default]")
	if cloud.Master() != ibm.NewPatch {
		t.Fatal("the master was updated")
	}

	o.start("apply", "-y", "--waive", "empty-dir:*", "--reason", "a cache").exits(exitDone)
	o.wantUpdated(ibm.NextMinor, 1)
}
