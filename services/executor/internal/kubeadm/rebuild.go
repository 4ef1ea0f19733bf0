package kubeadm

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/etcddata"
	"github.com/pawl/pawl/services/internal/kube"
	"github.com/pawl/pawl/services/internal/scratch"
	"github.com/pawl/pawl/services/internal/ssh"
)

var (
	//go:embed rebuild_stop.sh
	rebuildStopScript string
	//go:embed rebuild_force.sh
	rebuildForceScript string
	//go:embed rebuild.sh
	rebuildScript string
)

// Rebuild makes a surviving member the only one of its etcd. The cluster keeps its
// id and has the others as removed, so any that comes back is told so, and exits.
//
// Each part can be repeated. Only the last job has the step's own id, so an executor that
// attaches cannot mistake an earlier job for the whole step.
func Rebuild(ctx context.Context, w *step.Work) error {
	stop := w.Substep("stop")
	if err := stop.Run(ctx, step.Job{Script: library + dataLibrary + rebuildStopScript, Logged: true}); err != nil {
		return err
	}
	w.Output = lastLine(stop.Output)
	dir, err := scratch.New()
	if err != nil {
		return err
	}
	defer dir.Remove()
	data := dir.Path("etcd")
	if err := forceNewCluster(ctx, w.Substep("force"), data); err != nil {
		return err
	}

	// The member may have lagged, and watchers have seen revisions that it would use again.
	w.Say("moving etcd's revision on, so that watchers start afresh")
	vars := map[string]string{"lineage": lineage(w), "api": localAPI(w), "name": w.Target.Host.Name}
	vars["fetched"], err = fetchData(ctx, w, data, etcddata.Database)
	if err != nil {
		return err
	}
	if err := etcddata.BumpRevision(data, time.Now()); err != nil {
		return err
	}
	vars["sent"], err = sendData(ctx, w, data, etcddata.Database)
	if err != nil {
		return err
	}
	return w.Run(ctx, step.Job{Script: library + dataLibrary + rebuildScript, Vars: vars})
}

// forcedEtcdURL is where etcd listens while it runs with --force-new-cluster. No API
// server looks there.
const forcedEtcdURL = "https://127.0.0.1:2378"

func forceNewCluster(ctx context.Context, w *step.Work, data string) error {
	manifest := kube.PodFile(events.PartEtcd)
	files, err := w.Read(ctx, w.Target, manifest)
	if err != nil {
		return err
	}
	pod, err := forcedPod(files[manifest])
	if err != nil {
		return fmt.Errorf("%s: %w", manifest, err)
	}
	fetched, sent, err := commitLog(ctx, w, data)
	if err != nil {
		return err
	}
	return w.Run(ctx, step.Job{
		Script: library + dataLibrary + rebuildForceScript, Files: map[string][]byte{"etcd.yaml": pod},
		Vars: map[string]string{"fetched": fetched, "sent": sent, "etcd": forcedEtcdURL},
	})
}

// forcedPod adds flags, each of which overrides any earlier one of its name.
func forcedPod(manifest []byte) ([]byte, error) {
	var pod corev1.Pod
	if err := yaml.Unmarshal(manifest, &pod); err != nil {
		return nil, err
	}
	if len(pod.Spec.Containers) == 0 {
		return nil, errors.New("it has no container")
	}
	etcd := &pod.Spec.Containers[0]
	etcd.Command = slices.Concat(etcd.Command, etcd.Args, []string{"--force-new-cluster", "--snapshot-count=1", "--listen-client-urls=" + forcedEtcdURL})
	etcd.Args = nil
	return json.Marshal(pod)
}

var segmentPattern = regexp.MustCompile(etcddata.Log + `/[0-9a-f]{16}-[0-9a-f]{16}\.wal`)

// commitLog sends the host the end of its log, if that has entries which are not known to be committed.
func commitLog(ctx context.Context, w *step.Work, data string) (fetched, sent string, err error) {
	w.Say("reading etcd's log")
	folders, err := w.EtcdFolders(ctx)
	if err != nil {
		return "", "", err
	}
	listing, err := w.RunScript(ctx, ssh.Script{Name: "segments", Body: `printf '%s\n' "$log"/*.wal`, Vars: map[string]string{"log": folders.Data + "/" + etcddata.Log}})
	if err != nil {
		return "", "", err
	}
	before := segmentPattern.FindAllString(listing, -1)
	if len(before) == 0 {
		return "", "", &events.Fault{Kind: events.Permanent, Message: "etcd's data has no write-ahead log", Fix: "name another member, or restore from an archive"}
	}
	fetched, err = fetchData(ctx, w, data, before...)
	if err != nil {
		return "", "", err
	}
	entries, err := etcddata.CommitAll(data)
	if err != nil || entries == 0 {
		return fetched, "", err
	}
	w.Say(fmt.Sprintf("keeping the last %d entries of the log, which the member did not know to be committed", entries))
	after, err := fs.Glob(os.DirFS(data), etcddata.Log+"/*.wal")
	if err == nil {
		sent, err = sendData(ctx, w, data, after[len(before)-1:]...)
	}
	return fetched, sent, err
}
