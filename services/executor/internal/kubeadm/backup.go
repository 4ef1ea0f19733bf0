package kubeadm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"strings"
	"time"

	"mvdan.cc/sh/v3/syntax"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/archive"
	"github.com/pawl/pawl/services/internal/etcd"
	"github.com/pawl/pawl/services/internal/kube"
	"github.com/pawl/pawl/services/internal/remote"
	"github.com/pawl/pawl/services/internal/ssh"
)

const noteBackupScript = `umask 077
mkdir -p /var/lib/pawl
draft=$(mktemp /var/lib/pawl/.backup.XXXXXX)
echo "$note" >"$draft"
mv -f "$draft" /var/lib/pawl/backup`

// Backup saves etcd and a control plane's keys in an archive. It changes nothing
// of the cluster's, so it takes no lock and asks for no owner.
func Backup(ctx context.Context, w *step.Work) error {
	h, err := remote.Connect(ctx, w.Pool, *w.Target)
	if err != nil {
		return err
	}
	files, err := gather(ctx, h, []string{
		"/etc/kubernetes/pki", "/etc/kubernetes/manifests", kube.FilesDir, kube.AdminConf, settingsFile, operationFile,
	})
	if err != nil {
		return err
	}
	if err := checkCanBackUp(w, files); err != nil {
		return err
	}
	var (
		member *etcd.Client
		stored kube.Documents
	)
	err = w.Retry(ctx, func(ctx context.Context) (err error) {
		member, err = etcd.Open(ctx, h, w.Target.Host.PrivateAddress, files)
		if err != nil {
			return err
		}
		stored, err = storedDocuments(ctx, w, h, member, files)
		if err != nil {
			member.Close()
		}
		return err
	})
	if err != nil {
		return err
	}
	defer member.Close()
	contents, err := archiveContents(ctx, w, h, stored, files)
	if err != nil {
		return err
	}

	saved, err := w.Archives.Save(ctx, *w.Backup, contents, func(to io.Writer) error {
		if err := member.Snapshot(ctx, to); err != nil {
			return &events.Fault{Kind: events.Transient, Message: err.Error(), Fix: "see pawl status, and check the room in TMPDIR"}
		}
		return nil
	})
	if err != nil {
		return err
	}
	w.Output = describeSaved(saved)
	// Failing to note the backup on the host is only a warning. The archive is valid without the
	// note, and a full disk is a good reason to take a backup.
	note := backupNote(contents.Taken, saved.Location)
	if _, err := h.Run(ctx, ssh.Script{Name: "note-backup", Body: noteBackupScript, Vars: map[string]string{"note": note}}); err != nil {
		w.Output += "\nwarning: pawl status will not show it, as it could not be noted on the host: " + err.Error()
	}
	return nil
}

func checkCanBackUp(w *step.Work, files remote.Files) error {
	if kube.CAHash(files[kube.CACert]) != w.CA {
		return &events.Fault{Kind: events.Uncertain, Message: "the host's CA has changed since it was probed"}
	}
	if strings.HasPrefix(string(files[operationFile]), string(events.UpgradePlane)+" "+string(events.Begun)) {
		return &events.Fault{
			Kind:    events.Permanent,
			Message: "it is in the middle of its upgrade, so its data may fit neither version",
			Fix:     "finish the upgrade with pawl apply",
		}
	}
	if strings.HasPrefix(string(files[operationFile]), string(events.Rekey)+" "+string(events.Begun)) {
		return &events.Fault{Kind: events.Permanent, Message: "it is in the middle of a rotation's pass, so its keys may be half written", Fix: "finish that with pawl apply"}
	}
	return nil
}

// storedDocuments reads the documents from etcd, so that a backup needs no API server. It uses
// the API only if ConfigMaps are encrypted or stored under another prefix.
func storedDocuments(ctx context.Context, w *step.Work, h *ssh.Host, member *etcd.Client, files remote.Files) (kube.Documents, error) {
	stored, readable, err := kube.DocumentsInEtcd(ctx, member.Get)
	if readable || err != nil {
		return stored, err
	}
	api, err := kube.Open(files[kube.AdminConf], localAPI(w), h.Dial)
	if err != nil {
		return stored, err
	}
	defer api.Close()
	return api.Documents(ctx)
}

// archiveContents builds the archive's contents. It adds the manual edits of the static pods
// to the stored configuration, and then adds the files that the result names.
func archiveContents(ctx context.Context, w *step.Work, h *ssh.Host, stored kube.Documents, files remote.Files) (c archive.Contents, err error) {
	if err := checkFormat(stored.Cluster); err != nil {
		return c, err
	}
	c = archive.Contents{Cluster: w.Manifest.Name, Configuration: stored.Cluster, Kubelet: stored.Kubelet, Settings: stored.Record.Digests}
	var unedited, edited kube.Configuration
	if err := c.Decode(&unedited); err != nil {
		return c, err
	}
	if err := errors.Join(addEdits(c.Configuration, handEdits(files, &unedited, stored.Record, w.Target.Host.PrivateAddress)), c.Decode(&edited)); err != nil {
		return c, err
	}
	named, err := gather(ctx, h, neededPaths(&edited))
	maps.Copy(files, named)
	delete(files, settingsFile)
	delete(files, operationFile)
	c.Files, c.Taken = files, time.Now().UTC().Truncate(time.Second)
	if w.Step == events.Snapshot {
		c.Before = w.Version
	}
	return c, err
}

func describeSaved(saved archive.Saved) string {
	lines := []string{fmt.Sprintf("saved %s (%d bytes, revision %d)", saved.Location, saved.Size, saved.Revision)}
	if saved.Deleted > 0 {
		lines = append(lines, fmt.Sprintf("older archives deleted: %d", saved.Deleted))
	}
	if saved.Undeleted != nil {
		lines = append(lines, "warning: older archives were not deleted: "+saved.Undeleted.Error())
	}
	word, err := syntax.Quote(saved.Location, syntax.LangBash)
	if err != nil {
		word = "ARCHIVE"
	}
	return strings.Join(append(lines, "to go back to it: pawl restore --from "+word+" --identity FILE"), "\n")
}
