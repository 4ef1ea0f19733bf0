package kubeadm

import (
	"context"
	_ "embed"
	"fmt"
	"strconv"
	"strings"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/ssh"
)

//go:embed take_snapshot.sh
var takeSnapshotScript string

const (
	snapshotsDir = "/var/lib/pawl/snapshots"

	listSnapshotsScript = `for file in "$dir"/*.db; do
	[[ ! -f $file ]] || echo "$(stat -c '%s %Y' "$file") $(sha256sum <"$file" | cut -c-64) ${file##*/}"
done`
)

// A snapshotFile is one of etcd's snapshots on a host.
type snapshotFile struct {
	name, sum, modified string
	size                int64
}

// MoveSnapshots moves etcd's snapshots from a host that is leaving to a control plane
// that stays. They hold every Secret, and may be the cluster's only way back.
func MoveSnapshots(ctx context.Context, w *step.Work) error {
	listing, err := w.RunScript(ctx, ssh.Script{Name: "list-snapshots", Body: listSnapshotsScript, Vars: map[string]string{"dir": snapshotsDir}})
	if err != nil {
		return err
	}
	for line := range strings.Lines(listing) {
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), " ", 4)
		size, err := strconv.ParseInt(fields[0], 10, 64)
		if err != nil || len(fields) < 4 || strings.Contains(fields[3], "/") {
			return fmt.Errorf("listing %s: unexpected line %q", snapshotsDir, line)
		}
		if err := copySnapshot(ctx, w, snapshotFile{size: size, modified: fields[1], sum: fields[2], name: fields[3]}); err != nil {
			return err
		}
	}
	w.Output = fmt.Sprintf("etcd's snapshots are now in %s on %s", snapshotsDir, w.Via.Name())
	return w.Run(ctx, step.Job{Script: `rm -f "$dir"/*.db`, Vars: map[string]string{"dir": snapshotsDir}})
}

func copySnapshot(ctx context.Context, w *step.Work, file snapshotFile) error {
	w.Say(fmt.Sprintf("copying %s to %s", file.name, w.Via.Name()))
	survivor := w.Substep("survivor")
	survivor.Target = w.Via
	take := func(action string, offset int64, chunk string) (string, error) {
		verdict, err := survivor.RunScript(ctx, ssh.Script{Name: "take-snapshot", Body: takeSnapshotScript, Input: []byte(chunk), Vars: map[string]string{
			"action": action, "dir": snapshotsDir, "name": file.name, "sum": file.sum, "modified": file.modified,
			"size": strconv.FormatInt(file.size, 10), "offset": strconv.FormatInt(offset, 10),
		}})
		return strings.TrimSpace(verdict), err
	}

	switch verdict, err := take("begin", 0, ""); {
	case err != nil, verdict == "has it":
		return err
	case verdict == "no room":
		return &events.Fault{
			Kind:    events.Permanent,
			Message: fmt.Sprintf("%s has no room to spare for %s, of %d MiB", w.Via.Name(), file.name, file.size>>20+1),
			Fix:     fmt.Sprintf("make room in %s there, or delete the snapshots in that folder on %s", snapshotsDir, w.Target.Name()),
		}
	}
	for offset := int64(0); offset < file.size; offset += chunkSize {
		chunk, err := w.RunScript(ctx, ssh.Script{Name: "give-piece", Body: givePieceScript, Vars: map[string]string{
			"file": snapshotsDir + "/" + file.name, "offset": strconv.FormatInt(offset, 10), "size": strconv.Itoa(chunkSize),
		}})
		if err == nil {
			_, err = take("piece", offset, chunk)
		}
		if err != nil {
			return err
		}
	}
	verdict, err := take("end", 0, "")
	if err == nil && verdict != "has it" {
		return &events.Fault{Kind: events.Transient, Message: file.name + " did not arrive whole", Fix: "check the disk of " + w.Via.Name()}
	}
	return err
}
