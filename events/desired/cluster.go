// Package desired is the manifest: what an operator wants a cluster to be.
//
// [Parse] is the one way in. The package does no I/O and reads no clock, so
// the same bytes give the same cluster wherever they are parsed.
package desired

import (
	"cmp"
	"net"
	"slices"
	"strconv"
	"strings"
)

// Cluster is a pawl/v1 manifest.
type Cluster struct {
	// APIVersion is the version of the manifest's format.
	APIVersion string `json:"apiVersion,omitempty" jsonschema:"enum=pawl/v1,default=pawl/v1"`
	// Kind is always Cluster.
	Kind string `json:"kind,omitempty" jsonschema:"enum=Cluster,default=Cluster"`
	// Name identifies the cluster. It is a DNS label.
	Name string `json:"name" jsonschema:"maxLength=63"`
	// Labels are the cluster's own, by which a staged rollout chooses it. They are not set on Nodes.
	Labels map[string]string `json:"labels,omitempty"`
	// Kubernetes is the exact release to run, 1.31.0 or later.
	Kubernetes Version `json:"kubernetes"`
	// Upgrade chooses the releases that an upgrade of several minor versions passes through.
	Upgrade Upgrade `json:"upgrade,omitzero"`
	// Endpoint is where nodes and clients reach the API.
	Endpoint Endpoint `json:"endpoint,omitzero"`
	// SSH is how to log in to every host that does not say otherwise.
	SSH SSH `json:"ssh,omitzero"`
	// ControlPlane lists the hosts that run etcd and the API server.
	ControlPlane []Host `json:"controlPlane,omitempty" jsonschema:"maxItems=9"`
	// Workers lists the other hosts.
	Workers []Host `json:"workers,omitempty"`
	// Cloud says where the machines are, if pawl is to know.
	Cloud Cloud `json:"cloud,omitzero"`
	// Pools are further hosts, which the cloud's service creates.
	Pools []Pool `json:"pools,omitempty"`
	// MachineDeployments are further workers, which KubeOne's machine-controller creates.
	MachineDeployments []MachineDeployment `json:"machineDeployments,omitempty" jsonschema:"maxItems=100"`
	// Groups are settings that hosts and pools take by name.
	Groups []Group `json:"groups,omitempty" jsonschema:"maxItems=100"`
	Setup
	// Network sets the address ranges and the network plugin.
	Network Network `json:"network,omitzero"`
	// Mirrors says where hosts download from.
	Mirrors Mirrors `json:"mirrors,omitzero"`
	// Rollout bounds the disruption that a change may cause.
	Rollout Rollout `json:"rollout,omitzero"`
	// Remediation, if set, lets pawl repair and replace unhealthy nodes unasked.
	Remediation *Remediation `json:"remediation,omitempty"`
	// Backup, if set, is where backups go, the one before each upgrade among them.
	Backup *Backup `json:"backup,omitempty"`
	// History, if set, is where runs from any state folder keep one log.
	History *History `json:"history,omitempty"`
	// APIServer is the settings of kube-apiserver.
	APIServer Component `json:"apiServer,omitzero"`
	// ControllerManager is the settings of kube-controller-manager.
	ControllerManager Component `json:"controllerManager,omitzero"`
	// Scheduler is the settings of kube-scheduler.
	Scheduler Component `json:"scheduler,omitzero"`
	// Etcd is the settings of etcd.
	Etcd Etcd `json:"etcd,omitzero"`
	// FeatureGates are set on the control plane's programs, kube-proxy and every kubelet.
	FeatureGates map[string]bool `json:"featureGates,omitempty"`
	// OIDC, if set, lets users log in through an OpenID Connect provider.
	OIDC *OIDC `json:"oidc,omitempty"`
	// Access says who gets credentials from pawl.
	Access Access `json:"access,omitzero"`
	// Audit, if set, switches the API's audit log on.
	Audit *Audit `json:"audit,omitempty"`
	// Encryption is that of Secrets in etcd. A new cluster has it unless this is false, and a running one gets it if this is true or a section.
	Encryption *Encryption `json:"encryption,omitempty"`
	// TrustedCAs is PEM certificates that hosts, the runtime and the control plane also trust.
	TrustedCAs Text `json:"trustedCAs,omitempty"`
	// Addons are kept in the cluster, in this order.
	Addons []Addon `json:"addons,omitempty"`
	// KubeProxy holds KubeProxyConfiguration fields. With mode: none, there is no kube-proxy.
	KubeProxy Fields `json:"kubeProxy,omitempty"`
	// Containerd is the settings of the container runtime.
	Containerd Containerd `json:"containerd,omitzero"`
	// Proxy is the HTTP proxy through which hosts reach the outside.
	Proxy Proxy `json:"proxy,omitzero"`
	// StaticPods holds a Pod, by file name, to run on every control plane.
	StaticPods Fields `json:"staticPods,omitempty" decode:"multiline"`
	// Kubelet holds KubeletConfiguration fields for every node.
	Kubelet Fields `json:"kubelet,omitempty"`
	// Kubeadm tunes kubeadm.
	Kubeadm Kubeadm `json:"kubeadm,omitzero"`
}

