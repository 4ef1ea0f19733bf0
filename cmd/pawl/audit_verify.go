package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/pawl/pawl/cmd/pawl/internal/view"
	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/stream"
	"github.com/pawl/pawl/machines"
)

// verified is the JSON output of audit --verify.
type verified struct {
	Cluster string `json:"cluster"`
	stream.Head
	// Archived is the head of what comes before the log's first event, if anything does.
	Archived *stream.Head `json:"archived,omitempty"`
	// Missing are the runs that the control planes have shown, and the log lacks.
	Missing []events.RunMark `json:"missing,omitempty"`
}

func (au *audit) check() error {
	result, err := au.verifyLog()
	if err != nil {
		return err
	}
	return au.Show(result, result.write)
}

// verifyLog checks the chain, and that each snapshot is what the events before it give.
func (au *audit) verifyLog() (verified, error) {
	result, state, reached := verified{Cluster: au.cluster}, machines.New(au.cluster), au.head == ""
	state.Verify()
	head, err := au.replay(func(r stream.Record) {
		if result.Sequence == 0 && r.Sequence > 1 {
			result.Archived = &stream.Head{Sequence: r.Sequence - 1, Hash: r.Previous}
		}
		if gap, ok := r.Data.(events.RunMissing); ok {
			result.Missing = append(result.Missing, gap.RunMark)
		}
		result.Head, reached = r.Head, reached || strings.HasPrefix(r.Head.Hash, au.head) || strings.HasPrefix(r.Previous, au.head)
		state.Apply(r.Event)
	})
	switch {
	case err != nil:
		return result, err
	case state.Err() != nil:
		return result, fmt.Errorf("the log of %s is damaged: %w", au.cluster, state.Err())
	case !reached && result.Archived != nil:
		return result, fmt.Errorf("no event of %s from %d on has the hash %s: look for it in the archives, with --file", au.cluster, result.Archived.Sequence, au.head)
	case !reached:
		return result, fmt.Errorf("the log of %s was shortened or replaced: it ends at event %d, and no event has the hash %s", au.cluster, head.Sequence, au.head)
	}
	return result, nil
}

func (v verified) write(w io.Writer) {
	if a := v.Archived; a != nil {
		fmt.Fprintf(w, "The log of %s is whole from event %d to %d, head %s\n", v.Cluster, a.Sequence+1, v.Sequence, v.Hash)
		fmt.Fprintf(w, "What comes before must be in an archive that ends with the head %s\n", a.Hash)
	} else {
		fmt.Fprintf(w, "The log of %s is whole: %d events, head %s\n", v.Cluster, v.Sequence, v.Hash)
	}
	for _, mark := range v.Missing {
		fmt.Fprintln(w, "warning:", view.MissingRun(mark))
	}
}
