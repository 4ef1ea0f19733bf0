package controller

import (
	"strings"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/pawl/pawl/events"
)

var (
	certificateExpiry = clusterGauge("pawl_certificate_expiry_timestamp_seconds", "When a certificate ends, in its file or as it is served.", "node", "certificate")
	etcdSize          = clusterGauge("pawl_etcd_size_bytes", "The size of a member's database, which counts against its quota.", "node")
	etcdInUse         = clusterGauge("pawl_etcd_in_use_bytes", "What defragmenting would leave of a member's database.", "node")
	etcdQuota         = clusterGauge("pawl_etcd_quota_bytes", "The size at which a member raises NOSPACE.", "node")
	etcdLeader        = clusterGauge("pawl_etcd_leader", "1 on the member that leads etcd.", "node")
	etcdAlarms        = clusterGauge("pawl_etcd_alarms", "Members of etcd that have raised an alarm.", "alarm")
	lastBackup        = clusterGauge("pawl_backup_timestamp_seconds", "When the last backup was taken.")
)

func clusterGauge(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, append([]string{"cluster"}, labels...), nil)
}

// healthMetrics show the latest survey of each cluster. They cannot come from the log, which
// omits a survey that changes nothing. A value that the survey did not see has no series.
type healthMetrics struct {
	mu        sync.Mutex
	byCluster map[string][]prometheus.Metric
}

func (c *healthMetrics) collect(out chan<- prometheus.Metric) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, series := range c.byCluster {
		for _, metric := range series {
			out <- metric
		}
	}
}

func (c *healthMetrics) reset() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.byCluster = nil
}

func (c *healthMetrics) update(status events.Status) {
	series := healthSeries(status)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byCluster == nil {
		c.byCluster = map[string][]prometheus.Metric{}
	}
	c.byCluster[status.Cluster] = series
}

func healthSeries(status events.Status) (series []prometheus.Metric) {
	add := func(desc *prometheus.Desc, value int64, labels ...string) {
		// A series with a label that is not UTF-8 is dropped, and the others are kept.
		if metric, err := prometheus.NewConstMetric(desc, prometheus.GaugeValue, float64(value), append([]string{status.Cluster}, labels...)...); err == nil {
			series = append(series, metric)
		}
	}
	// A duplicate series would fail the whole scrape, and two hosts may report the same name.
	named := map[string]bool{}
	for _, n := range status.Nodes {
		if n.Dropped || named[n.Name] {
			continue
		}
		named[n.Name] = true
		for _, c := range n.Certificates {
			add(certificateExpiry, c.Expires.Unix(), n.Name, c.Name)
		}
		if db := n.Database; db != nil {
			var leads int64
			if db.Leader {
				leads = 1
			}
			add(etcdLeader, leads, n.Name)
			add(etcdSize, db.Size, n.Name)
			add(etcdInUse, db.InUse, n.Name)
			if db.Quota > 0 {
				add(etcdQuota, db.Quota, n.Name)
			}
		}
	}
	if len(status.Etcd) > 0 {
		raised := map[string]int64{events.NoSpace: 0, "CORRUPT": 0}
		for _, alarm := range status.Alarms {
			kind, _, _ := strings.Cut(alarm, " ")
			raised[kind]++
		}
		for kind, members := range raised {
			add(etcdAlarms, members, kind)
		}
	}
	if status.Backup != nil {
		add(lastBackup, status.Backup.Taken.Unix())
	}
	return series
}
