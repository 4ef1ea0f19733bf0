package kubeadm

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"sigs.k8s.io/yaml"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/kube"
)

// staticPods returns the files of the manifest's static pods, which only control planes run.
func staticPods(w *step.Work) (map[string][]byte, error) {
	files := map[string][]byte{}
	if w.Target.Role != events.ControlPlane {
		return files, nil
	}
	for name, raw := range w.Manifest.StaticPods {
		var pod desired.Fields
		err := json.Unmarshal(raw, &pod)
		if err == nil {
			err = edit(pod, func(digest *string) { *digest = fmt.Sprintf("%.6x", sha256.Sum256(raw)) }, "metadata", "annotations", kube.StaticPodDigest)
		}
		if err == nil {
			files["static-pods/"+name+".yaml"], err = json.Marshal(pod)
		}
		if err != nil {
			return nil, fmt.Errorf("static pod %s: %w", name, err)
		}
	}
	return files, nil
}

// layOverLive puts what the manifest sets in each static pod back, and keeps what else was edited in the host's file.
func layOverLive(ctx context.Context, w *step.Work, pods map[string][]byte) error {
	for name := range w.Manifest.StaticPods {
		file, path := "static-pods/"+name+".yaml", kube.PodFile(events.Part(name))
		live, err := w.Read(ctx, w.Target, path)
		if err != nil {
			return err
		}
		// A file that is gone, or cannot be read, is replaced whole.
		if document, err := yaml.YAMLToJSON(live[path]); err == nil {
			if merged, err := jsonpatch.MergePatch(document, pods[file]); err == nil {
				pods[file] = merged
			}
		}
	}
	return nil
}
