package addons

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/action"
	"helm.sh/helm/v4/pkg/chart/loader/archive"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	helmkube "helm.sh/helm/v4/pkg/kube"
	"helm.sh/helm/v4/pkg/release/common"
	release "helm.sh/helm/v4/pkg/release/v1"
	"helm.sh/helm/v4/pkg/storage"
	"helm.sh/helm/v4/pkg/storage/driver"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/bundle"
	"github.com/pawl/pawl/services/executor/internal/step"
	"github.com/pawl/pawl/services/internal/helmrelease"
	"github.com/pawl/pawl/services/internal/kube"
)

// maxHistory is how many revisions of a release are kept, as with the helm command.
const maxHistory = 10

// applyRelease installs a release, or upgrades the one of that name.
func (s *session) applyRelease(ctx context.Context, b bundle.Bundle) (kube.Addon, error) {
	c, err := loadChart(b.Chart)
	if err != nil {
		return kube.Addon{}, err
	}
	ref := helmrelease.Ref(s.addon.ReleaseName())
	inv, err := step.RetryValue(ctx, s.Work, s.api.Inventory)
	if err != nil {
		return kube.Addon{}, err
	}
	cfg, err := s.helm(ctx, ref.Namespace, inv.InUse(s.Addon))
	if err != nil {
		return kube.Addon{}, helmFault(err)
	}
	// The plan has looked already, but someone may have run helm since.
	live, foreign, err := helmrelease.Foreign(cfg.Releases, inv, events.WantedRelease{Addon: s.Addon, Namespace: ref.Namespace, Name: ref.Name})
	switch {
	case err != nil:
		return kube.Addon{}, helmFault(err)
	case foreign && live.Fingerprint != fingerprint(c, b.Values) && !s.TakeOver && !s.losesNothing:
		return kube.Addon{}, live.Refusal()
	}
	done := kube.Addon{Objects: []kube.Ref{ref}}
	if err := s.record(ctx, func(inv kube.Inventory) { inv.Begin(s.Addon, done.Objects) }); err != nil {
		return done, err
	}
	done.Released, err = s.deploy(cfg, ref, c, b.Values, foreign || !inv.Has(ref))
	return done, helmFault(err)
}

func fingerprint(c *chart.Chart, values map[string]any) string {
	return bundle.Fingerprint(c.Name(), c.Metadata.Version, values)
}

func loadChart(contents map[string][]byte) (*chart.Chart, error) {
	var files []*archive.BufferedFile
	for _, name := range slices.Sorted(maps.Keys(contents)) {
		files = append(files, &archive.BufferedFile{Name: name, Data: contents[name]})
	}
	return loader.LoadFiles(files)
}

// deploy installs or upgrades a release. It passes Helm no context, because Helm would return
// on cancellation and keep working in the background. Helm's requests fail instead, which
// leaves the release for the next run to recover.
func (s *session) deploy(cfg *action.Configuration, ref kube.Ref, c *chart.Chart, values map[string]any, adopting bool) ([]kube.Ref, error) {
	last, err := recoverRelease(cfg.Releases, ref.Name, s.Say)
	if err != nil {
		return nil, err
	}
	strategy := helmkube.StatusWatcherStrategy
	if s.addon.NoWait {
		strategy = helmkube.HookOnlyStrategy
	}

	var result any
	labels := map[string]string{helmrelease.Label: fingerprint(c, values)}
	switch {
	case last != nil && adopting && isDeployedAs(last, c, values):
		// An upgrade would run its hooks, and might restart its pods.
		s.Say(fmt.Sprintf("revision %d is already as the manifest wants it", last.Version))
		maps.Copy(last.Labels, labels)
		result, err = last, cfg.Releases.Update(last)
	case last == nil:
		s.Say(fmt.Sprintf("installing chart %s %s", c.Name(), c.Metadata.Version))
		i := action.NewInstall(cfg)
		i.ReleaseName, i.Namespace, i.CreateNamespace, i.Replace = ref.Name, ref.Namespace, true, true
		i.WaitStrategy, i.Timeout, i.TakeOwnership, i.ForceConflicts = strategy, s.timeout(), true, true
		i.SkipSchemaValidation = true // done when packing: a schema may name files and URLs
		i.Labels = labels
		result, err = i.Run(c, values)
	default:
		s.Say(fmt.Sprintf("upgrading revision %d to chart %s %s", last.Version, c.Name(), c.Metadata.Version))
		u := action.NewUpgrade(cfg)
		u.Namespace, u.MaxHistory, u.ResetValues, u.Labels = ref.Namespace, maxHistory, true, labels
		u.WaitStrategy, u.Timeout, u.TakeOwnership, u.SkipSchemaValidation = strategy, s.timeout(), true, true
		// A release keeps its apply method, and only server-side apply has conflicts.
		u.ForceConflicts = last.ApplyMethod == string(release.ApplyMethodServerSideApply)
		result, err = u.Run(ref.Name, c, values)
	}
	if err != nil {
		return nil, err
	}
	resources, err := cfg.KubeClient.Build(strings.NewReader(result.(*release.Release).Manifest), false)
	return refsTo(resources), err
}

