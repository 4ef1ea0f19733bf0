package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"github.com/pawl/pawl/cmd/pawl/internal/exit"
	"github.com/pawl/pawl/cmd/pawl/internal/local"
	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/stream"
	"github.com/pawl/pawl/machines"
)

// archived is one entry in the JSON output of log archive.
type archived struct {
	Cluster string `json:"cluster"`
	File    string `json:"file"`
	// Head is that of the file.
	Head stream.Head `json:"head"`
}

func (a *app) archiveCommand() *cobra.Command {
	var before moment
	cmd := &cobra.Command{
		Use:   "archive FOLDER --before MOMENT",
		Short: "Move old runs from the server into files, with the chain intact",
		Long: `Archive checks each cluster's log, saves all that comes before its last snapshot
from before the moment, and then deletes that from the server. The log goes on from
that snapshot, which holds the hash of the file's last event. It needs NATS's admin.`,
		Example: "  pawl log archive /srv/pawl-archive --before 2160h",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch folder, err := os.Stat(args[0]); {
			case !a.store.Served():
				return exit.BadInput("log archive needs --nats: a state folder's log has no snapshots")
			case !before.isSet() || before.time.IsZero() && a.cluster == "":
				return exit.BadInput("--before needs a time, or with --cluster the number of an event")
			case err != nil || !folder.IsDir():
				return exit.BadInput("%s is not a folder", args[0])
			}
			return a.store.Administer(cmd.Context(), func(ctx context.Context, opened *local.Store) error {
				return a.archive(ctx, opened.Stream, args[0], before)
			})
		},
	}
	cmd.Flags().Var(&before, "before", "keep every event from this `moment` on: a time, or a time ago")
	a.addCluster(cmd)
	return cmd
}

func (a *app) archive(ctx context.Context, client *stream.Client, dir string, before moment) error {
	clusters, err := []string{a.cluster}, client.CheckPurge(ctx)
	if errors.Is(err, stream.ErrNoPurge) {
		return fmt.Errorf("%w: make it anew once, as docs/log-upkeep.md describes", err)
	} else if err == nil && a.cluster == "" {
		clusters, err = client.Clusters(ctx)
	}
	if err != nil {
		return err
	}
	done := []archived{}
	for _, cluster := range clusters {
		switch file, failure := archiveLog(ctx, client, cluster, dir, before); {
		case failure != nil:
			err = errors.Join(err, fmt.Errorf("%s: %w", cluster, failure))
		case file.File != "":
			done = append(done, file)
		}
	}
	return errors.Join(err, a.Show(struct {
		Archives []archived `json:"archives"`
	}{done}, func(w io.Writer) {
		for _, file := range done {
			fmt.Fprintf(w, "%s has the log of %s up to event %d, head %s\n", file.File, file.Cluster, file.Head.Sequence, file.Head.Hash)
		}
		if len(done) == 0 && err == nil {
			fmt.Fprintln(w, "No log has a snapshot from before then with events before it, so nothing was archived.")
		}
	}))
}

func archiveLog(ctx context.Context, client *stream.Client, cluster, dir string, before moment) (archived, error) {
	first, cut, err := findCut(ctx, client, cluster, before)
	if err != nil || cut.Sequence <= first.Sequence {
		return archived{}, err
	}
	file := archived{Cluster: cluster, Head: stream.Head{Sequence: cut.Sequence - 1, Hash: cut.Previous}}
	// The hash keeps apart the archives of two logs of one name. After a purge that failed, the next try has the same name.
	base := filepath.Join(dir, fmt.Sprintf("%s.%020d.%.12s", cluster, first.Sequence, first.Hash))
	file.File = base + ".jsonl"
	err = writeWhole(file.File, func(w io.Writer) error {
		var last stream.Head
		_, err := client.Replay(ctx, cluster, func(r stream.Record) {
			if r.Sequence < cut.Sequence {
				last = r.Head
				fmt.Fprintf(w, "%s\n", r.Raw)
			}
		})
		if err == nil && last.Hash != file.Head.Hash {
			err = errors.New("its log changed while it was archived")
		}
		return err
	})
	if err == nil {
		err = client.KeepSetAside(ctx, cluster, func(write func(io.Writer) error) error { return writeWhole(base+".set-aside", write) })
	}
	if err != nil {
		return archived{}, err
	}
	return file, client.DropBefore(ctx, cut)
}

// findCut returns the head of a log's first event, and the last whole snapshot before a moment that a replay has confirmed.
func findCut(ctx context.Context, client *stream.Client, cluster string, before moment) (first stream.Head, cut stream.Record, _ error) {
	var (
		state = machines.New(cluster)
		begun stream.Record
	)
	state.Verify()
	_, err := client.Replay(ctx, cluster, func(r stream.Record) {
		state.Apply(r.Event)
		if first.Sequence == 0 {
			first = r.Head
		}
		if _, ok := r.Data.(events.SnapshotTaken); ok {
			begun = r
		}
		taken, _ := begun.Data.(events.SnapshotTaken)
		_, isPart := r.Data.(events.SnapshotPart)
		if isPart && taken.Format == machines.SnapshotFormat && r.Sequence == begun.Sequence+uint64(taken.Parts) && before.compare(begun.Event) >= 0 {
			cut = begun
		}
	})
	return first, cut, errors.Join(err, state.Err())
}

// writeWhole returns once the file and its name are on the disk, since the only other copy is about to go.
func writeWhole(name string, write func(io.Writer) error) error {
	draft, err := renameio.NewPendingFile(name, renameio.WithTempDir(filepath.Dir(name)), renameio.WithPermissions(0o600))
	if err != nil {
		return err
	}
	defer draft.Cleanup() //nolint:errcheck // only a draft is left
	buffered := bufio.NewWriter(draft)
	if err := errors.Join(write(buffered), buffered.Flush()); err != nil {
		return err
	}
	if err := draft.CloseAtomicallyReplace(); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(name))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
