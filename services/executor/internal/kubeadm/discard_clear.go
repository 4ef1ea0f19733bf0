package kubeadm

import (
	"context"
	_ "embed"
	"strings"

	"github.com/pawl/pawl/services/executor/internal/step"
)

//go:embed discard_clear.sh
var discardClearScript string

// discardClearCopies removes what holds Secrets as they were before encryption, from
// one control plane after the other: etcd's history and free pages, and the copies of its data.
func discardClearCopies(ctx context.Context, w *step.Work) error {
	var deleted []string
	for _, t := range w.Hosts {
		on := w.Further("on-" + t.ID)
		on.Target, on.Via = &t, &t
		on.Say = func(text string) { w.Say(t.Name() + ": " + text) }
		if err := Defragment(ctx, on); err != nil {
			return err
		}
		if err := on.RunBeside(ctx, step.Job{Script: discardClearScript, Logged: true}); err != nil {
			return err
		}
		for line := range strings.Lines(on.Output) {
			deleted = append(deleted, t.Name()+": "+strings.TrimSpace(line))
		}
	}
	w.Output = strings.Join(deleted, "\n")
	return nil
}
