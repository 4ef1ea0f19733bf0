package desired

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const maxProblems = 100

// Problem is one mistake in a manifest. It never quotes a value that could be
// a secret, so it is safe to print and to log.
type Problem struct {
	// File is set if the manifest is made of several.
	File string `json:"file,omitempty"`
	// Line counts from 1. It is 0 if the problem is on no line.
	Line int `json:"line,omitempty"`
	// Path is like workers[2].address. It is empty for the manifest as a whole.
	Path string `json:"path,omitempty"`
	// Message says what is wrong.
	Message string `json:"message"`
}

// Problems is the error that [Parse] returns, in order of line.
type Problems []Problem

// Error returns one line for each problem.
func (ps Problems) Error() string { return strings.Join(ps.Lines(), "\n") }

// Lines returns each problem as text, with its line and path.
func (ps Problems) Lines() []string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.Message
		if p.Path != "" {
			lines[i] = p.Path + ": " + lines[i]
		}
		if p.Line > 0 {
			lines[i] = fmt.Sprintf("line %d: %s", p.Line, lines[i])
		}
		if p.File != "" {
			lines[i] = p.File + ": " + lines[i]
		}
	}
	return lines
}

// A report gathers problems, and keeps one mistake from being reported twice.
type report struct {
	problems Problems
	lines    map[string]int  // where each path was written
	unread   map[string]bool // paths whose values could not be decoded
}

func newReport() *report {
	return &report{lines: map[string]int{}, unread: map[string]bool{}}
}

func (r *report) full() bool { return len(r.problems) > maxProblems }

func (r *report) addAt(line int, path, format string, args ...any) {
	if !r.full() {
		r.problems = append(r.problems, Problem{Line: line, Path: path, Message: fmt.Sprintf(format, args...)})
	}
}

// add records a problem on the line of path, or of the nearest section around
// it. A value that could not be decoded has had its problem, and gets no more.
func (r *report) add(path, format string, args ...any) {
	line := 0
	for p := path; p != ""; p = parent(p) {
		if r.unread[p] {
			return
		}
		line = cmp.Or(line, r.lines[p])
	}
	r.addAt(line, path, format, args...)
}

// reject records that the value at path could not be decoded.
func (r *report) reject(path, format string, args ...any) {
	r.add(path, format, args...)
	r.unread[path] = true
}

func (r *report) err() error {
	if len(r.problems) == 0 {
		return nil
	}
	shown := r.problems[:min(len(r.problems), maxProblems)]
	slices.SortStableFunc(shown, func(a, b Problem) int { return cmp.Compare(a.Line, b.Line) })
	if r.full() {
		return append(shown, Problem{Message: fmt.Sprintf("only the first %d problems are shown", maxProblems)})
	}
	return shown
}

// refuse returns a single problem, for a mistake that stops all further checks.
func refuse(line int, format string, args ...any) error {
	return Problems{{Line: line, Message: fmt.Sprintf(format, args...)}}
}

func child(path, key string) string {
	if path == "" {
		return key
	}
	return path + "." + key
}

func index(path string, i int) string { return path + "[" + strconv.Itoa(i) + "]" }

func parent(path string) string { return path[:max(strings.LastIndexAny(path, ".["), 0)] }
