package step

import (
	"context"
	_ "embed"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/internal/kube"
	"github.com/pawl/pawl/services/internal/remote"
	"github.com/pawl/pawl/services/internal/ssh"
)

var (
	//go:embed launch.sh
	launchScript string
	//go:embed await.sh
	awaitScript string
	//go:embed job.sh
	jobLibrary string
)

const (
	// jobTimeout is how long a job may run on its host.
	jobTimeout = 45 * time.Minute
	// reconnectFor is how long a host may be away in mid-step, as for a reboot.
	reconnectFor = 5 * time.Minute
)

// FilesDir is job.sh's $files.
const FilesDir = "/run/pawl/job"

// A Job is a script that runs detached on the step's host, under its lock, and
// outlives the connection. job.sh has the functions that it can call.
type Job struct {
	Script string
	Vars   map[string]string
	// Files appear under $files, in memory and for root alone, while it runs.
	Files map[string][]byte
}

// Run starts the step's job and awaits its end.
func (w *Work) Run(ctx context.Context, job Job) error {
	vars := map[string]string{"packed": pack(job.Files)}
	maps.Copy(vars, job.Vars)
	script, err := ssh.Script{Name: string(w.Step), Vars: vars, Body: jobLibrary + job.Script}.Render()
	if err != nil {
		return err
	}
	ca, err := w.checkCA(ctx)
	if err != nil {
		return err
	}
	return w.launch(ctx, script, ca)
}

// Attach awaits a step that another executor began. If that one started no job,
// none can start now, and the next probe shows what is left to do.
func Attach(ctx context.Context, w *Work) error {
	if w.Target == nil {
		return errInterrupted
	}
	return w.launch(ctx, "", "")
}

var errInterrupted = &events.Fault{Kind: events.Uncertain, Message: "it was cut short, and left no exit status"}

func pack(files map[string][]byte) string {
	var packed strings.Builder
	for _, name := range slices.Sorted(maps.Keys(files)) {
		fmt.Fprintf(&packed, "%s %s\n", name, base64.StdEncoding.EncodeToString(files[name]))
	}
	return packed.String()
}

// checkCA makes sure that the host has the CA that the machines saw. It returns
// the file, for the launch to compare again under the lock.
func (w *Work) checkCA(ctx context.Context) (string, error) {
	h, err := remote.Connect(ctx, w.Pool, *w.Target)
	if err != nil {
		return "", err
	}
	files, err := remote.Read(ctx, h, kube.CACert)
	if err != nil {
		return "", err
	}
	if kube.Identity(files[kube.CACert]) != w.CA {
		return "", errChanged
	}
	return base64.StdEncoding.EncodeToString(files[kube.CACert]), nil
}

var errChanged = &events.Fault{Kind: events.Uncertain, Message: "the host's machine-id or CA has changed since it was probed"}

func (w *Work) launch(ctx context.Context, script, ca string) error {
	out, err := w.insist(ctx, ssh.Script{Name: "launch", Body: launchScript, Vars: map[string]string{
		"job": w.ID, "step": string(w.Step), "owner": w.Owner.Token(), "machine_id": w.MachineID, "ca": ca,
		"script": script, "seconds": strconv.Itoa(int(jobTimeout.Seconds())),
	}})
	if err != nil {
		return err
	}
	switch verdict, detail, _ := strings.Cut(strings.TrimSpace(out), " "); verdict {
	case "owner":
		return Displaced(w.Target.Name(), ParseOwner(detail))
	case "changed":
		return errChanged
	case "busy":
		return &events.Fault{Kind: events.Transient, Message: "another step holds the host's lock"}
	}
	return w.await(ctx)
}

func (w *Work) await(ctx context.Context) error {
	var said string
	for {
		out, err := w.insist(ctx, ssh.Script{Name: "await", Body: awaitScript, Vars: map[string]string{"job": w.ID, "said": said}})
		if err != nil {
			return err
		}
		state, rest, _ := strings.Cut(out, "\n")
		if state != "running" {
			return w.outcome(state, rest)
		}
		if news := strings.TrimSuffix(rest, "\n"); news != said {
			said = news
			w.Say(news)
		}
	}
}

// insist runs a script that is safe to repeat, through a reboot or a dead link.
func (w *Work) insist(ctx context.Context, script ssh.Script) (string, error) {
	pace := &backoff.ExponentialBackOff{InitialInterval: time.Second, Multiplier: 1.5, MaxInterval: 5 * time.Second}
	out, err := backoff.Retry(ctx, func() ([]byte, error) {
		h, err := remote.Connect(ctx, w.Pool, *w.Target)
		var out []byte
		if err == nil {
			out, err = h.Run(ctx, script)
		}
		var link *ssh.Error
		if err != nil && (!errors.As(err, &link) || link.Kind != ssh.Unreachable && link.Kind != ssh.Lost) {
			err = backoff.Permanent(err)
		}
		return out, err
	}, backoff.WithBackOff(pace), backoff.WithMaxElapsedTime(reconnectFor),
		backoff.WithNotify(func(error, time.Duration) { w.Say("the connection was lost; reconnecting") }))
	if errors.As(err, new(*ssh.Error)) {
		// A booting host refuses logins for a while, and the job may have run.
		fault := remote.Fault(err)
		fault.Kind = events.Uncertain
		return "", fault
	}
	return string(out), err
}

// Exit statuses with a meaning.
const (
	exitTransient = 75  // job.sh's retry
	exitTimeout   = 124 // timeout(1)
	exitSignal    = 128 // and above: killed
)

// outcome interprets the end of a job: "exit N" or "lost", and its last output.
func (w *Work) outcome(state, output string) error {
	status, err := strconv.Atoi(strings.TrimPrefix(state, "exit "))
	if err != nil {
		return errInterrupted
	}
	if status == 0 {
		return nil
	}
	fault := &events.Fault{
		Kind:    events.Permanent,
		Message: fmt.Sprintf("its script exited with status %d", status),
		Fix:     fmt.Sprintf("read /var/lib/pawl/jobs/%s/output on the host", w.ID),
	}
	for line := range strings.Lines(output) {
		if message, ok := strings.CutPrefix(line, "pawl-error: "); ok {
			fault.Message = message
		} else if fix, ok := strings.CutPrefix(line, "pawl-fix: "); ok {
			fault.Fix = fix
		} else if !strings.HasPrefix(line, "pawl: ") {
			fault.Output += line
		}
	}
	switch {
	case status == exitTransient:
		fault.Kind = events.Transient
	case status == exitTimeout:
		fault.Message = fmt.Sprintf("it was stopped after %v", jobTimeout)
	case status > exitSignal:
		fault.Kind, fault.Message = events.Uncertain, fmt.Sprintf("it was killed by signal %d", status-exitSignal)
	}
	return fault
}
