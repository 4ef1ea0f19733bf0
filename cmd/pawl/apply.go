package main

import (
	"github.com/spf13/cobra"

	"github.com/pawl/pawl/cmd/pawl/internal/exit"
	"github.com/pawl/pawl/cmd/pawl/internal/request"
	"github.com/pawl/pawl/cmd/pawl/internal/source"
	"github.com/pawl/pawl/events"
)

func (a *app) applyCommand() *cobra.Command {
	var (
		flags  request.Flags
		file   string
		rotate bool
	)
	req := &request.Request{Goal: events.GoalApply}
	cmd := &cobra.Command{
		Use:     "apply",
		Aliases: []string{"install", "upgrade"},
		Short:   "Make the hosts match the manifest",
		Long: `Apply probes the hosts, shows its plan, asks, and then builds, grows, upgrades,
reconfigures, shrinks or repairs the cluster. If it is stopped or killed, the
same command finishes the job.

The first Ctrl-C or SIGTERM lets running steps end, and starts no more.`,
		Example: "  pawl apply -m prod.yaml\n  pawl apply -m prod.yaml -y --prune w3 w4\n  pawl apply -m prod.yaml --only control-plane\n  pawl apply -m prod.yaml --plan prod.plan",
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			a.runner.Options, err = flags.Options(args)
			if err != nil {
				return err
			}
			if cmd.Flags().Changed("plan") {
				saved, err := source.Parse(file, a.In, request.ReadPlan)
				if err != nil {
					return exit.BadInput("reading the plan %s: %w", file, err)
				}
				if err := a.runner.Bind(req, saved); err != nil {
					return err
				}
			}
			if !rotate {
				return a.runner.Run(cmd.Context(), req)
			}
			// As in KubeOne, the rotation takes the place of all other work.
			if o := a.runner.Options; file != "" || len(o.Prune)+len(o.Replace)+len(o.Only) > 0 {
				return exit.BadInput("--rotate-encryption-key is pawl rotate encryption-key, and takes no --plan, --prune, --replace or --only")
			}
			req.Goal, a.runner.Options.Keys, a.runner.Options.Until = events.GoalRotate, events.KeysEncryption, events.PassDrop
			return a.rotate(cmd.Context(), req, a.runner.Options)
		},
	}
	cmd.Flags().StringVar(&file, "plan", "", "do what this `file` from pawl plan --out shows, and nothing else, without asking")
	cmd.Flags().BoolVar(&rotate, "rotate-encryption-key", false, "KubeOne's name for pawl rotate encryption-key")
	cmd.Flags().Lookup("rotate-encryption-key").Hidden = true
	req.AddFlags(cmd.Flags())
	req.Kubeconfig = request.KubeconfigFlag(cmd.Flags())
	flags.AddAll(cmd.Flags())
	return cmd
}
