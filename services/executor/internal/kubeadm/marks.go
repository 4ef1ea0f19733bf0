package kubeadm

import (
	"fmt"
	"strings"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/remote"
)

const settingsFile, operationFile = "/var/lib/pawl/settings", "/var/lib/pawl/operation"

// operationInProgress tells that a step is being run again. What comes before its job was
// done the first time, and the API may now be down.
func operationInProgress(files remote.Files) bool {
	return strings.Contains(string(files[operationFile]), " "+string(events.Begun))
}

// recordedDigest returns the digest of the settings that a host has noted for a part, if any.
func recordedDigest(files remote.Files, part events.Part) string {
	for line := range strings.Lines(string(files[settingsFile])) {
		if digest, ok := strings.CutPrefix(line, string(part)+" "); ok {
			return strings.TrimSpace(digest)
		}
	}
	return ""
}

// lineage is the step's as a host notes it, which is not at all before the first restore.
func lineage(w *step.Work) string {
	if w.Lineage == (events.Lineage{}) {
		return ""
	}
	return fmt.Sprintf("%d %s", w.Lineage.Epoch, w.Lineage.Unfinished)
}

// backupNote is a backup as the host that it was taken from notes it.
func backupNote(taken time.Time, location string) string {
	return taken.Format(time.RFC3339) + " " + location
}
