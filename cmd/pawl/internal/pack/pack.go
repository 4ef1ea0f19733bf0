// Package pack reads what a manifest's add-ons name on the operator's machine,
// and makes of each a bundle that a service can apply.
package pack

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pawl/pawl/cmd/pawl/internal/source"
	"github.com/pawl/pawl/events/bundle"
	"github.com/pawl/pawl/events/desired"
)

// Options says where to look.
type Options struct {
	// Dir is the manifest's folder, to which its paths are relative.
	Dir string
	// Getenv reads the operator's variables, with any credentials file over them.
	Getenv func(string) string
	// CacheDir, if set, keeps the charts that were downloaded.
	CacheDir string
	// Offline makes no connection: an add-on whose chart is remote is left unpacked.
	// It also needs no secret, and puts a stand-in in the place of each that is not set.
	Offline bool
}

// Addons rewrites each of c's add-ons to name its bundle by digest, and returns
// the bundles, which are to be uploaded before c is sent. Its error has a
// line for each add-on that is at fault, and then c is unchanged.
func Addons(ctx context.Context, c *desired.Cluster, opts Options) ([][]byte, error) {
	if opts.Getenv == nil {
		opts.Getenv = func(string) string { return "" }
	}
	var (
		p      = packer{opts, c}
		addons = slices.Clone(c.Addons)
		files  [][]byte
		faults []error
	)
	for i, a := range addons {
		switch file, fingerprint, err := p.pack(ctx, a); {
		case errors.Is(err, errOffline):
		case err != nil:
			faults = append(faults, fmt.Errorf("add-on %s: %w", a.Name, err))
		case file != nil:
			addons[i], files = packed(a, file), append(files, file)
			addons[i].Fingerprint = fingerprint
		}
	}
	if faults != nil {
		return nil, errors.Join(faults...)
	}
	c.Addons = addons
	return files, nil
}

// Unread returns c with a digest in place of each add-on's files and values, for
// a command that applies none. It is the one in force, so that the log shows no
// change, or else one that names no bundle.
func Unread(c *desired.Cluster, inForce []desired.Addon) *desired.Cluster {
	unread := *c
	unread.Addons = slices.Clone(c.Addons)
	for i, a := range unread.Addons {
		if a.Packed() {
			continue
		}
		unread.Addons[i] = packed(a, nil)
		if at := slices.IndexFunc(inForce, func(b desired.Addon) bool { return b.Name == a.Name && b.Digest != "" }); at >= 0 {
			unread.Addons[i].Digest, unread.Addons[i].Fingerprint = inForce[at].Digest, inForce[at].Fingerprint
		}
	}
	return &unread
}

type packer struct {
	Options
	cluster *desired.Cluster
}

// pack returns an add-on's bundle, or nil if it needs none, and a release's fingerprint.
func (p packer) pack(ctx context.Context, a desired.Addon) (file []byte, fingerprint string, err error) {
	var b bundle.Bundle
	switch {
	case a.Packed():
		return nil, "", nil
	case a.Helm != nil:
		b, fingerprint, err = p.release(ctx, *a.Helm)
	default:
		b, err = p.manifests(a)
	}
	if err == nil {
		file, err = b.Encode()
	}
	return file, fingerprint, err
}

// packed returns an add-on with only what may be logged, and the digest of its bundle.
func packed(a desired.Addon, file []byte) desired.Addon {
	rest := desired.Addon{Name: a.Name, Digest: fmt.Sprintf("%x", sha256.Sum256(file)), Timeout: a.Timeout, NoWait: a.NoWait}
	if a.Helm != nil {
		rest.Helm = &desired.Release{Release: a.Helm.Release, Namespace: cmp.Or(a.Helm.Namespace, "default")}
	}
	return rest
}

// locate returns where a path from the manifest leads.
func (p packer) locate(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(p.Getenv("HOME"), rest)
	}
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(p.Dir, path)
}

// readText returns a file as UTF-8, with plain line feeds.
func readText(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := source.ReadText(file, bundle.MaxSize)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), nil
}
