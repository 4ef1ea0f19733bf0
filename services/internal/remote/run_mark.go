package remote

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/pawl/pawl/events"
)

// RunMarkFile holds a control plane's [events.RunMark] in one line: "RUN SEQUENCE HASH WHO".
const RunMarkFile = "/var/lib/pawl/last-run"

var runMarkLine = regexp.MustCompile(`^([0-9a-f]{1,64}) ([1-9][0-9]{0,17}) ([0-9a-f]{64}) ?(.*)`)

// EncodeRunMark returns the line of a mark, which is empty for the zero mark.
func EncodeRunMark(m events.RunMark) string {
	if m.Run == "" {
		return ""
	}
	return fmt.Sprintf("%s %d %s %s", m.Run, m.Sequence, m.Hash, Line(m.Who))
}

// DecodeRunMark reads a line. It returns the zero mark for any other text.
func DecodeRunMark(line string) events.RunMark {
	parts := runMarkLine.FindStringSubmatch(strings.TrimSpace(line))
	if parts == nil {
		return events.RunMark{}
	}
	sequence, _ := strconv.ParseUint(parts[2], 10, 64) // the pattern has checked it
	return events.RunMark{Run: parts[1], Sequence: sequence, Hash: parts[3], Who: Line(parts[4])}
}