// isDeployedAs reports whether a revision is deployed from this chart and these values.
// Subcharts are not compared, since Helm's record does not include them.
func isDeployedAs(r *release.Release, c *chart.Chart, values map[string]any) bool {
	contents := func(c *chart.Chart) map[string]string {
		texts := map[string]string{}
		for _, file := range slices.Concat(c.Templates, c.Files) {
			texts[file.Name] = string(file.Data)
		}
		// The record's defaults have those of any subchart merged in.
		if len(c.Metadata.Dependencies) == 0 && len(c.Values) > 0 {
			defaults, _ := json.Marshal(c.Values) // they came from YAML by way of JSON
			texts["values.yaml"] = string(defaults)
		}
		return texts
	}
	if r.Info.Status != common.StatusDeployed || r.Chart == nil || r.Chart.Metadata == nil {
		return false
	}
	sameChart := r.Chart.Name() == c.Name() && r.Chart.Metadata.Version == c.Metadata.Version && maps.Equal(contents(r.Chart), contents(c))
	sameValues := len(r.Config)+len(values) == 0 || reflect.DeepEqual(r.Config, values)
	return sameChart && sameValues
}

// recoverRelease returns the last revision of a release that can be upgraded, or
// nil if it is to be installed. A revision that a crash left pending would block
// both; since this run owns the hosts, no other is still working on it.
func recoverRelease(store *storage.Storage, name string, say func(string)) (*release.Release, error) {
	history, err := helmrelease.History(store, name)
	last := helmrelease.Latest(history)
	if last == nil || err != nil {
		return nil, err
	}
	deployed := slices.ContainsFunc(history, func(r *release.Release) bool {
		return r.Info.Status == common.StatusDeployed || r.Info.Status == common.StatusSuperseded
	})
	if was := last.Info.Status; was.IsPending() || was == common.StatusUninstalling {
		say(fmt.Sprintf("revision %d was left %s: marking it failed", last.Version, was))
		last.SetStatus(common.StatusFailed, "Interrupted while "+was.String())
		if err := store.Update(last); err != nil {
			return nil, err
		}
	}
	if !deployed || last.Info.Status == common.StatusUninstalled {
		return nil, nil
	}
	return last, nil
}

func (s *session) uninstall(ctx context.Context, ref kube.Ref, inUse []kube.Ref) error {
	cfg, err := s.helm(ctx, ref.Namespace, inUse)
	if err != nil {
		return err
	}
	cfg.KubeClient = uninstallClient{cfg.KubeClient.(helmClient)}
	s.Say("uninstalling " + ref.String())
	u := action.NewUninstall(cfg)
	u.WaitStrategy, u.Timeout, u.DeletionPropagation = helmkube.StatusWatcherStrategy, s.timeout(), "background"
	// IgnoreNotFound would take any failure to read the release for its absence.
	if _, err := u.Run(ref.Name); !errors.Is(err, driver.ErrReleaseNotFound) {
		return helmFault(err)
	}
	return nil
}

// aboutSecret matches what Helm passes on from the API, which quotes what it refuses.
var aboutSecret = regexp.MustCompile(`(?s)(Kind=Secret\b|\bSecret "[^"]*"|with kind Secret\b).*`)

func helmFault(err error) error {
	if err == nil || errors.As(err, new(*events.Fault)) {
		return err
	}
	fault := invalidAddon(errors.New(aboutSecret.ReplaceAllString(err.Error(), "$1: the API refused it")))
	if isTransient(err) {
		fault.Kind, fault.Fix = events.Transient, "see pawl status"
	}
	return fault
}

// isTransient reports whether the API was unreachable, overloaded or briefly broken.
func isTransient(err error) bool {
	unavailable := errors.As(err, new(*url.Error)) || apierrors.IsServiceUnavailable(err) || apierrors.IsTooManyRequests(err)
	timedOut := apierrors.IsServerTimeout(err) || apierrors.IsTimeout(err)
	internal := apierrors.IsInternalError(err) && !isSchemaError(err)
	return unavailable || timedOut || internal
}
