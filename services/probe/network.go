package probe

import (
	"context"
	"encoding/json"
	"fmt"
	"net/netip"
	"path"
	"regexp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/internal/kube"
	"github.com/pawl/pawl/services/internal/remote"
)

var (
	networkPlugins = regexp.MustCompile(`^(calico-node|canal|cilium|weave-net|kube-flannel.*|kube-router|antrea-agent|kube-ovn-cni|ovnkube-node|aws-node)$`)
	// chainedPlugins add to a network, and give none.
	chainedPlugins = regexp.MustCompile(`multus|istio|linkerd|whereabouts`)
	policyEngines  = regexp.MustCompile(`kube-network-policies|^(calico-node|canal|cilium|kube-router|antrea-agent)$`)
	// localDevices have networks that end at the host, and that other hosts have too.
	localDevices = regexp.MustCompile(`^(docker|br-|virbr|lxc|lxd|podman|cni|flannel|cilium|kube-|veth|tunl|vxlan|nodelocaldns)`)
)

// podNetwork adds to a cluster's facts what gives its pods their network, and what polices that.
func podNetwork(ctx context.Context, api *kube.Client, facts *events.ClusterObserved) error {
	sets, err := api.AppsV1().DaemonSets(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	var live events.NetworkFacts
	for _, set := range slices.Backward(sets.Items) {
		if isNetwork(set) {
			facts.Network = set.Namespace + "/" + set.Name
		}
		live.Policy = live.Policy || set.Namespace == metav1.NamespaceSystem && set.Name == kube.NetworkPolicy
		live.OtherPolicy = live.OtherPolicy || policyEngines.MatchString(set.Name)
	}
	live.Backend, err = flannelBackend(ctx, api)
	if err == nil {
		facts.PodNetwork = &live
	}
	return err
}

func isNetwork(set appsv1.DaemonSet) bool {
	pod := set.Spec.Template.Spec
	configures := pod.HostNetwork && slices.ContainsFunc(pod.Volumes, func(v corev1.Volume) bool {
		return v.HostPath != nil && path.Clean(v.HostPath.Path) == "/etc/cni/net.d"
	})
	otherPlugin := configures && set.Name != kube.Flannel && !chainedPlugins.MatchString(set.Name)
	return networkPlugins.MatchString(set.Name) || otherPlugin
}

// flannelBackend is empty if the cluster was never given pawl's flannel.
func flannelBackend(ctx context.Context, api *kube.Client) (desired.Backend, error) {
	config, err := api.CoreV1().ConfigMaps(metav1.NamespaceSystem).Get(ctx, kube.Flannel, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return "", nil
	} else if err != nil {
		return "", fmt.Errorf("reading ConfigMap %s: %w", kube.Flannel, err)
	}
	var conf struct{ Backend struct{ Type string } }
	_ = json.Unmarshal([]byte(config.Data["net-conf.json"]), &conf) // flannel's own pods say what is wrong with it
	return desired.Backend(remote.Value(conf.Backend.Type)), nil
}

// privateNetworks lists the host's addresses as [events.System.Private] has them.
func (in *inspection) privateNetworks() (networks []string) {
	for _, line := range in.values["address"] {
		text, device, _ := strings.Cut(line, " ")
		ip, err := netip.ParseAddr(text)
		privateIPv4 := err == nil && ip.Is4() && !events.IsPublic(text)
		if !privateIPv4 || localDevices.MatchString(device) || len(networks) == maxListed {
			continue
		}
		// A cloud may give a host a /32, and a route to the rest of its network.
		bits := ip.BitLen()
		for _, route := range in.values["reach"] {
			words := strings.Fields(route)
			if i := slices.Index(words, "dev"); i > 0 && i+1 < len(words) && words[i+1] == device {
				if reach, err := netip.ParsePrefix(words[0]); err == nil && reach.Contains(ip) {
					bits = min(bits, reach.Bits())
				}
			}
		}
		networks = append(networks, netip.PrefixFrom(ip, bits).String())
	}
	return networks
}
