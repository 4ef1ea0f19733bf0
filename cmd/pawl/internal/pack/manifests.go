package pack

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/pawl/pawl/cmd/pawl/internal/source"
	"github.com/pawl/pawl/events/bundle"
	"github.com/pawl/pawl/events/desired"
)

const maxFiles = 1000

// manifests bundles the objects in an add-on's files.
func (p packer) manifests(a desired.Addon) (b bundle.Bundle, _ error) {
	paths, err := manifestFiles(p.locate(a.Path))
	if err != nil {
		return b, err
	}
	r, err := p.renderer(a.Params)
	if err != nil {
		return b, err
	}
	size := 0
	for _, path := range paths {
		written, err := readText(path)
		if err != nil {
			return b, err
		}
		text := written
		if !a.Verbatim {
			text, err = r.render(path, written)
			if err != nil {
				return b, err
			}
		}
		size += len(text)
		if size > bundle.MaxSize {
			return b, fmt.Errorf("its files are larger than %d MiB in all", bundle.MaxSize>>20)
		}
		objects, err := bundle.Objects(text)
		if err != nil {
			if !slices.Equal(text, written) {
				path += ", as rendered"
			}
			return b, fmt.Errorf("%s: %w", path, err)
		}
		secrets := r.secretsIn(text)
		if !a.Verbatim {
			secrets = append(secrets, r.derivedIn(objects, written, secrets)...)
		}
		b.Objects, b.Hidden = append(b.Objects, objects...), append(b.Hidden, secrets...)
	}
	b.Hidden = bundle.WorthHiding(b.Hidden)
	return b, r.data.InternalImages.err()
}

// manifestFiles returns the file at path, or a folder's manifests by name. Like
// kubectl and KubeOne, it does not look into the folders within.
func manifestFiles(path string) ([]string, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{path}, err
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, entry := range entries {
		if source.IsManifest(entry) {
			paths = append(paths, filepath.Join(path, entry.Name()))
		}
	}
	switch {
	case len(paths) == 0:
		return nil, fmt.Errorf("%s has no .yaml, .yml or .json file, and the folders within it are not read", path)
	case len(paths) > maxFiles:
		return nil, fmt.Errorf("%s has %d manifests: the limit is %d", path, len(paths), maxFiles)
	}
	return paths, nil
}
