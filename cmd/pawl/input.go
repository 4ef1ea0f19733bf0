package main

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"

	"github.com/pawl/pawl/cmd/pawl/internal/kubeone"
	"github.com/pawl/pawl/events/desired"
)

const (
	defaultManifest = "pawl.yaml"
	kubeOneManifest = "kubeone.yaml"
	standardInput   = "-"
)

func (a *app) addInputFlags(flags *pflag.FlagSet) {
	flags.StringVarP(&a.manifest, "manifest", "m", "", "the manifest `file`, or - for standard input (default "+defaultManifest+", else "+kubeOneManifest+")")
	flags.StringVarP(&a.terraform, "tfjson", "t", "", "Terraform's output: a `file`, its folder, or - for standard input")
	flags.StringVarP(&a.credentials, "credentials", "c", "", "a YAML `file` of variables, which beat the environment's")
	a.overrides.addFlags(flags)
}

// manifestName is the manifest that was named, or a default one that is there, or empty.
func (a *app) manifestName() string {
	if a.manifest != "" {
		return a.manifest
	}
	for _, name := range []string{defaultManifest, kubeOneManifest} {
		if _, err := os.Stat(name); !errors.Is(err, fs.ErrNotExist) {
			return name
		}
	}
	return ""
}

func (a *app) hasManifest() bool { return a.manifestName() != "" }

// gather reads the manifest, Terraform's output and the credentials, and merges
// them with the flags. The result may yet be unfit to apply.
func (a *app) gather(ctx context.Context) (*kubeone.Result, error) {
	name := a.manifestName()
	switch piped := func(name string) bool { return name == standardInput }; {
	case name == "":
		return nil, badInput("there is no %s or %s here: name a manifest with -m", defaultManifest, kubeOneManifest)
	case piped(name) && piped(a.terraform), piped(a.credentials) && (piped(name) || piped(a.terraform)):
		return nil, badInput("only one of -m, -t and -c can be standard input")
	}
	in := kubeone.Input{Dir: filepath.Dir(name)}
	text, err := parseFile(a, name, readManifest)
	if err != nil {
		return nil, badInput("reading the manifest: %w", err)
	}
	if in.Terraform, err = a.readTerraform(ctx); err != nil {
		return nil, badInput("reading Terraform's output from %s:\n  %w", a.terraform, indented{err})
	}
	if a.credentials != "" {
		if in.Credentials, err = parseFile(a, a.credentials, kubeone.ReadCredentials); err != nil {
			return nil, badInput("reading the credentials from %s:\n  %w", a.credentials, indented{err})
		}
	}
	result, err := decode(text, in)
	if err != nil {
		return nil, a.invalid(err)
	}
	a.getenv = result.Getenv(in.Credentials, os.Getenv)
	return result, a.overrides.apply(result, a.getenv)
}

func (a *app) invalid(problems error) error {
	return badInput("%s is not a valid manifest:\n  %w", a.manifestName(), indented{problems})
}

// readManifest stops one byte past the limit, which is enough for Parse to refuse.
func readManifest(r io.Reader) ([]byte, error) {
	return io.ReadAll(io.LimitReader(r, desired.MaxSize+1))
}

func (a *app) readTerraform(ctx context.Context) (*kubeone.Terraform, error) {
	if a.terraform == "" {
		return nil, nil
	}
	if info, err := os.Stat(a.terraform); err == nil && info.IsDir() {
		return kubeone.RunTerraform(ctx, a.terraform)
	}
	return parseFile(a, a.terraform, kubeone.ReadTerraform)
}

func parseFile[T any](a *app, name string, parse func(io.Reader) (T, error)) (result T, _ error) {
	file, err := a.open(name)
	if err != nil {
		return result, err
	}
	defer file.Close()
	return parse(file)
}

// open opens a file, or for - standard input.
func (a *app) open(name string) (io.ReadCloser, error) {
	if name == standardInput {
		return io.NopCloser(a.in), nil
	}
	return os.Open(name)
}

// decode parses the manifest once, and then decodes or converts the tree as its apiVersion and kind say.
func decode(text []byte, in kubeone.Input) (*kubeone.Result, error) {
	root, err := desired.ParseYAML(text)
	if err != nil {
		return nil, err
	}
	in.Manifest = root
	switch {
	case root == nil || root.Kind != yaml.MappingNode: // Decode says what is wrong with it
	case kubeone.IsManifest(root):
		return kubeone.Convert(in)
	case in.Terraform != nil:
		return kubeone.AddTerraform(in)
	}
	cluster, err := desired.Decode(root)
	if err != nil {
		return nil, err
	}
	return &kubeone.Result{Cluster: cluster, Plain: cluster, Warnings: in.Credentials.NativeWarnings()}, nil
}
