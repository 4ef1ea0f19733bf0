package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"log/slog"
	"maps"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/spf13/cobra"

	"github.com/pawl/pawl/cmd/pawl/internal/clouds"
	"github.com/pawl/pawl/cmd/pawl/internal/daemon"
	"github.com/pawl/pawl/cmd/pawl/internal/exit"
	"github.com/pawl/pawl/cmd/pawl/internal/request"
	"github.com/pawl/pawl/cmd/pawl/internal/web"
	"github.com/pawl/pawl/services/cloud"
	"github.com/pawl/pawl/services/controller"
	"github.com/pawl/pawl/services/executor"
	"github.com/pawl/pawl/services/probe"
)

// serve is the command's flags.
type serve struct {
	*app
	secretsDir, listen string
	backupsDir         string
	hosts              []string
	watch              time.Duration
	replicas           int
	trustNames         bool
}

func serviceNames() []string {
	return append([]string{"controller", "probe", "executor"}, slices.Sorted(maps.Keys(clouds.Services))...)
}

func (a *app) serveCommand() *cobra.Command {
	s := &serve{app: a}
	cmd := &cobra.Command{
		Use:   "serve SERVICE...",
		Short: "Run services against a NATS cluster, to converge a fleet",
		Long: `Serve runs the services named until SIGTERM: ` + strings.Join(serviceNames(), ", ") + `, or all.
Run any number of replicas: one controller is active, and the others share their work.
pawl serve web runs by itself, and is a read-only page of the fleet.

NATS credentials come from NATS_USER and NATS_PASSWORD (or NATS_PASSWORD_FILE),
NATS_CREDS, NATS_NKEY or NATS_TOKEN, and TLS from NATS_CA, NATS_CERT and NATS_KEY.`,
		Example: "  pawl serve controller --nats tls://nats.example.com:4222 --listen :9464\n" +
			"  pawl serve probe executor --nats tls://nats.example.com:4222 --secrets-dir /etc/pawl/secrets",
		ValidArgs: append(serviceNames(), "all", "web"),
		RunE:      func(cmd *cobra.Command, names []string) error { return s.run(cmd.Context(), names) },
	}
	flags := cmd.Flags()
	flags.StringVar(&s.secretsDir, "secrets-dir", "", "the `folder` that has a folder of secrets for each cluster")
	flags.StringVar(&s.backupsDir, "backups-dir", "", "the `folder` that has a folder of backups for each cluster")
	flags.StringVar(&s.listen, "listen", "", "the `address` on which to serve /metrics, /healthz and /readyz; for web, the page (default "+webAddress+")")
	flags.StringSliceVar(&s.hosts, "host", nil, "the `names` by which web is reached, beside localhost and IP addresses")
	flags.DurationVar(&s.watch, "watch", 30*time.Second, "how often the controller has each cluster probed between runs")
	flags.IntVar(&s.replicas, "replicas", 0, "the replicas of streams that the controller creates (default 3 on a NATS cluster)")
	flags.BoolVar(&s.trustNames, "trust-names", false, "log NAME in pawl.desired.CLUSTER.NAME as authenticated, since NATS permissions guard it")
	return cmd
}

