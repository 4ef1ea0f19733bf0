package kubeadm

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/executor/internal/host"
	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/archive"
	"github.com/pawl/pawl/services/internal/etcddata"
	"github.com/pawl/pawl/services/internal/kube"
	"github.com/pawl/pawl/services/internal/scratch"
)

//go:embed restore.sh
var restoreScript string

// Restore brings an archive's cluster back on one blank host.
func Restore(ctx context.Context, w *step.Work) error {
	if err := resolveSecondAddress(ctx, w); err != nil {
		return err
	}
	w.Say("reading the archive")
	a, err := w.Archives.Open(ctx, *w.Origin)
	if err != nil {
		return err
	}
	defer a.Close()
	if a.Facts.Digest != w.Digest {
		return &events.Fault{
			Kind: events.Permanent, Message: w.Origin.Archive + " has changed since it was checked", Fix: "run the same command again, which checks it again",
		}
	}
	files, err := restoredFiles(ctx, w, a.Contents)
	if err != nil {
		return err
	}
	w.Say("sending etcd's data")
	sent, err := sendSnapshot(ctx, w, a.Snapshot)
	if err != nil {
		return err
	}
	a.Close() // the snapshot holds Secrets, and the job is long
	var taints strings.Builder
	for _, taint := range kube.Taints(w.Target.Host.Taints) {
		fmt.Fprintln(&taints, taint.ToString())
	}
	w.Settings = restoredSettings(a.Settings, w.Settings)
	w.Parts = slices.Sorted(maps.Keys(w.Settings))
	return w.Run(ctx, step.Job{Script: library + dataLibrary + restoreScript, Files: files, Vars: map[string]string{
		"digest": w.Digest, "lineage": lineage(w), "sent": sent, "api": localAPI(w),
		"name": w.Target.Host.Name, "provider_id": w.ProviderID, "taints": taints.String(),
	}})
}

// restoredSettings returns the settings that will be in force. The runtime, the setup and pawl's static
// pods come from the manifest, and all that kubeadm writes from the archive.
func restoredSettings(archived, wanted events.Settings) events.Settings {
	settings := events.Settings{}
	for _, part := range append([]events.Part{events.PartCertificate, events.PartKubelet, events.PartEtcd}, kube.Programs...) {
		settings[part] = archived[part]
	}
	for _, part := range append(events.SetupParts(wanted), events.PartRuntime, events.PartStaticPods) {
		settings[part] = wanted[part]
	}
	return settings
}

// restoredFiles leaves out the old host's own certificates. kubeadm signs new ones, for this host and from today.
func restoredFiles(ctx context.Context, w *step.Work, c *archive.Contents) (map[string][]byte, error) {
	files, err := staticPods(ctx, w)
	if err != nil {
		return nil, err
	}
	for _, key := range sharedKeys {
		files[strings.TrimPrefix(key, "/etc/kubernetes/")] = c.Files[key]
	}
	var stored kube.Configuration
	if err := c.Decode(&stored); err != nil {
		return nil, err
	}
	// kubeadm mounts its own folder of keys, so a file that a flag names may name another there.
	needed, named := append(neededPaths(&stored), kube.FilesDir, "/etc/kubernetes/pki"), maps.Clone(c.Files)
	maps.DeleteFunc(named, func(file string, data []byte) bool {
		wanted := !kubeadmPaths.MatchString(file) && slices.ContainsFunc(needed, func(dir string) bool { return kube.Within(file, dir) })
		return !wanted && !isUnmanagedStaticPod(file, data)
	})
	addHostFiles(files, named)
	host.AddSetup(w, files)

	node := initDocument(w)
	node.Patches, err = planePatches(ctx, w, files, c.Files)
	if err != nil {
		return nil, err
	}
	// An etcd that looked anywhere else would start empty.
	err = errors.Join(
		edit(c.Configuration, func(dir *string) { *dir = kube.DefaultEtcdData }, "etcd", "local", "dataDir"),
		editProgram(c.Configuration, events.PartEtcd, func(p *kube.Program) {
			p.Args = slices.DeleteFunc(p.Args, func(a kube.Arg) bool { return a.Name == "data-dir" || a.Name == "wal-dir" })
		}))
	if err == nil {
		files[configFile], err = documents(node, c.Configuration, c.Kubelet)
	}
	return files, err
}

var kubeadmPods = regexp.MustCompile(`^(\.|etcd\b|kube-(apiserver|controller-manager|scheduler))`)

// isUnmanagedStaticPod reports whether a file is a static pod that neither kubeadm nor the
// manifest wrote. The endpoint, or the keys to Secrets, may depend on it.
func isUnmanagedStaticPod(file string, data []byte) bool {
	dir, name := path.Split(file)
	return dir == "/etc/kubernetes/manifests/" && !kubeadmPods.MatchString(name) && !bytes.Contains(data, []byte(kube.StaticPodDigest))
}

func sendSnapshot(ctx context.Context, w *step.Work, snapshot string) (sums string, err error) {
	dir, err := scratch.New()
	if err != nil {
		return "", err
	}
	defer dir.Remove()
	data := dir.Path("etcd")
	if err := etcddata.Restore(snapshot, data, w.Target.Host.Name, w.Target.Host.PrivateAddress); err != nil {
		return "", err
	}
	if err := etcddata.BumpRevision(data, time.Now()); err != nil {
		return "", err
	}
	snapshots, err := fs.Glob(os.DirFS(data), "member/snap/*.snap")
	if err != nil {
		return "", err
	}
	segments, err := fs.Glob(os.DirFS(data), etcddata.Log+"/*.wal")
	if err != nil {
		return "", err
	}
	return sendData(ctx, w, data, slices.Concat([]string{etcddata.Database}, snapshots, segments)...)
}
