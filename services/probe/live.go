package probe

import (
	"context"
	"crypto/x509"
	"maps"
	"net"
	"path"
	"slices"
	"strconv"
	"strings"

	"k8s.io/client-go/util/cert"
	kubeletconfig "k8s.io/kubelet/config/v1beta1"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/internal/kube"
	"github.com/pawl/pawl/services/internal/remote"
	"github.com/pawl/pawl/services/internal/virtual"
)

const (
	runtimeConfig = "/etc/containerd/config.toml"
	apiCert       = "/etc/kubernetes/pki/apiserver.crt"
	// kubeOneFile is on every host that KubeOne has prepared.
	kubeOneFile = "/etc/kubeone/proxy-env"
)

var (
	// trustStores are Debian's, RHEL's, and the one that KubeOne mounts in its pods.
	trustStores = []string{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/kubeone/certs/ca-certificates.crt"}
	// textFlags name files whose text is in the manifest.
	textFlags = []string{"audit-policy-file", "oidc-ca-file"}
)

// A liveSettings holds a node's current settings, to compare with the manifest. Its
// files may hold secrets.
type liveSettings struct {
	*inspection
	liveSetup
	m     *desired.Cluster
	files remote.Files
}

func (r *round) readLiveSettings(ctx context.Context, in *inspection, t events.Target) (liveSettings, error) {
	s := liveSettings{inspection: in, m: &r.ask.Wanted.Manifest}
	paths := []string{kube.KubeletConfig, runtimeConfig, apiCert, s.proc("kubelet", "cmdline"), s.proc("kubelet", "environ"), s.proc("containerd", "environ")}
	for _, part := range events.PodParts {
		paths = append(paths, kube.PodFile(part))
	}
	paths = append(paths, kube.PodFile(desired.VirtualPod))
	for name := range s.m.StaticPods {
		paths = append(paths, kube.PodFile(events.Part(name)))
	}
	for _, registry := range kube.Registries(s.m) {
		paths = append(paths, registry.File)
	}
	if s.m.TrustedCAs != "" {
		paths = append(append(paths, trustStores...), kubeOneFile)
	}
	api := kube.ReadPod(in.files[apiManifest])
	for _, flag := range textFlags {
		paths = append(paths, api.OnHost(api.Args.Get(flag)))
	}
	ctx, cancel := context.WithTimeout(ctx, inspectTimeout)
	defer cancel()
	setup, readable, err := r.readSetup(ctx, in, t)
	if s.liveSetup = setup; err == nil {
		s.files, err = remote.Read(ctx, in.host, append(paths, readable...)...)
	}
	return s, err
}

func (s liveSettings) proc(program, file string) string {
	return path.Join("/proc", strconv.Itoa(s.number("pid."+program)), file)
}

func (s liveSettings) words(program, file string) []string {
	return strings.Split(string(s.files[s.proc(program, file)]), "\x00")
}

// lacks returns what the manifest sets in a part, and the node does not have. It may have more.
func (s liveSettings) lacks(part events.Part, unexpanded bool) *gaps {
	g := &gaps{unexpanded: unexpanded}
	switch part {
	case events.PartRuntime:
		s.compareRuntime(g)
	case events.PartKubelet:
		s.compareKubelet(g)
	case events.PartCertificate:
		certs, err := cert.ParseCertsPEM(s.files[apiCert])
		for _, name := range s.m.Endpoint.AlternativeNames {
			named := err == nil && (slices.Contains(certs[0].DNSNames, name) || slices.ContainsFunc(certs[0].IPAddresses, net.ParseIP(name).Equal))
			g.require(named, "alternativeNames", name)
		}
	case events.PartStaticPods:
		for _, name := range slices.Sorted(maps.Keys(s.m.StaticPods)) {
			g.cover(name, decode(s.files[kube.PodFile(events.Part(name))]), decode(s.m.StaticPods[name]))
		}
		// Its image is left out, so that a newer pawl restarts nothing.
		kept := slices.Contains(environ(kube.ReadPod(s.files[kube.PodFile(desired.VirtualPod)]).Env), virtual.AddressVariable+"="+s.m.Endpoint.Host)
		g.require(kept || !s.m.Endpoint.Virtual, desired.VirtualPod, "a pod for "+s.m.Endpoint.Host)
	case events.PartEtcd, events.PartAPIServer, events.PartControllerManager, events.PartScheduler:
		s.comparePod(g, part)
		s.comparePatches(g, part)
	default:
		s.compareSetup(g, part)
	}
	return g
}

func (s liveSettings) compareKubelet(g *gaps) {
	want := asStored[kubeletconfig.KubeletConfiguration](s.m.Kubelet, s.m.FeatureGates)
	for key := range s.m.OwnKubelet(s.target.Host) {
		delete(want, key)
	}
	s.compareKubeletFields(g, decode(s.files[kube.KubeletConfig]), want)
	s.compareProxy(g, "kubelet")
}

func (s liveSettings) compareKubeletFields(g *gaps, config any, want map[string]any) {
	flags := kube.ParseArgs(s.words("kubelet", "cmdline"))
	for _, key := range slices.Sorted(maps.Keys(want)) {
		have, flag, before := at(config, key), kube.FlagOf(key), len(g.loggable)
		switch {
		case key == gatesField:
			have = withGates(have, flags.Gates())
		case flags.Has(flag):
			have = flagValue(flags.Get(flag), want[key])
		}
		g.cover(key, have, want[key])
		// A step takes such a flag out of kubeadm's file, and out of no other.
		if len(g.loggable) > before && flags.Has(flag) && !strings.Contains(string(s.inspection.files[kube.KubeletFlags]), "--"+flag+"=") {
			g.manual = "take --" + flag + " out of /etc/default/kubelet or the kubelet's unit, and restart the kubelet"
		}
	}
}

// compareProxy passes over a program that does not run, which has no environment to show.
func (s liveSettings) compareProxy(g *gaps, program string) {
	if !g.unexpanded || len(s.files[s.proc(program, "environ")]) > 0 {
		g.proxy(s.words(program, "environ"), s.m.Proxy)
	}
}

// comparePod lets a flag name any file that has the manifest's text.
func (s liveSettings) comparePod(g *gaps, part events.Part) {
	pod := kube.ReadPod(s.files[kube.PodFile(part)])
	g.program(s.m, part, pod, func(file string) []byte { return s.files[pod.OnHost(file)] })
	if part == events.PartEtcd {
		if tag := s.m.Etcd.ImageTag; tag != "" && !strings.HasSuffix(pod.Image, ":"+tag) {
			g.add(desired.Change{Path: "image", From: pod.Image, To: "the tag " + tag})
		}
		return
	}
	if !s.fromRepository(pod.Image) {
		g.add(desired.Change{Path: "image", From: pod.Image, To: "one of " + s.m.Kubeadm.ImageRepository})
	}
	g.proxy(environ(pod.Env), s.m.Proxy)
}

func (s liveSettings) fromRepository(image string) bool {
	repository := s.m.Kubeadm.ImageRepository
	return repository == "" || path.Dir(image) == repository
}

// trusts reports whether the host has all of the manifest's CAs. kubeadm mounts its store in the pods.
func (s liveSettings) trusts() bool {
	if s.m.TrustedCAs == "" {
		return true
	}
	var have []*x509.Certificate
	for _, store := range trustStores {
		certs, _ := cert.ParseCertsPEM(s.files[store]) // it returns those before any that it cannot read
		have = append(have, certs...)
	}
	want, err := cert.ParseCertsPEM([]byte(s.m.TrustedCAs))
	return err == nil && all(want, func(ca *x509.Certificate) bool { return slices.ContainsFunc(have, ca.Equal) })
}
