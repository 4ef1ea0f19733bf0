package main

import (
	"context"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"github.com/pawl/pawl/cmd/pawl/internal/exit"
	"github.com/pawl/pawl/cmd/pawl/internal/kubeconfig"
	"github.com/pawl/pawl/cmd/pawl/internal/local"
	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/events/stream"
)

// credential is the command's flags, and the manifest if it needs one.
type credential struct {
	*app
	user           desired.User
	ttl            time.Duration
	personal, oidc bool
	manifest       string
}

func (a *app) kubeconfigCommand() *cobra.Command {
	c := &credential{app: a}
	cmd := &cobra.Command{
		Use:   "kubeconfig",
		Short: "Print a personal kubeconfig that expires, or the administrator's",
		Long: `With --user, kubeconfig makes a key here, has the cluster sign a certificate for
it, and prints both. With no flag it prints admin.conf, which needs no API
server. Either is in the audit. With --nats, the user is the one that NATS has
authenticated, and the manifest in force says which groups they may have.`,
		Example: "  (umask 077; pawl kubeconfig -m prod.yaml --user alice --group dev --ttl 1h > alice.conf)\n" +
			"  pawl kubeconfig -m prod.yaml --oidc\n  (umask 077; pawl kubeconfig -m prod.yaml > prod-kubeconfig)",
		Args: noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			c.personal = slices.ContainsFunc([]string{"user", "group", "ttl"}, cmd.Flags().Changed)
			if a.store.Served() && !cmd.Flags().Changed("user") {
				c.user.Name = a.store.Server.As
			}
			return c.run(cmd.Context())
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&c.user.Name, "user", "", "the `name` that the API is to know the user by; with --nats, the one that NATS does")
	flags.StringSliceVar(&c.user.Groups, "group", nil, "the user's `groups`, to which RBAC binds rights")
	flags.DurationVar(&c.ttl, "ttl", 8*time.Hour, "how long a personal credential lasts: 10m or more")
	flags.BoolVar(&c.oidc, "oidc", false, "print one that logs in through the manifest's OIDC provider, and holds no key")
	a.addCluster(cmd)
	return cmd
}

func (c *credential) run(ctx context.Context) error {
	switch err := c.user.Validate(); {
	case c.personal && c.oidc:
		return exit.BadInput("--oidc takes no --user, --group or --ttl: the provider says who the user is")
	case c.personal && c.user.Name == "":
		return exit.BadInput("a personal credential needs --user NAME")
	case c.personal && err != nil:
		return exit.With(exit.Invalid, err)
	case c.ttl < desired.MinTTL || c.ttl > desired.LongestTTL:
		return exit.BadInput("--ttl is %v, and must be from 10m, the least that Kubernetes signs for, to 8760h", c.ttl)
	}
	if c.cluster == "" {
		m, err := c.load(ctx)
		if err != nil {
			return err
		}
		c.cluster, c.manifest = m.Name, m.Text
	}
	return c.store.Record(ctx, c.cluster, func(ctx context.Context, store *local.Store) error {
		text, err := c.fetch(ctx, store.Stream)
		if err == nil && c.WantsJSON() {
			text, err = yaml.YAMLToJSON(text)
			text = append(text, '\n')
		}
		if err == nil {
			_, err = c.Out.Write(text)
		}
		return err
	})
}

func (c *credential) fetch(ctx context.Context, client *stream.Client) ([]byte, error) {
	if !c.personal && !c.oidc {
		admin, err := stream.Kubeconfig.Named(client.As).Ask(ctx, client, c.cluster, events.Desired{Manifest: c.manifest, Actor: c.runner.Actor})
		return []byte(admin), err
	}
	ask := events.AccessRequest{TTL: desired.Duration(c.ttl), Actor: c.runner.Actor}
	if !c.store.Served() {
		ask.Manifest = c.manifest
	}
	var key []byte
	if c.personal {
		var err error
		if ask.Request, key, err = kubeconfig.NewRequest(c.user); err != nil {
			return nil, err
		}
	}
	access, err := stream.Access.Named(client.As).Ask(ctx, client, c.cluster, ask)
	if err != nil {
		return nil, err
	}
	if c.oidc {
		return kubeconfig.ForOIDC(c.cluster, access)
	}
	return kubeconfig.ForUser(c.cluster, c.user.Name, access, key)
}
