// Containerd-config reads a configuration with containerd's own loader, migrations and checks.
// It can start no runtime.
//
//	containerd-config dump FILE   prints the CRI plugins' part of what containerd config dump does
//	containerd-config cri FILE    checks it as those plugins do at their start, and prints what CRI's Status reports
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"os"
	"slices"

	srvconfig "github.com/containerd/containerd/v2/cmd/containerd/server/config"
	"github.com/containerd/containerd/v2/defaults"
	criconfig "github.com/containerd/containerd/v2/internal/cri/config"
	_ "github.com/containerd/containerd/v2/plugins/cri/images"
	_ "github.com/containerd/containerd/v2/plugins/cri/runtime"
	"github.com/containerd/containerd/v2/version"
	"github.com/containerd/plugin"
	"github.com/containerd/plugin/registry"
	"github.com/pelletier/go-toml/v2"
)

func main() {
	if err := run(context.Background(), os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "containerd:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) error {
	if len(args) != 2 || args[0] != "dump" && args[0] != "cri" {
		return errors.New("usage: containerd-config dump|cri FILE")
	}
	config, err := load(ctx, args[1])
	if err != nil {
		return err
	}
	if args[0] == "dump" {
		return toml.NewEncoder(os.Stdout).SetIndentTables(true).Encode(config)
	}
	if slices.Contains(config.DisabledPlugins, "io.containerd.grpc.v1.cri") {
		return errors.New("it is disabled")
	}
	runtime := config.Plugins["io.containerd.cri.v1.runtime"].(*criconfig.RuntimeConfig)
	if _, err := criconfig.ValidateRuntimeConfig(ctx, runtime); err != nil {
		return err
	}
	if _, err := criconfig.ValidateImageConfig(ctx, config.Plugins["io.containerd.cri.v1.images"].(*criconfig.ImageConfig)); err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(runtime)
}

func load(ctx context.Context, file string) (*srvconfig.Config, error) {
	config := &srvconfig.Config{
		Version: version.ConfigVersion, Root: defaults.DefaultRootDir, State: defaults.DefaultStateDir,
		Imports: []string{defaults.DefaultConfigIncludePattern}, Plugins: map[string]any{},
	}
	plugins := registry.Graph(func(*plugin.Registration) bool { return false })
	err := srvconfig.LoadConfigWithPlugins(ctx, file, func() iter.Seq[plugin.Registration] { return slices.Values(plugins) }, config)
	for _, p := range plugins {
		if err == nil && p.Config != nil {
			config.Plugins[p.URI()], err = config.Decode(ctx, p.URI(), p.Config)
		}
	}
	return config, err
}
