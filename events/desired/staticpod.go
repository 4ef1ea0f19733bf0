package desired

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	kjson "k8s.io/apimachinery/pkg/util/json"
)

// A pod is the part of a v1 Pod that is checked. The kubelet skips a file with
// a mistake in it and tells only its own log, so the usual ones are caught here.
type pod struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   struct {
		Name      string `json:"name"`
		Namespace string `json:"namespace"`
	} `json:"metadata"`
	Spec struct {
		Containers []container `json:"containers"`
	} `json:"spec"`
}

type container struct {
	Name    string   `json:"name"`
	Image   string   `json:"image"`
	Command []string `json:"command"`
	Args    []string `json:"args"`
	Env     []struct {
		Value string `json:"value"`
	} `json:"env"`
}

var kubeadmPods = []string{"etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"}

func checkStaticPods(r *report, pods Fields) {
	taken := map[string]bool{}
	for _, name := range kubeadmPods {
		taken["kube-system/"+name] = true
	}
	for _, key := range slices.Sorted(maps.Keys(pods)) {
		path := child("staticPods", key)
		switch {
		case !isDNSLabel(key):
			r.add(path, "the key names a file, without .yaml, and must be %s", dnsLabelForm)
		case slices.Contains(kubeadmPods, key):
			r.add(path, "kubeadm writes that file: choose another key")
		}
		p, ok := readPod(r, path, pods[key])
		if !ok {
			continue
		}
		p.validate(r, path)
		id := cmp.Or(p.Metadata.Namespace, "default") + "/" + p.Metadata.Name
		if taken[id] && p.Metadata.Name != "" {
			r.add(path+".metadata.name", "another static pod has the same name and namespace")
		}
		taken[id] = true
	}
}

// readPod matches keys by case, as the kubelet does.
func readPod(r *report, path string, data json.RawMessage) (p pod, ok bool) {
	err := kjson.Unmarshal(data, &p)
	if wrong, is := errors.AsType[*json.UnmarshalTypeError](err); is && wrong.Field != "" {
		r.add(path, `%s has the wrong type: check its indentation, and quote text such as "true" or "6443"`, wrong.Field)
		return p, false
	}
	if err != nil || p.APIVersion != "v1" || p.Kind != "Pod" {
		r.add(path, "must be a whole Pod, as a set of keys with apiVersion: v1 and kind: Pod")
		return p, false
	}
	return p, true
}

func (p pod) validate(r *report, path string) {
	if !isDNSName(p.Metadata.Name) {
		r.add(path+".metadata.name", "must be given, as a DNS name in lower case")
	}
	if len(p.Spec.Containers) == 0 {
		r.add(path+".spec.containers", "needs at least one container")
	}
	for i, c := range p.Spec.Containers {
		if c.Name == "" || c.Image == "" {
			r.add(index(path+".spec.containers", i), "needs a name and an image")
		}
	}
}
