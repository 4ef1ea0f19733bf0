// Package manifest loads the operator's manifest, with Terraform's output, the
// credentials and the flags merged in, and prepares it to be sent to a controller.
package manifest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"

	"github.com/pawl/pawl/cmd/pawl/internal/exit"
	"github.com/pawl/pawl/cmd/pawl/internal/kubeone"
	"github.com/pawl/pawl/cmd/pawl/internal/source"
	"github.com/pawl/pawl/events/desired"
)

// The files that are looked for, in this order, when no manifest is named.
const (
	DefaultFile = "pawl.yaml"
	kubeOneFile = "kubeone.yaml"
)

// A Loader reads the files that the command line names.
type Loader struct {
	// Files are the manifest, and those to lay over it.
	Files                  []string
	Terraform, Credentials string
	Stdin                  io.Reader

	overrides overrides
	// getenv is nil until the files have been read.
	getenv func(string) string
	// read is the manifest, once it has been.
	read *desired.Cluster
}

// AddFlags adds the flags that name the files and override their fields.
func (l *Loader) AddFlags(flags *pflag.FlagSet) {
	flags.StringArrayVarP(&l.Files, "manifest", "m", nil, "the manifest `file`, or - for standard input; each further one is laid over it (default "+DefaultFile+", else "+kubeOneFile+")")
	flags.StringVarP(&l.Terraform, "tfjson", "t", "", "Terraform's output: a `file`, its folder, or - for standard input")
	flags.StringVarP(&l.Credentials, "credentials", "c", "", "a YAML `file` of variables, which beat the environment's")
	l.overrides.addFlags(flags)
}

// Names returns the files that were named, or else a default one if that exists.
func (l *Loader) Names() []string {
	if l.named() {
		return l.Files
	}
	for _, name := range []string{DefaultFile, kubeOneFile} {
		if _, err := os.Stat(name); !errors.Is(err, fs.ErrNotExist) {
			return []string{name}
		}
	}
	return nil
}

func (l *Loader) named() bool { return len(l.Files) > 1 || cmp.Or(l.Files...) != "" }

// Name is what messages call the manifest.
func (l *Loader) Name() string { return strings.Join(l.Names(), " + ") }

// dir is the folder of the first file, from which the merged manifest's paths start.
func (l *Loader) dir() string { return filepath.Dir(l.Names()[0]) }

// Found reports whether there is a manifest to read.
func (l *Loader) Found() bool { return l.Name() != "" }

// Getenv reads the environment. Once the files have been read, the credentials
// and the manifest's inline secrets come before it.
func (l *Loader) Getenv(name string) string {
	if l.getenv == nil {
		return os.Getenv(name)
	}
	return l.getenv(name)
}

// History returns the place of the manifest's history and its cluster's name, if one has been read that has a history.
func (l *Loader) History() (to, cluster string) {
	if l.read == nil || l.read.History == nil {
		return "", ""
	}
	return l.read.History.To, l.read.Name
}

// Read reads and merges the files and the flags. The result may not be fit to apply.
func (l *Loader) Read(ctx context.Context) (*kubeone.Result, error) {
	if !l.Found() {
		return nil, exit.BadInput("there is no %s or %s here: name a manifest with -m", DefaultFile, kubeOneFile)
	}
	piped := slices.DeleteFunc(append([]string{l.Terraform, l.Credentials}, l.Names()...), func(file string) bool { return file != source.Stdin })
	if len(piped) > 1 {
		return nil, exit.BadInput("only one of -m, -t and -c can be standard input")
	}
	layers, err := l.readLayers()
	if err != nil {
		return nil, err
	}
	in := kubeone.Input{Dir: l.dir()}
	in.Terraform, err = l.readTerraform(ctx)
	if err != nil {
		return nil, exit.BadInput("reading Terraform's output from %s:\n  %w", l.Terraform, exit.Indent(err))
	}
	if l.Credentials != "" {
		in.Credentials, err = source.Parse(l.Credentials, l.Stdin, kubeone.ReadCredentials)
		if err != nil {
			return nil, exit.BadInput("reading the credentials from %s:\n  %w", l.Credentials, exit.Indent(err))
		}
	}
	result, err := decodeLayers(layers, in)
	if err != nil {
		return nil, l.invalid(err)
	}
	l.getenv, l.read = result.Getenv(in.Credentials, os.Getenv), result.Cluster
	return result, l.overrides.apply(result, l.getenv)
}

// decode decodes or converts a tree, as its apiVersion and kind say.
func decode(root *yaml.Node, in kubeone.Input) (*kubeone.Result, error) {
	in.Manifest = root
	switch {
	case root == nil || root.Kind != yaml.MappingNode: // Decode says what is wrong with it
	case kubeone.IsManifest(root):
		return kubeone.Convert(in)
	case in.Terraform != nil:
		return kubeone.AddTerraform(in)
	}
	cluster, err := desired.Decode(root, in.Open)
	if err != nil {
		return nil, err
	}
	return &kubeone.Result{Cluster: cluster, Plain: cluster, Warnings: in.Credentials.NativeWarnings()}, nil
}

// ClusterName returns the name in the manifest, or "" if there is none. The rest
// need not be valid, since a KubeOne manifest may leave much to Terraform.
func (l *Loader) ClusterName(ctx context.Context) (string, error) {
	if !l.Found() {
		return "", nil
	}
	result, err := l.Read(ctx)
	switch {
	case err != nil && !l.named():
		return "", fmt.Errorf("%w\nWith --cluster NAME, this command needs no manifest", err)
	case err != nil:
		return "", err
	case desired.ValidName(result.Cluster.Name):
		return result.Cluster.Name, nil
	case l.named():
		return "", l.invalid(result.Err())
	}
	return "", nil
}

func (l *Loader) invalid(problems error) error {
	return exit.BadInput("%s is not a valid manifest:\n  %w", l.Name(), exit.Indent(problems))
}

// readToLimit stops one byte past the limit, which is enough for the parser to refuse.
func readToLimit(r io.Reader) ([]byte, error) {
	return io.ReadAll(io.LimitReader(r, desired.MaxSize+1))
}

func (l *Loader) readTerraform(ctx context.Context) (*kubeone.Terraform, error) {
	if l.Terraform == "" {
		return nil, nil
	}
	if info, err := os.Stat(l.Terraform); err == nil && info.IsDir() {
		return kubeone.RunTerraform(ctx, l.Terraform)
	}
	return source.Parse(l.Terraform, l.Stdin, kubeone.ReadTerraform)
}
