package containerd

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

const criPlugin = "io.containerd.grpc.v1.cri"

// errNoCRI marks a configuration under which containerd runs without CRI.
var errNoCRI = errors.New("failed to load plugin " + criPlugin)

type config struct {
	Version         int                  `toml:"version"`
	DisabledPlugins []string             `toml:"disabled_plugins"`
	Plugins         map[string]criConfig `toml:"plugins"`
}

// criConfig is read from TOML and reported by Status as JSON, under the names
// that containerd 1.6 uses for each.
type criConfig struct {
	Containerd struct {
		DefaultRuntimeName string                   `toml:"default_runtime_name" json:"defaultRuntimeName"`
		Runtimes           map[string]runtimeConfig `toml:"runtimes" json:"runtimes"`
	} `toml:"containerd" json:"containerd"`
	CNI struct {
		BinDir string `toml:"bin_dir" json:"binDir"`
	} `toml:"cni" json:"cni"`
	Registry struct {
		ConfigPath string              `toml:"config_path" json:"configPath"`
		Mirrors    map[string]struct{} `toml:"mirrors" json:"mirrors"`
	} `toml:"registry" json:"registry"`
	SandboxImage string `toml:"sandbox_image" json:"sandboxImage"`
}

type runtimeConfig struct {
	Type    string `toml:"runtime_type" json:"runtimeType"`
	Options struct {
		SystemdCgroup bool
	} `toml:"options" json:"options"`
}

func parseConfig(text []byte) (criConfig, error) {
	var file config
	if err := toml.Unmarshal(text, &file); err != nil {
		return criConfig{}, err
	}
	plugin := criPlugin
	if file.Version < 2 {
		plugin = "cri"
	} else {
		names := slices.Clone(file.DisabledPlugins)
		for name := range file.Plugins {
			names = append(names, name)
		}
		for _, name := range names {
			if !strings.HasPrefix(name, "io.containerd.") {
				return criConfig{}, fmt.Errorf("invalid plugin URI %q, expect io.containerd.x.vx", name)
			}
		}
	}

	c := file.Plugins[plugin]
	c.SandboxImage = cmp.Or(c.SandboxImage, "pause:3.6")
	c.CNI.BinDir = cmp.Or(c.CNI.BinDir, "/opt/cni/bin")
	c.Containerd.DefaultRuntimeName = cmp.Or(c.Containerd.DefaultRuntimeName, "runc")
	if c.Containerd.Runtimes == nil {
		c.Containerd.Runtimes = map[string]runtimeConfig{"runc": {Type: "io.containerd.runc.v2"}}
	}
	switch name := c.Containerd.DefaultRuntimeName; {
	case slices.Contains(file.DisabledPlugins, plugin):
		return c, fmt.Errorf("%w: it is disabled", errNoCRI)
	case c.Containerd.Runtimes[name].Type == "":
		return c, fmt.Errorf("%w: runtime %q has no runtime_type", errNoCRI, name)
	case c.Registry.ConfigPath != "" && len(c.Registry.Mirrors) > 0:
		return c, fmt.Errorf("%w: mirrors cannot be set when config_path is provided", errNoCRI)
	}
	return c, nil
}
