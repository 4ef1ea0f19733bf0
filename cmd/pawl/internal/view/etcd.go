package view

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/docker/go-units"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/pawl/pawl/events"
)

// etcdAndBackup writes a line each on etcd's members, its alarms and the last backup, where there is something to say.
func etcdAndBackup(w io.Writer, s events.Status, now time.Time) {
	var (
		lines, members []string
		inUse, quota   int64
	)
	for _, n := range s.Nodes {
		db := n.Database
		if db == nil || n.Dropped {
			continue
		}
		member := n.Name + " " + size(db.Size)
		if db.Leader {
			member += " (leader)"
		}
		members, inUse = append(members, member), max(inUse, db.InUse)
		if db.Quota > 0 && (quota == 0 || db.Quota < quota) {
			quota = db.Quota
		}
	}
	if len(members) > 0 {
		line := fmt.Sprintf("etcd: %s; %s in use", strings.Join(members, ", "), size(inUse))
		if quota > 0 {
			line += "; quota " + size(quota)
		}
		lines = append(lines, line)
	}
	if len(s.Alarms) > 0 {
		lines = append(lines, "etcd's alarms: "+strings.Join(s.Alarms, ", "))
	}
	if b := s.Backup; b != nil {
		lines = append(lines, strings.TrimSuffix(fmt.Sprintf("Last backup: %s, %s", ago(b.Taken, now), b.Archive), ", "))
	}
	if len(lines) > 0 {
		fmt.Fprintln(w)
	}
	for _, line := range lines {
		fmt.Fprintln(w, printable(line))
	}
}

func ago(then, now time.Time) string { return duration.HumanDuration(max(now.Sub(then), 0)) + " ago" }

func size(bytes int64) string {
	return units.CustomSize("%.1f %s", float64(bytes), 1024, []string{"B", "KiB", "MiB", "GiB"})
}
