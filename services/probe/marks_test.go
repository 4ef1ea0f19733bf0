package probe

import (
	"reflect"
	"testing"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/internal/kube"
)

// These are the lines of format 1's files in /var/lib/pawl, as inspect.sh repeats
// them. Hosts keep them across releases, so this sample never changes.
const marksOfFormat1 = `running upgrade-plane
prepared f9a731fa3489
setting kubelet c6c1958129d2
setting kube-apiserver 15283c5fdad1
fetched 1.34.3
lineage 1772370000 cp2
backup 2026-03-01T13:00:00Z /srv/our backups/prod-aa320b3c-20260301T130000Z.tar.gz.age
unfinished init-waiting f2f96c4879b2
operation upgrade-plane changed 1.34.3
`

func TestMarksOfFormat1(t *testing.T) {
	in := inspected(t, marksOfFormat1)
	seen := in.facts(events.Target{})
	got := events.HostObserved{
		Running: seen.Running, Prepared: seen.Prepared, Settings: seen.Settings, Fetched: seen.Fetched,
		Lineage: in.lineage(), Backup: in.backup(), Unfinished: seen.Unfinished, Operation: seen.Operation,
	}
	want := events.HostObserved{
		Running:    events.UpgradePlane,
		Prepared:   "f9a731fa3489",
		Settings:   events.Settings{events.PartKubelet: "c6c1958129d2", events.PartAPIServer: "15283c5fdad1"},
		Fetched:    kube.ParseVersion("1.34.3"),
		Lineage:    events.Lineage{Epoch: 1772370000, Unfinished: "cp2"},
		Backup:     events.BackupFacts{Taken: time.Date(2026, 3, 1, 13, 0, 0, 0, time.UTC), Archive: "/srv/our backups/prod-aa320b3c-20260301T130000Z.tar.gz.age"},
		Unfinished: events.Mark{Stage: events.InitWaiting, Digest: "f2f96c4879b2"},
		Operation:  events.Operation{Kind: events.UpgradePlane, Progress: events.Changed, Aim: "1.34.3"},
	}
	if !reflect.DeepEqual(got, want) || got.Fetched.IsZero() {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}
