package probe

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	kubeletconfig "k8s.io/kubelet/config/v1beta1"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/events/stream"
	"github.com/pawl/pawl/services/internal/crash"
	"github.com/pawl/pawl/services/internal/kube"
	"github.com/pawl/pawl/services/internal/remote"
)

// addonsTimeout leaves a round time to answer before it is asked again.
const addonsTimeout = 50 * time.Second

// compareHost adds how a node differs from the manifest, whose secrets must have been compared.
func (r *round) compareHost(live func() (liveSettings, error), t events.Target, h *events.HostObserved) error {
	h.Compared = true
	wanted := r.wantedOn(t)
	parts := unrecorded(events.PartsOf(t.Role, wanted, nil), wanted, nil)
	if len(parts) == 0 || !h.Enrolled || h.Unfinished.Stage != "" {
		return nil
	}
	s, err := live()
	if err != nil {
		return err
	}
	s.m = &r.unexpanded.Manifest
	for _, part := range parts {
		if g := s.lacks(part, true); !g.none() {
			h.Differences = append(h.Differences, g.difference(part, h.Settings[part] == wanted[part]))
		}
	}
	h.Differences = events.FitDifferences(h.Differences)
	return nil
}

// wantedParts lists those of some parts that the manifest says anything of.
func (r *round) wantedParts(among []events.Part) []events.Part {
	return slices.DeleteFunc(slices.Clone(among), func(part events.Part) bool { return r.unexpanded == nil || r.unexpanded.Settings[part] == "" })
}

// refusals asks a control plane's running programs whether they would start with the manifest's new flags.
// An upgrade has other programs, and asks those once it has fetched them.
func (r *round) refusals(ctx context.Context, in *inspection, inForce events.Settings) (found []events.Blocker) {
	wanted := r.unexpanded
	if wanted == nil || kube.ParseVersion(in.get("version.kube-apiserver")).Minor != wanted.Manifest.Kubernetes.Minor {
		return nil
	}
	m := &wanted.Manifest
	try := func(section string, program events.Part, args kube.Args) {
		args = slices.DeleteFunc(args, func(a kube.Arg) bool { return desired.NamesSecret(a.Value) })
		if cause := crash.Try(ctx, in.host, string(program), args.Words()); cause != "" {
			found = append(found, events.Blocker{Check: section, Saw: fmt.Sprintf("%s would not start: %s", program, cause), Fix: "correct that in the manifest"})
		}
	}
	isNew := func(part events.Part) bool {
		return wanted.Settings[part] != "" && wanted.Settings[part] != inForce[part]
	}
	for _, part := range kube.Programs {
		if isNew(part) {
			try(sectionOf[part], part, append(kube.OwnFlags(m, part), kube.Args{}.WithGates(m.FeatureGates)...))
		}
	}
	if isNew(events.PartEtcd) && m.Etcd.ImageTag == "" {
		try("etcd", events.PartEtcd, kube.TriableInEtcd(kube.OwnFlags(m, events.PartEtcd)))
	}
	// Kubernetes' programs share one list of feature gates, and a kubelet reads its own only once it has started.
	try("kubelet.featureGates", events.PartAPIServer, kube.GatesIn(m.Kubelet))
	try("kubeProxy.featureGates", events.PartAPIServer, kube.GatesIn(m.KubeProxy))
	return found
}

var sectionOf = map[events.Part]string{events.PartAPIServer: "apiServer", events.PartControllerManager: "controllerManager", events.PartScheduler: "scheduler"}

// compareStored compares the settings that kubeadm keeps in the cluster, from which it writes a node's files.
func (r *round) compareStored(ctx context.Context, api *kube.Client, recorded events.Settings) (found []events.Difference, err error) {
	// New settings are stored whatever is there.
	parts := slices.DeleteFunc(r.wantedParts(append([]events.Part{events.PartKubelet, events.PartKubeProxy}, events.PodParts...)),
		func(part events.Part) bool { return recorded[part] != r.unexpanded.Settings[part] })
	if len(parts) == 0 {
		return nil, nil
	}
	m := &r.unexpanded.Manifest
	documents, err := api.Documents(ctx)
	if apierrors.IsNotFound(err) {
		return nil, nil // a step that needs them says so, and repairs need none
	} else if err != nil {
		return nil, err
	}
	stored, err := documents.Configuration()
	if err != nil {
		return nil, err
	}
	for _, part := range parts {
		g := &gaps{unexpanded: true}
		switch part {
		case events.PartKubelet:
			g.fields(decode(encode(documents.Kubelet)), asStored[kubeletconfig.KubeletConfiguration](m.Kubelet, m.FeatureGates))
		case events.PartKubeProxy:
			// A cluster whose kube-proxy is gone does without it.
			if _, err = kubeProxy(ctx, api); err == nil && !m.WithoutKubeProxy() {
				err = g.kubeProxy(ctx, api, m)
			}
			if apierrors.IsNotFound(err) {
				continue
			} else if err != nil {
				return nil, err
			}
		default:
			g.program(m, part, stored.Program(part), nil)
		}
		found = append(found, g.difference(part, true))
	}
	return found, nil
}

// compareApplied compares the manifest with the copy that a control plane keeps of the last one applied, if it has one.
func (r *round) compareApplied(ctx context.Context, running desired.Version) ([]events.Difference, error) {
	want, d := r.unexpanded.Manifest.Applied(), events.Difference{Of: events.OfManifest}
	switch r.api().applied {
	case "":
		return nil, nil
	case events.Digest(want):
		return []events.Difference{d}, nil
	}
	files, err := remote.Read(ctx, r.api().host, kube.SectionsFile)
	if err != nil {
		return nil, err
	}
	before, ok := lastApplied(files[kube.SectionsFile], want, running)
	if !ok {
		return nil, nil // the run replaces a copy that cannot be read
	}
	d.Changes, d.Revealed = desired.DiffSettings(before, want)
	return []events.Difference{d}, nil
}

// lastApplied reads a control plane's copy. One with no name has only the programs' settings, and passes for want in the rest.
func lastApplied(file []byte, want desired.Cluster, running desired.Version) (before desired.Cluster, ok bool) {
	_, text, _ := bytes.Cut(file, []byte("\n"))
	if json.Unmarshal(text, &before) != nil {
		return before, false
	}
	if before.Name == "" {
		before = want.WithSections(before)
		before.Kubernetes = cmp.Or(running, want.Kubernetes)
	}
	return before, true
}

// compareAddons never fails, since an add-on must not keep a run from its other work.
func (p *prober) compareAddons(ctx context.Context, cluster string, r *round) stream.AddonsCompared {
	ask := stream.AddonsRequest{Via: r.api().via, Pruned: r.ask.Pruned}
	if r.unexpanded == nil || len(r.ask.Addons)+len(r.ask.Pruned) == 0 {
		return stream.AddonsCompared{}
	}
	m := &r.unexpanded.Manifest
	ask.Kubernetes = m.Kubernetes
	ask.Addons = slices.DeleteFunc(slices.Clone(m.Addons), func(a desired.Addon) bool { return !slices.Contains(r.ask.Addons, a.Name) })
	ctx, cancel := context.WithTimeout(stream.WithAsker(ctx, stream.Asker{}), addonsTimeout)
	defer cancel()
	compared, err := stream.CompareAddons.Ask(ctx, p.stream, cluster, ask)
	if err != nil {
		for _, name := range r.ask.Addons {
			compared.Differences = append(compared.Differences, events.Difference{Of: events.AddonPrefix + name, Unknown: remote.Line(err.Error())})
		}
	}
	return compared
}
