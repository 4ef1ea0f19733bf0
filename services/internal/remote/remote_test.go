package remote

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/internal/ssh"
)

const token = "abcdef.0123456789abcdef"

func pemKey(kind, body string) string {
	return fmt.Sprintf("-----BEGIN %[1]sPRIVATE KEY-----\n%[2]s\n-----END %[1]sPRIVATE KEY-----", kind, body)
}

func TestLine(t *testing.T) {
	hash := strings.Repeat("0f", 32)
	for text, want := range map[string]string{
		"join --token " + token + " failed":         "join --token [redacted] failed",
		"a " + pemKey("RSA ", "MIIE") + " b":        "a [redacted] b",
		"a " + pemKey("", "MIIE")[:34]:              "a [redacted]",
		"client-key-data: LS0tLS1CRUdJTiBSU0Eg+/==": "client-key-data: [redacted]",
		"--certificate-key " + hash:                 "--[redacted]",
		`{"certificateKey":"` + hash + `"}`:         `{"[redacted]"}`,
		"Authorization: Bearer " + hash:             "Authorization: [redacted]",
		"via http://ada:pw@proxy.test:3128":         "via http:[redacted]proxy.test:3128",
		"mount password=hunter2 failed":             "mount [redacted] failed",
		"token-secret: 0123456789abcdef":            "[redacted]",
		"\x1b[2Jone\r\ntwo\n":                       " [2Jone  two",

		// What helps to find a fault is kept.
		"sha256:" + hash:                    "sha256:" + hash,
		"sudo: a password is required":      "sudo: a password is required",
		"https://api.test:6443/a?image=b@c": "https://api.test:6443/a?image=b@c",
	} {
		if got := Line(text); got != want {
			t.Errorf("Line(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestALongLineIsCutThroughNoSecretOrLetter(t *testing.T) {
	if got := Line(strings.Repeat(" ", maxLine-20) + token); strings.Contains(got, "0123") {
		t.Errorf("part of the token is left: %q", got)
	}
	if got := Line("a" + strings.Repeat("é", maxLine)); !utf8.ValidString(got) || len(got) > maxLine+len("…") {
		t.Errorf("got %d bytes: %q", len(got), got)
	}
}

func TestTailRedactsBeforeItCuts(t *testing.T) {
	key := pemKey("OPENSSH ", strings.Repeat("c2VjcmV0\n", 2*maxTailLines))
	want := strings.Repeat("noise\n", maxTailLines-2) + "[redacted]\nthe cause"
	if got := Tail(strings.Repeat("noise\r\n\n", 100) + key + "\nthe cause\n"); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestFault(t *testing.T) {
	link := func(kind ssh.Kind) error {
		return &ssh.Error{Kind: kind, Hop: "w1:22", Fix: "mend it", Err: errors.New("no")}
	}
	for _, tt := range []struct {
		err  error
		want events.Fault
	}{
		{errors.New("bad " + token), events.Fault{Kind: events.Permanent, Message: "bad [redacted]"}},
		{context.DeadlineExceeded, events.Fault{Kind: events.Uncertain, Message: "context deadline exceeded"}},
		{link(ssh.Unreachable), events.Fault{Kind: events.Transient, Message: "ssh to w1:22: no", Fix: "mend it"}},
		{link(ssh.Lost), events.Fault{Kind: events.Uncertain, Message: "ssh to w1:22: no", Fix: "mend it"}},
		{link(ssh.HostKey), events.Fault{Kind: events.Permanent, Message: "ssh to w1:22: no", Fix: "mend it"}},
		{
			&ssh.ExitError{Code: 2, Stderr: "one\n" + token},
			events.Fault{Kind: events.Permanent, Message: "a script on the host exited with status 2", Output: "one\n[redacted]"},
		},
		{
			fmt.Errorf("joining: %w", &events.Fault{Kind: events.NotOwner, Message: token, Output: token, Fix: token}),
			events.Fault{Kind: events.NotOwner, Message: "joining: [redacted]", Output: "[redacted]", Fix: "[redacted]"},
		},
	} {
		if got := Fault(tt.err); *got != tt.want {
			t.Errorf("Fault(%v) = %#v, want %#v", tt.err, *got, tt.want)
		}
	}
}
