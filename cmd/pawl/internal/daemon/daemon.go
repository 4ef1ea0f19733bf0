// Package daemon keeps services running, and says over HTTP how they are.
package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/nats-io/nats.go"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/pawl/pawl/events/stream"
)

const (
	maxRestartPause = 5 * time.Second
	// checkTimeout bounds a readiness check, and the wait for a request's headers.
	checkTimeout = 3 * time.Second

	// stuckAfter is how long a service may keep failing beside a working NATS
	// before the process counts as unhealthy.
	stuckAfter = 30 * time.Second
	// steadyAfter is how long a service must run to count as recovered. It is longer
	// than a call that NATS never answers takes to fail.
	steadyAfter = 40 * time.Second
)

// A Daemon runs the services of one process.
type Daemon struct {
	// Metrics is where the services register theirs.
	Metrics *prometheus.Registry

	conn     *nats.Conn
	log      *slog.Logger
	restarts *prometheus.CounterVec
	running  sync.WaitGroup
	writes   stream.Writes
	// findLog asks the log's leader for its state.
	findLog func(context.Context) error
	// down has the error of each service that is waiting to be started again, and
	// stuck that of each which keeps failing although NATS works.
	down, stuck sync.Map
}

// New returns a daemon with no services.
func New(conn *nats.Conn, log *slog.Logger) *Daemon {
	d := &Daemon{Metrics: prometheus.NewRegistry(), conn: conn, log: log}
	d.findLog = func(ctx context.Context) error {
		if !conn.IsConnected() {
			return errors.New("not connected to NATS")
		}
		_, err := stream.Open(ctx, conn)
		return err
	}
	d.Metrics.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	metrics := promauto.With(d.Metrics)
	d.restarts = metrics.NewCounterVec(prometheus.CounterOpts{Name: "pawl_service_restarts_total", Help: "Times that NATS failed a service."}, []string{"service"})
	metrics.NewGaugeFunc(prometheus.GaugeOpts{Name: "pawl_nats_connected", Help: "1 while connected to NATS."}, func() float64 {
		if conn.IsConnected() {
			return 1
		}
		return 0
	})
	return d
}

// Keep runs a service until ctx ends, starting it again whenever it fails.
func (d *Daemon) Keep(ctx context.Context, name string, run func(context.Context) error) {
	restarts := d.restarts.WithLabelValues(name)
	ctx = d.writes.Watch(ctx)
	d.running.Go(func() {
		pace := &backoff.ExponentialBackOff{InitialInterval: 200 * time.Millisecond, Multiplier: 2, MaxInterval: maxRestartPause}
		var failingSince time.Time
		for {
			d.down.Delete(name)
			steady := time.AfterFunc(steadyAfter, func() { d.stuck.Delete(name) })
			err := run(ctx)
			if recovered := !steady.Stop(); recovered {
				failingSince = time.Time{}
				pace.Reset()
			}
			if ctx.Err() != nil {
				return
			}
			d.down.Store(name, err)
			restarts.Inc()
			d.log.Warn("the service will start again", "service", name, "error", err)

			switch {
			case d.hasOutsideCause(ctx, err):
				failingSince = time.Time{}
				d.stuck.Delete(name)
			case failingSince.IsZero():
				failingSince = time.Now()
			case time.Since(failingSince) >= stuckAfter:
				d.stuck.Store(name, fmt.Errorf("it has failed at every start since %s: %w", failingSince.UTC().Format(time.RFC3339), err))
			}
			select {
			case <-ctx.Done():
				return
			case <-time.After(pace.NextBackOff()):
			}
		}
	})
}

// hasOutsideCause reports whether a service failed for want of NATS, or of a first controller.
// Restarting this process cures neither.
func (d *Daemon) hasOutsideCause(ctx context.Context, failure error) bool {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	err := d.findLog(ctx)
	answered := err == nil || errors.Is(err, stream.ErrNoLog) || errors.Is(err, stream.ErrFormat)
	return !answered || errors.Is(failure, stream.ErrNoLog)
}

// Listen serves /metrics, /healthz and /readyz until ctx ends.
func (d *Daemon) Listen(ctx context.Context, address string) error {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(d.Metrics, promhttp.HandlerOpts{}))
	mux.Handle("GET /healthz", check(d.alive))
	mux.Handle("GET /readyz", check(d.ready))
	server := &http.Server{Handler: mux, ReadHeaderTimeout: checkTimeout}
	d.log.Info("listening", "address", listener.Addr().String())
	context.AfterFunc(ctx, func() { _ = server.Close() })
	d.running.Go(func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			d.log.Error("no longer listening", "error", err)
		}
	})
	return nil
}

// Wait returns once every service has stopped.
func (d *Daemon) Wait() { d.running.Wait() }

// alive does not depend on NATS: restarting pawl cures no outage.
func (d *Daemon) alive(context.Context) error {
	if d.conn.IsClosed() {
		return nats.ErrConnectionClosed
	}
	return joinFailures(&d.stuck)
}

// ready requires that the log's leader answers, that NATS stores what it is
// sent, and that every service runs.
func (d *Daemon) ready(ctx context.Context) error {
	return errors.Join(d.findLog(ctx), cmp.Or(d.alive(ctx), joinFailures(&d.down)), d.writes.Err())
}

func joinFailures(byService *sync.Map) (err error) {
	for name, cause := range byService.Range {
		err = errors.Join(err, fmt.Errorf("%s: %v", name, cause))
	}
	return err
}

type check func(context.Context) error

func (c check) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), checkTimeout)
	defer cancel()
	if err := c(ctx); err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}
