package kubeadm

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/kube"
)

// A configuration is kubeadm's three documents. They stay raw, so that what
// pawl does not know of passes through.
type configuration struct{ cluster, kubelet, kubeProxy desired.Fields }

// Among a part's keys, these stand for settings that are no flag or field.
const (
	imageTag    = "imageTag"
	gatePrefix  = "gate:"
	patchPrefix = "patch:"
	noProgram   = "mode:none"
)

// sections say where a ClusterConfiguration has each static pod's settings.
var sections = map[events.Part][]string{
	events.PartAPIServer:         {"apiServer"},
	events.PartControllerManager: {"controllerManager"},
	events.PartScheduler:         {"scheduler"},
	events.PartEtcd:              {"etcd", "local"},
}

// keysOf lists what the manifest sets in each part of the configuration.
func keysOf(m *desired.Cluster) map[events.Part][]string {
	keys := map[events.Part][]string{
		events.PartCertificate: m.Endpoint.AlternativeNames,
		events.PartKubelet:     slices.Sorted(maps.Keys(m.Kubelet)),
		events.PartKubeProxy:   slices.Sorted(maps.Keys(m.KubeProxy)),
	}
	for part := range sections {
		for _, arg := range kube.Want(m, part).Args {
			keys[part] = append(keys[part], arg.Name)
		}
		for i, p := range m.Kubeadm.PatchesOf(string(part)) {
			keys[part] = append(keys[part], patchKey(i, p))
		}
	}
	for _, part := range append([]events.Part{events.PartKubelet, events.PartKubeProxy}, kube.Programs...) {
		for _, gate := range slices.Sorted(maps.Keys(m.FeatureGates)) {
			keys[part] = append(keys[part], gatePrefix+gate)
		}
	}
	if m.Etcd.ImageTag != "" {
		keys[events.PartEtcd] = append(keys[events.PartEtcd], imageTag)
	}
	if m.WithoutKubeProxy() {
		keys[events.PartKubeProxy] = []string{noProgram}
	}
	return keys
}

// overlay removes what earlier manifests set, and sets what this one does. kubeadm then fills
// in its defaults for what is missing. Encryption and the image repository are never removed.
func (c *configuration) overlay(m *desired.Cluster, earlier map[events.Part][]string) error {
	errs := []error{
		c.switchKubeProxy(m.WithoutKubeProxy(), slices.Contains(earlier[events.PartKubeProxy], noProgram)),
		overlayFields(c.kubelet, m.Kubelet, m.FeatureGates, earlier[events.PartKubelet]),
		overlayFields(c.kubeProxy, m.KubeProxy, m.FeatureGates, earlier[events.PartKubeProxy]),
	}
	for part := range sections {
		errs = append(errs, editProgram(c.cluster, part, func(p *kube.Program) {
			if part == events.PartEtcd {
				dropEtcdSuccessors(p, earlier[part])
			}
			overlayProgram(p, kube.Want(m, part).Program, earlier[part])
			if part != events.PartEtcd {
				overlayGatesFlag(p, m.FeatureGates, earlier[part])
			}
		}))
	}
	if version := versionOf(c.cluster); version.Has(desired.NoExperimentalEtcd) {
		errs = append(errs, retire(c.cluster, version))
	}
	return errors.Join(append(errs,
		edit(c.cluster, func(repository *string) { *repository = cmp.Or(m.Kubeadm.ImageRepository, *repository) }, "imageRepository"),
		edit(c.cluster, func(tag *string) {
			if m.Etcd.ImageTag != "" || slices.Contains(earlier[events.PartEtcd], imageTag) {
				*tag = m.Etcd.ImageTag
			}
		}, "etcd", "local", imageTag),
		edit(c.cluster, func(names *[]string) {
			ours := slices.Concat(earlier[events.PartCertificate], m.Endpoint.AlternativeNames)
			*names = slices.DeleteFunc(*names, func(name string) bool { return slices.Contains(ours, name) })
			*names = append(*names, m.Endpoint.AlternativeNames...)
		}, "apiServer", "certSANs"),
	)...)
}

func (c *configuration) switchKubeProxy(off, wasOff bool) error {
	switch {
	case off:
		c.kubeProxy = nil
	case !wasOff:
		return nil
	case c.kubeProxy == nil:
		if err := set(&c.kubeProxy, kubeProxyKind); err != nil {
			return err
		}
	}
	return disableKubeProxy(c.cluster, off)
}

func disableKubeProxy(cluster desired.Fields, off bool) error {
	return edit(cluster, func(disabled *bool) { *disabled = off }, "proxy", "disabled")
}

func overlayFields(doc, want desired.Fields, gates map[string]bool, earlier []string) error {
	if doc == nil {
		return nil
	}
	maps.DeleteFunc(doc, func(key string, _ json.RawMessage) bool { return slices.Contains(earlier, key) })
	maps.Copy(doc, want)
	return edit(doc, func(live *map[string]bool) { *live = overlayGates(*live, gates, earlier) }, "featureGates")
}

// overlayGates keeps the gates that others have set.
func overlayGates(live, want map[string]bool, earlier []string) map[string]bool {
	gates := map[string]bool{}
	maps.Copy(gates, live)
	maps.DeleteFunc(gates, func(gate string, _ bool) bool { return slices.Contains(earlier, gatePrefix+gate) })
	maps.Copy(gates, want)
	return gates
}

