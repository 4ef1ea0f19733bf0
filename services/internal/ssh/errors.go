package ssh

import (
	"fmt"
	"strings"
)

// Kind classifies an Error by what the caller can do about it.
type Kind string

// The kinds of Error. Unreachable is worth retrying, Lost needs a look at the
// host first, and the others need the operator.
const (
	Unreachable Kind = "unreachable" // no connection, so nothing ran
	Auth        Kind = "auth"        // the login was refused, or may not run commands
	HostKey     Kind = "host-key"    // the server is not shown to be the one expected
	Sudo        Kind = "sudo"        // the login cannot get a root bash
	Config      Kind = "config"      // a key file or a setting is unusable
	Lost        Kind = "lost"        // a command was sent, and its outcome is unknown
)

// Error is a failure to reach a host or to run a script there.
type Error struct {
	Kind Kind
	Hop  string // "host:port", or "bastion host:port"
	Fix  string // what the operator should do; not part of the message
	Err  error
}

func (e *Error) Error() string { return fmt.Sprintf("ssh to %s: %v", e.Hop, e.Err) }
func (e *Error) Unwrap() error { return e.Err }

// ExitError is the only known failure of a script: it ran, and exited non-zero.
type ExitError struct {
	Code   int
	Stderr string // its end, if it was long
}

func (e *ExitError) Error() string {
	if last := lastLines(e.Stderr); last != "" {
		return fmt.Sprintf("exit status %d: %s", e.Code, last)
	}
	return fmt.Sprintf("exit status %d", e.Code)
}

// lastLines shortens remote output to what fits in a message.
func lastLines(output string) string {
	const maxLines, maxBytes = 5, 1000
	output = strings.ToValidUTF8(output[max(0, len(output)-maxBytes):], "")
	lines := strings.FieldsFunc(strings.TrimSpace(output), func(r rune) bool { return r == '\n' || r == '\r' })
	return strings.Join(lines[max(0, len(lines)-maxLines):], "\n")
}
