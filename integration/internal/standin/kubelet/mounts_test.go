package kubelet

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestAFlagFollowsItsVolume(t *testing.T) {
	pod := &corev1.Pod{Spec: corev1.PodSpec{
		Containers: []corev1.Container{{VolumeMounts: []corev1.VolumeMount{{Name: "data", MountPath: "/var/lib/etcd"}}}},
		Volumes:    []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/srv/etcd"}}}},
	}}
	got := onHost(pod, []string{"etcd", "--data-dir=/var/lib/etcd", "--wal-dir=/var/lib/etcd/wal", "--other=/var/lib/etcd2", "--name=cp1"})
	if want := []string{"etcd", "--data-dir=/srv/etcd", "--wal-dir=/srv/etcd/wal", "--other=/var/lib/etcd2", "--name=cp1"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
