package lab

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"

	"github.com/pawl/pawl/events/desired"
)

// containerdModule has the packages that read containerd's configuration, of the minor version that pawl installs.
const containerdModule = "containerd-2.3.8"

// Download returns one of the files that a host gets from the lab's mirror, such as containerd.
func Download(name string) desired.Download {
	for _, d := range (desired.Mirrors{Binaries: Mirror}).Downloads(desired.Version{}, runtime.GOARCH) {
		if d.Name == name {
			return d
		}
	}
	panic("pawl downloads no " + name)
}

// runtimeRelease returns stand-ins for containerd, runc and the CNI plugins, in the mirror as their
// projects publish them. The paths are written out here, so that a mistake in pawl's shows.
func (b *builder) runtimeRelease(ctx context.Context) (bundle, error) {
	const githubDir = "opt/lab/mirror/%s/releases/download/v%s/%s"
	containerd, runc, cni := Download("containerd").Version, Download("runc").Version, Download("cni-plugins").Version
	checker, err := b.upstream(ctx, containerdModule, "")
	if err != nil {
		return nil, err
	}
	standin, err := b.program(ctx, "./integration/cmd/standin/containerd", "containerd-"+containerd.String(), "-s -X main.version="+containerd.String())
	if err != nil {
		return nil, err
	}
	plugins := bundle{}
	for _, name := range []string{"bridge", "host-local", "loopback", "portmap"} {
		plugins["./"+name] = saying(fmt.Sprintf("CNI %s plugin v%s", name, cni))
	}
	containerdArchive, err1 := bundle{"bin/containerd": executable(standin), "bin/containerd-shim-runc-v2": saying("no shim runs here")}.gzipped()
	pluginsArchive, err2 := plugins.gzipped()

	files := bundle{"opt/lab/bin/containerd-config": executable(filepath.Join(checker, "containerd-config"))}
	publish := func(repository string, version desired.Version, name, checksums string, data []byte) {
		files[fmt.Sprintf(githubDir, repository, version, name)] = entry{data: data, mode: 0o644}
		// runc's has a line for each architecture.
		sums := fmt.Appendf(nil, "%064d  another\n%x  %s\n", 0, sha256.Sum256(data), name)
		files[fmt.Sprintf(githubDir, repository, version, checksums)] = entry{data: sums, mode: 0o644}
	}
	name := fmt.Sprintf("containerd-static-%s-linux-%s.tar.gz", containerd, runtime.GOARCH)
	publish("containerd/containerd", containerd, name, name+".sha256sum", containerdArchive)
	name = fmt.Sprintf("cni-plugins-linux-%s-v%s.tgz", runtime.GOARCH, cni)
	publish("containernetworking/plugins", cni, name, name+".sha256", pluginsArchive)
	publish("opencontainers/runc", runc, "runc."+runtime.GOARCH, "runc.sha256sum", saying("runc version "+runc.String()).data)
	return files, errors.Join(err1, err2)
}

// saying returns a program that only prints a line.
func saying(line string) entry {
	return entry{data: fmt.Appendf(nil, "#!/bin/sh\necho '%s'\n", line), mode: 0o755}
}

func (b bundle) gzipped() ([]byte, error) {
	var packed bytes.Buffer
	w, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed) // the level is valid
	err := errors.Join(b.writeTo(w), w.Close())
	return packed.Bytes(), err
}
