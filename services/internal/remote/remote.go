// Package remote reaches the nodes that events name, and turns what goes wrong
// into faults that are safe to log.
package remote

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/internal/ssh"
)

// Connect logs in to a node.
func Connect(ctx context.Context, pool *ssh.Pool, t events.Target) (*ssh.Host, error) {
	return pool.Connect(ctx, ssh.Target{Address: t.Host.Address, Login: t.Host.SSH, Known: t.Keys, Instance: t.Server})
}

// Fault classifies an error, and removes secrets from it.
func Fault(err error) *events.Fault {
	fault := events.Fault{Kind: events.Permanent, Message: err.Error()}
	var (
		known  *events.Fault
		link   *ssh.Error
		script *ssh.ExitError
	)
	switch {
	case errors.As(err, &known):
		fault.Kind, fault.Output, fault.Fix = known.Kind, known.Output, known.Fix
	case errors.As(err, &link):
		fault.Fix = link.Fix
		switch link.Kind {
		case ssh.Unreachable:
			fault.Kind = events.Transient
		case ssh.Lost:
			fault.Kind = events.Uncertain
		}
	case errors.As(err, &script):
		fault.Message, fault.Output = fmt.Sprintf("a script on the host exited with status %d", script.Code), script.Stderr
	case errors.Is(err, context.DeadlineExceeded):
		fault.Kind = events.Uncertain
	}
	fault.Message, fault.Fix, fault.Output = Line(fault.Message), Line(fault.Fix), Tail(fault.Output)
	return &fault
}

const (
	maxLine      = 600
	maxTailLines = 20
)

var secrets = regexp.MustCompile(
	`\b[a-z0-9]{6}\.[a-z0-9]{16}\b` + // bootstrap token
		`|(?s:-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|\z))` +
		`|LS0tLS1CRUdJTi[A-Za-z0-9+/=]+` + // PEM in base64, as in a kubeconfig
		`|(?i:(?:certificate-?key|bearer|password)["':= ]+[^\s"',]{16,})` +
		`|(?i:(?:password|token-secret)["']?[:=] ?["']?[^\s"',]+)` +
		`|//[^/\s:@]+:[^/\s@]+@`) // a login in a URL, such as apt's proxy

// Line makes a host's text fit to log on one line: short, printable, and
// without secrets.
func Line(text string) string { return Value(secrets.ReplaceAllString(text, "[redacted]")) }

// Value is [Line] without redaction, for a name or a setting that is compared and so must stay
// intact. For example, k8sapi.examplecorpcloud.com looks like a join token.
func Value(text string) string {
	text = strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
	if len(text) > maxLine {
		text = strings.ToValidUTF8(text[:maxLine], "") + "…"
	}
	return strings.TrimRight(text, " ")
}

// Text makes a host's log fit to show: printable, and without secrets.
func Text(log string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, secrets.ReplaceAllString(log, "[redacted]"))
}

// Tail returns the last lines of a host's output, each as [Line] leaves it.
func Tail(output string) string {
	output = secrets.ReplaceAllString(output, "[redacted]")
	lines := strings.FieldsFunc(output, func(r rune) bool { return r == '\n' || r == '\r' })
	lines = lines[max(0, len(lines)-maxTailLines):]
	for i, line := range lines {
		lines[i] = Line(line)
	}
	return strings.Join(lines, "\n")
}