func (s *serve) check(typed []string) ([]string, error) {
	chosen := request.Names(strings.FieldsFunc(strings.Join(typed, ","), func(r rune) bool { return r == ',' }))
	if slices.Equal(chosen, []string{"all"}) {
		chosen = serviceNames()
	}
	slices.Sort(chosen)
	chosen = slices.Compact(chosen)
	for _, name := range chosen {
		if !slices.Contains(serviceNames(), name) && name != "web" {
			return nil, exit.BadInput("there is no service %q: name some of %s, or just all, or just web", name, strings.Join(serviceNames(), ", "))
		}
	}
	folder, err := os.Stat(s.secretsDir)
	switch {
	case len(chosen) == 0:
		return nil, exit.BadInput("name the services to run: %s, or all", strings.Join(serviceNames(), ", "))
	case s.store.Server.URL == "":
		return nil, exit.BadInput("serve needs --nats URL")
	case slices.Contains(chosen, "web") && len(chosen) > 1:
		return nil, exit.BadInput("web runs by itself, so that its NATS user need have no right to change anything")
	case chosen[0] == "web":
	case s.watch < time.Second:
		return nil, exit.BadInput("--watch is %v, and must be a second or more", s.watch)
	case s.replicas < 0 || s.replicas > 5:
		return nil, exit.BadInput("--replicas is %d, and must be from 1 to 5", s.replicas)
	case s.secretsDir == "" && !slices.Equal(chosen, []string{"controller"}):
		return nil, exit.BadInput("every service but the controller needs --secrets-dir: it reads no key from anywhere else")
	case s.secretsDir != "" && (err != nil || !folder.IsDir()):
		return nil, exit.BadInput("--secrets-dir: %s is not a folder", s.secretsDir)
	}
	return chosen, nil
}

func (s *serve) run(ctx context.Context, typed []string) error {
	chosen, err := s.check(typed)
	if err != nil {
		return err
	}
	level := slog.LevelInfo
	if s.Verbose {
		level = slog.LevelDebug
	}
	log := slog.New(slog.NewJSONHandler(s.Err, &slog.HandlerOptions{Level: level}))
	conn, err := s.store.Server.Hold("pawl "+strings.Join(chosen, " "), log)
	if err != nil {
		return err
	}
	defer conn.Close()

	if chosen[0] == "web" {
		return s.page(ctx, conn, log)
	}
	d := daemon.New(conn, log)
	if s.listen != "" {
		if err := d.Listen(ctx, s.listen); err != nil {
			return exit.BadInput("--listen: %w", err)
		}
	}
	log.Info("starting", "services", chosen, "version", version())
	for _, name := range chosen {
		d.Keep(ctx, name, s.service(name, d, conn, log.With("service", name)))
	}
	d.Wait()
	log.Info("stopped")
	return nil
}

// webAddress is on loopback, since the page has no login.
const webAddress = "127.0.0.1:8080"

func (s *serve) page(ctx context.Context, conn *nats.Conn, log *slog.Logger) error {
	listener, err := net.Listen("tcp", cmp.Or(s.listen, webAddress))
	if err != nil {
		return exit.BadInput("--listen: %w", err)
	}
	log.Info("listening", "address", listener.Addr().String())
	if err := web.Serve(ctx, listener, s.hosts, conn, log); err != nil {
		return err
	}
	log.Info("stopped")
	return nil
}

// service sets up what lasts as long as the process, and returns what is run
// again after each failure.
func (s *serve) service(name string, d *daemon.Daemon, conn *nats.Conn, log *slog.Logger) func(context.Context) error {
	switch name {
	case "controller":
		// The name outlasts a restart, so the controller gets its lease back without waiting for it to lapse.
		cfg := controller.Config{
			Conn: conn, Log: log, Name: rand.Text(), Replicas: s.replicas, TrustNames: s.trustNames, Watch: s.watch, Metrics: controller.NewMetrics(),
		}
		d.Metrics.MustRegister(cfg.Metrics)
		return with(cfg, controller.Run)
	case "probe":
		return with(probe.Config{Conn: conn, Log: log, SecretsDir: s.secretsDir, BackupsDir: s.backupsDir}, probe.Run)
	case "executor":
		return with(executor.Config{Conn: conn, Log: log, SecretsDir: s.secretsDir, BackupsDir: s.backupsDir}, executor.Run)
	}
	return with(cloud.Config{Conn: conn, Log: log, SecretsDir: s.secretsDir}, clouds.Services[name])
}

func with[Config any](cfg Config, run func(context.Context, Config) error) func(context.Context) error {
	return func(ctx context.Context) error { return run(ctx, cfg) }
}
