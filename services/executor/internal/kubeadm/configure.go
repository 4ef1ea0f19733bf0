package kubeadm

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/executor/internal/host"
	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/kube"
)

var (
	//go:embed undo.sh
	undoLibrary string
	//go:embed configure.sh
	configureScript string
)

// Configure gives a running node new settings. It keeps the old ones on the host
// until the node is verified.
func Configure(ctx context.Context, w *step.Work) error {
	job, err := host.Job(ctx, w, library+undoLibrary+swapLibrary+configureScript)
	if err == nil && slices.Contains(w.Parts, events.PartRuntime) {
		err = host.AddRuntime(w, job)
	}
	if err != nil {
		return err
	}
	maps.Copy(job.Vars, swapVars(w))
	job.Vars["digest"], job.Vars["overriding"] = w.Digest, overridingFlags(w)
	job.Vars["edited"] = fmt.Sprint(w.Edited)
	host.AddSetup(w, job.Files)
	plane, err := w.OpenPlane(ctx, w.Via)
	if err != nil {
		return err
	}
	defer plane.API.Close()
	o := overwrite{w: w, api: plane.API, parts: w.Parts}
	if w.Target.Role == events.ControlPlane {
		pods, err := staticPods(ctx, w)
		if err == nil && slices.Contains(w.Edited, events.PartStaticPods) {
			err = layOverLive(ctx, w, pods)
		}
		if err != nil {
			return err
		}
		maps.Copy(job.Files, pods)
		addHostFiles(job.Files, wantedFiles(w.Manifest))
		o.cluster, err = planeConfig(ctx, w, plane.API)
		if err != nil {
			return err
		}
		node := initDocument(w)
		node.Patches = jobPatches
		job.Files[configFile], err = documents(node, o.cluster)
		if err != nil {
			return err
		}
	}
	if err := o.preserveEdits(ctx, job.Files); err != nil {
		return err
	}
	return w.Run(ctx, job)
}

var plainFlag = regexp.MustCompile(`^[a-z-]+$`)

// overridingFlags lists the kubelet's flags that would win over the manifest's fields.
func overridingFlags(w *step.Work) string {
	var flags []string
	for _, field := range slices.Sorted(maps.Keys(w.Manifest.KubeletOf(w.Target.Host))) {
		// provider-id stays, since each host has its own.
		if flag := kube.FlagOf(field); plainFlag.MatchString(flag) && flag != "provider-id" {
			flags = append(flags, flag)
		}
	}
	return strings.Join(flags, " ")
}

// planeConfig is the cluster's configuration at the version that this node runs,
// and at the stage of encryption that it is to reach.
func planeConfig(ctx context.Context, w *step.Work, api *kube.Client) (desired.Fields, error) {
	if err := shareEncryption(ctx, w, api); err != nil {
		return nil, err
	}
	c, err := effectiveConfig(ctx, w, api)
	if err == nil && slices.Contains(w.Parts, events.PartEncryption) {
		err = shareKeys(ctx, w, api)
		if err == nil {
			err = encrypt(c.cluster, w.Encryption)
		}
	}
	if err == nil && slices.Contains(w.Parts, events.PartCertificate) {
		err = keepCertSANs(ctx, w, api, c.cluster)
	}
	if err != nil {
		return nil, err
	}
	// In the middle of an upgrade, this node may be ahead of what is stored.
	if w.Version.Has(desired.NoExperimentalEtcd) {
		err = retire(c.cluster, w.Version)
	}
	return c.cluster, errors.Join(err, setVersion(c.cluster, w.Version))
}

// versionOf is zero if the configuration names no exact release.
func versionOf(cluster desired.Fields) (version desired.Version) {
	_ = json.Unmarshal(cluster["kubernetesVersion"], &version)
	return version
}

func setVersion(cluster desired.Fields, to desired.Version) error {
	return edit(cluster, func(version *string) { *version = "v" + to.String() }, "kubernetesVersion")
}
