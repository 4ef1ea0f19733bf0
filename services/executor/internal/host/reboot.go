package host

import (
	"context"
	_ "embed"
	"errors"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/ssh"
)

var (
	//go:embed reboot.sh
	rebootScript string
	//go:embed rebooted.sh
	rebootedScript string
)

// shutdownTimeout is how long a host may go on answering after it was told to reboot.
const shutdownTimeout = 10 * time.Minute

// Reboot reboots a host, and waits until it is back.
func Reboot(ctx context.Context, w *step.Work) error {
	return runAndReboot(ctx, w, step.Job{Script: rebootScript})
}

// runAndReboot runs a job that ends with its operation changed, and may then reboot the host.
func runAndReboot(ctx context.Context, w *step.Work, job step.Job) error {
	// The reboot may well cut its own job short.
	var fault *events.Fault
	if err := w.Run(ctx, job); err != nil && (!errors.As(err, &fault) || fault.Kind != events.Uncertain) {
		return err
	}
	for deadline := time.Now().Add(shutdownTimeout); time.Now().Before(deadline); {
		switch out, err := w.RunScript(ctx, ssh.Script{Name: "rebooted", Body: rebootedScript}); {
		case err != nil || out == "yes\n":
			return err
		case out == "never\n":
			return &events.Fault{Kind: events.Uncertain, Message: "it was cut short before the host was told to reboot"}
		}
		w.Say("waiting for the host to go down")
	}
	return &events.Fault{Kind: events.Permanent, Message: "the host has not gone down", Fix: "see what holds it: systemctl list-jobs"}
}
