package probe

import (
	"context"
	"fmt"

	"helm.sh/helm/v4/pkg/storage"
	"helm.sh/helm/v4/pkg/storage/driver"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/internal/drain"
	"github.com/pawl/pawl/services/internal/helmrelease"
	"github.com/pawl/pawl/services/internal/kube"
)

// findAtRisk finds what the run would delete or overwrite that pawl did not write. The Nodes must be in facts already.
func (r *round) findAtRisk(ctx context.Context, api *kube.Client, inventory kube.Inventory, facts *events.ClusterObserved) (err error) {
	if r.ask.Drains.Due(facts.Oldest.Version) {
		facts.EmptyDirs, err = drain.Survey(ctx, api, r.ask.Drains.Allowed)
		if err != nil {
			return fmt.Errorf("listing the pods: %w", err)
		}
	}
	core, err := corev1client.NewForConfig(api.Config(ctx)) // Helm passes no context of its own
	if err != nil {
		return err
	}
	for _, wanted := range r.ask.Releases {
		if inventory[wanted.Addon].Digest == wanted.Digest {
			continue
		}
		live, foreign, err := helmrelease.Foreign(storage.Init(driver.NewSecrets(core.Secrets(wanted.Namespace))), inventory, wanted)
		if err != nil {
			return fmt.Errorf("reading the Helm release %s/%s: %w", wanted.Namespace, wanted.Name, err)
		}
		if foreign {
			facts.Releases = append(facts.Releases, live)
		}
	}
	return nil
}
