package manifest

import (
	"context"
	"fmt"

	"github.com/pawl/pawl/cmd/pawl/internal/exit"
	"github.com/pawl/pawl/cmd/pawl/internal/pack"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/events/stream"
)

// Pack reads the add-ons, so that the text names their contents.
func (m *Manifest) Pack(ctx context.Context) error {
	packed := *m.Cluster
	bundles, err := pack.Addons(ctx, &packed, m.packOptions)
	if err != nil {
		return exit.BadInput("the add-ons cannot be read:\n  %w", exit.Indent(err))
	}
	m.bundles, m.packed = bundles, true
	return m.setText(&packed)
}

// CheckAddons is [Manifest.Pack] without any connection or secret, so it skips remote charts.
func (m *Manifest) CheckAddons(ctx context.Context) error {
	m.packOptions.Offline = true
	return m.Pack(ctx)
}

// Render returns the objects of one of the add-ons.
func (m *Manifest) Render(ctx context.Context, a desired.Addon, withSecrets bool) (pack.Rendered, error) {
	return pack.Render(ctx, m.Cluster, a, m.packOptions, withSecrets)
}

// HasUnreadAddons reports whether there are add-ons that were not packed.
func (m *Manifest) HasUnreadAddons() bool { return !m.packed && len(m.Addons) > 0 }

// KeepAddons gives unread add-ons the digests that are in force, so that the log shows no change.
func (m *Manifest) KeepAddons(inForce []desired.Addon) error {
	return m.SetField("addons", pack.Unread(m.Cluster, inForce).Addons)
}

// Upload stores the add-ons for a plan or a run.
func (m *Manifest) Upload(ctx context.Context, client *stream.Client) error {
	for _, bundle := range m.bundles {
		if _, err := client.Upload(ctx, m.Name, bundle); err != nil {
			return fmt.Errorf("uploading the add-ons: %w", err)
		}
	}
	return nil
}
