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
	defer session.end()

	command := "sudo -n bash -s"
	if h.hop.user == "root" {
		command = "bash -s"
	}
	stdout, stderr := newOutput(mark, maxStdout), newOutput(mark, maxStderr)
	session.Stdin, session.Stdout, session.Stderr = io.MultiReader(strings.NewReader(program), bytes.NewReader(s.Input)), stdout, stderr
	done := make(chan error, 1)
	go func() {
		err := session.Run(command)
		if err != nil && !errors.As(err, new(*ssh.ExitError)) {
			l.ping()
		}
		done <- err
	}()

	for begun, late := stdout.begun, time.After(h.pool.timeouts.start); ; {
		select {
		case <-begun:
			begun, late = nil, nil
		case <-late:
			return nil, l.stuck(stdout, stderr)
		case <-ctx.Done():
			return nil, ctx.Err()
		case err := <-done:
			return l.outcome(err, stdout, stderr)
		}
	}
}

func newMark() string { return "pawl-mark-" + rand.Text() }

// renderMarked brackets the script's output with mark. The subshell keeps the
// script's traps and redirections away from the closing one.
func (s Script) renderMarked(mark string) (string, error) {
	// bash reads no further than the program, and exits at its end.
	input := " </dev/null"
	if s.Input != nil {
		input = ""
	}
	return s.render(
		fmt.Sprintf("echo %[1]s; echo %[1]s >&2; (", mark),
		fmt.Sprintf(`)%s; status=$?; echo %s; exit "$status"`, input, mark))
}

// outcome interprets the end of a session.
func (l *link) outcome(err error, stdout, stderr *output) ([]byte, error) {
	var exit *ssh.ExitError
	if errors.As(err, &exit) && exit.Signal() != "" {
		return nil, l.hop.fail(Lost, "Check whether the host is shutting down or out of memory.",
			"the command was killed by signal %s", exit.Signal())
	}
	if err != nil && exit == nil {
		return nil, l.broken(Lost, err)
	}
	if _, started := stdout.login(); !started {
		return nil, l.hop.notStarted(loginOutput(stdout, stderr))
	}
	data, whole := stdout.script()
	if exit != nil {
		message, _ := stderr.script()
		return data, &ExitError{Code: exit.ExitStatus(), Stderr: string(message)}
	}
	if !whole {
		return nil, fmt.Errorf("the script printed more than %d MiB on %s", maxStdout>>20, l.hop.name)
	}
	return data, nil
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
