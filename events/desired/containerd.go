package desired

import (
	"errors"
	"regexp"

	"github.com/pelletier/go-toml/v2"
)

// Containerd is the settings of the container runtime.
type Containerd struct {
	// MaxConcurrentDownloads is how many layers of one image are pulled at once.
	MaxConcurrentDownloads int `json:"maxConcurrentDownloads,omitempty" jsonschema:"minimum=1"`
	// SandboxImage replaces the pause image that kubeadm names.
	SandboxImage string `json:"sandboxImage,omitempty"`
	// DeviceOwnership gives a container's devices to the user and group of its security context.
	DeviceOwnership bool `json:"deviceOwnership,omitempty"`
	// Registries are mirrors and logins, by registry.
	Registries []Registry `json:"registries,omitempty"`
	// ExtraConfig is TOML tables in config version 2, added to the end of config.toml.
	ExtraConfig Text `json:"extraConfig,omitempty"`
	// Upgrade lets pawl upgrade a containerd that neither it nor KubeOne installed.
	Upgrade bool `json:"upgrade,omitempty"`
}

// ownTables are those of the config.toml that the executor writes.
const ownTables = `[plugins."io.containerd.grpc.v1.cri"]
[plugins."io.containerd.grpc.v1.cri".cni]
[plugins."io.containerd.grpc.v1.cri".registry]
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc.options]
`

// A key before the first header would land in the last of pawl's tables.
var headerFirstPattern = regexp.MustCompile(`^(\s|#.*\n)*\[`)

func (c Containerd) validate(r *report) {
	if c.MaxConcurrentDownloads < 0 {
		r.add("containerd.maxConcurrentDownloads", "must be 1 or more")
	}
	if c.SandboxImage != "" && (!imagePattern.MatchString(c.SandboxImage) || len(c.SandboxImage) > maxImage) {
		r.add("containerd.sandboxImage", "must name an image, in at most %d characters", maxImage)
	}
	if c.ExtraConfig != "" {
		checkExtraConfig(r, "containerd.extraConfig", string(c.ExtraConfig))
	}
}

// checkExtraConfig leaves out the library's messages, which may quote the text.
func checkExtraConfig(r *report, path, text string) {
	if !headerFirstPattern.MatchString(text) {
		r.add(path, "must start with a table header, such as [debug]")
		return
	}
	var config map[string]any
	if err := toml.Unmarshal([]byte(text), &config); err != nil {
		if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := syntax.Position()
			r.add(path, "is not valid TOML: see line %d of the text", line)
		} else {
			r.add(path, "is not valid TOML: look for a repeated key or table")
		}
		return
	}
	if toml.Unmarshal([]byte(ownTables+text), new(map[string]any)) != nil {
		r.add(path, "redefines a table that pawl writes: the CRI plugin's own, or its cni, registry, runc or runc.options")
		return
	}
	registry := config
	for _, key := range []string{"plugins", "io.containerd.grpc.v1.cri", "registry"} {
		registry, _ = registry[key].(map[string]any)
	}
	if registry["mirrors"] != nil {
		r.add(path, "containerd refuses registry.mirrors beside the config_path that pawl sets: use containerd.registries")
	}
	if registry["configs"] != nil || registry["auths"] != nil {
		r.add(path, "registry.configs and registry.auths hold logins, and manifests are logged: use containerd.registries")
	}
}
