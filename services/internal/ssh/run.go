package ssh

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"
)

// Run runs s as root and returns its standard output, also beside an
// *ExitError. When ctx ends, Run returns at once, but the script may go on.
func (h *Host) Run(ctx context.Context, s Script) ([]byte, error) {
	mark := newMark()
	program, err := s.renderMarked(mark)
	if err != nil {
		return nil, err
	}
	l, err := h.pool.link(ctx, h.hop)
	if err != nil {
		return nil, err
	}
	defer l.release()
	session, err := l.session(ctx)
	if err != nil {
		return nil, err
	}
	stdout, stderr := newOutput(mark, maxStdout), newOutput(mark, maxStderr)
	session.send(io.MultiReader(strings.NewReader(program), bytes.NewReader(s.Input)), s.Input != nil, stdout, stderr)
	err = session.await(ctx, stdout, stderr)
	if err == nil && s.Input == nil {
		session.keep()
	} else {
		session.end()
	}
	if err != nil {
		return nil, err
	}
	return l.outcome(stdout, stderr)
}

// await returns nil once the script has ended, however it did.
func (s *session) await(ctx context.Context, stdout, stderr *output) error {
	begun, late := stdout.begun, time.After(s.link.timeouts.start)
	for out, errs := stdout.ended, stderr.ended; out != nil || errs != nil; {
		select {
		case <-begun:
			begun, late = nil, nil
		case <-out:
			out = nil
		case <-errs:
			errs = nil
		case <-late:
			return s.link.stuck(stdout, stderr)
		case <-ctx.Done():
			return ctx.Err()
		case <-s.shell.ended:
			return s.shellEnded(stdout, stderr)
		}
	}
	return nil
}

func newMark() string { return "pawl-mark-" + rand.Text() }

// renderMarked brackets the script's output with mark, and adds its exit status. The subshell
// keeps the script's variables, traps and redirections away from the shell.
func (s Script) renderMarked(mark string) (string, error) {
	input, then := " </dev/null", "unset program"
	if s.Input != nil {
		input, then = "", "exit" // or bash would take what the script has left of it for commands
	}
	return s.render(
		fmt.Sprintf("echo %[1]s; echo %[1]s >&2; (", mark),
		fmt.Sprintf(`)%s; end="%s"$'\n'$?; echo "$end"; echo "$end" >&2; %s`, input, mark, then))
}

// outcome is that of a script that has ended.
func (l *link) outcome(stdout, stderr *output) ([]byte, error) {
	data, whole := stdout.script()
	if status, _ := stdout.exit(); status != 0 {
		message, _ := stderr.script()
		return data, &ExitError{Code: status, Stderr: string(message)}
	}
	if !whole {
		return nil, fmt.Errorf("the script printed more than %d MiB on %s", maxStdout>>20, l.hop.name)
	}
	return data, nil
}

// shellEnded explains the end of a shell, unless its script had ended first.
func (s *session) shellEnded(stdout, stderr *output) error {
	const fix = "Check whether the host is shutting down or out of memory."
	l, err := s.link, s.shell.err
	exit, exited := errors.AsType[*ssh.ExitError](err)
	_, started := stdout.login()
	switch _, ended := stdout.exit(); {
	case ended:
		return nil
	case exited && exit.Signal() != "":
		return l.hop.fail(Lost, fix, "the command was killed by signal %s", exit.Signal())
	case err != nil && !exited:
		return l.broken(Lost, err)
	case !started && !s.shell.proven:
		return l.hop.notStarted(loginOutput(stdout, stderr))
	}
	return l.hop.fail(Lost, fix, "the shell ended before its script did")
}

// stuck explains a session that neither starts its script nor ends.
func (l *link) stuck(stdout, stderr *output) error {
	hostOutput := loginOutput(stdout, stderr)
	if err := l.hop.refusal(hostOutput); err != nil {
		return err
	}
	// The script was sent, so a host that is merely slow may still run it.
	return l.hop.fail(Lost, "Check the host's load, and that the login's rc files, ForceCommand and sudo wait for nothing.",
		"bash did not start within %v%s", l.timeouts.start, quoted(hostOutput))
}

func loginOutput(stdout, stderr *output) string {
	out, _ := stdout.login()
	errs, _ := stderr.login()
	return out + "\n" + errs
}
