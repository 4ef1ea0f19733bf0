package view

import (
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl/events"
)

var (
	today        = time.Date(2030, 1, 10, 12, 0, 0, 0, time.UTC)
	certificates = []events.Certificate{
		{Name: "ca", Expires: today.AddDate(0, 0, 400)},
		{Name: "apiserver", Expires: today.AddDate(0, 0, -1), Renewable: true},
	}
)

func TestStatusShowsCare(t *testing.T) {
	var got strings.Builder
	Status(&got, events.Status{
		Cluster: "prod", Phase: events.PhaseUnknown, Alarms: []string{"NOSPACE on member 1f"},
		Backup: &events.BackupFacts{Taken: time.Now().Add(-20 * 24 * time.Hour), Archive: "/backups/a\x1b.age"},
		Nodes: []events.NodeStatus{
			{Name: "cp1", Role: events.ControlPlane, State: events.Healthy, Certificates: certificates, Database: &events.Database{Size: 3 << 19, InUse: 1 << 20, Quota: 2 << 30}},
			{Name: "cp2", Role: events.ControlPlane, State: events.Healthy, Step: events.Defragment, Database: &events.Database{Leader: true, Size: 2 << 20}},
		},
	})
	const want = `Cluster prod is unknown.
NODE  ADDRESS  ROLE           STATE    VERSION  CERTS UNTIL
cp1   -        control-plane  healthy  -        2030-01-09
cp2   -        control-plane  healthy  -        -            running defragment

etcd: cp1 1.5 MiB, cp2 2.0 MiB (leader); 1.0 MiB in use; quota 2.0 GiB
etcd's alarms: NOSPACE on member 1f
Last backup: 20d ago, /backups/a .age
`
	if got.String() != want {
		t.Errorf("got\n%s\nwant\n%s", &got, want)
	}
}

func TestCertificates(t *testing.T) {
	var got strings.Builder
	Certificates(&got, []NodeCertificates{{Node: "cp1", Certificates: certificates}, {Node: "w1"}}, today)
	const want = `NODE  CERTIFICATE  EXPIRES               LEFT     RENEWABLE
cp1   ca           2031-02-14T12:00:00Z  400d     no
cp1   apiserver    2030-01-09T12:00:00Z  expired  yes
w1    none seen    -                     -        -
`
	if got.String() != want {
		t.Errorf("got\n%s\nwant\n%s", &got, want)
	}
}
