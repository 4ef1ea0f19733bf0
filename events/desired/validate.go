package desired

import (
	"maps"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"
)

const (
	maxControlPlanes = 9
	maxNodeName      = 63 // it is also the value of the label kubernetes.io/hostname
)

// validate checks a defaulted cluster as a whole. Messages quote only what has
// parsed as a version, an IP address or a range: any other text may be a secret
// in the wrong place.
func (c *Cluster) validate(r *report) {
	if c.Kind != kind {
		r.add("kind", "must be %s", kind)
	}
	checkDNSLabel(r, "name", c.Name)
	switch v, oldestMinor := c.Kubernetes, oldestRelease().Version.Minor; {
	case v.IsZero():
		r.add("kubernetes", "is required: name an exact release, such as %s", NewestRelease().Version)
	case v.Major != 1 || v.Minor < oldestMinor:
		r.add("kubernetes", "%s is not supported: pawl needs 1.%d or a later 1.x", v, oldestMinor)
	}
	checkLabels(r, "labels", c.Labels)
	c.History.validate(r)
	c.checkCloud(r)
	c.Rollout.validate(r)
	c.checkReferences(r)
	if c.Cloud.Managed() {
		c.checkManaged(r)
		return
	}
	c.SSH.validate(r, "ssh")
	if c.SSH.HostKey != "" {
		r.add("ssh.hostKey", "each host has its own key: set it under that host's ssh")
	}
	c.checkHosts(r)
	c.checkPools(r)
	c.checkMachineDeployments(r)
	c.checkGroups(r)
	c.check(r, "")
	c.checkEndpoint(r)
	c.checkVirtual(r)
	c.checkNetwork(r)
	checkURL(r, "mirrors.binaries", c.Mirrors.Binaries)
	checkURL(r, "mirrors.runtime", c.Mirrors.Runtime)
	checkURL(r, "mirrors.images", c.Mirrors.Images)
	c.Upgrade.validate(r)
	c.Remediation.validate(r)
	c.Backup.validate(r)
	c.checkComponents(r)
	c.checkReliance(r)
	c.Containerd.validate(r)
	c.checkRegistries(r)
	c.checkSecurity(r)
	c.Access.validate(r)
	c.Proxy.validate(r, c.size())
	checkStaticPods(c.strictly(r), c.StaticPods)
	c.checkPassedThrough(r)
	c.Kubeadm.validate(r)
	c.Kubeadm.checkPatches(r)
	c.checkAddons(r)
}

func (c *Cluster) checkHosts(r *report) {
	switch n := c.planes(); {
	case n == 0:
		r.add("controlPlane", "needs at least one host")
	case n > maxControlPlanes:
		r.add("controlPlane", "has %d hosts: the limit is %d, since each is an etcd member", n, maxControlPlanes)
	}
	owners := map[[2]string]string{}
	unique := func(path, key, value string) {
		if first, taken := owners[[2]string{key, value}]; taken {
			r.add(child(path, key), "%s (line %d) has the same %s", first, r.lines[first], key)
		} else if value != "" {
			owners[[2]string{key, value}] = path
		}
	}
	for path, h := range c.eachHost {
		if r.full() {
			return
		}
		h.validate(r, path)
		if h.Address != "" {
			unique(path, "address", c.identity(*h))
		}
		unique(path, "privateAddress", h.PrivateAddress)
		unique(path, "secondAddress", h.SecondAddress)
		unique(path, "name", h.Name)
		c.checkSecondAddress(r, path+".secondAddress", h.SecondAddress)
		unique(path, "server", h.Server)
		if strict := path + ".ssh.strictHostKeys"; c.SSH.StrictHostKeys && !h.SSH.StrictHostKeys && r.lines[strict] > 0 {
			r.add(strict, "a host cannot relax the cluster's strictHostKeys: pin its hostKey instead")
		}
	}
}

func (h Host) validate(r *report, path string) {
	checkSSHAddress(r, path+".address", h.Address)
	ip, ok := parseIP(h.PrivateAddress)
	isHostIP := ok && !ip.IsUnspecified() && !ip.IsMulticast()
	if h.PrivateAddress != "" && !isHostIP {
		r.add(path+".privateAddress", "must be one IP address of the host")
	}
	if h.Name != "" && (len(h.Name) > maxNodeName || !isDNSName(h.Name)) {
		r.add(path+".name", "must be a DNS name of at most %d letters, digits, dashes and dots", maxNodeName)
	}
	checkLabels(r, path+".labels", h.Labels)
	for _, key := range slices.Sorted(maps.Keys(h.Annotations)) {
		if !isLabelKey(strings.ToLower(key)) || strings.HasPrefix(key, "pawl/") {
			r.add(child(path+".annotations", key), "the key must be spelt like a label's, and not start with pawl/")
		}
	}
	checkTaints(r, path+".taints", h.Taints)
	h.SSH.validate(r, path+".ssh")
}

