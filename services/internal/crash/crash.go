// Package crash finds out from a host's logs why one of a node's programs does not run.
package crash

import (
	"context"
	_ "embed"
	"regexp"
	"strings"

	"github.com/pawl/pawl/services/internal/remote"
	"github.com/pawl/pawl/services/internal/ssh"
)

// Library defines cause_of and cure_for, for a job to use too.
//
//go:embed crash.sh
var Library string

// A Crash is the line of a log that says why a program stopped, and what to do about it.
type Crash struct{ Cause, Fix string }

const explain = `for program in $programs; do
	cause=$(cause_of "$program")
	[[ -z $cause ]] || printf '%s\t%s\t%s\n' "$program" "$(cure_for "$program" "$cause")" "$cause"
done
`

// Explain returns the crashes of those programs whose logs show one, without secrets.
// A program is containerd, kubelet, or the name of a static pod's file without .yaml.
func Explain(ctx context.Context, h *ssh.Host, programs ...string) (map[string]Crash, error) {
	out, err := h.Run(ctx, ssh.Script{Name: "crash", Body: Library + explain, Vars: map[string]string{"programs": strings.Join(programs, " ")}})
	crashes := map[string]Crash{}
	for line := range strings.Lines(string(out)) {
		if fields := strings.SplitN(line, "\t", 3); len(fields) == 3 {
			crashes[fields[0]] = Crash{Cause: remote.Line(withoutValue(fields[2])), Fix: remote.Line(fields[1])}
		}
	}
	return crashes, err
}

// With --version, each of the control plane's programs reads its flags and exits. They are
// static binaries, so the one that runs in a container also runs outside it. It is
// found by its port on the host, since a pod's program may have the same name.
const try = `mapfile -t flags <<<"$words"
[[ $(ss -Hltnp "sport = :$port") =~ \"${program:0:15}\",pid=([0-9]+) ]] || exit 0
pid=${BASH_REMATCH[1]}
said=$(timeout 20 "/proc/$pid/exe" "${flags[@]}" --version 2>&1 </dev/null) || refusal <<<"$said"
`

var ports = map[string]string{"etcd": "2379", "kube-apiserver": "6443", "kube-controller-manager": "10257", "kube-scheduler": "10259"}

// Try returns why a static pod's running program would not start with some flags, if it says so. It changes nothing.
func Try(ctx context.Context, h *ssh.Host, program string, flags []string) (cause string) {
	if len(flags) == 0 {
		return ""
	}
	// If it cannot be asked, the rollout's own checks remain.
	out, _ := h.Run(ctx, ssh.Script{Name: "try", Body: Library + try, Vars: map[string]string{"program": program, "port": ports[program], "words": strings.Join(flags, "\n")}})
	return remote.Line(withoutValue(string(out)))
}

// refusedValue is how Go's flag packages and parsers, and Kubernetes' validation, quote what they were given.
var refusedValue = regexp.MustCompile(`(?i)(invalid (?:argument|duration|(?:boolean )?value):?|parsing) \\?".*?"( for|:|$)`)

// withoutValue leaves out the setting that a program has refused, which may hold a secret. The flag's name stays.
func withoutValue(cause string) string {
	return refusedValue.ReplaceAllString(cause, "$1 [redacted]$2")
}
