package main

import (
	"github.com/spf13/cobra"

	"github.com/pawl/pawl/events/desired"
)

func (a *app) backupCommand() *cobra.Command {
	var typed desired.Backup
	cmd := &cobra.Command{
		Use:   "backup",
		Short: "Save etcd and the cluster's keys in an encrypted archive",
		Long: `Backup takes a snapshot of etcd, verifies it, and stores it with the cluster's
keys and configuration in one archive, encrypted with age. It changes nothing in
the cluster, and needs no API server. The flags override the manifest's backup section.

For s3://, set AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, and AWS_ENDPOINT_URL or AWS_REGION.`,
		Example: "  pawl backup -m prod.yaml --to /srv/backups --recipient \"$(age-keygen -y key.txt)\"\n" +
			"  pawl backup -m prod.yaml --to s3://backups/prod --recipient \"$(cat ~/.ssh/id_ed25519.pub)\" --keep 30",
		Args: noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.runner.Backup(cmd.Context(), typed, cmd.Flags().Changed)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&typed.To, "to", "", "the `place` for the archive: a folder, or s3://BUCKET/PREFIX")
	flags.StringArrayVar(&typed.Recipients, "recipient", nil, "an age or SSH public `key` whose owner can open it; may be repeated")
	flags.IntVar(&typed.Keep, "keep", 0, "afterwards, delete all but this `number` of the cluster's archives there")
	a.addReason(cmd)
	return cmd
}
