package main

import (
	"cmp"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/cmd/pawl/internal/exit"
	"github.com/pawl/pawl/cmd/pawl/internal/manifest"
	"github.com/pawl/pawl/cmd/pawl/internal/source"
	"github.com/pawl/pawl/events/desired"
)

func (a *app) initCommand() *cobra.Command {
	s := manifest.Starter{Schema: manifest.SchemaFile}
	cmd := &cobra.Command{
		Use:   "init [NAME]",
		Short: "Write a commented manifest to start from",
		Long: `Init writes ` + manifest.DefaultFile + `, or the file that -m names, and beside it the JSON Schema
that gives editors completion. It overwrites no manifest, and connects to no host.

With --cloud, the manifest has pawl create the servers and all that they need.`,
		Example: "  pawl init\n  pawl init prod --control-plane 203.0.113.11 --workers 203.0.113.21,203.0.113.22 --user ops\n  pawl init prod --cloud hetzner --allow 198.51.100.0/24",
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) > 1 {
				return exit.BadInput("unexpected argument %q: init takes one name, and each flag's addresses joined with commas", args[1])
			}
			s.Name = append(args, "prod")[0]
			return a.writeStarter(s)
		},
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&s.Planes, "control-plane", nil, "the control planes' `addresses`; with --cloud, how many (default 3)")
	flags.StringSliceVar(&s.Workers, "workers", nil, "the workers' `addresses`; with --cloud, how many (default 2)")
	flags.StringVar(&s.Endpoint, "endpoint", "", "the `host` of the API's load balancer")
	flags.BoolVar(&s.Virtual, "virtual", false, "have the control planes keep --endpoint themselves, as a free address on their network")
	flags.StringVar(&s.User, "user", "", "the `name` to log in with")
	flags.StringVar(&s.Kubernetes, "kubernetes", desired.NewestRelease().Version.String(), "the `version`")
	flags.StringVar(&s.Cloud.Provider, "cloud", "", "the `provider` in which to create it all: hetzner or openstack")
	flags.StringSliceVar(&s.Cloud.Allow, "allow", nil, "the `ranges` that may reach SSH and the API (default anywhere)")
	flags.StringVar(&s.Cloud.Type, "type", "", "the servers' `type` or flavor (on Hetzner, default cx23)")
	flags.StringVar(&s.Cloud.Image, "image", "", "the servers' `image` (on Hetzner, default debian-13)")
	flags.StringVar(&s.Cloud.Zone, "zone", "", "the servers' location or availability `zone` (on Hetzner, default fsn1)")
	flags.StringVar(&s.Cloud.KeyFile, "key", "", "the `file` of the SSH key for new servers (default the first in ~/.ssh)")
	return cmd
}

func (a *app) writeStarter(s manifest.Starter) error {
	if len(a.loader.Files) > 1 {
		return exit.BadInput("init writes one manifest: give -m once")
	}
	file := cmp.Or(a.loader.Files...)
	if file == source.Stdin {
		text, err := s.Render()
		if err == nil {
			_, err = a.Out.Write(text)
		}
		return err
	}
	name, beside, err := s.Create(file)
	if err != nil {
		return err
	}
	return a.Show(struct {
		Manifest string `json:"manifest"`
		Schema   string `json:"schema"`
	}{name, beside}, func(w io.Writer) {
		fmt.Fprintf(w, "Wrote %s, and %s for your editor.\n%s: pawl apply -m %s\n", name, beside, s.NextStep(), name)
	})
}
