package pack

import (
	"cmp"
	"errors"
	"strings"

	"github.com/pawl/pawl/events/desired"
)

// credentials are the variables that KubeOne's templates find in .Credentials.
var credentials = strings.Fields(`
	ARM_CLIENT_ID ARM_CLIENT_SECRET ARM_SUBSCRIPTION_ID ARM_TENANT_ID
	AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY
	DIGITALOCEAN_TOKEN GOOGLE_CREDENTIALS HCLOUD_TOKEN METAL_AUTH_TOKEN METAL_PROJECT_ID
	NUTANIX_ENDPOINT NUTANIX_PORT NUTANIX_USERNAME NUTANIX_PASSWORD
	OS_AUTH_URL OS_REGION_NAME OS_DOMAIN_NAME OS_TENANT_ID OS_TENANT_NAME OS_USERNAME OS_PASSWORD
	OS_APPLICATION_CREDENTIAL_ID OS_APPLICATION_CREDENTIAL_SECRET
	VCD_URL VCD_ORG VCD_VDC VCD_USER VCD_PASSWORD VCD_API_TOKEN
	VSPHERE_SERVER VSPHERE_USER VSPHERE_PASSWORD`)

// config is the part of KubeOne's .Config that a pawl manifest and an add-on's params can answer for.
type config struct {
	Name           string
	Versions       struct{ Kubernetes string }
	APIEndpoint    apiEndpoint
	CloudProvider  cloudProvider
	ClusterNetwork clusterNetwork
	Proxy          struct{ HTTP, HTTPS, NoProxy string }
}

type apiEndpoint struct {
	Port             int
	AlternativeNames []string
	host             string
}

// Host is a method so that it can fail.
func (e apiEndpoint) Host() (string, error) {
	if e.host == "" {
		return "", errors.New("the cloud has yet to choose the address: set endpoint.host")
	}
	return e.host, nil
}

type clusterNetwork struct {
	PodSubnet, PodSubnetIPv6         string
	ServiceSubnet, ServiceSubnetIPv6 string
	ServiceDomainName                string
	HasIPv4, HasIPv6                 bool
	NodeCIDRMaskSizeIPv4             int
	NodeCIDRMaskSizeIPv6             int
	CNI                              networkPlugin
}

func configOf(c *desired.Cluster, params map[string]string) config {
	network := clusterNetwork{ServiceDomainName: c.Network.DNSDomain(), CNI: networkPlugin{params}}
	network.NodeCIDRMaskSizeIPv4, network.NodeCIDRMaskSizeIPv6 = nodeMask(c, "ipv4", 24), nodeMask(c, "ipv6", 64)
	network.PodSubnet, network.PodSubnetIPv6 = byFamily(c.Network.Pods)
	network.ServiceSubnet, network.ServiceSubnetIPv6 = byFamily(c.Network.Services)
	network.HasIPv4, network.HasIPv6 = network.PodSubnet != "", network.PodSubnetIPv6 != ""

	cfg := config{Name: cmp.Or(params[NameParam], c.Name), APIEndpoint: apiEndpoint{c.Endpoint.Port, c.Endpoint.AlternativeNames, c.Endpoint.Host}, ClusterNetwork: network}
	cfg.CloudProvider.CloudProviderName = cmp.Or(params[ProviderParam], c.Cloud.Provider(), "none")
	cfg.Versions.Kubernetes = c.Kubernetes.String()
	if c.Proxy.HTTP+c.Proxy.HTTPS != "" {
		direct := []string{"127.0.0.1/8", "localhost", network.ServiceDomainName, c.Network.Pods, c.Network.Services}
		cfg.Proxy.HTTP, cfg.Proxy.HTTPS, cfg.Proxy.NoProxy = c.Proxy.HTTP, c.Proxy.HTTPS, strings.Join(append(direct, c.Proxy.NoProxy...), ",")
	}
	return cfg
}

func byFamily(ranges string) (v4, v6 string) {
	for text := range strings.SplitSeq(ranges, ",") {
		text = strings.TrimSpace(text)
		if strings.Contains(text, ":") {
			v6 = text
		} else {
			v4 = text
		}
	}
	return v4, v6
}
