// Package kubeadm has the steps that make a prepared host a node, and unmake it.
package kubeadm

import (
	_ "embed"
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/executor/internal/host"
	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/kube"
)

//go:embed kubeadm.sh
var kubeadmLibrary string

var library = host.SetupLibrary() + modesLibrary + keepModesLibrary + kubeadmLibrary

// These are the parts of kubeadm's v1beta4 configuration that pawl sets.
type (
	initConfiguration struct {
		metav1.TypeMeta
		BootstrapTokens  []bootstrapToken `json:"bootstrapTokens"`
		NodeRegistration nodeRegistration `json:"nodeRegistration"`
		LocalAPIEndpoint apiEndpoint      `json:"localAPIEndpoint"`
		Patches          patches          `json:"patches,omitzero"`
	}
	patches struct {
		Directory string `json:"directory"`
	}
	bootstrapToken struct {
		Description string `json:"description"`
		TTL         string `json:"ttl"`
	}
	clusterConfiguration struct {
		metav1.TypeMeta
		ClusterName          string     `json:"clusterName"`
		KubernetesVersion    string     `json:"kubernetesVersion"`
		ControlPlaneEndpoint string     `json:"controlPlaneEndpoint"`
		Networking           networking `json:"networking"`
	}
	networking struct {
		PodSubnet     string `json:"podSubnet"`
		ServiceSubnet string `json:"serviceSubnet"`
		DNSDomain     string `json:"dnsDomain,omitempty"`
	}
	kubeletConfiguration struct {
		metav1.TypeMeta
		CgroupDriver string `json:"cgroupDriver"`
	}
	joinConfiguration struct {
		metav1.TypeMeta
		Discovery        discovery         `json:"discovery"`
		NodeRegistration nodeRegistration  `json:"nodeRegistration"`
		ControlPlane     *joinControlPlane `json:"controlPlane,omitempty"`
		Patches          patches           `json:"patches,omitzero"`
	}
	discovery struct {
		File struct {
			KubeConfigPath string `json:"kubeConfigPath"`
		} `json:"file"`
	}
	joinControlPlane struct {
		LocalAPIEndpoint apiEndpoint `json:"localAPIEndpoint"`
	}
	nodeRegistration struct {
		Name                  string         `json:"name"`
		CRISocket             string         `json:"criSocket"`
		Taints                []corev1.Taint `json:"taints"`
		KubeletExtraArgs      kube.Args      `json:"kubeletExtraArgs"`
		IgnorePreflightErrors []string       `json:"ignorePreflightErrors,omitempty"`
	}
	apiEndpoint struct {
		AdvertiseAddress string `json:"advertiseAddress"`
	}
)

// configFile is where kubeadm.sh looks for the configuration.
const configFile = "kubeadm.yaml"

var kubeProxyKind = metav1.TypeMeta{APIVersion: "kubeproxy.config.k8s.io/v1alpha1", Kind: "KubeProxyConfiguration"}

func kind(name string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: "kubeadm.k8s.io/v1beta4", Kind: name}
}

func registration(w *step.Work) nodeRegistration {
	h := w.Target.Host
	args := kube.Args{{Name: "node-ip", Value: strings.TrimSuffix(h.PrivateAddress+","+h.SecondAddress, ",")}}
	if slices.Contains(w.Parts, events.PartOwnKubelet) {
		args = append(args, kube.Arg{Name: kube.DropInsFlag, Value: events.KubeletDropIns})
	}
	if provider := cloudProvider(w); provider != "" {
		args = append(args, kube.Arg{Name: "cloud-provider", Value: provider})
	}
	if w.ProviderID != "" {
		args = append(args, kube.Arg{Name: "provider-id", Value: w.ProviderID})
	}
	return nodeRegistration{
		Name:                  h.Name,
		CRISocket:             "unix:///run/containerd/containerd.sock",
		Taints:                kube.Taints(h.Taints),
		KubeletExtraArgs:      args,
		IgnorePreflightErrors: ignoredChecks(w),
	}
}

// ignoredChecks returns the preflight checks that the manifest ignores, plus one
// that pawl makes itself. kubeadm's version of it refuses a dedicated etcd disk
// because of its lost+found.
func ignoredChecks(w *step.Work) []string {
	const emptyEtcdFolder = "DirAvailable--var-lib-etcd"
	k := w.Manifest.Kubeadm
	if w.Target.Role != events.ControlPlane || k.Ignores(emptyEtcdFolder) {
		return k.IgnorePreflightErrors
	}
	return append(slices.Clone(k.IgnorePreflightErrors), emptyEtcdFolder)
}

// cloudProvider returns the value of the kubelet's --cloud-provider. It is empty for a host
// outside the cloud, since no controller would ever initialize its Node.
func cloudProvider(w *step.Work) string {
	if w.ProviderID == "" || w.Target.Host.OutsideCloud {
		return ""
	}
	return "external"
}

func initDocument(w *step.Work) initConfiguration {
	return initConfiguration{
		TypeMeta: kind("InitConfiguration"),
		// kubeadm insists on making a token. Nobody sees it, and it is deleted.
		BootstrapTokens:  []bootstrapToken{{kube.TokenDescription(w.Target.ID), "10m"}},
		NodeRegistration: registration(w),
		LocalAPIEndpoint: apiEndpoint{w.Target.Host.PrivateAddress},
	}
}

func initConfig(w *step.Work, encrypted bool) ([]byte, error) {
	m := w.Manifest
	var c configuration
	err := errors.Join(
		set(&c.cluster, clusterConfiguration{
			TypeMeta:             kind("ClusterConfiguration"),
			ClusterName:          m.Name,
			KubernetesVersion:    "v" + w.Version.String(),
			ControlPlaneEndpoint: m.Endpoint.Address(),
			Networking:           networking{m.Network.Pods, m.Network.Services, m.Network.Domain},
		}),
		set(&c.kubelet, kubeletConfiguration{metav1.TypeMeta{APIVersion: "kubelet.config.k8s.io/v1beta1", Kind: "KubeletConfiguration"}, "systemd"}),
		set(&c.kubeProxy, kubeProxyKind),
		c.overlay(m, nil),
	)
	if err == nil && encrypted {
		err = encrypt(c.cluster, events.Encrypting)
	}
	if err != nil {
		return nil, err
	}
	node := initDocument(w)
	if len(m.Kubeadm.Patches) > 0 {
		node.Patches = jobPatches
	}
	if c.kubeProxy == nil {
		return documents(node, c.cluster, c.kubelet)
	}
	return documents(node, c.cluster, c.kubelet, c.kubeProxy)
}
