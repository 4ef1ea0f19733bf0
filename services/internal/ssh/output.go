package ssh

import (
	"bytes"
	"strconv"
	"sync"
)

// Limits on what is kept of one script's output.
const (
	maxStdout = 16 << 20 // more is an error
	maxStderr = 64 << 10 // of more, the end is kept
)

// output collects one stream of a session. The script prints a mark when it
// starts, and again with its status when it exits, which sets its own output apart from what
// the login's rc files and sudo say.
type output struct {
	mark  []byte
	limit int
	begun chan struct{} // closed at the first mark
	ended chan struct{} // closed at the status

	mu      sync.Mutex
	started bool
	noise   []byte // before the first mark
	data    []byte // after it
	cut     bool   // the start of data was dropped
	status  []byte // after the second mark; nil until it has come whole
}

func newOutput(mark string, limit int) *output {
	return &output{mark: []byte(mark + "\n"), limit: limit, begun: make(chan struct{}), ended: make(chan struct{})}
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	n := len(p)
	if !o.started {
		var noise []byte
		noise, p, o.started = bytes.Cut(append(o.noise, p...), o.mark)
		o.noise = tail(noise, maxStderr)
		if !o.started {
			return n, nil
		}
		close(o.begun)
	}
	if o.status != nil {
		return n, nil
	}
	o.data = append(o.data, p...)
	room := len(o.mark) + len("255\n")
	if _, after, marked := bytes.Cut(tail(o.data, len(p)+room), o.mark); marked {
		if status, _, whole := bytes.Cut(after, []byte("\n")); whole {
			o.status, o.data = status, o.data[:len(o.data)-len(after)]
			close(o.ended)
		}
	}
	if keep := o.limit + room; len(o.data) > keep {
		o.data, o.cut = tail(o.data, keep), true
	}
	return n, nil
}

// exit returns the script's status, and whether it has ended.
func (o *output) exit() (status int, ended bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	status, err := strconv.Atoi(string(o.status))
	return status, err == nil
}

// script returns what the script itself wrote, and whether that is all of it.
func (o *output) script() (data []byte, whole bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	data, _, _ = bytes.Cut(o.data, o.mark)
	return tail(data, o.limit), !o.cut && len(data) <= o.limit
}

// login returns what came before the script, and whether the script started.
func (o *output) login() (noise string, started bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return string(o.noise), o.started
}

func tail(b []byte, n int) []byte { return b[max(0, len(b)-n):] }
