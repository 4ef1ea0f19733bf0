package probe

import (
	"context"
	"crypto/x509"
	"fmt"
	"maps"
	"net"
	"path"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/internal/kube"
	"github.com/pawl/pawl/services/internal/remote"
)

const (
	kubeletConfig = "/var/lib/kubelet/config.yaml"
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

	podParts    = append([]events.Part{events.PartEtcd}, kube.Programs...)
	workerParts = []events.Part{events.PartRuntime, events.PartKubelet}
	planeParts  = slices.Concat(workerParts, podParts, []events.Part{events.PartCertificate, events.PartStaticPods})
)

// unrecorded lists the parts that the manifest says something of, and pawl has not set.
func (r *round) unrecorded(among []events.Part, recorded events.Settings) []events.Part {
	return slices.DeleteFunc(slices.Clone(among), func(part events.Part) bool {
		return r.ask.Wanted == nil || r.ask.Wanted.Settings[part] == "" || recorded[part] != ""
	})
}

// A liveSettings holds a node's current settings, to compare with the manifest. Its
// files may hold secrets.
type liveSettings struct {
	*inspection
	m     *desired.Cluster
	files remote.Files
}

func (r *round) readLiveSettings(ctx context.Context, in *inspection) (liveSettings, error) {
	s := liveSettings{inspection: in, m: &r.ask.Wanted.Manifest}
	paths := []string{kubeletConfig, runtimeConfig, apiCert, s.proc("kubelet", "cmdline"), s.proc("kubelet", "environ"), s.proc("containerd", "environ")}
	for _, part := range podParts {
		paths = append(paths, kube.PodFile(part))
	}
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
	var err error
	s.files, err = remote.Read(ctx, in.host, paths...)
	return s, err
}

func (s liveSettings) proc(program, file string) string {
	return path.Join("/proc", strconv.Itoa(s.number("pid."+program)), file)
}

func (s liveSettings) words(program, file string) []string {
	return strings.Split(string(s.files[s.proc(program, file)]), "\x00")
}

// adoptHost adds to a node's settings the parts that it already has as the manifest wants them.
func (r *round) adoptHost(ctx context.Context, in *inspection, role events.Role, h *events.HostObserved) error {
	among := workerParts
	if role == events.ControlPlane {
		among = planeParts
	}
	// An interrupted change may have written a file that no program has loaded.
	interrupted := h.Unfinished.Stage != "" || h.Operation.Kind == events.Configure && h.Operation.Progress == events.Begun
	parts := r.unrecorded(among, h.Settings)
	if len(parts) == 0 || !h.Enrolled || interrupted {
		return nil
	}
	s, err := r.readLiveSettings(ctx, in)
	for _, part := range parts {
		if err == nil && s.has(part) {
			h.Settings[part], h.Unrecorded = r.ask.Wanted.Settings[part], append(h.Unrecorded, part)
		}
	}
	return err
}

func (s liveSettings) has(part events.Part) bool {
	switch part {
	case events.PartRuntime:
		// KubeOne gives its CAs to the control plane's pods, and to no runtime.
		_, kubeOne := s.files[kubeOneFile]
		hasCAs := kubeOne || s.trusts()
		return s.hasRuntime() && hasCAs && hasProxy(s.words("containerd", "environ"), s.m.Proxy)
	case events.PartKubelet:
		flags := kube.ParseArgs(s.words("kubelet", "cmdline"))
		return hasFields(decode(s.files[kubeletConfig]), flags, s.m.Kubelet, s.m.FeatureGates) && hasProxy(s.words("kubelet", "environ"), s.m.Proxy)
	case events.PartCertificate:
		certs, err := cert.ParseCertsPEM(s.files[apiCert])
		return err == nil && all(s.m.Endpoint.AlternativeNames, func(name string) bool {
			return slices.Contains(certs[0].DNSNames, name) || slices.ContainsFunc(certs[0].IPAddresses, net.ParseIP(name).Equal)
		})
	case events.PartStaticPods:
		return all(slices.Collect(maps.Keys(s.m.StaticPods)), func(name string) bool {
			return covers(decode(s.files[kube.PodFile(events.Part(name))]), decode(s.m.StaticPods[name]))
		})
	}
	pod := kube.ReadPod(s.files[kube.PodFile(part)])
	if !s.hasProgram(part, pod) || !s.fromRepository(pod.Image) {
		return false
	}
	if part == events.PartEtcd {
		return s.m.Etcd.ImageTag == "" || strings.HasSuffix(pod.Image, ":"+s.m.Etcd.ImageTag)
	}
	return hasProxy(environ(pod.Env), s.m.Proxy)
}

