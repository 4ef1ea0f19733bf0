package kubeadm

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/executor/internal/rekey"
	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/kube"
	"github.com/pawl/pawl/services/internal/pki"
	"github.com/pawl/pawl/services/internal/remote"
)

//go:embed rekey.sh
var rekeyScript string

const (
	year         = 365 * 24 * time.Hour
	manifestsDir = "/etc/kubernetes/manifests"
)

// Rekey takes a control plane through a pass of a rotation, or brings a worker to where a control
// plane is. The first needs no API, which may be down until it has ended.
func Rekey(ctx context.Context, w *step.Work) error {
	files, err := w.Read(ctx, w.Target, rekey.Paths()...)
	if err != nil {
		return err
	}
	h := &rekey.Host{Name: w.Target.Host.Name, Files: files, Lifetime: year, CALifetime: 10 * year, Now: time.Now()}
	job := step.Job{Script: library + undoLibrary + swapLibrary + rekeyScript, Files: map[string][]byte{}, Vars: swapVars(w)}
	job.Vars["operation"], job.Vars["aim"], job.Vars["next_file"], job.Vars["pods"] = string(w.Operation), "", "", ""
	if w.Target.Role == events.ControlPlane {
		err = rekeyPlane(ctx, w, h, job)
	} else {
		err = rekeyWorker(ctx, w, h)
	}
	if err != nil {
		return err
	}
	addHostFiles(job.Files, h.Write)
	job.Vars["obsolete"], job.Vars["cut_off"] = strings.Join(h.Delete, " "), strconv.FormatBool(h.CutOff)
	return w.Run(ctx, job)
}

func rekeyWorker(ctx context.Context, w *step.Work, h *rekey.Host) error {
	plane, err := w.OpenPlane(ctx, w.Via, kube.CACert, "/etc/kubernetes/pki/ca.key")
	if err != nil {
		return err
	}
	plane.API.Close()
	return h.Follow(plane.Files)
}

func rekeyPlane(ctx context.Context, w *step.Work, h *rekey.Host, job step.Job) error {
	host, err := remote.Connect(ctx, w.Pool, *w.Target)
	if err != nil {
		return err
	}
	pods, err := gather(ctx, host, []string{manifestsDir})
	if err != nil {
		return err
	}
	maps.Copy(h.Files, pods)
	r := w.Rotation
	switch r.Keys {
	case events.KeysCA:
		policy := signingPolicy(ctx, w, host, h.Files[kube.AdminConf])
		h.Lifetime, h.CALifetime = cmp.Or(policy.Validity.Duration, h.Lifetime), cmp.Or(policy.CAValidity.Duration, h.CALifetime)
	case events.KeysEncryption:
		file, err := remote.Read(ctx, host, h.EncryptionFile())
		if err != nil {
			return err
		}
		maps.Copy(h.Files, file)
	}
	next, err := nextKey(ctx, w, h)
	if err == nil {
		err = h.Pass(r, next)
	}
	// pawl has a file for each stage of encryption, and both have the keys.
	if keys := h.Write[keyFile(events.Encrypting)]; err == nil && keys != nil {
		h.Write, err = keyFiles(keys)
	}
	if r.Key = next.ID; r.Pass != events.PassDrop {
		job.Files["next"], job.Vars["next_file"] = next.Encode(), pki.NextFile(r.Keys)
	}
	job.Vars["aim"], job.Vars["pods"] = r.Aim(), strings.Join(readers(r, pods), " ")
	return err
}

// nextKey returns the rotation's new key from the first control plane that has it. If the rotation has none yet, it makes one.
func nextKey(ctx context.Context, w *step.Work, h *rekey.Host) (rekey.Next, error) {
	r, file := w.Rotation, pki.NextFile(w.Rotation.Keys)
	if r.Pass == events.PassDrop {
		return rekey.Next{ID: r.Key}, nil
	}
	var failed error
	for _, t := range append([]events.Target{*w.Target}, w.Hosts...) {
		files, err := w.Read(ctx, &t, file)
		if failed = errors.Join(failed, err); files[file] == nil {
			continue
		}
		if next, err := rekey.DecodeNext(files[file]); err != nil || r.Key == "" || next.ID == r.Key {
			return next, err
		}
	}
	switch {
	case failed != nil:
		return rekey.Next{}, failed
	case r.Key != "":
		return rekey.Next{}, &events.Fault{
			Kind: events.Permanent, Message: fmt.Sprintf("no control plane has the rotation's new key, %s", r.Key),
			Fix: "bring back one that has " + file + ", or take that file from a backup",
		}
	}
	return h.Make(r.Keys)
}

// readers names the static pods that a pass restarts, in order. Under a new CA, that is also
// any of the operator's that mounts kubeadm's files, such as kube-vip.
func readers(r events.Rotation, pods remote.Files) (names []string) {
	for _, part := range r.Restarts() {
		names = append(names, string(part))
	}
	mountsKeys := func(v kube.Volume) bool { return kube.Within(v.HostPath, "/etc/kubernetes") }
	for _, file := range slices.Sorted(maps.Keys(pods)) {
		var pod metav1.PartialObjectMetadata
		others := r.Keys == events.KeysCA && !kubeadmPods.MatchString(path.Base(file)) && yaml.Unmarshal(pods[file], &pod) == nil
		if others && len(validation.IsDNS1123Subdomain(pod.Name)) == 0 && slices.ContainsFunc(kube.ReadPod(pods[file]).Volumes, mountsKeys) {
			names = slices.Insert(names, 1, pod.Name)
		}
	}
	return names
}

// rotationFiles are those that a new control plane needs in the middle of a rotation.
func rotationFiles() []string {
	files := []string{pki.Signer, pki.Bridge}
	for _, keys := range events.AllKeys {
		files = append(files, pki.NextFile(keys))
	}
	return files
}
