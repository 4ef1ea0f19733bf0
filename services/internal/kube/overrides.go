package kube

import (
	"encoding/json"
	"reflect"
	"slices"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// kubeletConfigFile is where kubeadm writes the kubelet's configuration.
const kubeletConfigFile = "/var/lib/kubelet/config.yaml"

// FileOf returns the path of the file that kubeadm writes for a static pod or the kubelet.
func FileOf(part events.Part) string {
	if part == events.PartKubelet {
		return kubeletConfigFile
	}
	return PodFile(part)
}

// Overridden lists the flags or fields that a manifest has set in a part, and that
// the part's file on a host has with another value, or lacks.
func (d Documents) Overridden(part events.Part, file []byte) (names []string) {
	if part == events.PartKubelet {
		var live desired.Fields
		if yaml.Unmarshal(file, &live) != nil {
			return nil
		}
		for _, key := range d.Record.Keys[part] {
			if d.Kubelet[key] != nil && !sameValue(d.Kubelet[key], live[key]) {
				names = append(names, key)
			}
		}
		return names
	}
	stored, err := d.Configuration()
	if err != nil {
		return nil
	}
	want, live := stored.Program(part).Args, ReadPod(file).Args
	for _, key := range slices.Compact(slices.Clone(d.Record.Keys[part])) {
		if want.Has(key) && !slices.Equal(want.values(key), live.values(key)) {
			names = append(names, "--"+key)
		}
	}
	return names
}

// values returns all values of a flag, sorted as kubeadm writes them.
func (args Args) values(name string) (values []string) {
	for _, a := range args {
		if a.Name == name {
			values = append(values, a.Value)
		}
	}
	slices.Sort(values)
	return values
}

// sameValue reports whether two values are equal. Durations are compared by length, not as text.
func sameValue(a, b json.RawMessage) bool {
	decode := func(raw json.RawMessage) (value any) {
		_ = json.Unmarshal(raw, &value) // an absent one stays nil
		text, _ := value.(string)
		if duration, err := time.ParseDuration(text); err == nil {
			return duration
		}
		return value
	}
	return reflect.DeepEqual(decode(a), decode(b))
}
