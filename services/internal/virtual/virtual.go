// Package virtual has what pawl knows of kube-vip, which keeps a virtual endpoint's address on one control plane.
package virtual

import (
	"context"
	_ "embed"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/internal/kube"
	"github.com/pawl/pawl/services/internal/remote"
	"github.com/pawl/pawl/services/internal/ssh"
)

//go:embed virtual.sh
var script string

// Look asks a host about the address. With knock, that also asks its neighbours, which takes a second if none answers.
func Look(ctx context.Context, h *ssh.Host, address string, knock bool) (seen events.VirtualFacts, _ error) {
	out, err := h.Run(ctx, ssh.Script{Name: "virtual", Body: script, Vars: map[string]string{
		"address": address, "pod": kube.PodFile(desired.VirtualPod), "knock": strconv.FormatBool(knock),
	}})
	for line := range strings.Lines(string(out)) {
		switch key, value, _ := strings.Cut(remote.Value(line), " "); key {
		case "interface":
			seen.Interface = value
		case "taken-by":
			seen.TakenBy = value
		case "kept":
			seen.Kept = true
		}
	}
	return seen, err
}

// AddressVariable gives kube-vip the address.
const AddressVariable = "address"

// Pod is kube-vip's static pod, which announces the address by ARP or NDP while it holds a lease.
func Pod(address, device string) corev1.Pod {
	bits := "32"
	if strings.Contains(address, ":") {
		bits = "128"
	}
	return corev1.Pod{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"},
		ObjectMeta: metav1.ObjectMeta{Name: desired.VirtualPod, Namespace: metav1.NamespaceSystem},
		Spec: corev1.PodSpec{
			HostNetwork: true, PriorityClassName: "system-node-critical",
			// It takes the lease through its own host's API server, so the address leaves a host whose server is down.
			HostAliases: []corev1.HostAlias{{IP: "127.0.0.1", Hostnames: []string{"kubernetes"}}},
			Containers: []corev1.Container{{
				Name: desired.VirtualPod, Image: desired.VirtualImage,
				Args: []string{"manager", "--prometheusHTTPServer="}, // or it serves metrics to anyone
				Env: []corev1.EnvVar{
					{Name: AddressVariable, Value: address},
					{Name: "port", Value: kube.APIPort},
					{Name: "vip_interface", Value: device},
					{Name: "vip_subnet", Value: bits},
					{Name: "vip_arp", Value: "true"},
					{Name: "vip_leaderelection", Value: "true"},
					{Name: "vip_nodename", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "spec.nodeName"}}},
					{Name: "cp_enable", Value: "true"},
					{Name: "cp_namespace", Value: metav1.NamespaceSystem},
				},
				SecurityContext: &corev1.SecurityContext{Capabilities: &corev1.Capabilities{Add: []corev1.Capability{"NET_ADMIN", "NET_RAW"}, Drop: []corev1.Capability{"ALL"}}},
				VolumeMounts:    []corev1.VolumeMount{{Name: "kubeconfig", MountPath: kube.AdminConf, ReadOnly: true}},
			}},
			// With no type, a runtime would make a folder in the place of a file that is not there yet.
			Volumes: []corev1.Volume{{Name: "kubeconfig", VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: kube.AdminConf, Type: new(corev1.HostPathFile)}}}},
		},
	}
}
