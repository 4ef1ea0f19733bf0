package kubeadm

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/kube"
	"github.com/pawl/pawl/services/internal/remote"
	"github.com/pawl/pawl/services/internal/ssh"
)

//go:embed gather.sh
var gatherScript string

// wantedFiles returns the files that the manifest's flags name.
func wantedFiles(m *desired.Cluster) remote.Files {
	files := remote.Files{}
	for _, part := range kube.Programs {
		maps.Copy(files, kube.Want(m, part).Files)
	}
	return files
}

// addHostFiles adds to a job's files those that place_files in kubeadm.sh writes to the host.
// They are numbered, since a path may contain any character.
func addHostFiles(job map[string][]byte, files remote.Files) {
	for i, file := range slices.Sorted(maps.Keys(files)) {
		job["host/"+strconv.Itoa(i)] = files[file]
		job["host/paths"] = append(job["host/paths"], file+"\n"...)
	}
}

var (
	// systemPaths match files that are specific to each host: its CA bundle, its logs and its sockets.
	systemPaths = regexp.MustCompile(`^/(etc/(localtime|hosts|resolv\.conf|pki/ca-trust/extracted)|usr/share/zoneinfo|var/log|(var/)?run|dev|proc|sys)(/|$)|` +
		`^/etc/.*/ca-(certificates|bundle)\.crt$|^/(etc|usr|var)?$`)
	// trustStores are specific to each host too, except for a file in them that a flag names.
	trustStores = regexp.MustCompile(`^/(etc/(ssl/certs|pki/(ca-trust|tls/certs)|ca-certificates)|usr/(local/)?share/ca-certificates)(/|$)`)
	// kubeadmPaths match the files that a join creates for the new host, and those in [sharedKeys].
	kubeadmPaths = regexp.MustCompile(`^/etc/kubernetes/(manifests/|tmp/|pki/etcd/|` +
		`(admin|super-admin|kubelet|bootstrap-kubelet|controller-manager|scheduler)\.conf$|` +
		`pki/(ca|sa|apiserver|apiserver-etcd-client|apiserver-kubelet-client|front-proxy-ca|front-proxy-client)\.(crt|key|pub)$)`)
	// outputFlags name what a program writes.
	outputFlags = []string{"audit-log-path", "cert-dir", "flex-volume-plugin-dir", "log-dir", "log-file"}
)

// neededPaths lists the files and folders that the stored configuration mounts or
// names. A mounted folder goes whole, since one file in it may name another.
func neededPaths(stored *kube.Configuration) []string {
	var paths []string
	for _, part := range kube.Programs {
		program := stored.Program(part)
		var written []string
		for _, arg := range program.Args {
			switch {
			case !path.IsAbs(arg.Value):
			case slices.Contains(outputFlags, arg.Name):
				written = append(written, program.OnHost(arg.Value))
			default:
				paths = append(paths, program.OnHost(arg.Value))
			}
		}
		for _, v := range program.Volumes {
			if !trustStores.MatchString(v.HostPath) && !slices.ContainsFunc(written, func(file string) bool { return kube.Within(file, v.HostPath) }) {
				paths = append(paths, path.Clean(v.HostPath))
			}
		}
	}
	for _, arg := range stored.Program(events.PartEtcd).Args {
		if path.IsAbs(arg.Value) && strings.HasSuffix(arg.Name, "-file") {
			paths = append(paths, arg.Value)
		}
	}
	return slices.DeleteFunc(paths, systemPaths.MatchString)
}

// filesToInherit reads from a control plane the files that a new one's pods will need.
func filesToInherit(ctx context.Context, w *step.Work, plane *step.Plane) (remote.Files, error) {
	stored, err := step.RetryValue(ctx, w, plane.API.Configuration)
	paths := neededPaths(&stored)
	if err != nil || len(paths) == 0 {
		return remote.Files{}, err
	}
	files, err := gather(ctx, plane.Host, paths)
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(files, func(file string, _ []byte) bool { return kubeadmPaths.MatchString(file) })
	if keys := stored.APIServer.Args.Get(kube.EncryptionFlag); keys != "" && len(files[stored.APIServer.OnHost(keys)]) == 0 {
		return nil, &events.Fault{
			Kind:    events.Permanent,
			Message: fmt.Sprintf("%s has no %s, without which a new control plane could not read Secrets", w.Via.Name(), stored.APIServer.OnHost(keys)),
			Fix:     "copy it there from a control plane that has it",
		}
	}
	return files, nil
}

const (
	// maxGatherMiB keeps the files, in base64, within a script's output.
	maxGatherMiB = 10
	// gatherRefused is the script's status if it would have to leave one out.
	gatherRefused = 3
)

// gather reads every file at or under some paths.
func gather(ctx context.Context, h *ssh.Host, paths []string) (remote.Files, error) {
	out, err := h.Run(ctx, ssh.Script{Name: "gather", Body: remote.Emit + gatherScript, Vars: map[string]string{"paths": strings.Join(paths, "\n"), "mib": strconv.Itoa(maxGatherMiB)}})
	if exit, ok := errors.AsType[*ssh.ExitError](err); ok && exit.Code == gatherRefused {
		return nil, &events.Fault{
			Kind:    events.Permanent,
			Message: "the files that the control plane's pods name or mount cannot all be copied: " + strings.TrimSpace(exit.Stderr),
			Fix:     "move what the pods do not need out of the folders that they mount",
		}
	}
	if err != nil {
		return nil, err
	}
	return remote.DecodeFiles(string(out))
}
