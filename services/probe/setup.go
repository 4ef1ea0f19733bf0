package probe

import (
	"context"
	_ "embed"
	"encoding/json"
	"maps"
	"net"
	"path"
	"reflect"
	"slices"
	"strings"

	kubeletconfig "k8s.io/kubelet/config/v1beta1"
	"sigs.k8s.io/yaml"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/internal/kube"
	"github.com/pawl/pawl/services/internal/remote"
	"github.com/pawl/pawl/services/internal/ssh"
	"github.com/pawl/pawl/services/internal/virtual"
)

//go:embed setup.sh
var setupScript string

// A liveSetup is what a node has of the setup that the manifest wants for it.
type liveSetup struct {
	target events.Target
	// wanted has only the names of its secrets.
	wanted []events.HostFile
	// shown has the script's values, by "KEY NAME".
	shown map[string]string
}

// wantedOn returns the digests of all that a request wants on a node, or nil if it does not say.
func (r *round) wantedOn(t events.Target) events.Settings {
	if r.unexpanded == nil {
		return nil
	}
	return r.unexpanded.Settings.With(events.FilesOf(&r.unexpanded.Manifest, t.Host, t.Role))
}

// readSetup also returns the files to compare. One that holds a secret stays on its host.
func (r *round) readSetup(ctx context.Context, in *inspection, t events.Target) (s liveSetup, readable []string, _ error) {
	m := &r.unexpanded.Manifest
	s = liveSetup{t, events.FilesOf(m, t.Host, t.Role), map[string]string{}}
	if len(s.wanted) == 0 {
		return s, nil, nil
	}
	var paths []string
	for _, f := range s.wanted {
		if paths = append(paths, f.Path); !f.Secret() || f.Part == events.PartOwnKubelet {
			readable = append(readable, f.Path)
		}
	}
	out, err := in.host.Run(ctx, ssh.Script{Name: "setup", Body: setupScript, Vars: map[string]string{
		"paths": strings.Join(paths, " "), "packages": strings.Join(m.SetupOf(t.Host, t.Role == events.ControlPlane).Packages, " "),
	}})
	for line := range strings.Lines(string(out)) {
		if fields := strings.SplitN(remote.Value(line), " ", 3); len(fields) == 3 {
			s.shown[fields[0]+" "+fields[1]] = fields[2]
		}
	}
	return s, readable, err
}

func (s liveSettings) compareSetup(g *gaps, part events.Part) {
	if part == events.PartOwnKubelet {
		s.compareOwnKubelet(g)
		return
	}
	for _, f := range s.wanted {
		if f.Part == part {
			s.compareFile(g, f)
		}
	}
	setup := s.m.SetupOf(s.target.Host, s.target.Role == events.ControlPlane)
	for _, key := range slices.Sorted(maps.Keys(setup.Sysctl)) {
		if live := s.shown["sysctl "+key]; live != "" && part == events.PartSysctl {
			g.add(desired.Change{Path: key, From: live, To: setup.Sysctl[key]})
		}
	}
	for _, name := range setup.Packages {
		g.require(s.shown["missing "+name] == "" || part != events.PartPackages, name, "installed")
	}
}

func (s liveSettings) compareFile(g *gaps, f events.HostFile) {
	live, mode := s.files[f.Path], s.shown["mode "+f.Path]
	// Another tool may have written the same document in another way.
	sameDocument := slices.Contains([]string{".yaml", ".yml"}, path.Ext(f.Path)) && !strings.Contains(strings.TrimSuffix(string(live), "\n---\n")+f.Content, "\n---") &&
		reflect.DeepEqual(decode(live), decode([]byte(f.Content)))
	switch {
	case mode == "":
		g.add(desired.Change{Path: f.Path, To: "the file"})
		return
	case f.Secret():
		g.require(s.shown["intact "+f.Path] != "", f.Path, "its secret")
	case string(live) == f.Content || sameDocument:
	case strings.HasPrefix(string(f.Part), string(events.PartFiles)):
		g.addFree(desired.TextChange(f.Path, string(live), f.Content))
	default:
		g.add(desired.TextChange(f.Path, string(live), f.Content))
	}
	if (f.Mode != "" || f.Secret()) && mode != f.Permissions() {
		g.add(desired.Change{Path: f.Path + " (mode)", From: mode, To: f.Permissions()})
	}
}

// compareOwnKubelet goes by what the kubelet has read, whichever file has it.
func (s liveSettings) compareOwnKubelet(g *gaps) {
	var config, dropIn desired.Fields
	_ = yaml.Unmarshal(s.files[kube.KubeletConfig], &config) // one that cannot be read has nothing
	if kube.ParseArgs(s.words("kubelet", "cmdline")).Get(kube.DropInsFlag) == events.KubeletDropIns {
		_ = yaml.Unmarshal(s.files[events.OwnKubeletFile], &dropIn)
	}
	own, want := s.m.OwnKubelet(s.target.Host), maps.Clone(s.m.KubeletOf(s.target.Host))
	maps.DeleteFunc(want, func(key string, _ json.RawMessage) bool { return own[key] == nil })
	s.compareKubeletFields(g, decode(encode(config.With(dropIn))), asStored[kubeletconfig.KubeletConfiguration](want, nil))
}

// comparePatches requires that a static pod would stay as it is under them. Of any others, only pawl's own record can tell.
func (s liveSettings) comparePatches(g *gaps, part events.Part) {
	patches, file := s.m.Kubeadm.PatchesOf(string(part)), s.files[kube.PodFile(part)]
	if patches == nil || !kube.Repeatable(patches) {
		g.require(patches == nil || g.unexpanded, "kubeadm.patches", "applied")
		return
	}
	live, errLive := kube.Patched(file, nil)
	want, errWant := kube.Patched(file, patches)
	if errLive == nil && errWant == nil {
		for _, c := range desired.Compare("", encode(decode(live)), encode(decode(want))) {
			g.addFree(c)
		}
	}
}

// virtual asks a control plane about the endpoint's address, if the request does.
func (r *round) virtual(ctx context.Context, in *inspection, t events.Target) (*events.VirtualFacts, error) {
	if !r.ask.Virtual || t.Role != events.ControlPlane {
		return nil, nil //nolint:nilnil // it was not asked
	}
	ctx, cancel := context.WithTimeout(ctx, inspectTimeout)
	defer cancel()
	address, _, _ := net.SplitHostPort(r.ask.Endpoint) // the machines have joined it
	seen, err := virtual.Look(ctx, in.host, address, true)
	return &seen, err
}
