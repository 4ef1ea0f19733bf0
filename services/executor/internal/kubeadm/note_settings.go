package kubeadm

import (
	"context"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/executor/internal/step"
)

// NoteSettings records on an adopted node the settings that it already has, so
// that it shows when the manifest takes one back. Nothing that runs is changed.
func NoteSettings(ctx context.Context, w *step.Work) error {
	job := step.Job{Script: library + "place_files\nrecord_settings", Files: map[string][]byte{}}
	if w.Target.Role == events.ControlPlane {
		plane, err := w.OpenPlane(ctx, w.Via)
		if err != nil {
			return err
		}
		defer plane.API.Close()
		if err := shareEncryption(ctx, w, plane.API); err != nil {
			return err
		}
		// The stored configuration now names these, so any kubeadm upgrade will need them.
		addHostFiles(job.Files, wantedFiles(w.Manifest))
	}
	return w.Run(ctx, job)
}
