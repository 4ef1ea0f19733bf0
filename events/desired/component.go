package desired

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Component is the settings of one program of the control plane.
type Component struct {
	// ExtraArgs are its flags, named without the dashes.
	ExtraArgs map[string]string `json:"extraArgs,omitempty" decode:"flags"`
	// ExtraVolumes are mounted in its pod.
	ExtraVolumes []Volume `json:"extraVolumes,omitempty" jsonschema:"maxItems=20"`
}

// Etcd is the settings of etcd.
type Etcd struct {
	// ExtraArgs are its flags, named without the dashes.
	ExtraArgs map[string]string `json:"extraArgs,omitempty" decode:"flags"`
	// ImageTag pins its image, such as 3.5.26-0. By default it follows Kubernetes.
	ImageTag string `json:"imageTag,omitempty"`
}

// The flags that pawl derives or depends on, each with what to do instead.
var (
	kubernetesFlags = map[string]string{
		"advertise-address":        "set each host's privateAddress instead",
		"cluster-cidr":             "set network.pods instead",
		"etcd-servers":             leaveOut,
		"secure-port":              "leave it out; a load balancer's port is endpoint.port",
		"service-cluster-ip-range": "set network.services instead",
	}
	etcdFlags = map[string]string{
		"advertise-client-urls": "set each host's privateAddress instead",
		"config-file":           "leave it out, since etcd would ignore every other flag",
		"data-dir":              leaveOut,
		"force-new-cluster":     leaveOut,
		"initial-*":             leaveOut,
		"listen-client-urls":    "set each host's privateAddress instead",
		"listen-peer-urls":      "set each host's privateAddress instead",
		"name":                  "set each host's name instead",
	}
)

const leaveOut = "leave it out"

var (
	flagPattern     = regexp.MustCompile(`^[a-z][a-z0-9-]*$`)
	secretPattern   = regexp.MustCompile(`(^|-)(password|secret|token)$`)
	loginPattern    = regexp.MustCompile(`://[^/\s,]*@`)
	imageTagPattern = regexp.MustCompile(`^\w[\w.-]{0,127}$`)
)

func (c *Cluster) checkComponents(r *report) {
	c.APIServer.validate(r, "apiServer", "0.0.0.0", "::")
	c.ControllerManager.validate(r, "controllerManager", "0.0.0.0", "::", "127.0.0.1")
	c.Scheduler.validate(r, "scheduler", "0.0.0.0", "::", "127.0.0.1")
	checkFlags(r, "etcd.extraArgs", c.Etcd.ExtraArgs, etcdFlags)
	if tag := c.Etcd.ImageTag; tag != "" && !imageTagPattern.MatchString(tag) {
		r.add("etcd.imageTag", "must be an image's tag alone, such as 3.5.26-0")
	}
}

func (c Component) validate(r *report, path string, bindAddresses ...string) {
	checkFlags(r, path+".extraArgs", c.ExtraArgs, kubernetesFlags)
	checkVolumes(r, path+".extraVolumes", c.ExtraVolumes)
	if address, set := c.ExtraArgs["bind-address"]; set && !slices.Contains(bindAddresses, address) {
		r.add(path+".extraArgs.bind-address", "must be one of %q, since every control plane gets the same flags", bindAddresses)
	}
}

func checkFlags(r *report, section string, flags, reserved map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(flags)) {
		path := child(section, name)
		family, _, _ := strings.Cut(name, "-")
		switch advice := cmp.Or(reserved[name], reserved[family+"-*"]); {
		case !flagPattern.MatchString(name): // it may be name=value, so it is not shown
			r.addAt(r.lines[path], section, "a key must be a flag's name alone, spelt like audit-log-maxage")
		case advice != "":
			r.add(path, "is pawl's to decide: %s", advice)
		case secretPattern.MatchString(name) && name != "auth-token", // etcd's names a kind of token
			loginPattern.MatchString(flags[name]):
			r.add(path, "holds a secret, and manifests are logged")
		}
	}
}

func flagName(key string) string { return strings.TrimPrefix(key, "--") }
