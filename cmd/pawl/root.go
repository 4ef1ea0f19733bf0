package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/cmd/pawl/internal/remote"
	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// app is what the commands share: the streams and the common flags.
type app struct {
	in        io.Reader
	out, errw io.Writer

	manifest, terraform, credentials string
	overrides                        overrides
	// getenv is the environment, with the credentials and the manifest's inline secrets once those are read.
	getenv func(string) string

	state   string
	output  string
	timeout time.Duration
	verbose bool
	cluster string
	server  remote.Server
	// patience is --timeout if it was given. Otherwise the machines choose.
	patience time.Duration

	// options are those of the command's run, or of the one that it plans.
	options events.Options
	// onSignal, if set, takes the next Ctrl-C or SIGTERM.
	onSignal atomic.Pointer[func()]
	// started tells that the command line was understood.
	started bool
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "pawl",
		Short: "Build, grow, upgrade and repair Kubernetes clusters over SSH with kubeadm",
		Long: `pawl builds, grows, upgrades and repairs Kubernetes clusters over SSH with kubeadm.

It stops when a check fails and says why, and the same command later finishes
the job. Everything that it does is in a log that pawl audit reads.

Exit codes: 0 done, 1 failed, 2 bad input, 3 halted with work left,
4 locked by another run, 5 plan --check found work.`,
		Example:           "  pawl init prod --control-plane 203.0.113.11 --user ops\n  pawl apply",
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: a.checkFlags,
	}
	root.SetIn(a.in)
	root.SetOut(a.out)
	root.SetErr(a.errw)

	flags := root.PersistentFlags()
	a.addInputFlags(flags)
	flags.StringVar(&a.state, "state", ".pawl", "the `folder` that holds the log")
	flags.StringVarP(&a.output, "output", "o", "text", "the output `format`: text or json; audit also has html")
	flags.DurationVar(&a.timeout, "timeout", 5*time.Minute, "how long to wait at one gate, and for hosts to answer; at a managed cluster's gate, an hour")
	flags.BoolVarP(&a.verbose, "verbose", "v", false, "show every event, probes included")

	a.server.Getenv = os.Getenv
	flags.StringVar(&a.server.URL, "nats", "", "use the services on the NATS cluster at this `URL`, and no state folder (or PAWL_NATS)")
	flags.StringVar(&a.server.As, "as", "", "the `name` that NATS permissions know this user by (or PAWL_AS; default NATS_USER)")

	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Build and change", []*cobra.Command{
			a.initCommand(), a.planCommand(), a.applyCommand(), a.rebootCommand(), a.pauseCommand(), a.resumeCommand(), a.resetCommand(),
		}},
		{"Look", []*cobra.Command{a.statusCommand(), a.explainCommand(), a.auditCommand(), a.kubeconfigCommand()}},
		{"Recover", []*cobra.Command{a.backupCommand(), a.restoreCommand(), a.certsCommand()}},
		{"Manifests", []*cobra.Command{a.validateCommand(), a.importCommand(), a.convertCommand(), a.artifactsCommand(), a.schemaCommand()}},
		{"Services", []*cobra.Command{a.serveCommand(), a.readyCommand(), a.logCommand()}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title + ":"})
		for _, cmd := range group.commands {
			cmd.GroupID = group.title
			root.AddCommand(cmd)
		}
	}
	root.AddCommand(a.versionCommand())
	a.acceptKubeOne(root)
	a.addCompletion(root)
	return root
}

func (a *app) checkFlags(cmd *cobra.Command, _ []string) error {
	a.started = true
	given := cmd.Flags().Changed
	if !given("nats") && !given("state") {
		a.server.URL = os.Getenv("PAWL_NATS")
	}
	if !given("as") {
		if a.server.As = os.Getenv("PAWL_AS"); a.server.As == "" && remote.ValidName(a.server.User()) {
			a.server.As = a.server.User()
		}
	}
	if given("timeout") {
		a.patience = a.timeout
	}
	a.cluster = strings.ToLower(strings.TrimSpace(a.cluster))
	switch {
	case given("nats") && a.server.URL == "":
		return badInput("--nats must be a URL, such as tls://nats.example.com:4222")
	case given("nats") && given("state"):
		return badInput("--nats and --state name two stores: give one")
	case a.server.As != "" && !remote.ValidName(a.server.As):
		return badInput("--as must be at most 64 letters, digits, dashes, underscores and @")
	case given("as") && !a.served():
		return badInput("--as names a user of NATS, and limits nothing without --nats: pawl would act with the administrator's rights. Leave it out, or add --nats")
	case given("cluster") && !desired.ValidName(a.cluster):
		return badInput("--cluster is %q, which no cluster can be called", a.cluster)
	case given("cluster") && given("manifest"):
		return badInput("-m and --cluster both name a cluster: give one")
	case a.output == "html" && cmd.Name() != "audit":
		return badInput("only audit has --output html")
	case a.output != "text" && a.output != "json" && a.output != "html":
		return badInput("--output is %q, and must be text or json, or for audit html", a.output)
	case a.timeout <= 0:
		return badInput("--timeout is %v, and must be more than zero", a.timeout)
	case a.state == "":
		return badInput("--state must name a folder")
	case given("tfjson") && a.terraform == "", given("credentials") && a.credentials == "":
		return badInput("-t and -c must each name a file")
	}
	return a.checkKubeOneFlags(cmd)
}

// noArgs takes a stray file's name for a manifest that lacks its flag.
func noArgs(cmd *cobra.Command, args []string) error {
	if len(args) > 0 && slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(args[0])) {
		return fmt.Errorf("unexpected argument %q: name the manifest with -m", args[0])
	}
	return cobra.NoArgs(cmd, args)
}

func (a *app) addCluster(cmd *cobra.Command) {
	cmd.Flags().StringVar(&a.cluster, "cluster", "", "the cluster's `name`, in place of a manifest")
}
