package events

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/pawl/pawl/events/desired"
)

// A node's setup is its files, kernel settings and packages, and the kubelet's fields that are not the
// whole cluster's. Each is a file on the host, so one mechanism writes, compares, rolls back and removes them all.

// The parts of a setup. Files that restart a program have a part of their own, such as files/kubelet.
const (
	PartFiles      Part = "files"
	PartSysctl     Part = "sysctl"
	PartModules    Part = "modules"
	PartPackages   Part = "packages"
	PartOwnKubelet Part = "own-kubelet"
)

// Where a setup is written, beside the manifest's own files.
const (
	// SysctlFile is read late, so that it wins at boot.
	SysctlFile   = "/etc/sysctl.d/zz-pawl-manifest.conf"
	ModulesFile  = "/etc/modules-load.d/pawl-manifest.conf"
	PackagesFile = "/var/lib/pawl/packages"
	// KubeletDropIns is the kubelet's --config-dir, which kubeadm leaves alone.
	KubeletDropIns = "/etc/kubernetes/kubelet.conf.d"
	OwnKubeletFile = KubeletDropIns + "/50-pawl.conf"
)

// A HostFile is one file of a node's setup.
type HostFile struct {
	Part Part
	// Mode is empty if the manifest gives none.
	Path, Mode, Content string
}

// Secret reports whether its content names one.
func (f HostFile) Secret() bool { return desired.NamesSecret(f.Content) }

// Permissions is its mode, or the default.
func (f HostFile) Permissions() string {
	if f.Secret() {
		return cmp.Or(f.Mode, "0600")
	}
	return cmp.Or(f.Mode, "0644")
}

// FilesOf returns a host's setup, in an order that its contents have no bearing on.
func FilesOf(m *desired.Cluster, h desired.Host, role Role) (files []HostFile) {
	s := m.SetupOf(h, role == ControlPlane)
	for _, f := range s.Files {
		files = append(files, HostFile{PartOfFiles(f.Restarts), f.Path, f.Mode, string(f.Content)})
	}
	list := func(part Part, path string, lines []string) {
		if len(lines) > 0 {
			files = append(files, HostFile{Part: part, Path: path, Content: strings.Join(lines, "\n") + "\n"})
		}
	}
	var sysctl []string
	for _, key := range slices.Sorted(maps.Keys(s.Sysctl)) {
		sysctl = append(sysctl, key+" = "+s.Sysctl[key])
	}
	list(PartSysctl, SysctlFile, sysctl)
	list(PartModules, ModulesFile, s.Modules)
	list(PartPackages, PackagesFile, s.Packages)
	if own := m.OwnKubelet(h); len(own) > 0 {
		text, _ := json.Marshal(own.With(desired.Fields{"apiVersion": []byte(`"kubelet.config.k8s.io/v1beta1"`), "kind": []byte(`"KubeletConfiguration"`)})) // it is JSON
		list(PartOwnKubelet, OwnKubeletFile, []string{string(text)})
	}
	slices.SortFunc(files, func(a, b HostFile) int { return cmp.Compare(a.Path, b.Path) })
	return files
}

// PartOfFiles is that of the files which restart a program, or none.
func PartOfFiles(restarts string) Part {
	return Part(strings.TrimSuffix(string(PartFiles)+"/"+restarts, "/"))
}

// With returns the cluster's settings, and beside them a digest for each part of a node's setup.
func (s Settings) With(setup []HostFile) Settings {
	if len(setup) == 0 {
		return s
	}
	byPart, all := map[Part][]HostFile{}, Settings{}
	for _, f := range setup {
		byPart[f.Part] = append(byPart[f.Part], f)
	}
	maps.Copy(all, s)
	for part, files := range byPart {
		all[part] = Digest(files)
	}
	return all
}

// IsSetup reports whether the part is one of a node's setup.
func (p Part) IsSetup() bool {
	program, restarts := strings.CutPrefix(string(p), string(PartFiles)+"/")
	return restarts && desired.IsService(program) || slices.Contains([]Part{PartFiles, PartSysctl, PartModules, PartPackages, PartOwnKubelet}, p)
}

// Restarted is the program that a change of the part restarts, if there is one.
func (p Part) Restarted() Part {
	switch program, ofFiles := strings.CutPrefix(string(p), string(PartFiles)+"/"); {
	case ofFiles:
		return Part(program)
	case p == PartOwnKubelet:
		return PartKubelet
	case p.IsSetup(), p == PartCertificate, p == PartEncryption:
		return ""
	}
	return p
}

// PartsOf lists those of a node: its role's, and those of its setup that are wanted or in force.
func PartsOf(role Role, wanted, live Settings) []Part {
	parts := WorkerParts
	if role == ControlPlane {
		parts = PlaneParts
	}
	if setup := SetupParts(wanted, live); setup != nil {
		return slices.Concat(parts, setup)
	}
	return parts
}

// SetupParts lists the parts of a setup that any of some settings has.
func SetupParts(settings ...Settings) (parts []Part) {
	for _, s := range settings {
		for part := range s {
			if part.IsSetup() {
				parts = append(parts, part)
			}
		}
	}
	slices.Sort(parts)
	return slices.Compact(parts)
}
