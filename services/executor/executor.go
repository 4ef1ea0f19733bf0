// Package executor changes hosts and clusters. It starts a step only when the
// controller has granted its claim.
package executor

import (
	"cmp"
	"context"
	"encoding/json"
	"log/slog"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/stream"
	"github.com/pawl/pawl/services/executor/internal/addons"
	"github.com/pawl/pawl/services/executor/internal/host"
	"github.com/pawl/pawl/services/executor/internal/kubeadm"
	"github.com/pawl/pawl/services/executor/internal/logs"
	"github.com/pawl/pawl/services/executor/internal/machinecontroller"
	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/archive"
	"github.com/pawl/pawl/services/internal/grant"
	"github.com/pawl/pawl/services/internal/remote"
	"github.com/pawl/pawl/services/internal/secrets"
	"github.com/pawl/pawl/services/internal/ssh"
)

// Config is what an executor needs.
type Config struct {
	Conn *nats.Conn
	// Log defaults to slog's.
	Log *slog.Logger
	// Home holds the .ssh folder, AgentSocket is the SSH agent's, and User is
	// the login where nothing names one. Each may be empty.
	Home, AgentSocket, User string
	// Getenv, if set, reads the operator's variables, for secrets that a manifest names.
	Getenv func(string) string
	// SecretsDir, if set, replaces the operator's home and variables. It has a folder for each
	// cluster, and nothing outside that folder is read for the cluster.
	SecretsDir string
	// BackupsDir has a folder for each cluster. With SecretsDir, no archive outside that is opened.
	BackupsDir string
	// Only, if set, names the one cluster whose requests it takes.
	Only string
	// Instance distinguishes this copy of the store from any other in the hosts' locks. It must be
	// set for a store that can be copied, such as a state folder.
	Instance string
	// Start, if not nil, delays the handling of the log's requests until it is closed. Questions
	// are answered from the beginning.
	Start <-chan struct{}
}

// steps has each step's work. Their order belongs to the machines.
var steps = map[events.Step]step.Func{
	events.Lock:           host.Lock,
	events.Unlock:         host.Unlock,
	events.Prepare:        host.Prepare,
	events.Init:           kubeadm.Init,
	events.FinishInit:     kubeadm.FinishInit,
	events.UndoInit:       kubeadm.UndoInit,
	events.InstallNetwork: addons.InstallNetwork,
	events.Join:           kubeadm.Join,
	events.UndoJoin:       kubeadm.UndoJoin,
	events.Label:          kubeadm.Label,
	events.RevokeTokens:   kubeadm.RevokeTokens,
	events.Reset:          kubeadm.Reset,
	events.RecordIdentity: kubeadm.RecordIdentity,
	events.MoveSnapshots:  kubeadm.MoveSnapshots,

	events.Restart:            host.Restart,
	events.RestoreFiles:       host.RestoreFiles,
	events.StoreSettings:      kubeadm.StoreSettings,
	events.ConfigureKubeProxy: kubeadm.ConfigureKubeProxy,
	events.CheckFetch:         host.Fetch,
	events.Fetch:              host.Fetch,
	events.Snapshot:           kubeadm.Snapshot,
	events.CheckUpdates:       host.CheckUpdates,

	events.Configure:      kubeadm.Configure,
	events.RollBack:       kubeadm.RollBack,
	events.UpgradeEtcd:    kubeadm.UpgradeEtcd,
	events.UpgradePlane:   kubeadm.UpgradePlane,
	events.UpgradeKubelet: kubeadm.UpgradeKubelet,
	events.Reboot:         host.Reboot,
	events.Remove:         kubeadm.Remove,
	events.Patch:          host.Patch,

	events.StartMaintenance: kubeadm.StartMaintenance,
	events.EndMaintenance:   kubeadm.EndMaintenance,

	events.BeforeDrain:  host.BeforeDrain,
	events.Drain:        kubeadm.Drain,
	events.AfterDrain:   host.AfterDrain,
	events.LeaveEtcd:    kubeadm.LeaveEtcd,
	events.Uncordon:     kubeadm.Uncordon,
	events.AfterHealthy: host.AfterHealthy,
	events.Confirm:      host.Confirm,

	events.ApplyAddon: addons.Apply,
	events.PruneAddon: addons.Prune,

	events.NoteSettings:       kubeadm.NoteSettings,
	events.ApproveCertificate: kubeadm.ApproveCertificate,
	events.RewriteSecrets:     kubeadm.RewriteSecrets,

	events.RenewCertificates: kubeadm.RenewCertificates,
	events.Defragment:        kubeadm.Defragment,
	events.DisarmAlarm:       kubeadm.DisarmAlarm,

	events.Rekey:       kubeadm.Rekey,
	events.PublishKeys: kubeadm.PublishKeys,
	events.RestartPods: kubeadm.RestartPods,

	events.Backup:        kubeadm.Backup,
	events.SetAside:      kubeadm.SetAside,
	events.Restore:       kubeadm.Restore,
	events.Rebuild:       kubeadm.Rebuild,
	events.FinishRestore: kubeadm.FinishRestore,

	events.RenewServiceCertificates: kubeadm.RenewServiceCertificates,
	events.CreateMachineDeployment:  machinecontroller.Create,
	events.UpgradeMachineDeployment: machinecontroller.Upgrade,

	events.InstallController: addons.InstallController,
	events.Identify:          kubeadm.Identify,
}

