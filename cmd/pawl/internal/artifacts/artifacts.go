// Package artifacts lists what hosts download for a manifest, so that it can be
// mirrored for hosts with no internet. It makes no connection.
package artifacts

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/pawl/pawl/events/desired"
)

// Kind is how an artifact reaches a host.
type Kind string

// The kinds, in the order in which they are listed.
const (
	kindBinary Kind = "binary"
	kindDeb    Kind = "deb"
	kindRPM    Kind = "rpm"
	kindImage  Kind = "image"
)

// Artifact is one thing to mirror: a URL, a package's name or an image's reference.
type Artifact struct {
	Kind Kind   `json:"kind"`
	Name string `json:"name"`
}

// Listing is all that a manifest needs. Notes say what it cannot know.
type Listing struct {
	Artifacts []Artifact `json:"artifacts"`
	Notes     []string   `json:"notes,omitempty"`
}

// What the executor installs, where a host lacks it.
var (
	debs    = []string{"ca-certificates", "conntrack", "curl", "iptables", "kmod", "procps"}
	rpms    = []string{"conntrack-tools", "container-selinux", "curl", "iproute-tc", "iptables", "kernel-modules-extra", "tar"}
	flannel = []string{"ghcr.io/flannel-io/flannel:v0.28.11", "ghcr.io/flannel-io/flannel-cni-plugin:v1.10.0-flannel1"}
)

const networkPolicy = "registry.k8s.io/networking/kube-network-policies:v1.1.1"

// List returns what a manifest needs on hosts of the given architectures, or of amd64.
func List(m *desired.Cluster, architectures ...string) Listing {
	var l Listing
	if m.Cloud.Managed() {
		l.note("%s runs the nodes, and pawl installs nothing on them", m.Cloud.Provider())
		return l
	}
	if len(architectures) == 0 {
		architectures = []string{"amd64"}
	}
	for _, arch := range architectures {
		l.addDownloads(m, arch)
	}
	l.add(kindDeb, debs...)
	l.add(kindRPM, rpms...)
	l.addKubernetes(m)
	if m.Network.CNI != desired.External {
		l.add(kindImage, flannel...)
		if policy := m.Network.Policy; policy == nil || *policy {
			l.add(kindImage, networkPolicy)
		}
	}
	if image := m.Containerd.SandboxImage; image != "" {
		l.add(kindImage, image)
	}
	l.add(kindImage, podImages(m.StaticPods)...)
	if m.Endpoint.Virtual {
		l.add(kindImage, desired.VirtualImage)
	}
	if len(m.Packages) > 0 || slices.ContainsFunc(m.Groups, func(g desired.Group) bool { return len(g.Packages) > 0 }) {
		l.note("the manifest's own packages are not listed")
	}
	if image := m.Cloud.ControllerImage; image != "" {
		l.add(kindImage, image)
	} else if m.Cloud.Controller == desired.InstallController {
		l.note("the cloud controller's image is not listed: name it in cloud.controllerImage")
	}
	if len(m.Addons) > 0 {
		l.note("the images of add-ons and Helm charts are not listed")
	}
	return l
}

// AddRoute adds what an upgrade from a running release passes through on its way to the manifest's.
func (l *Listing) AddRoute(m *desired.Cluster, from desired.Version, architectures ...string) {
	for minor := from.Minor + 1; minor <= m.Kubernetes.Minor && !m.Cloud.Managed(); minor++ {
		hop := *m
		if minor < m.Kubernetes.Minor {
			hop.Kubernetes = m.Upgrade.Through(minor)
		}
		if hop.Kubernetes.IsZero() {
			l.note("no release of 1.%d is listed: name one in upgrade.via", minor)
			continue
		}
		for _, arch := range architectures {
			l.addDownloads(&hop, arch)
		}
		l.addKubernetes(&hop)
		if etcd := m.Upgrade.EtcdBefore(hop.Kubernetes); etcd.Minor >= from.Release().Etcd.Minor {
			l.add(kindImage, cmp.Or(m.Kubeadm.ImageRepository, upstream)+"/etcd:"+etcd.String()+"-0")
		}
	}
}

func (l *Listing) addDownloads(m *desired.Cluster, arch string) {
	for _, d := range m.Mirrors.Downloads(m.Kubernetes, arch) {
		l.add(kindBinary, d.URL, d.Checksums)
	}
}

func (l *Listing) add(kind Kind, names ...string) {
	for _, name := range names {
		if a := (Artifact{kind, name}); !slices.Contains(l.Artifacts, a) {
			l.Artifacts = append(l.Artifacts, a)
		}
	}
}

func (l *Listing) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(l.Notes, note) {
		l.Notes = append(l.Notes, note)
	}
}

const upstream = "registry.k8s.io"

func (l *Listing) addKubernetes(m *desired.Cluster) {
	known := m.Kubernetes.Release()
	if known.Version != m.Kubernetes {
		l.note("the tags of etcd, CoreDNS and pause are those of %s: check them with kubeadm %s, by kubeadm config images list --kubernetes-version %[2]s",
			known.Version, m.Kubernetes)
	}
	repository := cmp.Or(m.Kubeadm.ImageRepository, upstream)
	image := func(name, tag string) { l.add(kindImage, repository+"/"+name+":"+tag) }
	for _, program := range []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy"} {
		if program != "kube-proxy" || !m.WithoutKubeProxy() {
			image(program, "v"+m.Kubernetes.String())
		}
	}
	if repository == upstream {
		image("coredns/coredns", known.CoreDNS)
	} else {
		image("coredns", known.CoreDNS)
	}
	image("pause", known.Pause)
	image("etcd", cmp.Or(m.Etcd.ImageTag, known.Etcd.String()+"-0"))
}

func podImages(pods desired.Fields) []string {
	var images []string
	for _, raw := range pods {
		var pod struct {
			Spec struct{ InitContainers, Containers []struct{ Image string } }
		}
		_ = json.Unmarshal(raw, &pod) // a validated Pod; what has another shape names no image
		for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
			images = append(images, c.Image)
		}
	}
	slices.Sort(images)
	return images
}
