package host

import (
	"bytes"
	_ "embed"
	"fmt"
	"strconv"
	"strings"
	"text/template"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/executor/internal/step"
)

var (
	//go:embed runtime.sh
	runtimeLibrary string
	//go:embed release.sh
	releaseLibrary string

	//go:embed files/kubelet.service
	kubeletUnit []byte
	//go:embed files/10-kubeadm.conf
	kubeletDropIn []byte
	//go:embed files/containerd.toml
	containerdConfig string
)

// Job returns one whose script can call what runtime.sh and release.sh define.
func Job(w *step.Work, script string) (step.Job, error) {
	m := w.Manifest
	var containerd bytes.Buffer
	tmpl, err := template.New("containerd").Parse(containerdConfig)
	if err == nil {
		err = tmpl.Execute(&containerd, m.Containerd)
	}
	files := map[string][]byte{"kubelet.service": kubeletUnit, "10-kubeadm.conf": kubeletDropIn, "containerd.toml": containerd.Bytes()}
	if m.Mirrors.Images != "" {
		files["hosts.toml"] = mirrorConfig(m.Mirrors.Images)
	}
	if env := w.ProxyEnv(); env != nil {
		files["proxy.conf"] = proxyDropIn(env)
	}
	return step.Job{
		Script: runtimeLibrary + releaseLibrary + script,
		Files:  files,
		Vars: map[string]string{
			"version":  "v" + w.Version.String(),
			"mirror":   m.Mirrors.Binaries,
			"plane":    strconv.FormatBool(w.Target.Role == events.ControlPlane),
			"etcd_tag": m.Etcd.ImageTag,
			"images":   "",
		},
	}, err
}

// mirrorConfig is containerd's hosts.toml. The manifest's URLs are printable
// ASCII, which Go and TOML quote alike.
func mirrorConfig(url string) []byte {
	return fmt.Appendf(nil, "# Written by pawl.\n[host.%q]\n  capabilities = [\"pull\", \"resolve\"]\n", url)
}

func proxyDropIn(env []string) []byte {
	dropIn := []byte("# Written by pawl.\n[Service]\n")
	for _, variable := range env {
		dropIn = fmt.Appendf(dropIn, "Environment=%q\n", strings.ReplaceAll(variable, "%", "%%"))
	}
	return dropIn
}
