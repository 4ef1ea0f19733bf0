package kubeone

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/pawl/pawl/events/desired"
)

// fixedOrigins maps paths in pawl/v1 to KubeOne's.
var fixedOrigins = map[string]string{
	"kubernetes":              "versions.kubernetes",
	"endpoint":                "apiEndpoint",
	"controlPlane":            "controlPlane.hosts",
	"workers":                 "staticWorkers.hosts",
	"cloud":                   "cloudProvider",
	"network":                 "clusterNetwork",
	"network.pods":            "clusterNetwork.podSubnet",
	"network.services":        "clusterNetwork.serviceSubnet",
	"network.domain":          "clusterNetwork.serviceDomainName",
	"kubeProxy":               "clusterNetwork.kubeProxy",
	"kubelet":                 "kubeletConfig",
	"kubeadm.imageRepository": "registryConfiguration.overwriteRegistry",
	"etcd.imageTag":           "assetConfiguration.etcd.imageTag",
	"encryption":              "features.encryptionProviders",
	"oidc":                    "features.openidConnect.config",
	"oidc.ca":                 "features.openidConnect.config.caFile",
	"oidc.requiredClaims":     "features.openidConnect.config.requiredClaim",
	"oidc.signingAlgorithms":  "features.openidConnect.config.signingAlgs",
	"audit.policy":            "features.staticAuditLog.config.policyFilePath",
	"audit.path":              "features.staticAuditLog.config.logPath",
	"audit.maxAge":            "features.staticAuditLog.config.logMaxAge",
	"audit.maxBackups":        "features.staticAuditLog.config.logMaxBackup",
	"audit.maxSize":           "features.staticAuditLog.config.logMaxSize",
}

// validate holds the converted manifest to pawl's own rules, and reports what
// breaks them in the terms of the input.
func (c *converter) validate() (*desired.Cluster, desired.Problems) {
	cluster, problems := desired.Validate(&c.out)
	if problems == nil {
		return cluster, nil
	}
	for i := range problems {
		switch p := &problems[i]; {
		case p.Path == "name" && c.out.Name == "":
			p.Message = "is missing: set it, or pass -t with Terraform output that has cluster_name"
		case p.Path == "kubernetes" && c.out.Kubernetes.IsZero():
			p.Message = "is missing: name an exact release, such as " + desired.NewestRelease().Version.String()
		case strings.HasSuffix(p.Path, "].group"):
			p.Message = "names a group, and a KubeOne manifest has none: run pawl convert without -t, and add groups to what it prints"
		case p.Path == "controlPlane" && len(c.out.ControlPlane) == 0:
			p.Message = "is missing: list the hosts, or pass -t with Terraform output that has kubeone_hosts"
		}
	}
	maps.Copy(c.origins, fixedOrigins)
	return &c.out, slices.DeleteFunc(c.traceAll(problems), func(p desired.Problem) bool {
		return slices.ContainsFunc(c.problems, func(told desired.Problem) bool { return told.Path == p.Path })
	})
}

// otherPattern matches a message's mention of another host, whose line is in generated text.
var otherPattern = regexp.MustCompile(`\S+ \(line \d+\)`)

func (c *converter) traceAll(problems desired.Problems) (traced desired.Problems) {
	for _, p := range problems {
		message := otherPattern.ReplaceAllStringFunc(p.Message, func(other string) string {
			return c.trace(commaList(other)[0])
		})
		traced = appendNew(traced, c.at(c.trace(p.Path), "%s", message))
	}
	return byLine(traced)
}

// trace returns the path in the input that a path in the result comes from.
func (c *converter) trace(path string) string {
	path = rebase(path, c.origins)
	return rebase(path, c.moved)
}

// rebase replaces the longest part of path that bases has.
func rebase(path string, bases map[string]string) string {
	base := path
	for base != "" && bases[base] == "" {
		base = parent(base)
	}
	return cmp.Or(bases[base], base) + path[len(base):]
}