// Endpoint is the stable address of the API, usually a load balancer.
type Endpoint struct {
	// Host is an IP address or DNS name, by default the cloud balancer's or the first control plane's.
	Host string `json:"host,omitempty"`
	// Port is the port at that host.
	Port int `json:"port,omitempty" jsonschema:"minimum=1,maximum=65535,default=6443"`
	// AlternativeNames are further names and addresses for the API's certificate.
	AlternativeNames []string `json:"alternativeNames,omitempty"`
	// SingleHost lets a new cluster of several control planes have one of them as its endpoint.
	SingleHost bool `json:"singleHost,omitempty"`
	// Virtual has kube-vip keep Host, a free IP address, on one of the control planes. It then needs no load balancer.
	Virtual bool `json:"virtual,omitempty"`
}

// Address returns the endpoint as host:port.
func (e Endpoint) Address() string {
	return net.JoinHostPort(e.Host, strconv.Itoa(e.Port))
}

// Host is one machine.
type Host struct {
	// Address is where SSH connects: an IP address, a host name or an alias in ~/.ssh/config.
	Address string `json:"address"`
	// PrivateAddress is the IP address that other nodes use. If empty, it is settled from the host.
	PrivateAddress string `json:"privateAddress,omitempty"`
	// Name is the name of the Node. If empty, it is settled from the host.
	Name string `json:"name,omitempty" jsonschema:"maxLength=63"`
	// SecondAddress is its IP address of the other family, in a dual-stack cluster. If empty, it is settled from the host.
	SecondAddress string `json:"secondAddress,omitempty"`
	// Group names the entry of groups whose settings it takes.
	Group string `json:"group,omitempty"`
	// Kubelet holds KubeletConfiguration fields, over its group's and the cluster's.
	Kubelet Fields `json:"kubelet,omitempty"`
	// Sysctl has kernel settings, over its group's and the cluster's.
	Sysctl map[string]string `json:"sysctl,omitempty"`
	// Labels are set on the Node.
	Labels map[string]string `json:"labels,omitempty"`
	// Annotations are set on the Node.
	Annotations map[string]string `json:"annotations,omitempty"`
	// Taints are set on the Node. A control plane has the usual taint unless a list, even an empty one, is given.
	Taints []Taint `json:"taints,omitzero"`
	// SSH overrides the cluster's ssh section, field by field.
	SSH SSH `json:"ssh,omitzero"`
	// Server is the id of its server in the cloud. If empty, that is found by address.
	Server string `json:"server,omitempty"`
	// OutsideCloud tells that the host is no server of the cloud's.
	OutsideCloud bool `json:"outsideCloud,omitempty"`
}

