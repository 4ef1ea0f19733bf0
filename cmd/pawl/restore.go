package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/cmd/pawl/internal/exit"
	"github.com/pawl/pawl/cmd/pawl/internal/request"
	"github.com/pawl/pawl/events"
)

// restore is the command's flags.
type restore struct {
	*app
	origin                 events.Origin
	lost, replace, oldKeys []string
	limits                 request.Flags
}

func (a *app) restoreCommand() *cobra.Command {
	r := &restore{app: a}
	req := &request.Request{Goal: events.GoalRestore}
	cmd := &cobra.Command{
		Use:   "restore",
		Short: "Bring the cluster back from an archive, or from etcd's last member",
		Long: `With --from, restore reads the archive to its end, and only then stops every
control plane, keeps its data in another folder, and brings back the cluster as
the archive has it. With --from-member, it goes on from one member's data when
etcd has lost its quorum for good. Workers are not joined again.

If it is stopped or killed, the same command finishes the job.`,
		Example: "  pawl restore -m prod.yaml --from s3://backups/prod/ARCHIVE --identity key.txt\n" +
			"  pawl restore -m prod.yaml --from-member cp1 --lost cp2,cp3",
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := r.read(args); err != nil {
				return err
			}
			if slices.Contains(a.runner.Options.OldKeys, events.KeysCA) {
				req.Kubeconfig = new(request.KubeconfigFile) // the one from before the restore is void
			}
			if slices.Contains(a.runner.Options.OldKeys, events.KeysServiceAccount) {
				req.Advice = "Pods that outlived the restore have tokens of the newer key, for up to an hour. pawl reboot gives them others at once."
			}
			return a.runner.Restore(cmd.Context(), req)
		},
	}
	flags := cmd.Flags()
	req.AddFlags(flags)
	r.limits.AddLimits(flags)
	flags.StringVar(&r.origin.Archive, "from", "", "the `archive`: a file, or s3://BUCKET/KEY")
	flags.StringVar(&r.origin.Identity, "identity", "", "the `file` of a recipient's private key; with --nats, the name of that secret")
	flags.StringVar(&r.origin.Member, "from-member", "", "the control plane `node` whose data to go on from")
	flags.StringSliceVar(&r.lost, "lost", nil, "`nodes` that are gone, or were rebuilt and have new SSH keys")
	flags.StringSliceVar(&r.oldKeys, "old-keys", nil, "bring back these `kinds` of key, though they were rotated after the backup: "+keyKinds)
	flags.StringSliceVar(&r.replace, "replace", nil, "the same `nodes` as --lost takes")
	return cmd
}

// read takes further arguments as more nodes, as in --lost cp2 cp3.
func (r *restore) read(args []string) (err error) {
	o, lost := &r.origin, slices.Concat(r.lost, r.replace)
	o.Member = strings.ToLower(strings.TrimSpace(o.Member))
	switch {
	case len(args) > 0 && len(lost) == 0:
		return exit.BadInput("unexpected argument %q: name the archive with --from", args[0])
	case (o.Archive == "") == (o.Member == ""):
		return exit.BadInput("give either --from ARCHIVE or --from-member NODE")
	case (o.Archive == "") != (o.Identity == ""):
		return exit.BadInput("--from and --identity go together")
	case strings.Contains(o.Identity, "AGE-SECRET-KEY-"), strings.Contains(o.Identity, "PRIVATE KEY"):
		return exit.BadInput("--identity takes the name of a file, and not the key: a run's options are logged")
	case strings.Contains(o.Archive, "://") && (!strings.HasPrefix(o.Archive, "s3://") || strings.ContainsAny(o.Archive, "@?")):
		return exit.BadInput("--from must be a file, or s3://BUCKET/KEY with no login or query")
	}
	r.runner.Options, err = r.limits.Options(nil)
	r.runner.Options.Origin, r.runner.Options.Lost = o, request.Names(append(lost, args...))
	for _, kind := range request.Names(r.oldKeys) {
		r.runner.Options.OldKeys = append(r.runner.Options.OldKeys, events.Keys(kind))
	}
	return err
}
