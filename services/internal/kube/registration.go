package kube

import (
	"cmp"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

const (
	// socketAnnotation is where kubeadm looks for a node's container runtime, unless
	// the host has instanceConfig, as it does from Kubernetes 1.34.
	socketAnnotation = "kubeadm.alpha.kubernetes.io/cri-socket"
	// containerdSocket is the runtime's on every host that pawl prepares.
	containerdSocket = "unix:///run/containerd/containerd.sock"

	instanceConfig = "/var/lib/kubelet/instance-config.yaml"
	// KubeletFlags has the flags that kubeadm gives the kubelet.
	KubeletFlags = "/var/lib/kubelet/kubeadm-flags.env"
)

// RegistrationFiles are the files of a host that [Reregister] reads.
var RegistrationFiles = []string{instanceConfig, KubeletFlags}

// Reregister gives a Node what kubeadm gave it at its join, and says what it changed.
// A kubelet whose Node was deleted registers it again without those.
func Reregister(node *corev1.Node, role events.Role, files map[string][]byte) (changes []string) {
	label := desired.ControlPlaneTaint().Key
	if _, has := node.Labels[label]; !has && role == events.ControlPlane {
		// The load balancer label is restored only together with the role label, since an operator may
		// have removed it on purpose.
		changes = setKeys(&node.Labels, "label", nil, map[string]string{label: "", corev1.LabelNodeExcludeBalancers: ""})
	}
	if _, local := files[instanceConfig]; !local && node.Annotations[socketAnnotation] == "" {
		flags := ParseArgs(strings.Fields(strings.ReplaceAll(string(files[KubeletFlags]), `"`, " ")))
		socket := cmp.Or(flags.Get("container-runtime-endpoint"), containerdSocket)
		changes = append(changes, setKeys(&node.Annotations, "annotation", nil, map[string]string{socketAnnotation: socket})...)
	}
	return changes
}
