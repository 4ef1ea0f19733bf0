package manifest

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/pawl/pawl/cmd/pawl/internal/exit"
	"github.com/pawl/pawl/cmd/pawl/internal/kubeone"
	"github.com/pawl/pawl/events/desired"
)

// An override is a field that a KubeOne manifest has no place for, so that it
// can also come from a flag or a variable.
type override struct {
	flag, usage string
	// path is where the field is in a manifest.
	path string
	set  func(c *desired.Cluster, value string) error
}

var overridable = []override{
	{"mirror-binaries", "the `URL` of a server laid out like dl.k8s.io", "mirrors.binaries",
		func(c *desired.Cluster, url string) error { c.Mirrors.Binaries = url; return nil }},
	{"mirror-runtime", "the `URL` of a server laid out like github.com, for containerd", "mirrors.runtime",
		func(c *desired.Cluster, url string) error { c.Mirrors.Runtime = url; return nil }},
	{"mirror-images", "the `URL` of a mirror of every image registry", "mirrors.images",
		func(c *desired.Cluster, url string) error { c.Mirrors.Images = url; return nil }},
	{"ignore-preflight-errors", "further preflight `checks` that may fail", "kubeadm.ignorePreflightErrors", ignoreChecks},
	{"cloud-controller", "the `kind` of cloud controller: none, install or existing", "cloud",
		func(c *desired.Cluster, kind string) error {
			c.Cloud.Controller = desired.CloudController(kind)
			return nil
		}},
	{"endpoint-single-host", "`true` to let one of several control planes be a new cluster's endpoint", "endpoint.singleHost",
		func(c *desired.Cluster, value string) error { return setBool(&c.Endpoint.SingleHost, value) }},
	{"network-policy", "`true` or false: whether pawl enforces NetworkPolicy beside flannel", "network.policy",
		func(c *desired.Cluster, value string) error {
			c.Network.Policy = new(bool)
			return setBool(c.Network.Policy, value)
		}},
	{"network-backend", "flannel's `backend`: vxlan or wireguard", "network.backend",
		func(c *desired.Cluster, backend string) error {
			c.Network.Backend = desired.Backend(strings.ToLower(backend))
			return nil
		}},
}

func (o override) variable() string {
	return "PAWL_" + strings.ToUpper(strings.ReplaceAll(o.flag, "-", "_"))
}

func setBool(field *bool, value string) (err error) {
	*field, err = strconv.ParseBool(strings.ToLower(value))
	if err != nil {
		return errors.New("must be true or false")
	}
	return nil
}

func ignoreChecks(c *desired.Cluster, list string) error {
	for _, check := range strings.Fields(strings.ReplaceAll(list, ",", " ")) {
		if strings.EqualFold(check, "all") {
			c.Kubeadm.IgnorePreflightErrors = nil // kubeadm takes it only on its own
		}
		if !c.Kubeadm.Ignores(check) {
			c.Kubeadm.IgnorePreflightErrors = append(c.Kubeadm.IgnorePreflightErrors, check)
		}
	}
	return nil
}

// overrides holds the values that were typed for each flag.
type overrides map[string][]string

func (typed *overrides) addFlags(flags *pflag.FlagSet) {
	*typed = overrides{}
	for _, o := range overridable {
		flags.Func(o.flag, o.usage+" (or "+o.variable()+")", func(value string) error {
			(*typed)[o.flag] = append((*typed)[o.flag], value)
			return nil
		})
	}
}

// apply writes the flags, or else the variables, into a result.
func (typed overrides) apply(r *kubeone.Result, getenv func(string) string) error {
	for _, o := range overridable {
		source, values := "--"+o.flag, typed[o.flag]
		// A pipeline's variables are for all its clusters, and a managed one has none of these fields.
		value := getenv(o.variable())
		if len(values) == 0 && value != "" && !r.Cluster.Cloud.Managed() {
			source, values = o.variable(), []string{value}
		}
		if len(values) == 0 {
			continue
		}
		for _, value := range values {
			value = strings.TrimSpace(value)
			if err := cmp.Or(o.set(r.Cluster, value), o.set(r.Plain, value)); err != nil {
				return exit.BadInput("%s: %w", source, err)
			}
		}
		valid, problems := desired.Validate(r.Cluster)
		at := slices.IndexFunc(problems, func(p desired.Problem) bool { return r.Err() == nil || strings.HasPrefix(p.Path, o.path) })
		switch {
		case problems == nil:
			r.Cluster = valid
		case at >= 0:
			return exit.BadInput("%s: %s: %s", source, problems[at].Path, problems[at].Message)
		}
	}
	return nil
}
