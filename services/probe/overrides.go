package probe

import (
	"context"
	"slices"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/internal/kube"
	"github.com/pawl/pawl/services/internal/remote"
)

// overridden lists the settings of the manifest that were changed by hand on a node.
// It only explains, so what cannot be read is left out.
func (r *round) overridden(ctx context.Context, in *inspection) (found []string) {
	recorded := in.settings()
	parts := slices.DeleteFunc(append([]events.Part{events.PartKubelet}, podParts...), func(part events.Part) bool {
		return recorded[part] == "" || part != events.PartKubelet && !in.has(apiManifest)
	})
	if len(parts) == 0 || in.operation().Kind != "" {
		return nil
	}
	stored, err := r.documents()
	if err != nil {
		return nil
	}
	var paths []string
	for _, part := range parts {
		paths = append(paths, kube.FileOf(part))
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	files, _ := remote.Read(ctx, in.host, paths...)
	for _, part := range parts {
		// A node that has yet to take the stored settings differs from them anyway.
		if file := files[kube.FileOf(part)]; file != nil && recorded[part] == stored.Record.Digests[part] {
			for _, name := range stored.Overridden(part, file) {
				found = append(found, remote.Value(string(part)+" "+name))
			}
		}
	}
	return found[:min(len(found), maxListed)]
}

func (r *round) readDocuments(ctx context.Context) (kube.Documents, error) {
	api := r.api()
	if api.err != nil {
		return kube.Documents{}, api.err
	}
	ctx, cancel := context.WithTimeout(ctx, inspectTimeout)
	defer cancel()
	return api.client.Documents(ctx)
}
