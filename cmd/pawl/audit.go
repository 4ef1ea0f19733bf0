package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/cmd/pawl/internal/exit"
	"github.com/pawl/pawl/cmd/pawl/internal/local"
	"github.com/pawl/pawl/cmd/pawl/internal/view"
	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/stream"
	"github.com/pawl/pawl/machines"
)

// audit is the command's flags, and the log that they are about.
type audit struct {
	*app
	node, head, file, by string
	since, at            moment
	verify, follow, path bool
	listRuns, all        bool

	// replay reads the log of the cluster, from the store or the file.
	replay func(visit func(stream.Record)) (stream.Head, error)
	// shown is the last event that history has dealt with.
	shown uint64
}

func (a *app) auditCommand() *cobra.Command {
	au := &audit{app: a}
	cmd := &cobra.Command{
		Use:   "audit",
		Short: "Show the history, or the state at a moment, from the log alone",
		Long: `Audit replays the log, and connects to no host.

A moment is a time (2026-03-01T12:00:00Z, or 2026-03-01 12:00 in local time),
a time ago (90m), or the number of an event.`,
		Example: "  pawl audit --node w1 --since 2h\n  pawl audit --at 2026-03-01T12:00:00Z\n  pawl audit --runs --all --by alice\n  pawl audit --verify --head HASH\n  pawl audit --follow --since 10m\n  pawl audit -o html > audit.html",
		Args:    noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if au.by = strings.TrimSpace(au.by); cmd.Flags().Changed("by") && au.by == "" {
				return exit.BadInput("--by names nobody: leave it out to mean all")
			}
			return au.run(cmd.Context())
		},
	}
	flags := cmd.Flags()
	a.addCluster(cmd)
	a.addHistory(cmd)
	flags.BoolVar(&au.listRuns, "runs", false, "list the runs: when, by whom, why, and how each ended")
	flags.BoolVar(&au.all, "all", false, "read the log of every cluster in the store")
	flags.StringVar(&au.by, "by", "", "show only what this `user` asked for, by authenticated or claimed name")
	flags.StringVar(&au.file, "file", "", "read this `file` from pawl log export, and no store")
	flags.BoolVarP(&au.follow, "follow", "f", false, "go on showing events as they are stored, until Ctrl-C")
	flags.StringVar(&au.node, "node", "", "show only this `node`: its name, address or id")
	flags.Var(&au.since, "since", "show events from this `moment` on")
	flags.Var(&au.at, "at", "show the state at this `moment`")
	flags.BoolVar(&au.path, "critical-path", false, "show what the latest run's time went on")
	flags.BoolVar(&au.verify, "verify", false, "check the numbering and the hash chain")
	flags.StringVar(&au.head, "head", "", "with --verify, require the log to include this head `hash`, as a run printed it")
	return cmd
}

func (au *audit) run(ctx context.Context) error {
	au.head = strings.ToLower(strings.TrimSpace(au.head))
	selectsEvents := au.at.isSet() || au.since.isSet() || au.node != ""
	showsRuns := au.path || au.Format == "html"
	conflictsWithRuns := au.verify || au.follow || au.node != ""
	cannotFollow := au.verify || au.at.isSet() || au.file != ""
	switch {
	case au.head != "" && !au.verify:
		return exit.BadInput("--head goes with --verify")
	case au.head != "" && (len(au.head) < 12 || strings.Trim(au.head, "0123456789abcdef") != ""):
		return exit.BadInput("--head must be a hash as a run printed it, or at least its first 12 digits")
	case au.verify && selectsEvents:
		return exit.BadInput("--verify checks the whole log, and takes no --at, --since or --node")
	case showsRuns && conflictsWithRuns, au.path && au.Format == "html":
		return exit.BadInput("--critical-path and -o html show whole runs, and take no --verify, --follow, --node or each other")
	case au.at.isSet() && au.since.isSet() && au.Format != "html":
		return exit.BadInput("--at shows one moment, and takes no --since")
	case au.follow && cannotFollow:
		return exit.BadInput("--follow takes no --verify, --at or --file")
	case (au.listRuns || au.by != "") && (showsRuns || au.verify || au.at.isSet()), au.listRuns && (au.follow || au.node != ""):
		return exit.BadInput("--runs and --by take no --verify, --at, --critical-path or -o html, and --runs no --follow or --node")
	case au.all && (showsRuns || au.follow || au.at.isSet() || au.node+au.head+au.file+au.cluster != "" || au.since.sequence > 0):
		return exit.BadInput("--all goes with --runs, --by, --verify, and --since a time")
	case au.file != "":
		return au.fromFile()
	}
	var err error
	if au.store.NeedsHistory = true; au.cluster == "" {
		au.cluster, err = au.loader.ClusterName(ctx)
		if err != nil {
			return err
		}
	}
	if au.all {
		return au.acrossFleet(ctx)
	}
	name := au.cluster
	show := func(ctx context.Context, store *local.Store) error { return au.fromStore(ctx, store, name) }
	if au.follow {
		err = au.store.Follow(ctx, show)
	} else {
		err = au.store.Read(ctx, show)
	}
	if au.follow && errors.Is(ctx.Err(), context.Canceled) {
		return nil
	}
	return err
}

