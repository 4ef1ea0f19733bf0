package controller

import (
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/prometheus/common/expfmt"

	"github.com/pawl/pawl/events"
)

func TestHealthMetricsShowTheLatestSurvey(t *testing.T) {
	m := NewMetrics()
	shows := func(want string) {
		t.Helper()
		text, err := testutil.CollectAndFormat(m, expfmt.TypeTextPlain, "pawl_backup_timestamp_seconds", "pawl_certificate_expiry_timestamp_seconds",
			"pawl_etcd_alarms", "pawl_etcd_in_use_bytes", "pawl_etcd_leader", "pawl_etcd_quota_bytes", "pawl_etcd_size_bytes")
		var got string
		for line := range strings.Lines(string(text)) {
			if !strings.HasPrefix(line, "#") {
				got += line
			}
		}
		if err != nil || got != want {
			t.Fatalf("got %v and\n%s\nwant\n%s", err, got, want)
		}
	}
	certificates := []events.Certificate{{Name: "apiserver", Expires: time.Unix(900, 0)}}
	resign := m.lead()
	m.health.update(events.Status{
		Cluster: "prod", Etcd: make([]events.Member, 1), Alarms: []string{"NOSPACE on member 1", "NOSPACE on member 2"},
		Backup: &events.BackupFacts{Taken: time.Unix(800, 0)},
		Nodes: []events.NodeStatus{
			{Name: "cp1", Certificates: certificates, Database: &events.Database{Leader: true, Size: 30, InUse: 20, Quota: 40}},
			{Name: "cp1", Certificates: certificates},
			{Name: "old", Certificates: certificates, Dropped: true},
		},
	})
	shows(`pawl_backup_timestamp_seconds{cluster="prod"} 800
pawl_certificate_expiry_timestamp_seconds{certificate="apiserver",cluster="prod",node="cp1"} 900
pawl_etcd_alarms{alarm="CORRUPT",cluster="prod"} 0
pawl_etcd_alarms{alarm="NOSPACE",cluster="prod"} 2
pawl_etcd_in_use_bytes{cluster="prod",node="cp1"} 20
pawl_etcd_leader{cluster="prod",node="cp1"} 1
pawl_etcd_quota_bytes{cluster="prod",node="cp1"} 40
pawl_etcd_size_bytes{cluster="prod",node="cp1"} 30
`)

	// With no quorum, nothing is known of the alarms.
	m.health.update(events.Status{Cluster: "prod", Nodes: []events.NodeStatus{{Name: "cp2", Certificates: certificates}}})
	shows(`pawl_certificate_expiry_timestamp_seconds{certificate="apiserver",cluster="prod",node="cp2"} 900` + "\n")
	resign()
	shows("")
}
