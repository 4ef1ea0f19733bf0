package machines

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/machines/internal/facts"
	"github.com/pawl/pawl/machines/internal/run"
)

// SnapshotFormat is that of the snapshots from which a replay arrives at the very state that the whole log gives.
const SnapshotFormat = facts.SnapshotFormat

const (
	// A snapshot is due once the events since the last would take several times as long to read as it does.
	snapshotAfter, snapshotAfterPerNode = 100, 4
	// idsPerEvent take as much room as an event.
	idsPerEvent = 10
	// maxPart fits an event even if JSON escapes every byte of it.
	maxPart = 256 << 10
	// maxParts fits one atomic append.
	maxParts = 900
)

// A reading is a snapshot whose parts are coming in.
type reading struct {
	events.SnapshotTaken
	at   uint64
	text []string
	// restores is set if the replay began with it.
	restores bool
}

// SnapshotDue reports whether it is time for [State.Snapshot].
func (s *State) SnapshotDue() bool {
	k := s.known
	// One after a reset would keep the manifest's texts, which that has let go.
	return k.Savable() && k.LastChange().Goal != events.GoalReset &&
		k.Sequence-s.lastSnapshot >= uint64(snapshotAfter+snapshotAfterPerNode*len(k.Nodes)+k.Remembered()/idsPerEvent)
}

// Snapshot returns the events from which a replay can begin. There are none during a run.
func (s *State) Snapshot(now time.Time) (batch []events.Event) {
	if !s.known.Savable() {
		return nil
	}
	var parts []events.Data
	for text := s.known.Save(); text != ""; {
		end := min(len(text), maxPart)
		for end < len(text) && !utf8.RuneStart(text[end]) {
			end--
		}
		parts, text = append(parts, events.SnapshotPart{Text: text[:end]}), text[end:]
	}
	if len(parts) <= maxParts {
		batch = run.Note(s.known, now, append([]events.Data{events.SnapshotTaken{Format: SnapshotFormat, Manifest: s.known.Manifest, Parts: len(parts)}}, parts...)...)
	}
	s.lastSnapshot = s.known.Sequence
	return batch
}

// Verify has each later [State.Apply] of a snapshot compare that with what the events before it have given.
func (s *State) Verify() { s.verifies = true }

// Err is nil unless the replay began with a snapshot that is not whole, or [State.Verify] has found one that is wrong.
func (s *State) Err() error {
	if r := s.reading; r != nil && r.restores {
		return cmp.Or(s.err, r.fault(errCutShort))
	}
	return s.err
}

var errCutShort = errors.New("it was stored only in part")

func (r *reading) fault(err error) error {
	return fmt.Errorf("the snapshot at event %d: %w", r.at, err)
}

// readSnapshot takes each event before it is applied.
func (s *State) readSnapshot(e events.Event) {
	part, isPart := e.Data.(events.SnapshotPart)
	if s.reading != nil && !isPart {
		s.err, s.reading = s.Err(), nil
	}
	if taken, begins := e.Data.(events.SnapshotTaken); begins {
		s.reading = &reading{SnapshotTaken: taken, at: e.Sequence, restores: s.known.Sequence == 0}
	}
	r := s.reading
	if r == nil || !isPart {
		return
	}
	if r.text = append(r.text, part.Text); len(r.text) < r.Parts {
		return
	}
	if s.reading = nil; r.Format == SnapshotFormat {
		s.lastSnapshot = e.Sequence
	}
	if err := s.useSnapshot(r); err != nil {
		s.err = cmp.Or(s.err, r.fault(err))
	}
}

func (s *State) useSnapshot(r *reading) error {
	sealed := func(m desired.Cluster) string { return events.Digest(desired.Texts{}.Seal(m)) }
	switch {
	case r.restores && r.Format > SnapshotFormat:
		return fmt.Errorf("it has format %d: use a newer pawl", r.Format)
	case r.restores:
		known, err := facts.Load(s.known.Name, r.Manifest, strings.Join(r.text, ""))
		if err != nil {
			return err
		}
		s.known = known
	case !s.verifies || r.Format != SnapshotFormat:
	case strings.Join(r.text, "") != s.known.Save() || sealed(r.Manifest) != sealed(s.known.Manifest):
		return errors.New("it is not what the events before it give")
	}
	return nil
}
