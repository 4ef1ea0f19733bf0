package main

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/cmd/pawl/internal/exit"
	"github.com/pawl/pawl/cmd/pawl/internal/request"
	"github.com/pawl/pawl/events"
)

func (a *app) rotateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rotate",
		Short: "Replace the CAs, the service account key or the encryption key of a live cluster",
		Long: `A rotation makes three passes over the cluster, one node at a time: trust the new
key beside the old, issue from the new, drop the old. It stops before the last
pass if something may still need the old key, and names that.
If it is stopped or killed, the same command finishes the job.`,
		Example: "  pawl rotate ca -m prod.yaml --restart-pods\n  pawl rotate ca -m prod.yaml --until trust\n  pawl rotate encryption-key -m prod.yaml",
		Args:    cobra.NoArgs,
		RunE:    func(*cobra.Command, []string) error { return exit.BadInput("name the keys to rotate: %s", keyKinds) },
	}
	cmd.AddCommand(
		a.rotateKeys(events.KeysCA, "Replace the CAs of the cluster, etcd and the front proxy, and void all that they have signed"),
		a.rotateKeys(events.KeysServiceAccount, "Replace the key that signs service accounts' tokens, and void all that it has signed"),
		a.rotateKeys(events.KeysEncryption, "Replace the key that encrypts Secrets in etcd, and store each of them again"),
	)
	return cmd
}

const keyKinds = "ca, service-account-key or encryption-key"

func (a *app) rotateKeys(keys events.Keys, short string) *cobra.Command {
	var (
		limits  request.Flags
		until   string
		restart bool
	)
	req := &request.Request{Goal: events.GoalRotate}
	cmd := &cobra.Command{
		Use: string(keys), Short: short, Example: "  pawl rotate " + string(keys) + " -m prod.yaml", Args: noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			o, err := limits.Options(nil)
			if err != nil {
				return err
			}
			o.Keys, o.Until, o.RestartPods = keys, events.Pass(strings.ToLower(strings.TrimSpace(until))), restart
			if !slices.Contains(events.Passes, o.Until) {
				return exit.BadInput("--until is %q, and must be trust, issue or drop", until)
			}
			return a.rotate(cmd.Context(), req, o)
		},
	}
	flags := cmd.Flags()
	req.AddFlags(flags)
	limits.AddLimits(flags)
	flags.StringVar(&until, "until", string(events.PassDrop), "stop after this `pass`: trust, issue or drop")
	if keys != events.KeysEncryption {
		flags.BoolVar(&restart, "restart-pods", false, "before the last pass, evict the pods that may need the old key, within their budgets")
	}
	if keys == events.KeysCA {
		req.Kubeconfig = request.KubeconfigFlag(flags)
	}
	return cmd
}

func (a *app) rotate(ctx context.Context, req *request.Request, o events.Options) error {
	a.runner.Options, req.Advice = o, "The old key is no longer accepted. Take a new backup: an older one would bring it back."
	if o.Until != events.PassDrop {
		req.Advice = "The old key is still accepted. To go on: pawl rotate " + string(o.Keys)
	}
	return a.runner.Run(ctx, req)
}
