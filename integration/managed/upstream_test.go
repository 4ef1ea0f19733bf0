package managed

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/pawl/pawl/integration/internal/emulator/ibm"
)

// The emulator describes a classic cluster flat and with no provider, and a VPC one nested, as IBM's recorded replies do.
func TestClassicAndVPCClustersUpdateAgainstRepliesInUpstreamsShapes(t *testing.T) {
	t.Parallel()
	for name, spec := range map[string]ibm.Spec{
		"classic":                  {Classic: true},
		"vpc":                      {},
		"classic, private":         {Classic: true, Endpoint: "private"},
		"vpc, through its gateway": {Endpoint: "vpe"},
		"vpc, and the API moves":   {UpdateMovesAPI: true},
	} {
		t.Run(name, func(t *testing.T) {
			spec.PerZone, spec.Zones, spec.Master, spec.Workers = 1, 2, ibm.NewPatch, ibm.OldPatch
			o, _ := newOperator(t, spec, "1.34.3", 1)
			o.apply("1m").exits(exitDone)
			o.wantUpdated(ibm.NextMinor, 1)
		})
	}
}

func TestAMasterIsNotTakenThreeMinorVersionsAheadOfAWorker(t *testing.T) {
	o, cloud := newOperator(t, ibm.Spec{PerZone: 1, Zones: 1, Master: ibm.NewPatch, Workers: ibm.OldMinor}, "1.34.3", 1)
	o.apply(ample).exits(exitRefused, "more than 2 minor versions behind", "kubernetes: 1.33.4")
	if n := cloud.Record().Calls[ibm.UpdateMaster]; n > 0 {
		t.Fatalf("the master's update was asked for %d times", n)
	}

	o.edit("1.34.3", "1.33.4")
	o.apply(ample).exits(exitDone)
	o.edit("1.33.4", "1.34.3")
	o.apply(ample).exits(exitDone)
	if workers := cloud.Workers(); cloud.Master() != ibm.NextMinor || workers[0].Runs != ibm.NextMinor {
		t.Errorf("the master runs %s, and the workers are %+v", cloud.Master(), workers)
	}
}

func TestACancelledMasterUpdateIsAskedForAgainByTheNextRun(t *testing.T) {
	o, cloud := newOperator(t, ibm.Spec{PerZone: 1, Zones: 1, Master: ibm.NewPatch, Workers: ibm.NewPatch}, "1.34.3", 1)
	cloud.CancelMasterUpdates(true)
	runs := o.haltsOn("still runs the old version")
	if record := cloud.Record(); record.Calls[ibm.UpdateMaster] > runs || record.PeakUnavailable > 0 {
		t.Fatalf("after %d runs: %+v", runs, record)
	}

	cloud.CancelMasterUpdates(false)
	o.apply(ample).exits(exitDone)
	o.wantUpdated(ibm.NextMinor, 1)
}

func (o *operator) edit(from, to string) {
	o.t.Helper()
	path := filepath.Join(o.dir, "pawl.yaml")
	text, err := os.ReadFile(path)
	o.check(err)
	o.check(os.WriteFile(path, bytes.ReplaceAll(text, []byte(from), []byte(to)), 0o600))
}
