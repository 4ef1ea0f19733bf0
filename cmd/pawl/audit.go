package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/cmd/pawl/internal/local"
	"github.com/pawl/pawl/cmd/pawl/internal/view"
	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/stream"
	"github.com/pawl/pawl/machines"
)

// audit is the command's flags, and the log that they are about.
type audit struct {
	*app
	cluster, node, head string
	since, at           moment
	verify              bool

	log *stream.Client
}

func (a *app) auditCommand() *cobra.Command {
	au := &audit{app: a}
	cmd := &cobra.Command{
		Use:   "audit",
		Short: "Show the history, or the state at a moment, from the log alone",
		Long: `Audit replays the log, and connects to no host.

A moment is a time (2026-03-01T12:00:00Z, or 2026-03-01 12:00 in local time),
a time ago (90m), or the number of an event.`,
		Example: "  pawl audit --node w1 --since 2h\n  pawl audit --at 2026-03-01T12:00:00Z\n  pawl audit --verify --head HASH",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return au.run(cmd.Context()) },
	}
	flags := cmd.Flags()
	flags.StringVar(&au.cluster, "cluster", "", "the cluster's `name`, if there is no manifest and the log has several")
	flags.StringVar(&au.node, "node", "", "show only this `node`: its name, address or id")
	flags.Var(&au.since, "since", "show events from this `moment` on")
	flags.Var(&au.at, "at", "show the state at this `moment`")
	flags.BoolVar(&au.verify, "verify", false, "check the numbering and the hash chain")
	flags.StringVar(&au.head, "head", "", "with --verify, require the log to include this head `hash`, as a run printed it")
	return cmd
}

func (au *audit) run(ctx context.Context) error {
	au.head = strings.ToLower(strings.TrimSpace(au.head))
	switch {
	case au.head != "" && !au.verify:
		return badInput("--head goes with --verify")
	case au.head != "" && (len(au.head) < 12 || strings.Trim(au.head, "0123456789abcdef") != ""):
		return badInput("--head must be a hash as a run printed it, or at least its first 12 digits")
	case au.verify && (au.at.isSet() || au.since.isSet() || au.node != ""):
		return badInput("--verify checks the whole log, and takes no --at, --since or --node")
	case au.at.isSet() && au.since.isSet():
		return badInput("--at shows one moment, and takes no --since")
	}
	if au.cluster == "" && au.hasManifest() {
		m, err := au.load()
		if err != nil {
			return err
		}
		au.cluster = m.Name
	}
	return au.visit(ctx, func(ctx context.Context, store *local.Store) error {
		au.log = store.Stream
		if err := au.chooseCluster(ctx); err != nil {
			return err
		}
		do := au.history
		if au.verify {
			do = au.check
		} else if au.at.isSet() {
			do = au.stateAt
		}
		return explainDamage(do(ctx), au.state)
	})
}

func (au *audit) chooseCluster(ctx context.Context) error {
	clusters, err := au.log.Clusters(ctx)
	switch {
	case err != nil:
		return err
	case len(clusters) == 0:
		return fmt.Errorf("there is no log in %s", au.state)
	case au.cluster == "" && len(clusters) == 1:
		au.cluster = clusters[0]
	case !slices.Contains(clusters, au.cluster):
		return badInput("%s has the logs of %s: choose one with -m or --cluster", au.state, strings.Join(clusters, ", "))
	}
	return nil
}

func (au *audit) history(ctx context.Context) error {
	ids, err := au.nodeIDs(ctx)
	if err != nil {
		return err
	}
	_, err = au.log.Replay(ctx, au.cluster, func(r stream.Record) {
		switch {
		case au.node != "" && !ids[r.Node], au.since.isSet() && au.since.compare(r.Event) > 0:
		case au.wantsJSON():
			fmt.Fprintf(au.out, "%s\n", r.Raw)
		default:
			view.History(au.out, r.Event, au.verbose)
		}
	})
	return err
}

// nodeIDs finds every node that --node has ever meant.
func (au *audit) nodeIDs(ctx context.Context) (map[string]bool, error) {
	ids, name := map[string]bool{}, strings.ToLower(au.node)
	if name == "" {
		return ids, nil
	}
	_, err := au.log.Replay(ctx, au.cluster, func(r stream.Record) {
		if r.NodeName == name {
			ids[r.Node] = true
		}
		if declared, ok := r.Data.(events.NodesDeclared); ok {
			for _, n := range declared.Nodes {
				if slices.Contains([]string{n.ID, n.Host.Name, n.Host.Address, n.Host.PrivateAddress}, name) {
					ids[n.ID] = true
				}
			}
		}
	})
	if len(ids) > 0 {
		return ids, nil // damage is reported where the history reaches it
	}
	if err == nil {
		err = badInput("the log of %s has no node %q", au.cluster, au.node)
	}
	return nil, err
}

func (au *audit) stateAt(ctx context.Context) error {
	ids, err := au.nodeIDs(ctx)
	if err != nil {
		return err
	}
	var (
		state  = machines.New(au.cluster)
		last   events.Event
		passed bool
	)
	_, err = au.log.Replay(ctx, au.cluster, func(r stream.Record) {
		if passed = passed || au.at.compare(r.Event) < 0; !passed {
			state.Apply(r.Event)
			last = r.Event
		}
	})
	if err != nil {
		return err
	}
	if last.Sequence == 0 {
		return badInput("the log of %s begins after %s", au.cluster, au.at.String())
	}
	status := state.Status()
	if au.node != "" {
		status.Nodes = slices.DeleteFunc(status.Nodes, func(n events.NodeStatus) bool { return !ids[n.ID] })
	}
	return au.show(status, func(w io.Writer) {
		fmt.Fprintf(w, "As of event %d, %s:\n", last.Sequence, last.Time.Format(time.RFC3339))
		view.Status(w, status)
	})
}

func (au *audit) check(ctx context.Context) error {
	reached := au.head == ""
	head, err := au.log.Replay(ctx, au.cluster, func(r stream.Record) {
		reached = reached || strings.HasPrefix(r.Head.Hash, au.head)
	})
	if err != nil {
		return err
	}
	if !reached {
		return fmt.Errorf("the log of %s was shortened or replaced: it ends at event %d, and no event has the hash %s", au.cluster, head.Sequence, au.head)
	}
	return au.show(head, func(w io.Writer) {
		fmt.Fprintf(w, "The log of %s is whole: %d events, head %s\n", au.cluster, head.Sequence, head.Hash)
	})
}
