package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/pawl/pawl/cmd/pawl/internal/pack"
	"github.com/pawl/pawl/events/stream"
)

func (a *app) packOptions() pack.Options {
	opts := pack.Options{Dir: filepath.Dir(a.manifestName()), Getenv: a.getenv}
	if cache, err := os.UserCacheDir(); err == nil {
		opts.CacheDir = filepath.Join(cache, "pawl", "charts")
	}
	return opts
}

// pack reads the manifest's add-ons, so that what is sent names their contents.
func (m *manifest) pack(ctx context.Context, opts pack.Options) (err error) {
	packed := *m.Cluster
	if m.bundles, err = pack.Addons(ctx, &packed, opts); err != nil {
		return badInput("the add-ons cannot be read:\n  %w", indented{err})
	}
	m.packed = true
	return m.send(&packed)
}

// keepAddons has add-ons that were not packed go by their digests in the manifest in force.
func (m *manifest) keepAddons(ctx context.Context, client *stream.Client) error {
	if m.packed || len(m.Addons) == 0 {
		return nil
	}
	state, _, err := replay(ctx, client, m.Name)
	if err != nil {
		return err
	}
	return m.sendField("addons", pack.Unread(m.Cluster, state.InForce().Addons).Addons)
}

// upload stores the add-ons for a run. A plan needs only their digests.
func (m *manifest) upload(ctx context.Context, client *stream.Client) error {
	for _, bundle := range m.bundles {
		if _, err := client.Upload(ctx, m.Name, bundle); err != nil {
			return fmt.Errorf("uploading the add-ons: %w", err)
		}
	}
	return nil
}
