package local

import (
	"fmt"
	"strings"
	"sync/atomic"
	"syscall"
)

// serverLog keeps the reason why a server could not start, reports when its store
// stops taking writes, and drops the rest.
//
// NATS says only in its log that a write to disk has failed. It leaves that write
// unanswered, and takes no other on the stream until it is restarted.
type serverLog struct {
	dir    string
	broken func(error)
	fatal  atomic.Pointer[string]
}

func (l *serverLog) Fatalf(format string, v ...any) { l.fatal.Store(new(fmt.Sprintf(format, v...))) }
func (l *serverLog) Errorf(format string, v ...any) { l.note(fmt.Sprintf(format, v...)) }
func (l *serverLog) Warnf(format string, v ...any)  { l.note(fmt.Sprintf(format, v...)) }
func (*serverLog) Noticef(string, ...any)           {}
func (*serverLog) Debugf(string, ...any)            {}
func (*serverLog) Tracef(string, ...any)            {}

func (l *serverLog) note(line string) {
	says := func(words string) bool { return strings.Contains(strings.ToLower(line), words) }
	var what, cure string
	switch {
	case says(syscall.ENOSPC.Error()), says("quota exceeded"):
		what, cure = "is on a disk that is full", "Free some space there"
	case says("file resource limits exceeded"): // NATS keeps within three quarters of the free space
		what, cure = "is on a disk that is nearly full", "Free some space there"
	case says(syscall.EFBIG.Error()):
		what, cure = "is full: a file in it has reached the largest size allowed", "Raise the limit on file size (ulimit -f)"
	case says("critical write error"), says("disabling jetstream"):
		what, cure = "cannot be written", "Check its disk and its permissions"
	default:
		return
	}
	l.broken(fmt.Errorf("the state folder %s %s (%s)\n%s, and the same command finishes the job. Steps that had started go on on their hosts", l.dir, what, line, cure))
}
