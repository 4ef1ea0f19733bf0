package manifest

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/pawl/pawl/cmd/pawl/internal/exit"
	"github.com/pawl/pawl/cmd/pawl/internal/pack"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/events/stream"
)

// Pack reads the add-ons, so that the text names their contents.
func (m *Manifest) Pack(ctx context.Context) error {
	if cache, err := os.UserCacheDir(); err == nil {
		m.packOptions.CacheDir = filepath.Join(cache, "pawl", "charts")
	}
	packed := *m.Cluster
	bundles, err := pack.Addons(ctx, &packed, m.packOptions)
	if err != nil {
		return exit.BadInput("the add-ons cannot be read:\n  %w", exit.Indent(err))
	}
	m.bundles, m.packed = bundles, true
	return m.setText(&packed)
}

// CheckAddons is [Manifest.Pack] without any connection, so it skips remote charts.
func (m *Manifest) CheckAddons(ctx context.Context) error {
	m.packOptions.Offline = true
	return m.Pack(ctx)
}

// HasUnreadAddons reports whether there are add-ons that were not packed.
func (m *Manifest) HasUnreadAddons() bool { return !m.packed && len(m.Addons) > 0 }

// KeepAddons gives unread add-ons the digests that are in force, so that the log shows no change.
func (m *Manifest) KeepAddons(inForce []desired.Addon) error {
	return m.SetField("addons", pack.Unread(m.Cluster, inForce).Addons)
}

// Upload stores the add-ons for a run. A plan needs only their digests.
func (m *Manifest) Upload(ctx context.Context, client *stream.Client) error {
	for _, bundle := range m.bundles {
		if _, err := client.Upload(ctx, m.Name, bundle); err != nil {
			return fmt.Errorf("uploading the add-ons: %w", err)
		}
	}
	return nil
}
