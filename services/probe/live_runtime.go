package probe

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/pelletier/go-toml/v2"

	"github.com/pawl/pawl/services/internal/kube"
)

func (s liveSettings) compareRuntime(g *gaps) {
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
	g.require(hasSandbox, "sandboxImage", cmp.Or(want.SandboxImage, "one of "+s.m.Kubeadm.ImageRepository))
	g.require(!want.DeviceOwnership || at(runtime, "device_ownership_from_security_context") == true, "deviceOwnership", "true")
	if want.MaxConcurrentDownloads != 0 {
		g.cover("maxConcurrentDownloads", at(images, "max_concurrent_downloads"), want.MaxConcurrentDownloads)
	}
	if want.ExtraConfig != "" {
		g.cover("extraConfig", config, decodeTOML([]byte(want.ExtraConfig)))
	}
	for _, r := range kube.Registries(s.m) {
		g.require(s.hasRegistry(at(images, "registry"), r), "registries", "the settings of "+r.Host)
	}
	// KubeOne gives its CAs to the control plane's pods, and to no runtime.
	_, kubeOne := s.files[kubeOneFile]
	g.require(kubeOne || s.trusts(), "trustedCAs", "the manifest's")
	s.compareProxy(g, "containerd")
	if s.get("runtime-edited") != "" {
		g.manual = "put that back on the host, and restart containerd; or, to have pawl replace containerd's files whole: sha256sum " + runtimeConfig + " >/var/lib/pawl/containerd.sum"
	}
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
