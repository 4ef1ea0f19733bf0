package lab

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// The Kubernetes releases that a lab can offer.
const (
	DefaultVersion  = "1.37.2"
	PreviousVersion = "1.36.3"
)

// etcdVersions has the etcd that stands for each release's own. If that is too old for the next
// release, one that is not comes after it. Every version here, of either kind, has a folder in modules.
var etcdVersions = map[string][]string{
	DefaultVersion:  {"3.7.4"},
	PreviousVersion: {"3.6.8", "3.6.17"},
	"1.35.4":        {"3.6.8"},
	"1.34.3":        {"3.6.8"},
	"1.33.4":        {"3.5.21", "3.5.36"},
}

// Has reports whether the lab can build a Kubernetes release.
func Has(version string) bool { return etcdVersions[version] != nil }

const (
	releasesDir = "opt/lab/mirror/release"
	imagesDir   = "opt/lab/images"
	modulesDir  = "integration/internal/lab/modules"
	noDebugInfo = "-gcflags=all=-dwarf=false"
)

// upstream builds the tools of one of the modules. Only the source that a module has of its own can change.
func (b *builder) upstream(ctx context.Context, module, ldflags string) (string, error) {
	root, name := filepath.Join(b.checkout, modulesDir, module), module
	sources, _ := filepath.Glob(root + "/*/*.go") // the pattern is well formed
	for _, file := range sources {
		text, err := os.ReadFile(file)
		if err != nil {
			return "", err
		}
		name += "-" + digest(text)
	}
	return b.cached(name, "building "+module+" from source, once", func(dir string) error {
		return goBuild(ctx, root, noDebugInfo, "-ldflags=-s -w "+ldflags, "-o", dir+"/", "tool")
	})
}

// release returns the real programs of a Kubernetes release.
func (b *builder) release(ctx context.Context, version string) (bundle, error) {
	if !Has(version) {
		return nil, fmt.Errorf("the lab has no Kubernetes %s, only %s", version, strings.Join(slices.Sorted(maps.Keys(etcdVersions)), ", "))
	}
	kubernetes, err := b.upstream(ctx, "kubernetes-"+version, stamp(version))
	if err != nil {
		return nil, err
	}
	checker, err := b.configChecker(ctx, version)
	if err != nil {
		return nil, err
	}

	files := bundle{"opt/lab/bin/kube-config-v" + version: executable(checker)}
	for _, name := range []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler"} {
		files[path.Join(imagesDir, name, "v"+version, name)] = executable(filepath.Join(kubernetes, name))
	}
	for _, etcdVersion := range etcdVersions[version] {
		etcd, err := b.upstream(ctx, "etcd-"+etcdVersion, "")
		if err != nil {
			return nil, err
		}
		for name, builtAs := range map[string]string{"etcd": "server", "etcdctl": "etcdctl", "etcdutl": "etcdutl"} {
			files[path.Join(imagesDir, "etcd", etcdVersion, name)] = executable(filepath.Join(etcd, builtAs))
		}
	}
	for _, name := range []string{"kubeadm", "kubectl"} {
		if err := files.publish(version, name, filepath.Join(kubernetes, name)); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// stamp returns the linker's flags that give a release's programs their version.
func stamp(version string) string {
	parts := strings.Split(version, ".")
	return fmt.Sprintf("-X %[1]s.gitVersion=v%s -X %[1]s.gitMajor=%[3]s -X %[1]s.gitMinor=%[4]s", "k8s.io/component-base/version", version, parts[0], parts[1])
}

//go:embed modules/kube-config.go
var configCheckerSource []byte

// configChecker builds modules/kube-config.go against the packages of a release.
func (b *builder) configChecker(ctx context.Context, version string) (string, error) {
	name, modules := "kube-config-"+version, filepath.Join(b.checkout, modulesDir)
	dir, err := b.cached(name+"-"+digest(configCheckerSource), "building "+name+", once", func(dir string) error {
		return goBuild(ctx, filepath.Join(modules, "kubernetes-"+version),
			noDebugInfo, "-ldflags=-s -w "+stamp(version), "-o", filepath.Join(dir, name), filepath.Join(modules, "kube-config.go"))
	})
	return filepath.Join(dir, name), err
}

// kubelet returns the stand-in that a release's mirror serves as its kubelet.
func (b *builder) kubelet(ctx context.Context, version string) (bundle, error) {
	file, err := b.program(ctx, "./integration/cmd/standin/kubelet", "kubelet-"+version, "-s -X main.version=v"+version)
	if err != nil {
		return nil, err
	}
	files := bundle{}
	return files, files.publish(version, "kubelet", file)
}

// publish adds a program and its checksum to the mirror.
func (b bundle) publish(version, name, source string) error {
	program := executable(source)
	data, err := program.read()
	if err != nil {
		return err
	}
	file := path.Join(releasesDir, "v"+version, "bin/linux", runtime.GOARCH, name)
	b[file] = program
	b[file+".sha256"] = entry{data: fmt.Appendf(nil, "%x", sha256.Sum256(data)), mode: 0o644}
	return nil
}
