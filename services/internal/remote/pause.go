package remote

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/pawl/pawl/events"
)

// PauseFile holds a control plane's [events.PauseMark] in one line: "MILLISECONDS paused|resumed JSON".
// The number comes first so that a script can compare two marks.
const PauseFile = "/var/lib/pawl/pause"

// maxPauseNote caps the JSON that is read back from a host.
const maxPauseNote = 16 << 10

var pauseLine = regexp.MustCompile(`^([1-9][0-9]{0,12}) (\S*) ?(.*)`)

type pauseNote struct {
	Reason string       `json:"reason,omitempty"`
	Actor  events.Actor `json:"actor,omitzero"`
}

// EncodePause returns the line of a mark, which is empty for the zero mark.
func EncodePause(m events.PauseMark) string {
	if m.At.IsZero() {
		return ""
	}
	word := "resumed"
	if m.Paused {
		word = "paused"
	}
	note, _ := json.Marshal(pauseNote{m.Reason, m.Actor}) // plain data
	return fmt.Sprintf("%d %s %s", m.At.UnixMilli(), word, note)
}

// DecodePause reads a line. One that has a time and is otherwise damaged counts as a pause.
func DecodePause(line string) events.PauseMark {
	parts := pauseLine.FindStringSubmatch(strings.TrimSpace(line))
	if parts == nil {
		return events.PauseMark{}
	}
	at, _ := strconv.ParseInt(parts[1], 10, 64) // the pattern has checked it
	var note pauseNote
	if len(parts[3]) <= maxPauseNote {
		_ = json.Unmarshal([]byte(parts[3]), &note) // the mark holds without its note
	}
	return events.PauseMark{At: time.UnixMilli(at).UTC(), Paused: parts[2] != "resumed", Reason: note.Reason, Actor: note.Actor}
}
