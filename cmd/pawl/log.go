package main

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/cmd/pawl/internal/exit"
	"github.com/pawl/pawl/cmd/pawl/internal/local"
	"github.com/pawl/pawl/cmd/pawl/internal/source"
	"github.com/pawl/pawl/events/stream"
)

func (a *app) logCommand() *cobra.Command {
	export := &cobra.Command{
		Use:     "export",
		Short:   "Print a cluster's whole log, as it is stored",
		Long:    "Export checks the log and prints it, one event a line. pawl audit --file reads that.",
		Example: "  pawl log export -m prod.yaml > prod.jsonl",
		Args:    noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			a.Format = "json"
			return (&audit{app: a}).run(cmd.Context())
		},
	}
	a.addCluster(export)
	a.addHistory(export)
	cmd := &cobra.Command{
		Use:     "log",
		Short:   "Export, import, archive or set aside a cluster's log",
		Example: "  pawl log export -m prod.yaml | pawl log import - --nats tls://nats.example.com:4222",
		Args:    noArgs,
		RunE: func(*cobra.Command, []string) error {
			return exit.BadInput("say log export, import, archive or set-aside")
		},
	}
	cmd.AddCommand(export, a.archiveCommand(), a.setAsideCommand(), &cobra.Command{
		Use:   "import FILE",
		Short: "Store an exported log in a state folder or on a server",
		Long: `Import checks the whole file first. What the store already has of that cluster
must be the same history, and is kept. On a server it needs the controller's
credentials, and the services then keep the cluster as its last manifest says.`,
		Example: "  pawl log import prod.jsonl --state .pawl",
		Args:    cobra.ExactArgs(1),
		RunE:    func(cmd *cobra.Command, args []string) error { return a.importLog(cmd.Context(), args[0]) },
	})
	return cmd
}

// importReport is the JSON output of log import.
type importReport struct {
	Cluster string      `json:"cluster"`
	Added   int         `json:"added"`
	Head    stream.Head `json:"head"`
}

func (a *app) importLog(ctx context.Context, file string) error {
	log, err := a.readExport(file)
	if err != nil {
		return err
	}
	report := importReport{Cluster: log[0].Cluster, Head: log[len(log)-1].Head}
	err = a.store.Create(ctx, report.Cluster, func(ctx context.Context, store *local.Store) (err error) {
		report.Added, err = store.Stream.Import(ctx, log)
		return err
	})
	if err != nil {
		return err
	}
	return a.Show(report, func(w io.Writer) {
		fmt.Fprintf(w, "%s has the log of %s up to event %d, head %s; %d were new.\n", a.store.String(), report.Cluster, report.Head.Sequence, report.Head.Hash, report.Added)
	})
}

// readExport returns a whole log, which has at least one event.
func (a *app) readExport(name string) ([]stream.Record, error) {
	var damage error
	log, err := source.Parse(name, a.In, func(file io.Reader) (log []stream.Record, _ error) {
		_, damage = stream.ReadExport(file, func(r stream.Record) { log = append(log, r) })
		return log, nil
	})
	if err != nil {
		return nil, exit.BadInput("reading the exported log: %w", err)
	}
	if damage != nil {
		return nil, fmt.Errorf("%s: %s", name, damage.Error()) // not wrapped, or it would pass for damage to the store
	}
	return log, nil
}
