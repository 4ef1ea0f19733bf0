package desired

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
)

// Setup is what hosts are to have beside Kubernetes. What is dropped from it is taken off them again.
type Setup struct {
	// Files are written as root.
	Files []File `json:"files,omitempty" jsonschema:"maxItems=100"`
	// Sysctl has kernel settings, by their names with dots.
	Sysctl map[string]string `json:"sysctl,omitempty"`
	// Modules are kernel modules to load, now and at each boot.
	Modules []string `json:"modules,omitempty" jsonschema:"maxItems=100"`
	// Packages are installed by apt or dnf.
	Packages []string `json:"packages,omitempty" jsonschema:"maxItems=100"`
}

// File is one that the manifest keeps on hosts.
type File struct {
	// Path is absolute.
	Path string `json:"path"`
	// Content is its text, which can name secrets.
	Content Text `json:"content" decode:"exact"`
	// Mode is in octal: by default 0644, or 0600 if the content names a secret.
	Mode string `json:"mode,omitempty"`
	// Restarts names what reads it: a program of the control plane, which keeps the file to the control planes, or a systemd service such as kubelet.
	Restarts string `json:"restarts,omitempty"`
}

const (
	maxSetupItems = 100
	maxFilePath   = 200
	// maxRestarted keeps a node's parts within what a probe reads.
	maxRestarted = 20
)

var (
	filePathPattern = regexp.MustCompile(`^(/[\w.@+:=,-]+){2,}$`)
	modePattern     = regexp.MustCompile(`^0?[0-7]{3}$`)
	servicePattern  = regexp.MustCompile(`^[A-Za-z0-9][\w.@-]{0,99}$`)
	sysctlPattern   = regexp.MustCompile(`^[a-z]+(\.[\w-]{1,60}){1,8}$`)
	modulePattern   = regexp.MustCompile(`^\w[\w-]{0,59}$`)
	packagePattern  = regexp.MustCompile(`^[A-Za-z0-9][\w.+-]{0,98}[\w+]$`)

	reservedPaths = regexp.MustCompile(`^/(dev|proc|run|sys|var/run|var/lib/(pawl|etcd|kubelet/(pki|pods))|etc/kubernetes/(manifests|pawl|pki|tmp))(/|$)|` +
		`^/etc/kubernetes/[a-z-]+\.conf$|^/etc/containerd/config\.toml$|^/var/lib/kubelet/((instance-)?config\.yaml|kubeadm-flags\.env)$|` +
		`^/usr/local/s?bin/(kube(adm|let|ctl)|containerd.*|runc)$|^/etc/.*\.d/([^/]*-)?pawl[^/]*\.conf$|` +
		`^/etc/systemd/system/(containerd\.service|kubelet\.service(\.d/10-kubeadm\.conf)?)$|^/etc/containerd/certs\.d/.*/hosts\.toml$|/pawl\.crt$`)
	reservedSysctls = []string{
		"net.ipv4.ip_forward", "net.ipv4.conf.all.forwarding", "net.ipv6.conf.all.forwarding",
		"net.bridge.bridge-nf-call-ip6tables", "net.bridge.bridge-nf-call-iptables", "vm.overcommit_memory", "vm.panic_on_oom",
		"kernel.panic", "kernel.panic_on_oops", "kernel.keys.root_maxkeys", "kernel.keys.root_maxbytes",
	}
)

// OwnPackages are the patterns of the packages that only an upgrade of Kubernetes may move.
var OwnPackages = []string{"kubeadm", "kubelet", "kubectl", "kubernetes-cni", "cri-tools", "containerd*", "runc", "docker-ce*", "docker.io", "moby-*"}

// IsService reports whether text can be the name of a systemd service.
func IsService(name string) bool { return servicePattern.MatchString(name) }

func (s *Setup) normalise() {
	for i, f := range s.Files {
		s.Files[i].Restarts = oneOf(strings.TrimSuffix(f.Restarts, ".service"), append([]string{"kubelet", "containerd"}, kubeadmPods...)...)
		if len(f.Mode) == 3 {
			s.Files[i].Mode = "0" + f.Mode
		}
	}
}

