package lab

import (
	"context"
	"maps"
	"slices"
	"strings"
)

// Offer adds a Kubernetes release to a lab that was started without it, for
// which every machine must be on. Options.Versions is quicker.
func (l *Lab) Offer(ctx context.Context, version string) error {
	if slices.Contains(l.machines[LB].Versions, version) {
		return nil
	}
	// The mirror comes last, as restoreOffers goes by what it has.
	for _, name := range append(l.Hosts(), LB) {
		if err := l.offerTo(ctx, name, version); err != nil {
			return err
		}
	}
	return nil
}

// restoreOffers gives a wiped host the releases that its image lacks.
func (l *Lab) restoreOffers(ctx context.Context, name string) error {
	versions, _ := l.releasesOn(ctx, LB) // A host can be wiped while the mirror is off.
	for _, version := range versions {
		if err := l.offerTo(ctx, name, version); err != nil {
			return err
		}
	}
	return nil
}

func (l *Lab) offerTo(ctx context.Context, name, version string) error {
	if versions, err := l.releasesOn(ctx, name); err != nil || slices.Contains(versions, version) {
		return err
	}
	files, err := l.builder.release(ctx, version)
	if err != nil {
		return err
	}
	kubelet, err := l.builder.kubelet(ctx, version)
	if err != nil {
		return err
	}
	maps.Copy(files, kubelet)
	return l.upload(ctx, name, files)
}

func (l *Lab) releasesOn(ctx context.Context, name string) ([]string, error) {
	list, err := l.Output(ctx, name, "ls /"+releasesDir)
	return strings.Fields(strings.ReplaceAll(list, "v", "")), err
}
