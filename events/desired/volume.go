package desired

import (
	"path"
	"slices"
	"strings"
)

// Volume mounts a file or folder of the control plane's host in a program's pod.
type Volume struct {
	// Name is a DNS label.
	Name string `json:"name" jsonschema:"maxLength=50"`
	// HostPath is where the host has it.
	HostPath string `json:"hostPath"`
	// MountPath is where the program sees it, by default at the same path.
	MountPath string `json:"mountPath,omitempty"`
	// ReadOnly keeps the program from writing there.
	ReadOnly bool `json:"readOnly,omitempty"`
	// PathType is as in a hostPath volume.
	PathType string `json:"pathType,omitempty" jsonschema:"enum=Directory,enum=DirectoryOrCreate,enum=File,enum=FileOrCreate,enum=Socket"`
}

const maxVolumes, maxVolumeName = 20, 50

var pathTypes = []string{"Directory", "DirectoryOrCreate", "File", "FileOrCreate", "Socket"}

// kubeadmMounts are taken in some or all of kubeadm's pods, and a pod cannot have two volumes at one path.
var kubeadmMounts = []string{
	"/", "/etc/kubernetes/pki", "/etc/kubernetes/controller-manager.conf", "/etc/kubernetes/scheduler.conf",
	"/etc/ssl/certs", "/etc/ca-certificates", "/etc/pki/ca-trust", "/etc/pki/tls/certs", "/usr/share/ca-certificates", "/usr/local/share/ca-certificates",
}

func (v *Volume) setDefaults() {
	orDefault(&v.MountPath, v.HostPath)
	v.HostPath, v.MountPath, v.PathType = path.Clean(v.HostPath), path.Clean(v.MountPath), oneOf(v.PathType, pathTypes...)
}

func checkVolumes(r *report, section string, volumes []Volume) {
	if len(volumes) > maxVolumes {
		r.add(section, "has %d entries: the limit is %d", len(volumes), maxVolumes)
		return
	}
	for i, v := range volumes {
		at := index(section, i)
		switch {
		case !isDNSLabel(v.Name) || len(v.Name) > maxVolumeName:
			r.add(at+".name", "must be at most %d characters of a-z, 0-9 and dashes", maxVolumeName)
		case !path.IsAbs(v.HostPath) || !path.IsAbs(v.MountPath):
			r.add(at, "hostPath and mountPath must be absolute")
		case slices.Contains(kubeadmMounts, v.MountPath):
			r.add(at+".mountPath", "kubeadm mounts something there: choose another")
		case slices.ContainsFunc(volumes[:i], func(other Volume) bool { return other.Name == v.Name || other.MountPath == v.MountPath }):
			r.add(at, "an earlier volume has the same name or mountPath")
		case v.PathType != "" && !slices.Contains(pathTypes, v.PathType):
			r.add(at+".pathType", "must be one of %s", strings.Join(pathTypes, ", "))
		}
	}
}