// Network is the cluster's address ranges and network plugin.
type Network struct {
	// Pods is the range of pod addresses. Each node takes a /24 of it, or a /64 with IPv6. For dual stack, give two with a comma between.
	Pods string `json:"pods,omitempty" jsonschema:"default=10.244.0.0/16"`
	// Services is the range of service addresses.
	Services string `json:"services,omitempty" jsonschema:"default=10.96.0.0/12"`
	// Domain is the cluster's DNS domain.
	Domain string `json:"domain,omitempty" jsonschema:"default=cluster.local"`
	// CNI is the network plugin to install: external for none, or auto for flannel unless the cluster has another.
	CNI CNI `json:"cni,omitempty" jsonschema:"enum=flannel,enum=external,enum=auto,default=flannel"`
	// Backend is how flannel carries pod traffic between nodes. A new cluster gets wireguard if a host has a public address, and a running one keeps its own.
	Backend Backend `json:"backend,omitempty" jsonschema:"enum=vxlan,enum=wireguard"`
	// Policy is whether pawl runs a controller that enforces NetworkPolicy. A new cluster with flannel gets one, and a running one keeps what it has.
	Policy *bool `json:"policy,omitempty"`
}

// Backend names one of flannel's.
type Backend string

// The backends that pawl sets up.
const (
	VXLAN     Backend = "vxlan"
	WireGuard Backend = "wireguard"
)

// CNI names who supplies the pod network.
type CNI string

// The pod networks.
const (
	Flannel  CNI = "flannel"
	External CNI = "external"
	Auto     CNI = "auto"
)

// Mirrors says where hosts download from. Its URLs have no trailing slash.
type Mirrors struct {
	// Binaries is the URL of a server laid out like dl.k8s.io.
	Binaries string `json:"binaries,omitempty" jsonschema:"default=https://dl.k8s.io"`
	// Runtime is the URL of a server laid out like github.com, with the releases of containerd, runc
	// and the CNI plugins. By default it is that of Binaries if that is a mirror, and else github.com.
	Runtime string `json:"runtime,omitempty"`
	// Push has pawl download from both, and send the files over SSH, for hosts that cannot.
	Push bool `json:"push,omitempty"`
	// Images is the URL of a mirror of every image registry.
	Images string `json:"images,omitempty"`
}

// Kubeadm tunes kubeadm.
type Kubeadm struct {
	// ImageRepository is the registry and path of the control plane's images. By default a cluster keeps its own.
	ImageRepository string `json:"imageRepository,omitempty"`
	// IgnorePreflightErrors names the checks, kubeadm's or pawl's, that may fail; or all.
	IgnorePreflightErrors []string `json:"ignorePreflightErrors,omitempty"`
	// Patches change the control plane's static pods, in this order.
	Patches []Patch `json:"patches,omitempty" jsonschema:"maxItems=10"`
}

// Ignores reports whether the named preflight check may fail.
func (k Kubeadm) Ignores(check string) bool {
	return slices.ContainsFunc(k.IgnorePreflightErrors, func(name string) bool {
		return strings.EqualFold(name, check) || strings.EqualFold(name, "all")
	})
}

// hostList is the hosts of one role, under their key in the manifest.
type hostList struct {
	key   string
	hosts []Host
}

func (c *Cluster) hostLists() []hostList {
	return []hostList{{"controlPlane", c.ControlPlane}, {"workers", c.Workers}}
}

// eachHost yields every host with its path, control planes first.
func (c *Cluster) eachHost(yield func(path string, h *Host) bool) {
	for _, list := range c.hostLists() {
		for i := range list.hosts {
			if !yield(index(list.key, i), &list.hosts[i]) {
				return
			}
		}
	}
}

// withoutHosts returns everything in c but its hosts.
func (c *Cluster) withoutHosts() Cluster {
	rest := *c
	rest.ControlPlane, rest.Workers = nil, nil
	return rest
}

// identity tells hosts apart: by address, and by SSH port if it is not 22.
func (c *Cluster) identity(h Host) string {
	if port := cmp.Or(h.SSH.Port, c.SSH.Port, sshPort); port != sshPort {
		return net.JoinHostPort(h.Address, strconv.Itoa(port))
	}
	return h.Address
}

// endpointIsControlPlane reports whether the endpoint is a control plane's own address.
func (c *Cluster) endpointIsControlPlane() bool {
	return c.Endpoint.Host != "" && slices.ContainsFunc(c.ControlPlane, func(h Host) bool {
		return c.Endpoint.Host == h.Address || c.Endpoint.Host == h.PrivateAddress
	})
}
