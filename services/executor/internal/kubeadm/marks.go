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

// operationInProgress reports whether the host's operation has begun and not finished, which
// means that the step is being run again. The work before its job was done the first time, and
// the API may now be down.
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

// lineage formats the step's lineage as a host records it. It is empty before the first restore.
func lineage(w *step.Work) string {
	if w.Lineage == (events.Lineage{}) {
		return ""
	}
	return fmt.Sprintf("%d %s", w.Lineage.Epoch, w.Lineage.Unfinished)
}

// backupNote formats the record of a backup, for the host that it was taken from.
func backupNote(taken time.Time, location string) string {
	return taken.Format(time.RFC3339) + " " + location
}
