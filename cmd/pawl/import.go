package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/cmd/pawl/internal/exit"
	"github.com/pawl/pawl/cmd/pawl/internal/local"
	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/events/stream"
)

func (a *app) importCommand() *cobra.Command {
	var keyFile, bastion string
	cmd := &cobra.Command{
		Use:   "import [USER@]ADDRESS[:PORT]",
		Short: "Print a manifest for a running kubeadm cluster",
		Long: `Import asks one control plane about its cluster, and changes nothing. Applying the
manifest that it prints adopts the cluster, and restarts nothing.`,
		Example: "  pawl import ops@203.0.113.11 -i ~/.ssh/prod --cluster prod > pawl.yaml",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			host, err := hostOf(args[0], keyFile, bastion)
			if err != nil {
				return err
			}
			if a.store.Served() && a.cluster == "" {
				return exit.BadInput("with --nats, --cluster must say whose secrets the probe is to log in with")
			}
			return a.store.Visit(cmd.Context(), func(ctx context.Context, store *local.Store) error {
				found, err := stream.Describe.Ask(ctx, store.Stream, cmp.Or(a.cluster, "imported"), events.Target{ID: "first", Host: host})
				if err != nil {
					return err
				}
				if found.Named && a.cluster != "" && a.cluster != found.Manifest.Name {
					return exit.BadInput("the cluster on %s is called %s, and keeps its name: give --cluster %[2]s", host.Address, found.Manifest.Name)
				}
				found.Manifest.Name = cmp.Or(a.cluster, found.Manifest.Name)
				a.Warn(found.Notes...)
				_, unmet := desired.Validate(&found.Manifest)
				if err := a.ShowManifest(&found.Manifest, unmet); err != nil || found.Missing == nil {
					return err
				}
				return fmt.Errorf("the manifest is incomplete, and would take back the cluster's settings for %v: the hosts have no copy of the one that set them.\n"+
					"Apply that one again, which restarts nothing, and import once more; or add its sections until pawl plan --check passes", found.Missing)
			})
		},
	}
	cmd.Flags().StringVarP(&keyFile, "identity", "i", "", "the `file` of the SSH private key")
	cmd.Flags().StringVar(&bastion, "bastion", "", "a jump `host`, as [USER@]ADDRESS[:PORT]")
	cmd.Flags().StringVar(&a.cluster, "cluster", "", "the `name` for the manifest (default the cluster's own)")
	return cmd
}

// hostOf reads a command line's SSH settings by the rules of a manifest's.
func hostOf(login, keyFile, bastion string) (desired.Host, error) {
	target, err := desired.ParseLogin(login)
	if err != nil {
		return desired.Host{}, exit.BadInput("the control plane: %w", err)
	}
	host := desired.Host{Address: target.Address, SSH: desired.SSH{User: target.User, Port: target.Port, KeyFile: strings.TrimSpace(keyFile)}}
	if bastion != "" {
		host.SSH.Bastion, err = desired.ParseLogin(bastion)
		if err != nil {
			return host, exit.BadInput("--bastion: %w", err)
		}
	}
	return host, nil
}
