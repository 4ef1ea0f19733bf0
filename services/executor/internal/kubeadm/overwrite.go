package kubeadm

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/executor/internal/edits"
	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/kube"
	"github.com/pawl/pawl/services/internal/remote"
)

const (
	// patchesDir has a job's patches for kubeadm.
	patchesDir  = "patches"
	proxyDropIn = "/etc/systemd/system/kubelet.service.d/20-pawl-proxy.conf"
)

var (
	podParts   = append([]events.Part{events.PartEtcd}, kube.Programs...)
	jobPatches = patches{Directory: step.FilesDir + "/" + patchesDir}
)

// An overwrite is what a step has kubeadm write afresh. kubeadm would drop whatever
// was edited by hand in it, so the edits go to the job as patches.
type overwrite struct {
	w   *step.Work
	api *kube.Client
	// parts are static pods and the kubelet. Any other is passed over.
	parts []events.Part
	// addons are kubeadm's own: coredns, kube-proxy.
	addons []string
	// cluster is the ClusterConfiguration to write from, if it is not the stored one.
	cluster desired.Fields

	live      remote.Files
	history   kube.History
	generator generator
	// next is the generator's answer for what will be written.
	next int
}

// preserveEdits adds the patches to a job's files.
func (o *overwrite) preserveEdits(ctx context.Context, files map[string][]byte) (err error) {
	addPatches(o.w, files)
	o.parts = slices.DeleteFunc(slices.Clone(o.parts), func(part events.Part) bool {
		return part != events.PartKubelet && !slices.Contains(podParts, part)
	})
	if len(o.parts)+len(o.addons) == 0 {
		return nil
	}
	paths := []string{settingsFile, operationFile, proxyDropIn, kube.PodFile(events.PartAPIServer)}
	for _, part := range o.parts {
		paths = append(paths, kube.FileOf(part))
	}
	o.live, err = o.w.Read(ctx, o.w.Target, paths...)
	if err != nil {
		return err
	}
	o.history, err = step.RetryValue(ctx, o.w, o.api.UpdateHistory)
	if err != nil {
		return err
	}
	unedited, err := o.generate(ctx)
	if err != nil {
		return err
	}
	for _, part := range o.parts {
		if err := o.preserveFileEdits(part, unedited[part], files); err != nil {
			return err
		}
	}
	return o.preserveAddonEdits(ctx, unedited[events.PartKubeProxy], files)
}

func (o *overwrite) upgrades() bool {
	return o.w.Step == events.UpgradePlane || o.w.Step == events.UpgradeKubelet
}

var imageVersion = regexp.MustCompile(`:(v\d+\.\d+\.\d+)`)

// kubeadmBinaries returns the kubeadm that will write, and those that may have written what is there.
func (o *overwrite) kubeadmBinaries() (next kubeadmBinary, earlier []kubeadmBinary) {
	installed := kubeadmBinary{"kubeadm", ownVersion}
	if tag := imageVersion.FindStringSubmatch(kube.ReadPod(o.live[kube.PodFile(events.PartAPIServer)]).Image); tag != nil {
		installed.version = tag[1]
	}
	version := "v" + o.w.Version.String()
	release := kubeadmBinary{"/var/lib/pawl/versions/" + version + "/kubeadm", version}
	switch {
	case !o.upgrades():
		return installed, []kubeadmBinary{installed}
	case operationInProgress(o.live):
		return release, []kubeadmBinary{installed, {"kubeadm", ownVersion}, release}
	}
	return release, []kubeadmBinary{installed}
}

// inForce returns the stored settings from which a part may have been written.
func (o *overwrite) inForce(part events.Part) kube.History {
	// The upgrade of a control plane writes the kubelet's file too, and leaves its record for later.
	ahead := operationInProgress(o.live) || o.w.Step == events.UpgradeKubelet && o.w.Target.Role == events.ControlPlane
	return o.history.InForce(part, recordedDigest(o.live, part), ahead)
}

// generate asks kubeadm what it will write. For each part, it returns the ids of the answers
// that show what kubeadm may have written before. The add-ons use those of kube-proxy.
func (o *overwrite) generate(ctx context.Context) (unedited map[events.Part][]int, err error) {
	o.generator = generator{w: o.w}
	next, earlier := o.kubeadmBinaries()
	settings := o.history.Latest()
	if o.cluster != nil {
		settings.Cluster = o.cluster
	}
	o.next = o.generator.add(next, settings)
	plain := o.generator.add(earlier[0], defaults(o.history.Latest()))

	unedited = map[events.Part][]int{}
	phases := slices.Clone(o.addons)
	note := func(part events.Part, history kube.History) {
		unedited[part] = []int{plain}
		for _, settings := range history {
			for _, by := range earlier {
				unedited[part] = append(unedited[part], o.generator.add(by, settings))
			}
		}
	}
	for _, part := range o.parts {
		note(part, o.inForce(part))
		if part == events.PartKubelet {
			phases = append(phases, "kubelet")
		} else if !slices.Contains(phases, "pods") {
			phases = append(phases, "pods")
		}
	}
	if len(o.addons) > 0 {
		note(events.PartKubeProxy, kube.History{o.history.Latest()})
	}
	if err := o.generator.run(ctx, phases); err != nil {
		return nil, err
	}
	return unedited, o.generator.require(o.next, plain)
}

