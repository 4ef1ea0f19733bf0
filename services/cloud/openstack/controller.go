package openstack

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/cloud/internal/ccm"
)

// The manager has a release for each minor version of Kubernetes.
const controllerImage = "registry.k8s.io/provider-os/openstack-cloud-controller-manager:v%d.%d.0"

// escape escapes a quoted value in the manager's configuration, which has git's format.
var escape = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\t", `\t`)

func (p *project) Controller(ctx context.Context, manifest desired.Cluster) (ccm.Manager, error) {
	s, err := p.login(ctx)
	if err != nil {
		return ccm.Manager{}, err
	}
	a, files := p.account, map[string]string{}
	file := func(name, text string) string {
		if text == "" {
			return ""
		}
		files[name] = text
		return path.Join(ccm.Dir, name)
	}
	config := []byte("[Global]\n")
	for _, setting := range [][2]string{
		{"auth-url", a.Auth.URL},
		{"user-id", a.Auth.UserID},
		{"username", a.Auth.User},
		{"password", a.Auth.Password},
		{"application-credential-id", a.Auth.CredentialID},
		{"application-credential-name", a.Auth.Credential},
		{"application-credential-secret", a.Auth.CredentialSecret},
		{"tenant-id", a.Auth.ProjectID},
		{"tenant-name", a.Auth.Project},
		{"user-domain-id", a.Auth.UserDomainID},
		{"user-domain-name", a.Auth.UserDomain},
		{"tenant-domain-id", a.Auth.ProjectDomainID},
		{"tenant-domain-name", a.Auth.ProjectDomain},
		{"region", a.Region},
		{"os-endpoint-type", string(a.availability())},
		{"tls-insecure", strconv.FormatBool(a.insecure())},
		{"ca-file", file("ca.crt", a.CA)},
		{"cert-file", file("client.crt", a.Cert)},
		{"key-file", file("client.key", cmp.Or(a.Key, a.Cert))},
	} {
		if key, value := setting[0], setting[1]; value != "" {
			config = fmt.Appendf(config, "%s = \"%s\"\n", key, escape.Replace(value))
		}
	}
	// The manager exits if it is to make load balancers and finds no Octavia.
	config = fmt.Appendf(config, "[LoadBalancer]\nenabled = %t\n", s.hasOctavia)
	if external := p.settings.ExternalNetwork; external != "" {
		network, err := s.findNetwork(ctx, external)
		if err != nil {
			return ccm.Manager{}, err
		}
		config = fmt.Appendf(config, "floating-network-id = \"%s\"\n", escape.Replace(network.ID))
	}
	if provider := p.settings.BalancerProvider; provider != "" {
		config = fmt.Appendf(config, "lb-provider = %s\nlb-method = %s\n", provider, methodOf(provider))
	}
	return ccm.Manager{
		Name:    "openstack-cloud-controller-manager",
		Image:   fmt.Sprintf(controllerImage, manifest.Kubernetes.Major, manifest.Kubernetes.Minor),
		Command: []string{"/bin/openstack-cloud-controller-manager"},
		Args: []string{
			"--cloud-provider=openstack", "--cloud-config=" + file("cloud.conf", string(config)),
			// It finds the load balancers of Services by this, so two clusters must not share it.
			"--cluster-name=" + p.controllerCluster(),
		},
		Files: files,
		Reads: []string{"endpoints", "secrets"},
	}, nil
}

func (p *project) controllerCluster() string {
	return strings.TrimSuffix(p.owner.Cluster+"-"+p.owner.ID, "-")
}
