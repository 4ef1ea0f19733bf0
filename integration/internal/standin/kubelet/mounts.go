package kubelet

import (
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// onHost stands in for a pod's mounts, which no lab host may make. It gives
// each flag whose value is in a volume the path that the volume leads to.
func onHost(pod *corev1.Pod, words []string) []string {
	words = slices.Clone(words)
	for i, word := range words {
		flag, value, _ := strings.Cut(word, "=")
		deepest := ""
		for _, mount := range pod.Spec.Containers[0].VolumeMounts {
			rest, err := filepath.Rel(mount.MountPath, value)
			v := slices.IndexFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name && v.HostPath != nil })
			if err == nil && filepath.IsLocal(rest) && v >= 0 && len(mount.MountPath) > len(deepest) {
				deepest, words[i] = mount.MountPath, flag+"="+filepath.Join(pod.Spec.Volumes[v].HostPath.Path, rest)
			}
		}
	}
	return words
}