func overlayGatesFlag(p *kube.Program, want map[string]bool, earlier []string) {
	gates := overlayGates(p.Args.Gates(), want, earlier)
	if !maps.Equal(gates, p.Args.Gates()) {
		p.Args = p.Args.WithGates(gates)
	}
}

// overlayProgram knows pawl's earlier volumes by their names, and its variables by their values.
func overlayProgram(p *kube.Program, want kube.Program, earlier []string) {
	p.Args = slices.DeleteFunc(p.Args, func(a kube.Arg) bool { return want.Args.Has(a.Name) || slices.Contains(earlier, a.Name) })
	p.Args = append(p.Args, want.Args...)

	p.Volumes = slices.DeleteFunc(p.Volumes, func(v kube.Volume) bool {
		return strings.HasPrefix(v.Name, kube.VolumePrefix) && v.Name != encryptionVolume
	})
	for _, v := range want.Volumes {
		// A pod cannot have two volumes at one path.
		if !slices.ContainsFunc(p.Volumes, func(other kube.Volume) bool { return path.Clean(other.MountPath) == v.MountPath }) {
			p.Volumes = append(p.Volumes, v)
		}
	}

	p.Env = slices.DeleteFunc(p.Env, func(e corev1.EnvVar) bool {
		return strings.Contains(e.Value, kube.FilesDir+"/") || slices.ContainsFunc(want.Env, func(w corev1.EnvVar) bool { return w.Name == e.Name })
	})
	p.Env = append(p.Env, want.Env...)
}

// editProgram changes a static pod's flags, volumes and variables in a ClusterConfiguration.
func editProgram(cluster desired.Fields, part events.Part, change func(*kube.Program)) error {
	var p kube.Program
	at := func(key string) []string { return append(slices.Clone(sections[part]), key) }
	err := errors.Join(
		edit(cluster, func(args *[]kube.Arg) { p.Args = *args }, at("extraArgs")...),
		edit(cluster, func(volumes *[]kube.Volume) { p.Volumes = *volumes }, at("extraVolumes")...),
		edit(cluster, func(env *[]corev1.EnvVar) { p.Env = *env }, at("extraEnvs")...),
	)
	if err != nil {
		return err
	}
	change(&p)
	return errors.Join(
		edit(cluster, func(args *[]kube.Arg) { *args = p.Args }, at("extraArgs")...),
		edit(cluster, func(volumes *[]kube.Volume) { *volumes = p.Volumes }, at("extraVolumes")...),
		edit(cluster, func(env *[]corev1.EnvVar) { *env = p.Env }, at("extraEnvs")...),
	)
}

// effectiveConfig returns the cluster's stored configuration, with the manifest's settings over it.
func effectiveConfig(ctx context.Context, w *step.Work, api *kube.Client) (c configuration, err error) {
	var record kube.Record
	err = w.Retry(ctx, func(ctx context.Context) (err error) {
		c = configuration{}
		record, err = api.Record(ctx)
		if err != nil {
			return err
		}
		// A cluster may do without kube-proxy, and still have its ConfigMap.
		runs, err := api.Has(ctx, kube.KubeProxy)
		if runs {
			err = api.Stored(ctx, "kube-proxy", "config.conf", &c.kubeProxy)
		}
		if err != nil && !apierrors.IsNotFound(err) {
			return err
		}
		return errors.Join(api.Stored(ctx, "kubeadm-config", "ClusterConfiguration", &c.cluster), api.Stored(ctx, "kubelet-config", "kubelet", &c.kubelet))
	})
	if err != nil {
		return c, err
	}
	if err := checkFormat(c.cluster); err != nil {
		return c, err
	}
	return c, c.overlay(w.Manifest, record.Keys)
}

// checkFormat refuses a ClusterConfiguration that pawl could read and not write.
func checkFormat(cluster desired.Fields) error {
	version := kind("").APIVersion
	if string(cluster["apiVersion"]) == `"`+version+`"` {
		return nil
	}
	return &events.Fault{
		Kind:    events.Permanent,
		Message: "ConfigMap kubeadm-config does not hold a ClusterConfiguration of " + version,
		Fix: "with kubeadm 1.31 or later, pass it through kubeadm config migrate and store it with kubeadm init phase upload-config kubeadm; " +
			"kubeadm upgrade also converts it",
	}
}

// withRecord records the step's parts as stored once store has succeeded. Until then the
// record has both the old keys and the new, so that an interruption loses track of neither.
func withRecord(ctx context.Context, w *step.Work, api *kube.Client, store func() error) error {
	keys := keysOf(w.Manifest)
	update := func(change func(*kube.Record, events.Part)) error {
		return w.Retry(ctx, func(ctx context.Context) error {
			return api.EditRecord(ctx, func(record *kube.Record) {
				for _, part := range w.Parts {
					change(record, part)
				}
			})
		})
	}
	err := update(func(r *kube.Record, part events.Part) {
		if r.Digests[part] != w.Settings[part] {
			r.Digests[part], r.Keys[part] = events.HalfStored, slices.Compact(slices.Sorted(slices.Values(append(r.Keys[part], keys[part]...))))
		}
	})
	if err == nil {
		err = store()
	}
	if err != nil {
		return err
	}
	return update(func(r *kube.Record, part events.Part) {
		r.Digests[part], r.Keys[part] = w.Settings[part], keys[part]
		if w.Settings[part] == "" {
			delete(r.Digests, part)
			delete(r.Keys, part)
		}
	})
}