func (o *overwrite) preserveFileEdits(part events.Part, unedited []int, files map[string][]byte) error {
	file, target := kube.FileOf(part), string(part)
	if part == events.PartKubelet {
		target = "kubeletconfiguration"
	}
	if len(o.live[file]) == 0 {
		return nil
	}
	versions := edits.Versions{Live: o.live[file], Next: o.generator.file(o.next, file)}
	for _, id := range unedited {
		// Settings that kubeadm refuses were never written.
		if text := o.generator.file(id, file); text != nil {
			versions.Unedited = append(versions.Unedited, text)
		}
	}
	if err := o.applyPatches(part, &versions); err != nil {
		return err
	}
	if part == events.PartEtcd && o.w.Version.Has(desired.NoExperimentalEtcd) {
		versions.Live = retireInPod(versions.Live)
		for i, text := range versions.Unedited {
			versions.Unedited[i] = retireInPod(text)
		}
	}
	rules := o.rules(part)
	patch, err := edits.Preserve(versions, rules)
	if err == nil && part == events.PartEtcd && kube.EtcdFoldersOf(patch.Result) != kube.EtcdFoldersOf(versions.Live) {
		// Nothing moves the data, so an etcd that looked elsewhere would start stale or empty.
		rules.Pin = []string{"--data-dir", "--wal-dir", "volumeMounts", "spec.volumes"}
		patch, err = edits.Preserve(versions, rules)
	}
	if err != nil {
		return &events.Fault{
			Kind:    events.Permanent,
			Message: fmt.Sprintf("%s would be replaced, and pawl cannot tell what was edited in it: %v", file, err),
			Fix:     "correct that file on the host",
		}
	}
	if patch.JSON != nil {
		o.w.Say(fmt.Sprintf("keeping what was edited by hand in %s: %s", file, strings.Join(patch.Kept, ", ")))
		files[patchFile(target, patch)] = patch.JSON
	}
	return nil
}

// applyPatches has each version as kubeadm's patches leave it. What the manifest's set is no edit to keep.
func (o *overwrite) applyPatches(part events.Part, v *edits.Versions) (err error) {
	wanted := o.w.Manifest.Kubeadm.PatchesOf(string(part))
	sets := [][]desired.Patch{wanted}
	for _, settings := range o.inForce(part) {
		sets = append(sets, patchesIn(settings.Record.Keys[part]))
	}
	plain := v.Unedited
	for _, patches := range slices.DeleteFunc(sets, func(set []desired.Patch) bool { return set == nil }) {
		for _, text := range plain {
			if patched, err := kube.Patched(text, patches); err == nil { // kubeadm wrote nothing with one that fails
				v.Unedited = append(v.Unedited, patched)
			}
		}
	}
	if wanted == nil {
		return nil
	}
	if live, err := kube.Patched(v.Live, wanted); err == nil && kube.Repeatable(wanted) {
		v.Live = live
	}
	if v.Next, err = kube.Patched(v.Next, wanted); err != nil {
		return &events.Fault{Kind: events.Permanent, Message: fmt.Sprintf("the patches for %s do not apply, and the node was not changed: %v", part, err), Fix: "correct kubeadm.patches"}
	}
	return nil
}

func patchFile(target string, patch edits.Patch) string {
	return fmt.Sprintf("%s/%s+%s.json", patchesDir, target, patch.Type)
}

var proxyVariables = []string{"env.HTTP_PROXY", "env.HTTPS_PROXY", "env.NO_PROXY", "env.http_proxy", "env.https_proxy", "env.no_proxy"}

// rules returns merge rules that take kubeadm's value for whatever the manifest sets now, or
// set when the part was last written.
func (o *overwrite) rules(part events.Part) edits.Rules {
	// etcd reads the first two only with no data, and kubeadm has a file of its own for the third.
	replace := []string{"--initial-cluster", "--initial-cluster-state", "containerRuntimeEndpoint"}
	var keys []string
	for _, settings := range o.inForce(part) {
		keys = append(keys, settings.Record.Keys[part]...)
	}
	if o.cluster != nil && part != events.PartKubelet {
		keys = append(keys, keysOf(o.w.Manifest)[part]...)
	}
	for _, key := range keys {
		replace = append(replace, pathOf(part, key))
	}
	// A flag that is put back needs the files that it names.
	want := kube.Want(o.w.Manifest, part)
	for _, v := range want.Volumes {
		replace = append(replace, "spec.volumes."+v.Name, "volumeMounts."+v.MountPath)
	}
	for _, variable := range want.Env {
		replace = append(replace, "env."+variable.Name)
	}
	if o.w.Manifest.Kubeadm.ImageRepository != "" {
		replace = append(replace, "image.repository")
	}
	if _, hadProxy := o.live[proxyDropIn]; part != events.PartEtcd && (hadProxy || len(o.w.NoProxy) > 0) {
		replace = append(replace, proxyVariables...)
	}
	if slices.Contains(o.w.Parts, events.PartEncryption) {
		replace = append(replace, "--"+kube.EncryptionFlag)
	}
	return edits.Rules{Replace: replace, Upgrade: o.upgrades()}
}

// pathOf converts a key from [keysOf] to its path in the merge rules.
func pathOf(part events.Part, key string) string {
	gate, isGate := strings.CutPrefix(key, gatePrefix)
	switch {
	case part == events.PartKubelet && isGate:
		return "featureGates." + gate
	case part == events.PartKubelet:
		return key
	case isGate:
		return "--" + kube.GatesFlag + "." + gate
	case key == imageTag:
		return "image.tag"
	}
	return "--" + key
}
