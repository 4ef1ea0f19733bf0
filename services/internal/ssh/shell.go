package ssh

import (
	"errors"
	"io"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"
)

// A shell is a bash of root's that runs one script after another. To log in and
// pass sudo costs a host more than most scripts do.
type shell struct {
	stdin          io.WriteCloser
	stdout, stderr tap
	born           time.Time
	// proven is set once it has run a script, so that the login is not to blame for its end.
	proven bool
	// started is closed once stdin may be written, and ended once err says how the session ended.
	started, ended chan struct{}
	err            error
}

// A tap passes a stream on to the output of the script that is running.
type tap struct{ atomic.Pointer[output] }

func (t *tap) Write(p []byte) (int, error) { return t.Load().Write(p) }

// send has the session's shell read a program, and starts that shell if there is none yet.
func (s *session) send(program io.Reader, last bool, stdout, stderr *output) {
	first := s.shell == nil
	if first {
		s.shell = &shell{born: time.Now(), started: make(chan struct{}), ended: make(chan struct{})}
	}
	sh := s.shell
	sh.proven = !first
	sh.stdout.Store(stdout)
	sh.stderr.Store(stderr)
	if first {
		go s.runShell()
	}
	go func() {
		select {
		case <-sh.started:
		case <-sh.ended:
			return
		}
		// If this fails the session is over, and its end says why.
		if _, err := io.Copy(sh.stdin, program); err == nil && last {
			_ = sh.stdin.Close()
		}
	}()
}

func (s *session) runShell() {
	sh, command := s.shell, "sudo -n bash -s"
	if s.link.hop.user == "root" {
		command = "bash -s"
	}
	defer close(sh.ended)
	s.Stdout, s.Stderr = &sh.stdout, &sh.stderr
	if sh.stdin, sh.err = s.StdinPipe(); sh.err == nil {
		sh.err = s.Start(command)
	}
	if sh.err == nil {
		close(sh.started)
		sh.err = s.Wait()
	}
	if sh.err != nil && !errors.As(sh.err, new(*ssh.ExitError)) {
		s.link.ping()
	}
}

func (sh *shell) usable(life time.Duration) bool {
	select {
	case <-sh.ended:
		return false
	default:
		return time.Since(sh.born) < life
	}
}
