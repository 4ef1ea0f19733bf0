package addons

import (
	"context"
	"encoding/json"
	"io"

	"helm.sh/helm/v4/pkg/action"
	helmkube "helm.sh/helm/v4/pkg/kube"
	"helm.sh/helm/v4/pkg/release/common"
	release "helm.sh/helm/v4/pkg/release/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/bundle"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/internal/helmrelease"
)

// compareRelease returns the objects that a release is to have. Those of one that is in force come
// from Helm's record, since a chart may render other random values each time.
func (c *comparison) compareRelease(ctx context.Context, b bundle.Bundle) ([]*unstructured.Unstructured, error) {
	chart, err := loadChart(b.Chart)
	if err != nil {
		return nil, err
	}
	namespace, name := c.addon.ReleaseName()
	cfg, err := c.helm(ctx, namespace, nil)
	if err != nil {
		return nil, err
	}
	history, err := helmrelease.History(cfg.Releases, name)
	if err != nil {
		return nil, err
	}
	last := helmrelease.Latest(history)
	installed := last != nil && last.Info.Status != common.StatusUninstalled
	if installed {
		c.hidden = append(bundle.HiddenValues(last.Config), c.hidden...)
	}
	switch {
	case !c.inForce:
	case !installed:
		c.revision = []desired.Change{{Path: "release", To: namespace + "/" + name}}
	default:
		live, foreign, err := helmrelease.Foreign(cfg.Releases, c.inv, events.WantedRelease{Addon: c.Addon, Namespace: namespace, Name: name})
		if err != nil {
			return nil, err
		}
		// A rollback brings back pawl's own label, with an earlier chart or values.
		if foreign || live.Fingerprint != fingerprint(chart, b.Values) {
			c.judgeRevision(live, chart.Name()+" "+chart.Metadata.Version, last.Config, b.Values)
		}
		if c.revision == nil {
			return bundle.Objects([]byte(last.Manifest))
		}
	}
	cfg.KubeClient = renderingClient{cfg.KubeClient}
	i := action.NewInstall(cfg)
	i.ReleaseName, i.Namespace, i.IsUpgrade, i.DryRunStrategy, i.SkipSchemaValidation = name, namespace, installed, action.DryRunServer, true
	rendered, err := i.Run(chart, b.Values)
	if err != nil {
		return nil, err
	}
	return bundle.Objects([]byte(rendered.(*release.Release).Manifest))
}

// judgeRevision looks at a revision that someone has made since pawl's. Values that it only adds are theirs to keep.
func (c *comparison) judgeRevision(live events.ForeignRelease, chart string, have, want map[string]any) {
	losesTheirs := live.Chart != chart
	if losesTheirs {
		c.revision = []desired.Change{{Path: "chart", From: live.Chart, To: chart}}
	}
	from, _ := json.Marshal(have) // both were decoded from JSON
	to, _ := json.Marshal(want)
	for _, change := range desired.Compare("values", from, to) {
		if change.To == "" {
			losesTheirs = true
		} else if change.Path != "values" { // which is only one way to have none against another
			c.revision = append(c.revision, change.Hidden())
		}
	}
	if losesTheirs && c.revision != nil {
		c.needsConsent = []events.ForeignRelease{live}
	}
}

// A renderingClient keeps Helm from looking up what a chart renders, some of which the API may not serve yet.
type renderingClient struct{ helmkube.Interface }

func (renderingClient) Build(io.Reader, bool) (helmkube.ResourceList, error) { return nil, nil }
