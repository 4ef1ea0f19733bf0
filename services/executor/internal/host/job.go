package host

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"encoding/base64"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"text/template"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/containerd"
	"github.com/pawl/pawl/services/internal/kernel"
	"github.com/pawl/pawl/services/internal/kube"
)

// RuntimeLibrary is for a job that must do without [Job], which may ask the API.
//
//go:embed runtime.sh
var RuntimeLibrary string

var (
	//go:embed kernel.sh
	kernelLibrary string
	//go:embed trial.sh
	trialLibrary string
	//go:embed packages.sh
	packagesLibrary string
	//go:embed installed.sh
	installedLibrary string
	//go:embed companions.sh
	companionsLibrary string
	//go:embed needs.sh
	needsLibrary string
	//go:embed download.sh
	downloadLibrary string
	//go:embed containerd.sh
	containerdLibrary string
	//go:embed release.sh
	releaseLibrary string

	//go:embed files/kubelet.service
	kubeletUnit []byte
	//go:embed files/10-kubeadm.conf
	kubeletDropIn []byte
	//go:embed files/containerd.service
	containerdUnit []byte
	//go:embed files/10-pawl-limits.conf
	limitsDropIn []byte
	//go:embed files/containerd.toml
	containerdConfig string
)

// Job returns a job whose script can call the functions of the libraries above.
func Job(ctx context.Context, w *step.Work, script string) (step.Job, error) {
	job := step.Job{
		Script: RuntimeLibrary + kernel.Library + kernelLibrary + packagesLibrary + stockLibrary() + downloadLibrary + containerdLibrary + releaseLibrary + companionsLibrary + trialLibrary + script,
		Files: map[string][]byte{
			"kubelet.service": kubeletUnit, "10-kubeadm.conf": kubeletDropIn, "containerd.service": containerdUnit, "10-pawl-limits.conf": limitsDropIn,
		},
		Vars: stockVars(w),
	}
	job.Vars["sandbox_image"], job.Vars["images"], job.Vars["pushed"] = w.Manifest.Containerd.SandboxImage, "", ""
	job.Vars["ipv6"] = usesIPv6(w)
	job.Vars["removed_flags"] = strings.Join(w.Version.RemovedKubeletFlags(), " ")
	if env := w.ProxyEnv(); env != nil {
		job.Files["proxy.conf"] = proxyDropIn(env)
	}
	stored, err := storedConfiguration(ctx, w)
	if err != nil {
		return job, err
	}
	maps.Copy(job.Vars, imageSources(w.Manifest, stored))
	if w.Step == events.Fetch && w.Target.Role == events.ControlPlane && w.Origin == nil {
		AddTrials(job, w.Manifest, &stored)
	}
	return job, nil
}

// stockLibrary has the functions that tell what a host has and needs, and stockVars what they go by.
func stockLibrary() string { return containerd.Library + installedLibrary + needsLibrary }

func stockVars(w *step.Work) map[string]string {
	var downloads strings.Builder
	for _, arch := range desired.Architectures {
		for _, d := range w.Manifest.Mirrors.Downloads(w.Version, arch) {
			fmt.Fprintln(&downloads, arch, d.Name, d.Version, d.URL, d.Checksums)
		}
	}
	return map[string]string{
		"step":            string(w.Step),
		"version":         "v" + w.Version.String(),
		"plane":           strconv.FormatBool(w.Target.Role == events.ControlPlane),
		"downloads":       downloads.String(),
		"upgrade_runtime": strconv.FormatBool(w.Manifest.Containerd.Upgrade),
	}
}

// storedConfiguration comes from the cluster, or from the archive that it is restored from. A new cluster has none.
func storedConfiguration(ctx context.Context, w *step.Work) (stored kube.Configuration, _ error) {
	switch {
	case w.Origin != nil:
		archived, err := w.Archives.Peek(ctx, *w.Origin)
		if err == nil {
			err = archived.Decode(&stored)
		}
		return stored, err
	case w.Via != nil:
		plane, err := w.OpenPlane(ctx, w.Via)
		if err != nil {
			return stored, err
		}
		defer plane.API.Close()
		return step.RetryValue(ctx, w, plane.API.Configuration)
	}
	return stored, nil
}

// imageSources returns the repositories and tags of the images. The manifest's settings win.
func imageSources(m *desired.Cluster, stored kube.Configuration) map[string]string {
	return map[string]string{
		"repository":      cmp.Or(m.Kubeadm.ImageRepository, stored.ImageRepository, "registry.k8s.io"),
		"etcd_repository": stored.Etcd.Local.Repository,
		"etcd_tag":        cmp.Or(m.Etcd.ImageTag, stored.Etcd.Local.Tag),
		"dns_repository":  stored.DNS.Repository,
		"dns_tag":         stored.DNS.Tag,
		"kube_proxy":      strconv.FormatBool(!m.WithoutKubeProxy()),
	}
}

// AddRuntime gives a job the files that configure_runtime and trust_cas need. They may hold logins.
func AddRuntime(w *step.Work, job step.Job) error {
	m := w.Manifest
	logins := map[string]string{}
	for _, r := range kube.Registries(m) {
		if len(r.Endpoints) > 0 {
			job.Files[strings.TrimPrefix(r.File, "/etc/containerd/")] = hostsConfig(r)
		}
		if r.Login == "" {
			continue
		}
		login, err := w.Secret(r.Login)
		if err != nil {
			return err
		}
		if !strings.Contains(login, ":") {
			return &events.Fault{Kind: events.Permanent, Message: "the secret " + r.Login + " is not a login", Fix: "make it USER:PASSWORD"}
		}
		for _, host := range r.LoginHosts {
			logins[host] = base64.StdEncoding.EncodeToString([]byte(login))
		}
	}
	if m.TrustedCAs != "" {
		job.Files["trusted.crt"] = []byte(m.TrustedCAs + "\n")
	}
	tmpl, err := template.New("containerd").Parse(containerdConfig)
	if err != nil {
		return err
	}
	var config bytes.Buffer
	err = tmpl.Execute(&config, struct {
		Containerd desired.Containerd
		Logins     map[string]string
	}{m.Containerd, logins})
	job.Files["containerd.toml"] = config.Bytes()
	return err
}

// hostsConfig is a registry's hosts.toml. The manifest's URLs are printable
// ASCII, which Go and TOML quote alike.
func hostsConfig(r kube.Registry) []byte {
	config := []byte("# Written by pawl.\n")
	for _, url := range r.Endpoints {
		config = fmt.Appendf(config, "[host.%q]\n  capabilities = [\"pull\", \"resolve\"]\n", url)
		if r.OverridePath {
			config = append(config, "  override_path = true\n"...)
		}
		if r.Insecure {
			config = append(config, "  skip_verify = true\n"...)
		}
	}
	return config
}

func proxyDropIn(env []string) []byte {
	dropIn := []byte("# Written by pawl.\n[Service]\n")
	for _, variable := range env {
		dropIn = fmt.Appendf(dropIn, "Environment=%q\n", strings.ReplaceAll(variable, "%", "%%"))
	}
	return dropIn
}
