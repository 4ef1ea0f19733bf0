package kube

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

const (
	// FilesDir has the files that pawl's flags name, on each control plane.
	FilesDir = "/etc/kubernetes/pawl"
	// VolumePrefix starts the names of pawl's volumes.
	VolumePrefix = "pawl-"
	// EncryptionFlag names the API server's keys to Secrets.
	EncryptionFlag = desired.EncryptionFlag
)

// Wanted is what a manifest says of one program, apart from encryption and feature gates.
type Wanted struct {
	Program
	// Files are the files that the program's settings name, by their paths on the host.
	Files map[string][]byte
}

// OwnFlags returns those that the manifest gives a static pod as extraArgs.
func OwnFlags(m *desired.Cluster, part events.Part) Args {
	return argsOf(map[events.Part]map[string]string{
		events.PartEtcd: m.Etcd.ExtraArgs, events.PartAPIServer: m.APIServer.ExtraArgs,
		events.PartControllerManager: m.ControllerManager.ExtraArgs, events.PartScheduler: m.Scheduler.ExtraArgs,
	}[part])
}

// OwnVolumes returns those that it gives as extraVolumes.
func OwnVolumes(m *desired.Cluster, part events.Part) []desired.Volume {
	return map[events.Part]desired.Component{events.PartAPIServer: m.APIServer, events.PartControllerManager: m.ControllerManager, events.PartScheduler: m.Scheduler}[part].ExtraVolumes
}

// GatesIn returns the feature gates of a component's configuration as a flag, if it has any.
func GatesIn(fields desired.Fields) Args {
	var gates map[string]bool
	_ = json.Unmarshal(fields["featureGates"], &gates) // there may be none
	return Args{}.WithGates(gates)
}

// Want returns what a manifest says of a static pod.
func Want(m *desired.Cluster, part events.Part) Wanted {
	w := Wanted{Program{Args: OwnFlags(m, part)}, map[string][]byte{}}
	for _, v := range OwnVolumes(m, part) {
		w.Volumes = append(w.Volumes, Volume{VolumePrefix + "x-" + v.Name, v.HostPath, v.MountPath, v.ReadOnly, corev1.HostPathType(v.PathType)})
	}
	switch part {
	case events.PartEtcd:
		return w
	case events.PartAPIServer:
		w.oidc(m.OIDC)
		w.audit(m.Audit)
	}
	if m.TrustedCAs != "" {
		// Go reads these folders beside the image's own bundle.
		dir := path.Dir(w.file("trust", "ca.crt", m.TrustedCAs))
		w.Env = append(w.Env, corev1.EnvVar{Name: "SSL_CERT_DIR", Value: "/etc/ssl/certs:" + dir})
	}
	return w
}

func (w *Wanted) flag(name, value string) {
	if value != "" {
		w.Args = append(w.Args, Arg{name, value})
	}
}

// file mounts a text, and returns its path. The path contains the text's digest, so a change
// restarts the pod, and the old file is still there for a rollback.
func (w *Wanted) file(purpose, name string, text desired.Text) string {
	dir := fmt.Sprintf("%s/%s-%.6x", FilesDir, purpose, sha256.Sum256([]byte(text)))
	w.Volumes = append(w.Volumes, Volume{VolumePrefix + purpose, dir, dir, true, corev1.HostPathDirectory})
	w.Files[dir+"/"+name] = []byte(text + "\n")
	return dir + "/" + name
}

func (w *Wanted) oidc(o *desired.OIDC) {
	if o == nil {
		return
	}
	w.flag("oidc-issuer-url", o.IssuerURL)
	w.flag("oidc-client-id", o.ClientID)
	w.flag("oidc-username-claim", o.UsernameClaim)
	w.flag("oidc-username-prefix", o.UsernamePrefix)
	w.flag("oidc-groups-claim", o.GroupsClaim)
	w.flag("oidc-groups-prefix", o.GroupsPrefix)
	w.flag("oidc-signing-algs", strings.Join(o.SigningAlgorithms, ","))
	for _, claim := range slices.Sorted(maps.Keys(o.RequiredClaims)) {
		w.flag("oidc-required-claim", claim+"="+o.RequiredClaims[claim])
	}
	if o.CA != "" {
		w.flag("oidc-ca-file", w.file("oidc", "ca.crt", o.CA))
	}
}

func (w *Wanted) audit(a *desired.Audit) {
	if a == nil {
		return
	}
	// The API server takes a file that starts with a brace for JSON, and it may be YAML.
	w.flag("audit-policy-file", w.file("audit", "policy.yaml", "# Written by pawl.\n"+a.Policy))
	w.flag("audit-log-path", a.Path)
	w.flag("audit-log-maxage", strconv.Itoa(a.MaxAge))
	w.flag("audit-log-maxbackup", strconv.Itoa(a.MaxBackups))
	w.flag("audit-log-maxsize", strconv.Itoa(a.MaxSize))
	if dir := path.Dir(a.Path); a.Path != "-" {
		w.Volumes = append(w.Volumes, Volume{VolumePrefix + "audit-log", dir, dir, false, corev1.HostPathDirectoryOrCreate})
	}
}
