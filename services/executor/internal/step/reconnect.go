package step

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/internal/remote"
	"github.com/pawl/pawl/services/internal/ssh"
)

const (
	// shortScriptTimeout bounds a script that only starts or watches a job, and takes 20 seconds at most on a sound host.
	shortScriptTimeout = 75 * time.Second
	// A host that is rebooted has rebootTimeoutFactor times the run's timeout to come back.
	rebootTimeoutFactor = 3
)

var errHung = fmt.Errorf("the host has not answered for %v", shortScriptTimeout)

// RunScript runs a script that is safe to repeat, and runs it again after a reboot or a lost
// connection. It gives up once the host has been unreachable for the run's timeout.
func (w *Work) RunScript(ctx context.Context, script ssh.Script) (string, error) {
	return w.withReconnect(ctx, func() (string, error) { return w.runOnce(ctx, script) })
}

// runShortScript is [Work.RunScript] for a script that is never slow. A host that hangs with
// its connection up, as with a dead disk, then counts as disconnected.
func (w *Work) runShortScript(ctx context.Context, script ssh.Script) (string, error) {
	return w.withReconnect(ctx, func() (string, error) {
		ctx, cancel := context.WithTimeoutCause(ctx, shortScriptTimeout, errHung)
		defer cancel()
		out, err := w.runOnce(ctx, script)
		if err != nil && errors.Is(context.Cause(ctx), errHung) {
			err = &ssh.Error{Kind: ssh.Lost, Hop: w.Target.Host.Address, Fix: "See whether the host, or its disk, is hung.", Err: errHung}
		}
		return out, err
	})
}

func (w *Work) runOnce(ctx context.Context, script ssh.Script) (string, error) {
	h, err := remote.Connect(ctx, w.Pool, *w.Target)
	if err != nil {
		return "", err
	}
	out, err := h.Run(ctx, script)
	return string(out), err
}

func (w *Work) withReconnect(ctx context.Context, try func() (string, error)) (string, error) {
	out, err := try()
	if isDisconnected(err) {
		out, err = w.reconnect(ctx, try)
	}
	if errors.As(err, new(*ssh.Error)) {
		// A booting host refuses logins for a while, and the job may have run.
		fault := remote.Fault(err)
		fault.Kind = events.Uncertain
		return "", fault
	}
	return out, err
}

func (w *Work) reconnect(ctx context.Context, try func() (string, error)) (string, error) {
	timeout := max(w.Timeout, time.Second) // to backoff, zero means for ever
	if w.Step == events.Reboot {
		timeout *= rebootTimeoutFactor
	}
	w.Say(fmt.Sprintf("the connection was lost; reconnecting for up to %v, until %s", timeout, time.Now().Add(timeout).UTC().Format("15:04:05 MST")))
	delays := &backoff.ExponentialBackOff{InitialInterval: time.Second, Multiplier: 1.5, MaxInterval: 5 * time.Second}
	return backoff.Retry(ctx, func() (string, error) {
		out, err := try()
		if err != nil && !isDisconnected(err) {
			err = backoff.Permanent(err)
		}
		return out, err
	}, backoff.WithBackOff(delays), backoff.WithMaxElapsedTime(timeout))
}

// isDisconnected reports whether a host could not be reached, or was lost in mid-script.
func isDisconnected(err error) bool {
	link, ok := errors.AsType[*ssh.Error](err)
	return ok && (link.Kind == ssh.Unreachable || link.Kind == ssh.Lost)
}
