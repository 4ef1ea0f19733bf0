package desired

import (
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	kjson "k8s.io/apimachinery/pkg/util/json"
)

var kubeadmPods = []string{"etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"}

func checkStaticPods(r strictDecoder, pods Fields) {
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
		checkPod(r.report, path, p)
		id := cmp.Or(p.Namespace, "default") + "/" + p.Name
		if taken[id] && p.Name != "" {
			r.add(path+".metadata.name", "another static pod has the same name and namespace")
		}
		taken[id] = true
	}
}

// readPod is strict, since the kubelet skips a file with a mistake in it and tells only its own log.
func readPod(r strictDecoder, path string, data json.RawMessage) (p corev1.Pod, ok bool) {
	if kjson.Unmarshal(data, &p.TypeMeta) != nil || p.APIVersion != "v1" || p.Kind != "Pod" {
		r.add(path, "must be a whole Pod, as a set of keys with apiVersion: v1 and kind: Pod")
		return p, false
	}
	before := len(r.problems)
	r.check(path, data, reflect.TypeFor[corev1.Pod]())
	return p, len(r.problems) == before && kjson.Unmarshal(data, &p) == nil
}

func checkPod(r *report, path string, p corev1.Pod) {
	if !isDNSName(p.Name) {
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
