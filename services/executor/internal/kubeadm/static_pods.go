package kubeadm

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"reflect"

	"sigs.k8s.io/yaml"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/kube"
)

// staticPods returns the files of the manifest's static pods, which only control planes run.
func staticPods(ctx context.Context, w *step.Work) (map[string][]byte, error) {
	files := map[string][]byte{}
	if w.Target.Role != events.ControlPlane {
		return files, nil
	}
	own, err := virtualPod(ctx, w)
	if err != nil {
		return nil, err
	}
	for name, raw := range w.Manifest.StaticPods.With(own) {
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
		if pods[file], err = layOver(live[path], pods[file]); err != nil {
			return err
		}
	}
	return nil
}

// layOver returns a live file itself if it has all that is wanted.
func layOver(live, wanted []byte) ([]byte, error) {
	var before, have, want any
	if err := json.Unmarshal(wanted, &want); err != nil || yaml.Unmarshal(live, &have) != nil || yaml.Unmarshal(live, &before) != nil {
		return wanted, err
	}
	if have = overlay(have, want); reflect.DeepEqual(have, before) {
		return live, nil
	}
	return json.Marshal(have)
}

// overlay goes as the probe's comparison does: a mapping may have further keys, and a list no further items.
func overlay(have, want any) any {
	section, _ := have.(map[string]any)
	list, _ := have.([]any)
	switch want := want.(type) {
	case map[string]any:
		if section != nil {
			for key, value := range want {
				section[key] = overlay(section[key], value)
			}
			return section
		}
	case []any:
		if list != nil && len(list) == len(want) {
			for i := range want {
				list[i] = overlay(list[i], want[i])
			}
			return list
		}
	}
	return want
}
