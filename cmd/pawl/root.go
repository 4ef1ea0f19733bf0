package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/cmd/pawl/internal/actor"
	"github.com/pawl/pawl/cmd/pawl/internal/exit"
	"github.com/pawl/pawl/cmd/pawl/internal/kubeone"
	"github.com/pawl/pawl/cmd/pawl/internal/manifest"
	"github.com/pawl/pawl/cmd/pawl/internal/remote"
	"github.com/pawl/pawl/cmd/pawl/internal/request"
	"github.com/pawl/pawl/cmd/pawl/internal/store"
	"github.com/pawl/pawl/cmd/pawl/internal/view"
	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// app is what the commands share: the parts that the common flags set up.
type app struct {
	*view.Console
	loader *manifest.Loader
	store  *store.Location
	runner *request.Runner

	// cluster is --cluster, for the commands that have it.
	cluster string
	// started is true once the command line has been understood.
	started bool
}

func newApp(in io.Reader, out, errw io.Writer) *app {
	console, loader := &view.Console{In: in, Out: out, Err: errw}, &manifest.Loader{Stdin: in}
	location := &store.Location{Server: remote.Server{Getenv: os.Getenv}, Console: console, Getenv: loader.Getenv, History: loader.History}
	return &app{Console: console, loader: loader, store: location, runner: &request.Runner{
		Store: location, Console: console, Manifests: loader, Signals: new(request.Signals), Actor: actor.Current(os.Getenv, version()),
	}}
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
	root.SetIn(a.In)
	root.SetOut(a.Out)
	root.SetErr(a.Err)

	flags := root.PersistentFlags()
	a.loader.AddFlags(flags)
	flags.StringVar(&a.store.Dir, "state", ".pawl", "the `folder` that holds the log")
	flags.StringVarP(&a.Format, "output", "o", "text", "the output `format`: text or json; status also has wide, plan markdown, and audit html")
	flags.DurationVar(&a.runner.Timeout, "timeout", 5*time.Minute, "how long to wait at one gate, and for hosts to answer; at a managed cluster's gate, an hour")
	flags.BoolVarP(&a.Verbose, "verbose", "v", false, "show every event, probes included")

	flags.StringVar(&a.store.Server.URL, "nats", "", "use the services on the NATS cluster at this `URL`, and no state folder (or PAWL_NATS)")
	flags.StringVar(&a.store.Server.As, "as", "", "the `name` that NATS permissions know this user by (or PAWL_AS; default NATS_USER)")

	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Build and change", []*cobra.Command{
			a.initCommand(), a.planCommand(), a.applyCommand(), a.rebootCommand(), a.patchCommand(), a.maintenanceCommand(),
			a.pauseCommand(), a.resumeCommand(), a.resetCommand(),
		}},
		{"Look", []*cobra.Command{a.statusCommand(), a.explainCommand(), a.auditCommand(), a.logsCommand(), a.supportCommand(), a.kubeconfigCommand()}},
		{"Recover", []*cobra.Command{a.backupCommand(), a.restoreCommand(), a.certsCommand(), a.rotateCommand()}},
		{"Manifests", []*cobra.Command{a.validateCommand(), a.renderCommand(), a.importCommand(), a.convertCommand(), a.artifactsCommand(), a.schemaCommand()}},
		{"Fleet", []*cobra.Command{a.rolloutCommand()}},
		{"Services", []*cobra.Command{a.serveCommand(), a.readyCommand(), a.logCommand()}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title + ":"})
		for _, cmd := range group.commands {
			cmd.GroupID = group.title
			root.AddCommand(cmd)
		}
	}
	root.AddCommand(a.versionCommand())
	kubeone.AcceptFlags(root, &a.Verbose)
	kubeone.AcceptCommands(root)
	a.addCompletion(root)
	return root
}

