package kubeadm

import (
	"context"
	_ "embed"
	"strings"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/executor/internal/step"
)

//go:embed delete_plaintext.sh
var deletePlaintextScript string

// deletePlaintextCopies removes what holds Secrets as they were before encryption, from
// one control plane after the other: etcd's history and free pages, and the copies of its data.
func deletePlaintextCopies(ctx context.Context, w *step.Work) error {
	var deleted []string
	for _, t := range w.Hosts {
		on := onHost(w, t)
		if err := Defragment(ctx, on); err != nil {
			return err
		}
		if err := on.RunOnVia(ctx, step.Job{Script: deletePlaintextScript, Logged: true}); err != nil {
			return err
		}
		for line := range strings.Lines(on.Output) {
			deleted = append(deleted, t.Name()+": "+strings.TrimSpace(line))
		}
	}
	w.Output = strings.Join(deleted, "\n")
	return nil
}

// onHost is the part of a step on several hosts that is on one of them.
func onHost(w *step.Work, t events.Target) *step.Work {
	on := w.Substep("on-" + t.ID)
	on.Target, on.Via = &t, &t
	on.Say = func(text string) { w.Say(t.Name() + ": " + text) }
	return on
}