// check is given the path of its section, which is empty for the cluster's.
func (s Setup) check(r *report, section string) {
	if max(len(s.Files), len(s.Sysctl), len(s.Modules), len(s.Packages)) > maxSetupItems {
		r.add(section, "files, sysctl, modules and packages may have %d entries each", maxSetupItems)
		return
	}
	restarted := map[string]bool{}
	for i, f := range s.Files {
		at := index(child(section, "files"), i)
		if f.validate(r, at); slices.ContainsFunc(s.Files[:i], func(other File) bool { return other.Path == f.Path }) {
			r.add(at+".path", "an earlier file has the same path")
		}
		restarted[f.Restarts] = true
	}
	if len(restarted) > maxRestarted {
		r.add(child(section, "files"), "may restart %d different programs", maxRestarted)
	}
	checkSysctl(r, child(section, "sysctl"), s.Sysctl)
	for i, name := range s.Modules {
		if !modulePattern.MatchString(name) {
			r.add(index(child(section, "modules"), i), "must be a module's name alone; give its options in a file under /etc/modprobe.d")
		}
	}
	for i, name := range s.Packages {
		at := index(child(section, "packages"), i)
		if !packagePattern.MatchString(name) {
			r.add(at, "must be a package's name alone, with no version")
		} else if slices.ContainsFunc(OwnPackages, func(pattern string) bool { matches, _ := path.Match(pattern, name); return matches }) {
			r.add(at, "is Kubernetes' or the runtime's, which pawl installs and upgrades itself")
		}
	}
}

func (f File) validate(r *report, at string) {
	switch {
	case len(f.Path) > maxFilePath || !filePathPattern.MatchString(f.Path) || path.Clean(f.Path) != f.Path:
		r.add(at+".path", "must be the absolute path of a file in a folder, in at most %d letters, digits and . _ - @ + : = ,", maxFilePath)
	case reservedPaths.MatchString(f.Path):
		r.add(at+".path", "is pawl's, kubeadm's or the kernel's: choose another, such as one under /etc/kubernetes/admission; a static pod goes in staticPods, and a mirror in containerd.registries")
	}
	if f.Mode != "" && !modePattern.MatchString(f.Mode) {
		r.add(at+".mode", "must be three octal digits, such as 0600")
	}
	known := f.Restarts == "" || f.Restarts == "kubelet" || slices.Contains(kubeadmPods, f.Restarts)
	if name := strings.ToLower(f.Restarts); !known && (!IsService(name) || strings.HasPrefix(name, "kube") || strings.Contains(name, "apiserver")) {
		r.add(at+".restarts", "must be one of %s, or a systemd service such as kubelet", strings.Join(kubeadmPods, ", "))
	}
}

func checkSysctl(r *report, section string, values map[string]string) {
	for _, key := range slices.Sorted(maps.Keys(values)) {
		switch at := child(section, key); {
		case !sysctlPattern.MatchString(key):
			r.add(at, "the key must be a kernel setting's name, spelt like vm.max_map_count")
		case slices.Contains(reservedSysctls, key):
			r.add(at, "is set by pawl or the kubelet, which need their own value: leave it out")
		case values[key] == "" || strings.Contains(values[key], referenceStart):
			r.add(at, "needs a value, which cannot be a secret")
		}
	}
}

// with returns s with another laid over it.
func (s Setup) with(over Setup) Setup {
	files := slices.DeleteFunc(slices.Clone(s.Files), func(f File) bool {
		return slices.ContainsFunc(over.Files, func(other File) bool { return other.Path == f.Path })
	})
	union := func(a, b []string) []string { return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b)))) }
	return Setup{append(files, over.Files...), overlaid(s.Sysctl, over.Sysctl), union(s.Modules, over.Modules), union(s.Packages, over.Packages)}
}

func overlaid[M ~map[string]V, V any](under, over M) M {
	if len(under) == 0 {
		return over
	}
	both := maps.Clone(under)
	maps.Copy(both, over)
	return both
}