func (au *audit) fromFile() error {
	log, err := au.readExport(au.file)
	if err != nil {
		return err
	}
	if au.cluster != "" && au.cluster != log[0].Cluster {
		return exit.BadInput("%s is the log of %s, not of %s", au.file, log[0].Cluster, au.cluster)
	}
	au.cluster = log[0].Cluster
	au.replay = func(visit func(stream.Record)) (stream.Head, error) {
		for _, r := range log {
			visit(r)
		}
		return log[len(log)-1].Head, nil
	}
	return au.report(nil)
}

func (au *audit) fromStore(ctx context.Context, store *local.Store, name string) (err error) {
	au.cluster, err = au.store.Choose(ctx, store, name)
	if err != nil {
		return err
	}
	au.replay = func(visit func(stream.Record)) (stream.Head, error) {
		head, err := store.Stream.Replay(ctx, au.cluster, visit)
		if err == nil && head.Sequence == 0 && !au.follow {
			err = au.store.NoLogOf(au.cluster)
		}
		return head, err
	}
	if !au.follow || !store.Live {
		return au.report(nil)
	}
	return au.report(func(head stream.Head, visit func(stream.Record) bool) error {
		return store.Stream.Follow(ctx, au.cluster, head, visit)
	})
}

// A tail goes on from the end of a replay.
type tail func(stream.Head, func(stream.Record) bool) error

func (au *audit) report(more tail) error {
	switch {
	case au.verify:
		return au.check()
	case au.listRuns:
		entries, err := au.entries()
		return errors.Join(au.showEntries(entries), err)
	case au.Format == "html":
		return au.page()
	case au.path:
		return au.criticalPath()
	case au.at.isSet():
		return au.stateAt()
	}
	return au.history(more)
}

func (au *audit) history(more tail) error {
	node, err := au.findNode()
	if err != nil {
		return err
	}
	out := &stickyWriter{w: au.Out}
	var theirRun string
	show := func(r stream.Record) bool {
		theirs := events.ActorOf(r.Data).Is(au.by)
		if _, starts := r.Data.(events.RunStarted); starts && theirs {
			theirRun = r.Run
		}
		switch {
		case r.Sequence <= au.shown:
			return true
		case au.by != "" && !theirs && (r.Run == "" || r.Run != theirRun):
		case au.node != "" && !node.isIn(r.Event), au.since.isSet() && au.since.compare(r.Event) > 0:
		case au.WantsJSON():
			fmt.Fprintf(out, "%s\n", r.Raw)
		default:
			view.History(out, r.Event, au.Verbose)
		}
		au.shown = r.Sequence
		return out.err == nil
	}
	head, err := au.replay(func(r stream.Record) { show(r) })
	if err == nil && more != nil {
		err = more(head, show)
	}
	return errors.Join(err, out.err)
}

func (au *audit) stateAt() error {
	node, err := au.findNode()
	if err != nil {
		return err
	}
	var (
		state  = machines.New(au.cluster)
		last   events.Event
		passed bool
	)
	_, err = au.replay(func(r stream.Record) {
		passed = passed || au.at.compare(r.Event) < 0
		if !passed {
			state.Apply(r.Event)
			last = r.Event
		}
	})
	if err != nil {
		return err
	}
	if last.Sequence == 0 || state.Err() != nil {
		return exit.BadInput("the log of %s begins after %s", au.cluster, au.at.String())
	}
	status := state.Status()
	if au.node != "" {
		status.Nodes = slices.DeleteFunc(status.Nodes, func(n events.NodeStatus) bool { return !node.ids[n.ID] })
	}
	return au.Show(status, func(w io.Writer) {
		fmt.Fprintf(w, "As of event %d, %s:\n", last.Sequence, last.Time.Format(time.RFC3339))
		view.Status(w, status)
	})
}

// A stickyWriter remembers its first error, so that an export cut short by a full disk fails.
type stickyWriter struct {
	w   io.Writer
	err error
}

func (s *stickyWriter) Write(p []byte) (n int, err error) {
	if s.err == nil {
		n, s.err = s.w.Write(p)
	}
	return n, s.err
}
