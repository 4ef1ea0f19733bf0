package probe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	release "helm.sh/helm/v4/pkg/release/v1"
	"helm.sh/helm/v4/pkg/storage/driver"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/bundle"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/internal/drain"
	"github.com/pawl/pawl/services/internal/kube"
	"github.com/pawl/pawl/services/internal/remote"
)

// hazards looks for what would stop the run, as far as the run has such work.
func (r *round) hazards(ctx context.Context, api apiAccess, oldest desired.Version, stored events.Settings) ([]events.Hazard, error) {
	if !r.ask.Census {
		return nil, nil
	}
	drains := r.ask.Drains.Due(oldest)
	stores := r.unexpanded != nil && slices.ContainsFunc(events.StoredParts, func(part events.Part) bool { return stored[part] != r.unexpanded.Settings[part] })
	var pods, webhooks, requested, released []events.Hazard
	var calls []func() error
	if drains {
		calls = append(calls, func() (err error) { pods, err = drain.Foresee(ctx, api.client); return err })
	}
	if drains || stores {
		calls = append(calls, func() (err error) { webhooks, err = deadWebhooks(ctx, api.client, drains); return err })
	}
	if drains && api.version.Minor < r.ask.Drains.Version.Minor {
		calls = append(calls,
			func() error { requested = r.requestedRemovals(ctx); return nil },
			func() (err error) { released, err = r.releasedRemovals(ctx, api); return err })
	}
	err := together(calls...)
	return slices.Concat(requested, released, webhooks, pods), err
}

// fitHazards keeps those that stop a run before any other.
func fitHazards(all []events.Hazard) []events.Hazard {
	rank := map[bool]int{true: 0, false: 1}
	slices.SortStableFunc(all, func(a, b events.Hazard) int { return cmp.Compare(rank[a.Stops], rank[b.Stops]) })
	all = all[:min(len(all), events.MaxHazards)]
	for i := range all {
		all[i].Saw = remote.Line(all[i].Saw)
	}
	return all
}

var deprecatedRequest = regexp.MustCompile(`(?m)^apiserver_requested_deprecated_apis\{group="([^"]*)",removed_release="(1\.\d+)",resource="([^"]*)",subresource="[^"]*",version="([^"]*)"\} 1$`)

// requestedRemovals asks each API server, since each knows only what was asked of it since it started.
func (r *round) requestedRemovals(ctx context.Context) (found []events.Hazard) {
	for _, pl := range r.inTurn {
		api := pl.api()
		if api.err != nil {
			continue // no upgrade begins without it
		}
		metrics, err := api.client.Discovery().RESTClient().Get().AbsPath("/metrics").DoRaw(ctx)
		if err != nil {
			unknown := kube.RemovedAPI(fmt.Sprintf("the API server on %s does not say which APIs are in use: %v", pl.target.Name(), err), "see its log")
			unknown.Stops = false
			found = append(found, unknown)
		}
		found = append(found, removalsIn(string(metrics), r.ask.Drains.Version)...)
	}
	slices.SortFunc(found, func(a, b events.Hazard) int { return cmp.Compare(a.Saw, b.Saw) })
	return slices.Compact(found)
}

func removalsIn(metrics string, target desired.Version) (found []events.Hazard) {
	for _, match := range deprecatedRequest.FindAllStringSubmatch(metrics, -1) {
		if group, removal, resource, apiVersion := match[1], match[2], match[3], match[4]; kube.ParseVersion(removal+".0").Minor <= target.Minor {
			found = append(found, kube.RemovedAPI(
				fmt.Sprintf("a client has asked for %s of %s, which %s removes", resource, strings.TrimPrefix(group+"/"+apiVersion, "/"), removal),
				"update that client, which the audit log marks with k8s.io/removed-release. An API server remembers a request until it is restarted"))
		}
	}
	return found
}

// releasedRemovals reads every deployed Helm release, since Helm cannot upgrade one whose record has an API that is gone.
// Those of the manifest are judged as they will be.
func (r *round) releasedRemovals(ctx context.Context, api apiAccess) (found []events.Hazard, _ error) {
	core, err := corev1client.NewForConfig(api.client.Config(ctx))
	if err != nil {
		return nil, err
	}
	deployed, err := driver.NewSecrets(core.Secrets(metav1.NamespaceAll)).Query(map[string]string{"owner": "helm", "status": "deployed"})
	if err != nil && !errors.Is(err, driver.ErrReleaseNotFound) {
		return nil, fmt.Errorf("reading the Helm releases: %w", err)
	}
	for _, entry := range deployed {
		rel := entry.(*release.Release)
		if !slices.ContainsFunc(r.ask.Releases, func(w events.WantedRelease) bool { return w.Namespace == rel.Namespace && w.Name == rel.Name }) {
			objects, _ := bundle.Objects([]byte(rel.Manifest)) // what cannot be read names no API
			found = append(found, kube.RemovedAPIs("the Helm release "+rel.Namespace+"/"+rel.Name, objects, api.version, r.ask.Drains.Version)...)
		}
	}
	return found, nil
}
