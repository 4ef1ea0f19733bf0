package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/pawl/pawl/cmd/pawl/internal/local"
	"github.com/pawl/pawl/cmd/pawl/internal/timeline"
	"github.com/pawl/pawl/cmd/pawl/internal/view"
	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/stream"
)

// entries lists the log's runs that --since and --by choose.
func (au *audit) entries() ([]*timeline.Entry, error) {
	var ledger timeline.Ledger
	_, err := au.replay(func(r stream.Record) {
		if ledger.Add(r.Event) && au.since.isSet() && au.since.compare(r.Event) > 0 {
			ledger.Entries = ledger.Entries[:len(ledger.Entries)-1]
		}
	})
	// Nobody can say whose a missing run was, so no filter hides it.
	return slices.DeleteFunc(ledger.Entries, func(e *timeline.Entry) bool { return au.by != "" && e.Missing == nil && !e.Actor.Is(au.by) }), err
}

func (au *audit) showEntries(entries []*timeline.Entry) error {
	slices.SortStableFunc(entries, func(a, b *timeline.Entry) int { return a.Started.Compare(b.Started) })
	return au.Show(struct {
		Runs []*timeline.Entry `json:"runs"`
	}{append([]*timeline.Entry{}, entries...)}, func(w io.Writer) { view.Runs(w, entries) })
}

// acrossFleet reads every log, that of the rollouts too. One that cannot be read hides no other.
func (au *audit) acrossFleet(ctx context.Context) error {
	to, _ := au.store.History()
	au.store.History = func() (string, string) { return to, "" }
	return au.store.Read(ctx, func(ctx context.Context, opened *local.Store) error {
		clusters, err := opened.Stream.Clusters(ctx)
		if err != nil {
			return err
		}
		if len(clusters) == 0 {
			return errors.New("there is no log in " + au.store.String())
		}
		var (
			entries  []*timeline.Entry
			logs     []verified
			failures []error
		)
		for _, name := range append(clusters, events.Fleet) {
			au.cluster, au.shown = name, 0
			au.replay = func(visit func(stream.Record)) (stream.Head, error) { return opened.Stream.Replay(ctx, name, visit) }
			switch {
			case au.verify:
				var log verified
				if log, err = au.verifyLog(); err == nil && log.Sequence > 0 {
					logs = append(logs, log)
				}
			case au.listRuns:
				var some []*timeline.Entry
				some, err = au.entries()
				entries = append(entries, some...)
			default:
				err = au.historyUnderHeading()
			}
			failures = append(failures, err)
		}
		return errors.Join(append(failures, au.showFleetwide(entries, logs))...)
	})
}

func (au *audit) historyUnderHeading() error {
	out := au.Out
	defer func() { au.Out = out }()
	if !au.WantsJSON() {
		au.Out = &headed{Writer: out, heading: au.cluster + ":\n"}
	}
	return au.history(nil)
}

// A headed writer has a heading only if it has anything else.
type headed struct {
	io.Writer
	heading string
}

func (h *headed) Write(p []byte) (int, error) {
	fmt.Fprint(h.Writer, h.heading)
	h.heading = ""
	return h.Writer.Write(p)
}

func (au *audit) showFleetwide(entries []*timeline.Entry, logs []verified) error {
	switch {
	case au.listRuns:
		return au.showEntries(entries)
	case !au.verify:
		return nil
	}
	return au.Show(struct {
		Logs []verified `json:"logs"`
	}{logs}, func(w io.Writer) {
		for _, log := range logs {
			log.write(w)
		}
	})
}
