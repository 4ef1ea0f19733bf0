package view

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"golang.org/x/term"
)

// A Screen is a terminal with some lines at its foot that are drawn again and
// again. What is written to it goes above them. It is safe for concurrent use.
type Screen struct {
	// Colour is false if the user has set NO_COLOR.
	Colour bool

	w    io.Writer
	size func() (columns, rows int)

	mu   sync.Mutex
	foot []string
}

// NewScreen returns nil unless w is a terminal that can move its cursor.
func NewScreen(w io.Writer, getenv func(string) string) *Screen {
	file, ok := w.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) || getenv("TERM") == "dumb" {
		return nil
	}
	return &Screen{Colour: getenv("NO_COLOR") == "", w: w, size: func() (int, int) {
		if columns, rows, err := term.GetSize(int(file.Fd())); err == nil && rows > 0 {
			return columns, rows
		}
		return 80, 24
	}}
}

// ShowStatusLine shows a line until done is called.
func (s *Screen) ShowStatusLine(line string) (done func()) {
	s.setFoot([]string{line})
	return func() { s.setFoot(nil) }
}

func (s *Screen) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(p), s.draw(p, s.foot)
}

func (s *Screen) setFoot(lines []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	_ = s.draw(nil, lines) // a terminal that has gone is no reason to stop a run
}

// draw leaves the terminal's modes as they were, so that a kill spoils nothing.
func (s *Screen) draw(above []byte, foot []string) error {
	const (
		upAndErase = "\r\x1b[%dA\x1b[J"
		// The terminal cuts long lines, so that each takes one row.
		unwrapped = "\x1b[?7l%s\n\x1b[?7h"
	)
	var frame bytes.Buffer
	if len(s.foot) > 0 {
		fmt.Fprintf(&frame, upAndErase, len(s.foot))
	}
	frame.Write(above)
	s.foot = foot
	if len(foot) > 0 {
		fmt.Fprintf(&frame, unwrapped, strings.Join(foot, "\n"))
	}
	_, err := s.w.Write(frame.Bytes())
	return err
}

type colour int

const (
	plain  colour = 0
	red    colour = 31
	green  colour = 32
	yellow colour = 33
)

func (s *Screen) paint(c colour, text string) string {
	if !s.Colour || c == plain {
		return text
	}
	return fmt.Sprintf("\x1b[%dm%s\x1b[0m", c, text)
}
