package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/cmd/pawl/internal/artifacts"
	"github.com/pawl/pawl/cmd/pawl/internal/exit"
	"github.com/pawl/pawl/cmd/pawl/internal/request"
	"github.com/pawl/pawl/events/desired"
)

func (a *app) artifactsCommand() *cobra.Command {
	var (
		architectures []string
		from          string
	)
	cmd := &cobra.Command{
		Use:     "artifacts",
		Short:   "List the binaries, packages and images that hosts download",
		Long:    "Artifacts lists what to mirror for hosts with no internet, a kind and a name on each line.",
		Example: "  pawl artifacts -m prod.yaml --arch amd64,arm64 | grep ^image",
		Args:    noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			architectures = request.Names(architectures)
			if slices.ContainsFunc(architectures, func(arch string) bool { return !slices.Contains(desired.Architectures, arch) }) {
				return exit.BadInput("--arch takes %s", strings.Join(desired.Architectures, " and "))
			}
			m, err := a.load(cmd.Context())
			if err != nil {
				return err
			}
			listing := artifacts.List(m.Cluster, architectures...)
			if from != "" {
				running, err := desired.ParseVersion(from)
				if err != nil || running.Major != m.Kubernetes.Major || running.Compare(m.Kubernetes) > 0 {
					return exit.BadInput("--from takes the exact release that the cluster runs, which cannot be newer than the manifest's %s", m.Kubernetes)
				}
				listing.AddRoute(m.Cluster, running, architectures...)
			}
			return a.Show(listing, func(w io.Writer) {
				a.Warn(listing.Notes...)
				for _, artifact := range listing.Artifacts {
					fmt.Fprintln(w, artifact.Kind, artifact.Name)
				}
			})
		},
	}
	cmd.Flags().StringSliceVar(&architectures, "arch", []string{"amd64"}, "the hosts' `architectures`")
	cmd.Flags().StringVar(&from, "from", "", "also list what an upgrade from this `version` passes through")
	return cmd
}