// hasProgram reports whether a static pod has the manifest's settings. A flag may name any
// file that has the manifest's text.
func (s liveSettings) hasProgram(part events.Part, p kube.Program) bool {
	want := kube.Want(s.m, part)
	flags := all(want.Args, func(arg kube.Arg) bool {
		if text, named := want.Files[arg.Value]; named {
			have := s.files[p.OnHost(p.Args.Get(arg.Name))]
			return have != nil && reflect.DeepEqual(decode(have), decode(text))
		}
		if arg.Name == "enable-admission-plugins" { // KubeOne also lists those that are on anyway
			return all(strings.Split(arg.Value, ","), func(plugin string) bool { return slices.Contains(strings.Split(p.Args.Get(arg.Name), ","), plugin) })
		}
		return slices.Contains(p.Args, arg)
	})
	if part == events.PartEtcd {
		return flags
	}
	if part == events.PartAPIServer && s.m.AsksForEncryption() && !p.Args.Has(kube.EncryptionFlag) {
		return false
	}
	return flags && hasGates(p.Args.Gates(), s.m.FeatureGates) && s.trusts()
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

func (s liveSettings) hasRuntime() bool {
	config, want := decodeTOML(s.files[runtimeConfig]), s.m.Containerd
	// containerd 2 has moved these settings.
	images, runtime := at(config, "plugins", "io.containerd.cri.v1.images"), at(config, "plugins", "io.containerd.cri.v1.runtime")
	pause := at(images, "pinned_images", "sandbox")
	if images == nil {
		images = at(config, "plugins", "io.containerd.grpc.v1.cri")
		runtime, pause = images, at(images, "sandbox_image")
	}
	sandbox, _ := pause.(string)
	hasSandbox := sandbox == want.SandboxImage
	if want.SandboxImage == "" {
		hasSandbox = s.fromRepository(sandbox)
	}
	hasOwnership := !want.DeviceOwnership || at(runtime, "device_ownership_from_security_context") == true
	hasDownloads := want.MaxConcurrentDownloads == 0 || covers(at(images, "max_concurrent_downloads"), want.MaxConcurrentDownloads)
	hasExtra := want.ExtraConfig == "" || covers(config, decodeTOML([]byte(want.ExtraConfig)))
	hasOptions := hasOwnership && hasDownloads && hasExtra
	return hasSandbox && hasOptions && all(kube.Registries(s.m), func(r kube.Registry) bool { return s.hasRegistry(at(images, "registry"), r) })
}

// hasRegistry reports whether containerd has a registry's settings, in hosts.toml or
// in the older tables of config.toml. A login only has to be present, since the
// probe reads no secret.
func (s liveSettings) hasRegistry(tables any, r kube.Registry) bool {
	listed := map[string]any{}
	legacy, _ := at(tables, "mirrors", r.Host, "endpoint").([]any)
	for _, url := range legacy {
		listed[normalizeURL(fmt.Sprint(url), "https")] = true
	}
	hosts, _ := at(decodeTOML(s.files[r.File]), "host").(map[string]any)
	for url, entry := range hosts {
		listed[normalizeURL(url, "https")] = entry
	}
	anyConfig := func(keys ...string) bool {
		return slices.ContainsFunc(append([]string{r.Host}, r.LoginHosts...), func(host string) bool {
			value := at(at(tables, "configs", host), keys...)
			return value != nil && value != false
		})
	}
	insecure := anyConfig("tls", "insecure_skip_verify") || listed["http://"+r.Server()] != nil ||
		slices.ContainsFunc(slices.Collect(maps.Values(hosts)), func(entry any) bool { return at(entry, "skip_verify") == true })
	hasLogin := r.Login == "" || anyConfig("auth")
	hasInsecure := !r.Insecure || insecure
	return hasLogin && hasInsecure && all(r.Endpoints, func(url string) bool {
		url = normalizeURL(url, "https")
		// containerd falls back to the registry itself, even if that is not listed.
		itself := url == r.Server() || r.Insecure && url == "http://"+r.Server()
		hasOverride := !r.OverridePath || at(listed[url], "override_path") == true
		return (itself || listed[url] != nil) && hasOverride
	})
}

func decodeTOML(text []byte) any {
	var doc map[string]any
	_ = toml.Unmarshal(text, &doc) // a file that cannot be read has no setting
	return doc
}

// adoptKubeProxy adds kube-proxy to the cluster's settings if it already runs as the manifest
// wants. The other parts need no adoption, because storing them restarts nothing.
func (r *round) adoptKubeProxy(ctx context.Context, api *kube.Client, settings events.Settings) error {
	if len(r.unrecorded([]events.Part{events.PartKubeProxy}, settings)) == 0 {
		return nil
	}
	has, err := hasKubeProxy(ctx, api, &r.ask.Wanted.Manifest)
	if has {
		settings[events.PartKubeProxy] = r.ask.Wanted.Settings[events.PartKubeProxy]
	}
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

func hasKubeProxy(ctx context.Context, api *kube.Client, m *desired.Cluster) (bool, error) {
	set, err := api.AppsV1().DaemonSets(metav1.NamespaceSystem).Get(ctx, kube.KubeProxy.Name, metav1.GetOptions{})
	if err != nil || m.WithoutKubeProxy() {
		return apierrors.IsNotFound(err) && (m.WithoutKubeProxy() || len(m.KubeProxy) == 0), err
	}
	var fields any
	err = api.Stored(ctx, "kube-proxy", "config.conf", &fields)
	return err == nil && hasFields(fields, nil, m.KubeProxy, m.FeatureGates) && hasProxy(environ(set.Spec.Template.Spec.Containers[0].Env), m.Proxy), err
}

func environ(variables []corev1.EnvVar) []string {
	var env []string
	for _, v := range variables {
		env = append(env, v.Name+"="+v.Value)
	}
	return env
}
