package kube

import (
	"bytes"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/pawl/pawl/events"
)

// Programs are the parts that run as Kubernetes' own static pods, which have their names.
var Programs = []events.Part{events.PartAPIServer, events.PartControllerManager, events.PartScheduler}

// PodFile is where a part's static pod is.
func PodFile(part events.Part) string { return "/etc/kubernetes/manifests/" + string(part) + ".yaml" }

// KubeletConfig is where kubeadm writes the kubelet's configuration.
const KubeletConfig = "/var/lib/kubelet/config.yaml"

// FileOf returns the path of the file that kubeadm writes for a static pod or the kubelet.
func FileOf(part events.Part) string {
	if part == events.PartKubelet {
		return KubeletConfig
	}
	return PodFile(part)
}

// A Program describes how a control plane component is run: as a manifest wants, as kubeadm
// has stored, or as a static pod shows.
type Program struct {
	Args    Args            `json:"extraArgs"`
	Volumes []Volume        `json:"extraVolumes"`
	Env     []corev1.EnvVar `json:"extraEnvs"`
	// Image is set only for a static pod.
	Image string `json:"-"`
}

// Arg is a flag, without its dashes.
type Arg struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Args may name a flag more than once.
type Args []Arg

// UnmarshalJSON also reads the map that they were until kubeadm's v1beta4.
func (args *Args) UnmarshalJSON(data []byte) error {
	if !bytes.HasPrefix(data, []byte("{")) {
		return json.Unmarshal(data, (*[]Arg)(args))
	}
	var flags map[string]string
	err := json.Unmarshal(data, &flags)
	*args = argsOf(flags)
	return err
}

func argsOf(flags map[string]string) (args Args) {
	for _, name := range slices.Sorted(maps.Keys(flags)) {
		args = append(args, Arg{name, flags[name]})
	}
	return args
}

// ParseArgs reads the flags of a command line.
func ParseArgs(words []string) (args Args) {
	for i, word := range words {
		flag, ok := strings.CutPrefix(word, "--")
		if !ok {
			continue
		}
		name, value, joined := strings.Cut(flag, "=")
		if !joined {
			value = "true"
			if i+1 < len(words) && !strings.HasPrefix(words[i+1], "-") {
				value = words[i+1]
			}
		}
		args = append(args, Arg{name, value})
	}
	return args
}

// Has reports whether a flag is given.
func (args Args) Has(name string) bool {
	return slices.ContainsFunc(args, func(a Arg) bool { return a.Name == name })
}

// Get returns the value that wins, which is the last.
func (args Args) Get(name string) (value string) {
	for _, a := range args {
		if a.Name == name {
			value = a.Value
		}
	}
	return value
}

// Words spells the flags for a command line.
func (args Args) Words() (words []string) {
	for _, a := range args {
		words = append(words, "--"+a.Name+"="+a.Value)
	}
	return words
}

// GatesFlag lists feature gates.
const GatesFlag = "feature-gates"

// Gates returns the feature gates that the flags set.
func (args Args) Gates() map[string]bool {
	gates := map[string]bool{}
	for _, a := range args {
		if a.Name != GatesFlag {
			continue
		}
		for gate := range strings.SplitSeq(a.Value, ",") {
			name, value, _ := strings.Cut(gate, "=")
			if on, err := strconv.ParseBool(strings.TrimSpace(value)); err == nil {
				gates[strings.TrimSpace(name)] = on
			}
		}
	}
	return gates
}

// Volume is a host's file or folder, mounted in a program's pod.
type Volume struct {
	Name      string              `json:"name"`
	HostPath  string              `json:"hostPath,omitempty"`
	MountPath string              `json:"mountPath,omitempty"`
	ReadOnly  bool                `json:"readOnly,omitempty"`
	PathType  corev1.HostPathType `json:"pathType,omitempty"`
}

// Within reports whether a path is dir, or lies under it.
func Within(file, dir string) bool {
	return strings.HasPrefix(path.Clean(file)+"/", strings.TrimSuffix(path.Clean(dir), "/")+"/")
}

// Mount returns the volume through which the program sees a path.
func (p Program) Mount(file string) (mount Volume, ok bool) {
	for _, v := range p.Volumes {
		if Within(file, v.MountPath) && len(v.MountPath) > len(mount.MountPath) {
			mount, ok = v, true
		}
	}
	return mount, ok
}

// OnHost returns where the host has what the program sees at a path. kubeadm's
// own volumes, which a stored program does not list, keep their paths.
func (p Program) OnHost(file string) string {
	if v, ok := p.Mount(file); ok {
		return path.Join(v.HostPath, strings.TrimPrefix(path.Clean(file), path.Clean(v.MountPath)))
	}
	return file
}

// ReadPod returns the program of a static pod, which is empty if the file is not one.
func ReadPod(file []byte) Program {
	var pod corev1.Pod
	if yaml.Unmarshal(file, &pod) != nil || len(pod.Spec.Containers) == 0 {
		return Program{}
	}
	c := pod.Spec.Containers[0]
	p := Program{Args: ParseArgs(slices.Concat(c.Command, c.Args)), Env: c.Env, Image: c.Image}
	for _, mount := range c.VolumeMounts {
		for _, v := range pod.Spec.Volumes {
			if v.Name != mount.Name || v.HostPath == nil {
				continue
			}
			volume := Volume{Name: v.Name, HostPath: path.Join(v.HostPath.Path, mount.SubPath), MountPath: mount.MountPath, ReadOnly: mount.ReadOnly}
			if v.HostPath.Type != nil && mount.SubPath == "" {
				volume.PathType = *v.HostPath.Type
			}
			p.Volumes = append(p.Volumes, volume)
		}
	}
	return p
}
