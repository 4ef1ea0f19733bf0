package manifest

import (
	"errors"
	"path/filepath"
	"slices"

	"github.com/pawl/pawl/cmd/pawl/internal/exit"
	"github.com/pawl/pawl/cmd/pawl/internal/kubeone"
	"github.com/pawl/pawl/cmd/pawl/internal/source"
	"github.com/pawl/pawl/events/desired"
)

const maxLayers = 20

// readLayers parses each of the manifest's files.
func (l *Loader) readLayers() (layers desired.Layers, _ error) {
	names := l.Names()
	switch {
	case len(names) > maxLayers:
		return nil, exit.BadInput("-m is given %d times: the limit is %d", len(names), maxLayers)
	case slices.Contains(names, ""):
		return nil, exit.BadInput("one -m of several names no file")
	}
	for _, name := range names {
		text, err := source.Parse(name, l.Stdin, readToLimit)
		if err != nil {
			return nil, exit.BadInput("reading the manifest: %w", err)
		}
		root, err := desired.ParseYAML(text)
		if err != nil && len(names) > 1 {
			err = desired.Layers{{Name: name}}.Locate(err)
		}
		switch {
		case err != nil:
			return nil, l.invalid(err)
		case len(names) > 1 && root != nil && kubeone.IsManifest(root):
			return nil, exit.BadInput("%s is a KubeOne manifest, and only pawl's own can be laid over each other: pawl convert prints it as one", name)
		}
		dir, err := folderFrom(l.dir(), filepath.Dir(name))
		if err != nil {
			return nil, err
		}
		layers = append(layers, desired.Layer{Name: name, Dir: dir, Root: root})
	}
	return layers, nil
}

// folderFrom returns the way from one folder to another, or "" if they are the same.
func folderFrom(first, other string) (string, error) {
	first, errFirst := filepath.Abs(first)
	other, errOther := filepath.Abs(other)
	if err := errors.Join(errFirst, errOther); err != nil || first == other {
		return "", err
	}
	return filepath.Rel(first, other)
}

func decodeLayers(layers desired.Layers, in kubeone.Input) (result *kubeone.Result, _ error) {
	if len(layers) == 1 {
		return decode(layers[0].Root, in)
	}
	root, err := layers.Merge()
	if err == nil {
		result, err = decode(root, in)
	}
	if err != nil {
		return nil, layers.Locate(err)
	}
	result.Warnings, _ = errors.AsType[desired.Problems](layers.Locate(result.Warnings))
	return result, nil
}