func (c *Cluster) checkEndpoint(r *report) {
	e, own := c.Endpoint, c.endpointIsControlPlane()
	switch {
	case e.Host == "" || isAddress(e.Host):
	case own && isAlias(e.Host):
		r.add("endpoint.host", "is a control plane's SSH alias%s, which means nothing to other nodes: set endpoint.host, or the first control plane's privateAddress", r.ifDefault("endpoint.host"))
	case !own: // else it is the host's mistake, already told
		r.add("endpoint.host", "must be an IP address or a DNS name, with no scheme or port")
	}
	checkPort(r, "endpoint.port", e.Port)
	if own && e.Port != apiServerPort {
		r.add("endpoint.port", "must be %d, where the API server listens, since endpoint.host is a control plane's own address%s", apiServerPort, r.ifDefault("endpoint.host"))
	}
	for i, name := range e.AlternativeNames {
		if domain, wild := strings.CutPrefix(name, "*."); !isAddress(domain) || wild && !isDNSName(domain) {
			r.add(index("endpoint.alternativeNames", i), "must be an IP address or a DNS name")
		}
	}
}

var checkNamePattern = regexp.MustCompile(`^[A-Za-z][\w.-]*$`)

func (k Kubeadm) validate(r *report) {
	for i, name := range k.IgnorePreflightErrors {
		switch path := index("kubeadm.ignorePreflightErrors", i); {
		case !checkNamePattern.MatchString(name):
			r.add(path, "must name one check, such as NumCPU")
		case strings.EqualFold(name, "all") && len(k.IgnorePreflightErrors) > 1:
			r.add(path, "kubeadm takes all only on its own")
		}
	}
}

func checkURL(r *report, path, text string) {
	u, err := url.Parse(text)
	isHTTP := err == nil && (u.Scheme == "http" || u.Scheme == "https")
	switch {
	case text == "":
	case strings.ContainsAny(text, "@?#"):
		r.add(path, "must hold no user, password, query or fragment: manifests are logged")
	case !isHTTP || !isAlias(normalAddress(u.Hostname())):
		r.add(path, "must be a URL that starts with https:// or http://")
	case u.Port() != "":
		if port, err := strconv.ParseUint(u.Port(), 10, 16); err != nil || port == 0 {
			r.add(path, "must have a port from 1 to 65535")
		}
	}
}

func checkLabels(r *report, path string, labels map[string]string) {
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		checkLabel(r, child(path, key), key, child(path, key), labels[key])
	}
}

func checkLabel(r *report, keyPath, key, valuePath, value string) {
	const form = "at most 63 ASCII letters, digits, dashes, dots and underscores, with a letter or digit at each end"
	if !isLabelKey(key) {
		r.add(keyPath, "the key must be %s, after an optional prefix such as example.com/", form)
	}
	if len(content.IsLabelValue(value)) > 0 {
		r.add(valuePath, "the value must be %s", form)
	}
}

const dnsLabelForm = "at most 63 characters of a-z, 0-9 and dashes, with no dash at either end"

func checkDNSLabel(r *report, path, name string) {
	switch {
	case name == "":
		r.add(path, "is required")
	case !isDNSLabel(name):
		r.add(path, "must be %s", dnsLabelForm)
	}
}

func checkDuration(r *report, path string, d, most Duration) {
	switch {
	case d < 0:
		r.add(path, "must not be negative")
	case d > most:
		r.add(path, "must be at most %s", most)
	}
}

func checkPort(r *report, path string, port int) {
	if port < 0 || port > 65535 {
		r.add(path, "must be a port from 1 to 65535")
	}
}

func checkSSHAddress(r *report, path, address string) {
	switch {
	case address == "":
		r.add(path, "is required")
	case isAlias(address):
	case strings.ContainsAny(address, "@:"):
		r.add(path, "must be an IP address or a host name alone: the user and the port have keys of their own")
	default:
		r.add(path, "must be an IP address or a host name")
	}
}

// parseIP refuses a zone, which means something on one machine only.
func parseIP(s string) (netip.Addr, bool) {
	ip, err := netip.ParseAddr(s)
	return ip, err == nil && ip.Zone() == ""
}

func isLabelKey(s string) bool { return len(content.IsLabelKey(s)) == 0 }

// ValidName reports whether a cluster can have this name.
func ValidName(name string) bool { return isDNSLabel(name) }

func isDNSLabel(s string) bool { return len(content.IsDNS1123Label(s)) == 0 }

func isDNSName(s string) bool { return len(content.IsDNS1123Subdomain(s)) == 0 }

// isAddress reports whether it is given an IP address or a DNS name. Digits and dots alone are a
// mistyped address, not a name.
func isAddress(s string) bool {
	_, ok := parseIP(s)
	return ok || isDNSName(s) && strings.Trim(s, "0123456789.") != ""
}

// isAlias is [isAddress] that also accepts the underscores that a name in ~/.ssh/config may have.
func isAlias(s string) bool { return isAddress(strings.ReplaceAll(s, "_", "x")) }
