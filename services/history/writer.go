package history

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/stream"
	"github.com/pawl/pawl/services/internal/archive"
)

const (
	// beatName is the file that a run rewrites to show that it is alive: "OWNER TOKEN".
	beatName = "running"
	// A run beats, and saves what is new, every beatEvery. Another takes over after beatTTL of silence.
	beatEvery, beatTTL = 5 * time.Second, 30 * time.Second
	beatPoll           = time.Second
	// closeTimeout bounds the last save, which goes on after an interrupt.
	closeTimeout = time.Minute
)

// ErrBusy means that another runner is writing the history, or has since this one read it.
var ErrBusy = errors.New("another runner has the history")

// A Writer carries on a cluster's history with what a store logs. It is not safe for concurrent use.
type Writer struct {
	Place
	shelf          archive.Shelf
	store          *stream.Client
	cluster, owner string
	// saved is the history's head, and joined the store's before this command logged anything.
	saved, joined stream.Head
}

// Join brings a cluster's history into a store, once no other runner is at work. owner tells this state folder from all others.
func (p Place) Join(ctx context.Context, store *stream.Client, cluster, owner string) (w *Writer, err error) {
	w = &Writer{Place: p, store: store, cluster: cluster, owner: owner}
	// Damage to the folder's own log is its own error, with its own way forward.
	if _, err := store.Replay(ctx, cluster, func(stream.Record) {}); err != nil {
		return nil, err
	}
	if w.shelf, err = p.shelf(cluster); err == nil {
		err = w.awaitOtherRunner(ctx)
	}
	if err == nil {
		w.saved, err = load(ctx, w.shelf, store, cluster, false, func(write func(io.Writer) error) error { return p.saveBranch(ctx, w.shelf, cluster, write) })
	}
	if err == nil {
		w.joined, err = store.ReplayAfter(ctx, cluster, w.saved, func(stream.Record) {})
	}
	return w, w.explain(err)
}

func (w *Writer) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, ErrBusy):
		return fmt.Errorf("%w of %s in %s: let its run end, and run the same command again", ErrBusy, w.cluster, w.To)
	}
	return w.failed(w.cluster, err)
}

// awaitOtherRunner returns once the beat is gone or has stood still. The two clocks need not agree for that.
func (w *Writer) awaitOtherRunner(ctx context.Context) error {
	var first []byte
	for deadline, poll := time.Now().Add(beatTTL), time.Tick(beatPoll); ; {
		late := time.Now().After(deadline)
		beat, err := w.shelf.Read(ctx, beatName)
		switch {
		case errors.Is(err, fs.ErrNotExist), strings.HasPrefix(string(beat), w.owner+" "):
			return nil
		case err != nil:
			return err
		case first == nil:
			first = append([]byte{}, beat...)
			w.Warn(fmt.Sprintf("another runner's run has not ended; watching for %v whether it is alive", beatTTL))
		case !bytes.Equal(beat, first):
			return ErrBusy
		case late:
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-poll:
		}
	}
}

// Keep saves the log as it grows, until ctx ends or another runner has taken the history. It calls
// begun once the history has the start of a run, and no step may be taken before that.
func (w *Writer) Keep(ctx context.Context, begun func()) error {
	err := w.store.Follow(ctx, w.cluster, w.joined, func(r stream.Record) bool {
		_, starts := r.Data.(events.RunStarted)
		return !starts
	})
	if err == nil {
		err = w.pulse(ctx)
	}
	if err != nil {
		return w.explain(err)
	}
	begun()
	for failing, ticks := false, time.Tick(beatEvery); ; {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-ticks:
		}
		err := w.pulse(ctx)
		if errors.Is(err, ErrBusy) {
			return w.explain(err)
		}
		if err != nil && !failing && ctx.Err() == nil {
			w.Warn(w.explain(err).Error() + ". The run goes on, and pawl keeps trying")
		}
		failing = err != nil
	}
}

func (w *Writer) pulse(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, closeTimeout)
	defer cancel()
	if err := w.shelf.Write(ctx, beatName, []byte(w.owner+" "+rand.Text()+"\n")); err != nil {
		return err
	}
	return w.save(ctx)
}

func (w *Writer) save(ctx context.Context) error {
	var (
		text  []byte
		heads []stream.Head
	)
	_, err := w.store.ReplayAfter(ctx, w.cluster, w.saved, func(r stream.Record) { text, heads = append(append(text, r.Raw...), '\n'), append(heads, r.Head) })
	for err == nil && len(heads) > 0 {
		name, stored := segmentName(heads[0].Sequence), text
		if err = w.shelf.Create(ctx, name, text); errors.Is(err, fs.ErrExist) {
			// It may be an earlier try of this runner's, whose answer was lost.
			if stored, err = w.shelf.Read(ctx, name); err == nil && (!bytes.HasPrefix(text, stored) || !bytes.HasSuffix(stored, []byte("\n"))) {
				err = ErrBusy
			}
		}
		if n := bytes.Count(stored, []byte("\n")); err == nil {
			w.saved, text, heads = heads[n-1], text[len(stored):], heads[n:]
		}
	}
	return err
}

// Close saves the rest, even if ctx has ended. Call it once nothing else is logged, and [Writer.Keep] has returned.
func (w *Writer) Close(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), closeTimeout)
	defer cancel()
	err := w.save(ctx)
	// A beat that stays only has the next runner wait.
	if beat, _ := w.shelf.Read(ctx, beatName); bytes.HasPrefix(beat, []byte(w.owner+" ")) {
		_ = w.shelf.Remove(ctx, beatName)
	}
	if err != nil {
		return fmt.Errorf("%w\nThe events after %d are only in the state folder: the next run from it saves them", w.explain(err), w.saved.Sequence)
	}
	return nil
}