func (a *app) checkFlags(cmd *cobra.Command, _ []string) error {
	a.started = true
	given := cmd.Flags().Changed
	if !given("nats") && !given("state") {
		a.store.Server.URL = os.Getenv("PAWL_NATS")
	}
	if !given("as") {
		a.store.Server.As = os.Getenv("PAWL_AS")
		if a.store.Server.As == "" && remote.ValidName(a.store.Server.User()) {
			a.store.Server.As = a.store.Server.User()
		}
	}
	if given("timeout") {
		a.runner.GateTimeout = a.runner.Timeout
	}
	a.cluster = kubeone.ClusterName(strings.ToLower(strings.TrimSpace(a.cluster)))
	switch {
	case given("nats") && a.store.Server.URL == "":
		return exit.BadInput("--nats must be a URL, such as tls://nats.example.com:4222")
	case given("nats") && given("state"):
		return exit.BadInput("--nats and --state name two stores: give one")
	case a.store.Server.As != "" && !remote.ValidName(a.store.Server.As):
		return exit.BadInput("--as must be at most 64 letters, digits, dashes, underscores and @")
	case given("as") && !a.store.Served():
		return exit.BadInput("--as names a user of NATS, and limits nothing without --nats: pawl would act with the administrator's rights. Leave it out, or add --nats")
	case given("cluster") && !desired.ValidName(a.cluster) && (a.cluster != events.Fleet || !readsLog(cmd)):
		return exit.BadInput("--cluster is %q, which no cluster can be called", a.cluster)
	case given("cluster") && given("manifest"):
		return exit.BadInput("-m and --cluster both name a cluster: give one")
	case given("history") && a.store.Served():
		return exit.BadInput("--history and --nats name two stores: give one, and unset PAWL_NATS")
	case a.Format == "html" && cmd.Name() != "audit":
		return exit.BadInput("only audit has --output html")
	case a.Format == "wide" && cmd.Name() != "status":
		return exit.BadInput("only status has --output wide")
	case a.Format == "markdown" && cmd.Name() != "plan":
		return exit.BadInput("only plan has --output markdown")
	case !slices.Contains([]string{"text", "json", "html", "markdown", "wide"}, a.Format):
		return exit.BadInput("--output is %q, and must be text or json, or for status wide, for plan markdown, or for audit html", a.Format)
	case a.runner.Timeout <= 0:
		return exit.BadInput("--timeout is %v, and must be more than zero", a.runner.Timeout)
	case a.store.Dir == "":
		return exit.BadInput("--state must name a folder")
	case given("tfjson") && a.loader.Terraform == "", given("credentials") && a.loader.Credentials == "":
		return exit.BadInput("-t and -c must each name a file")
	}
	return kubeone.CheckFlags(cmd, a.Warn)
}

// readsLog reports whether a command is about a log as such, and so also takes the fleet's.
func readsLog(cmd *cobra.Command) bool { return cmd.Name() == "audit" || cmd.Parent().Name() == "log" }

// noArgs refuses arguments, and points to -m if the first one looks like a manifest.
func noArgs(cmd *cobra.Command, args []string) error {
	if len(args) > 0 && slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(args[0])) {
		return fmt.Errorf("unexpected argument %q: name the manifest with -m", args[0])
	}
	return cobra.NoArgs(cmd, args)
}

// addHistory lets a command that reads logs find a shared history with no manifest.
func (a *app) addHistory(cmd *cobra.Command) {
	cmd.Flags().Func("history", "read the shared history in this `place`: a folder, or s3://BUCKET/PREFIX", func(to string) error {
		place := desired.History{To: strings.TrimSpace(to)}
		a.store.NeedsHistory, a.store.History = true, func() (string, string) {
			_, named := a.loader.History()
			return place.To, cmp.Or(a.cluster, named)
		}
		return place.Validate()
	})
}

// addReason is for a run that has none of the flags of [request.Flags].
func (a *app) addReason(cmd *cobra.Command) { request.AddReason(cmd.Flags(), &a.runner.Options.Reason) }

func (a *app) addCluster(cmd *cobra.Command) {
	cmd.Flags().StringVar(&a.cluster, "cluster", "", "the cluster's `name`, in place of a manifest")
}

// runOnNodes makes a command run a request on the nodes that it names, or on all.
func (a *app) runOnNodes(cmd *cobra.Command, req *request.Request) *cobra.Command {
	var flags request.Flags
	cmd.RunE = func(cmd *cobra.Command, nodes []string) (err error) {
		a.runner.Options, err = flags.OptionsFor(nodes)
		if err != nil {
			return err
		}
		return a.runner.Run(cmd.Context(), req)
	}
	req.AddFlags(cmd.Flags())
	flags.AddLimits(cmd.Flags())
	return cmd
}

func (a *app) load(ctx context.Context) (*manifest.Manifest, error) {
	return a.loader.Load(ctx, a.store.Served())
}
