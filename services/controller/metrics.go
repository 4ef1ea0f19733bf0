package controller

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/machines"
)

// Metrics follow from what the active controller appends. A standby has only
// pawl_leader. They belong to the process, and outlast each call of [Run].
type Metrics struct {
	prometheus.Collector
	leader    prometheus.Gauge
	appends   prometheus.Histogram
	overQuota prometheus.Counter

	events, runs, steps, rejections *prometheus.CounterVec
	// These describe the clusters' current state, and are reset when another controller leads.
	nodes, blockers, drift, running, damage, lastWatched, rollouts *prometheus.GaugeVec
	health                                                         healthMetrics
}

// NewMetrics returns a collector, to be registered once.
func NewMetrics() *Metrics {
	var all []prometheus.Collector
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		c := prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
		all = append(all, c)
		return c
	}
	gauge := func(name, help string, labels ...string) *prometheus.GaugeVec {
		g := prometheus.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, labels)
		all = append(all, g)
		return g
	}
	m := &Metrics{
		leader:      gauge("pawl_leader", "1 on the active controller.").WithLabelValues(),
		appends:     prometheus.NewHistogram(prometheus.HistogramOpts{Name: "pawl_append_seconds", Help: "Time to store one decision."}),
		overQuota:   counter("pawl_over_quota_total", "Messages that were dropped unread.").WithLabelValues(),
		events:      counter("pawl_events_total", "Events appended.", "type"),
		runs:        counter("pawl_runs_total", "Runs finished.", "cluster", "outcome"),
		steps:       counter("pawl_steps_total", "Steps finished: ok, or with a kind of fault.", "step", "result"),
		rejections:  counter("pawl_rejections_total", "Claims rejected.", "code"),
		nodes:       gauge("pawl_nodes", "Nodes in each state.", "cluster", "state"),
		blockers:    gauge("pawl_blockers", "What the latest run waits for or halted on, or a run would now wait for.", "cluster"),
		drift:       gauge("pawl_drift_steps", "Steps that a run would take, as last seen between runs.", "cluster"),
		running:     gauge("pawl_run_active", "1 while a run is in progress.", "cluster"),
		damage:      gauge("pawl_log_damaged", "1 if the log is damaged, so that nothing is changed.", "cluster"),
		rollouts:    gauge("pawl_rollouts", "Staged rollouts that are rolling, or have stopped.", "state"),
		lastWatched: gauge("pawl_watched_timestamp_seconds", "When the cluster was last looked at between runs.", "cluster"),
	}
	all = append(all, m.appends)
	m.Collector = prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		for _, c := range all {
			c.Collect(out)
		}
		m.health.collect(out)
	})
	return m
}

func (m *Metrics) lead() (resign func()) {
	m.leader.Set(1)
	return func() {
		m.leader.Set(0)
		m.health.reset()
		for _, g := range m.gauges() {
			g.Reset()
		}
	}
}

func (m *Metrics) gauges() []*prometheus.GaugeVec {
	return []*prometheus.GaugeVec{m.nodes, m.blockers, m.drift, m.running, m.damage, m.lastWatched, m.rollouts}
}

// forget drops the series of a cluster whose log is empty. It has some only if an earlier log was set aside.
func (m *Metrics) forget(cluster string) {
	if m.damage.DeleteLabelValues(cluster) {
		m.health.update(events.Status{Cluster: cluster})
		for _, g := range m.gauges() {
			g.DeletePartialMatch(prometheus.Labels{"cluster": cluster})
		}
	}
}

func (m *Metrics) setRollouts(all []events.RolloutStatus) {
	counts := map[events.RolloutState]float64{}
	for _, r := range all {
		counts[r.State]++
	}
	for _, state := range []events.RolloutState{events.RolloutRolling, events.RolloutStopped} {
		m.rollouts.WithLabelValues(string(state)).Set(counts[state])
	}
	m.damage.DeleteLabelValues(events.Fleet)
}

func (m *Metrics) damaged(cluster string) { m.damage.WithLabelValues(cluster).Set(1) }

func (m *Metrics) watched(cluster string) { m.lastWatched.WithLabelValues(cluster).SetToCurrentTime() }

func (m *Metrics) stored(batch []events.Event, took time.Duration, state *machines.State) {
	m.appends.Observe(took.Seconds())
	var statusChanged bool
	for _, e := range batch {
		m.events.WithLabelValues(e.Data.Type().Name()).Inc()
		switch data := e.Data.(type) {
		case events.NodeMoved:
			m.nodes.WithLabelValues(e.Cluster, string(data.From)).Dec()
			if data.To != events.Removed {
				m.nodes.WithLabelValues(e.Cluster, string(data.To)).Inc()
			}
		case events.StepFinished:
			result := "ok"
			if data.Fault != nil {
				result = string(data.Fault.Kind)
			}
			m.steps.WithLabelValues(string(data.Step), result).Inc()
		case events.StepRejected:
			m.rejections.WithLabelValues(string(data.Code)).Inc()
		case events.RunBlocked:
			m.blockers.WithLabelValues(e.Cluster).Set(float64(len(data.Blockers)))
		case events.RunFinished:
			m.runs.WithLabelValues(e.Cluster, string(data.Outcome)).Inc()
			statusChanged = true
		case events.RunStarted, events.NodesDeclared, events.Drifted:
			statusChanged = true
		}
	}
	// Computing the status visits every node, which is too slow to do for every batch.
	if statusChanged {
		m.setStatus(state.Status())
	}
}

func (m *Metrics) setStatus(status events.Status) {
	counts := map[events.NodeState]float64{
		events.Pending: 0, events.Provisioned: 0, events.Initialized: 0, events.Partial: 0,
		events.Joined: 0, events.Healthy: 0, events.Upgraded: 0, events.Unhealthy: 0,
	}
	for _, n := range status.Nodes {
		counts[n.State]++
	}
	for state, count := range counts {
		m.nodes.WithLabelValues(status.Cluster, string(state)).Set(count)
	}
	now, running := events.Drifted{Blockers: status.Blockers}, 0.0
	if status.Drift != nil {
		now = *status.Drift
	}
	if status.Run != nil && status.Run.Result == nil {
		running = 1
	}
	m.blockers.WithLabelValues(status.Cluster).Set(float64(len(now.Blockers)))
	m.drift.WithLabelValues(status.Cluster).Set(float64(len(now.Steps)))
	m.running.WithLabelValues(status.Cluster).Set(running)
	m.damage.WithLabelValues(status.Cluster).Set(0)
}
