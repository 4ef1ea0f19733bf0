package host

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"strconv"
	"strings"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/executor/internal/addons"
	"github.com/pawl/pawl/services/executor/internal/step"
)

var (
	//go:embed packages.sh
	packagesLibrary string
	//go:embed runtime.sh
	runtimeLibrary string
	//go:embed prepare.sh
	prepareScript string
	//go:embed files
	hostFiles embed.FS
)

// Prepare gives a host the runtime, the kernel settings, the binaries and the images.
func Prepare(ctx context.Context, w *step.Work) error {
	m := w.Manifest
	files, err := readFiles()
	if err != nil {
		return err
	}
	if m.Mirrors.Images != "" {
		files["hosts.toml"] = mirrorConfig(m.Mirrors.Images)
	}
	var images []string
	if m.Network.CNI == desired.Flannel {
		images = addons.FlannelImages()
	}
	swap := "off"
	if string(m.Kubelet["failSwapOn"]) == "false" {
		swap = "keep"
	}
	return w.Run(ctx, step.Job{
		Script: packagesLibrary + runtimeLibrary + prepareScript,
		Files:  files,
		Vars: map[string]string{
			"version": "v" + w.Version.String(),
			"mirror":  m.Mirrors.Binaries,
			"plane":   strconv.FormatBool(w.Target.Role == events.ControlPlane),
			"ipv6":    strconv.FormatBool(strings.Contains(m.Network.Pods, ":")),
			"images":  strings.Join(images, "\n"),
			"swap":    swap,
			"digest":  w.Digest,
		},
	})
}

func readFiles() (map[string][]byte, error) {
	entries, err := hostFiles.ReadDir("files")
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{}
	for _, entry := range entries {
		if files[entry.Name()], err = fs.ReadFile(hostFiles, "files/"+entry.Name()); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// mirrorConfig is containerd's hosts.toml. The manifest's URLs are printable
// ASCII, which Go and TOML quote alike.
func mirrorConfig(url string) []byte {
	return fmt.Appendf(nil, "# Written by pawl.\n[host.%q]\n  capabilities = [\"pull\", \"resolve\"]\n", url)
}