type executor struct {
	stream  *stream.Client
	store   string
	pools   *remote.Pools
	secrets secrets.Source
	backups string
}

// Run serves until ctx ends or NATS fails it. Jobs on hosts go on, and the next
// executor attaches to them.
func Run(ctx context.Context, cfg Config) error {
	client, err := stream.Open(ctx, cfg.Conn)
	if err != nil {
		return err
	}
	operator := ssh.Options{Home: cfg.Home, AgentSocket: cfg.AgentSocket, User: cfg.User}
	x := &executor{
		stream:  client,
		store:   strings.TrimSuffix(client.StoreID()+"."+cfg.Instance, "."),
		pools:   &remote.Pools{Operator: operator, SecretsDir: cfg.SecretsDir},
		secrets: secrets.Source{Dir: cfg.SecretsDir, Home: cfg.Home, Getenv: cfg.Getenv},
		backups: cfg.BackupsDir,
	}
	defer x.pools.Close()
	handler := &grant.Handler{Stream: client, Log: cmp.Or(cfg.Log, slog.Default()), Do: x.do}

	g, ctx := errgroup.WithContext(ctx)
	g.Go(func() error { return stream.Fingerprints.Serve(ctx, client, x.fingerprints) })
	g.Go(func() error { return stream.CompareAddons.Serve(ctx, client, x.compareAddons) })
	g.Go(func() error { return stream.HostLogs.Serve(ctx, client, x.hostLogs) })
	g.Go(func() error { return stream.Renew.Serve(ctx, client, x.renew) })
	g.Go(func() error {
		if cfg.Start != nil {
			select {
			case <-cfg.Start:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return client.Requests(ctx, handler.Log, cmp.Or(cfg.Only, events.Any), events.Executor, handler.Handle)
	})
	return g.Wait()
}

func (x *executor) do(ctx context.Context, granted *grant.Step) error {
	do := steps[granted.Step]
	if do == nil {
		return grant.Unknown(granted.Step)
	}
	if granted.Attached {
		do = step.Attach
	}
	w := &step.Work{
		StepRequested: granted.StepRequested,
		Manifest:      &granted.Run.Manifest,
		Unexpanded:    &granted.Run.Manifest,
		Owner:         step.Owner{Store: x.store, Run: granted.Owner, Who: granted.Run.Actor.String()},
		Mark:          granted.Mark,
		Pool:          x.pools.For(granted.Cluster),
		Timeout:       time.Duration(granted.Run.Timeout),
		Say:           granted.Say,
		Secret:        x.secrets.For(granted.Cluster).Require,
		Archives:      archive.Store{Secrets: x.secrets.For(granted.Cluster), Dir: x.backups},
		File: func(ctx context.Context, digest string, limit int) ([]byte, error) {
			return x.file(ctx, granted.Cluster, digest, limit)
		},
		CloudController: func(ctx context.Context) ([]json.RawMessage, error) {
			manifest := granted.Run.Manifest
			manifest.Kubernetes = cmp.Or(granted.Version, manifest.Kubernetes) // it must not be newer than an API server
			return stream.CloudController(manifest.Cloud.Provider()).Ask(ctx, x.stream, granted.Cluster, manifest)
		},
	}
	if err := w.CheckProviderID(); err != nil {
		return err
	}
	if err := w.UseSecrets(x.secrets.For(granted.Cluster)); err != nil && granted.NeedsSettings() {
		return err
	}
	output, err := w.RedactedResult(do(ctx, w))
	granted.Locked, granted.Unlockable, granted.Output = w.Locked, w.Unlockable, output
	return err
}

func (x *executor) file(ctx context.Context, cluster, digest string, limit int) ([]byte, error) {
	file, err := x.stream.Download(ctx, cluster, digest, limit)
	switch {
	case err != nil:
		return nil, &events.Fault{Kind: events.Transient, Message: "reading from the store: " + err.Error()}
	case file == nil:
		return nil, &events.Fault{Kind: events.Permanent, Message: "the store has no file " + digest, Fix: "run pawl apply, which uploads it"}
	}
	return file, nil
}

func (x *executor) fingerprints(_ context.Context, cluster string, ask stream.FingerprintRequest) (map[string]stream.Fingerprint, error) {
	return x.secrets.For(cluster).Fingerprints(ask), nil
}

func (x *executor) compareAddons(ctx context.Context, cluster string, ask stream.AddonsRequest) (stream.AddonsCompared, error) {
	return addons.Compare(ctx, &step.Work{
		Pool: x.pools.For(cluster), Say: func(string) {},
		File: func(ctx context.Context, digest string, limit int) ([]byte, error) {
			return x.file(ctx, cluster, digest, limit)
		},
	}, ask)
}

func (x *executor) renew(ctx context.Context, cluster string, r events.Renewal) (events.Renewed, error) {
	return host.Renew(ctx, x.pools.For(cluster), x.store, r), nil
}

func (x *executor) hostLogs(ctx context.Context, cluster string, ask events.HostLogsRequest) ([]events.NodeLogs, error) {
	return logs.Read(ctx, x.pools.For(cluster), x.secrets.For(cluster), ask)
}
