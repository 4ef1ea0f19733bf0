package pack

import (
	"context"
	"errors"
	"log/slog"
	"strings"

	"helm.sh/helm/v4/pkg/action"
	"helm.sh/helm/v4/pkg/chart/common"
	release "helm.sh/helm/v4/pkg/release/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/pawl/pawl/events/bundle"
	"github.com/pawl/pawl/events/desired"
)

// Rendered is an add-on's objects.
type Rendered struct {
	Name    string                       `json:"name"`
	Objects []*unstructured.Unstructured `json:"objects"`
}

// Render returns an add-on's objects. Unless their secrets are wanted, it redacts those.
func Render(ctx context.Context, c *desired.Cluster, a desired.Addon, opts Options, withSecrets bool) (Rendered, error) {
	var (
		p   = packer{opts, c}
		b   bundle.Bundle
		err error
	)
	switch {
	case a.Digest != "":
		err = errors.New("the manifest has only its digest")
	case a.Objects != "":
		b.Objects, err = bundle.Objects([]byte(a.Objects))
	case a.Helm != nil:
		b.Objects, err = p.renderRelease(ctx, a)
	default:
		b, err = p.manifests(a)
	}
	for _, object := range b.Objects {
		if !withSecrets {
			redact(object, bundle.Hider(b.Hidden))
		}
	}
	return Rendered{a.Name, b.Objects}, err
}

func (p packer) renderRelease(ctx context.Context, a desired.Addon) ([]*unstructured.Unstructured, error) {
	values, err := p.values(*a.Helm)
	if err != nil {
		return nil, err
	}
	c, err := p.chart(ctx, *a.Helm)
	if err == nil {
		err = checkChart(c, a.Helm.Version)
	}
	if err != nil {
		return nil, err
	}
	i := action.NewInstall(action.NewConfiguration(action.ConfigurationSetLogger(slog.DiscardHandler)))
	i.Namespace, i.ReleaseName = a.ReleaseName()
	i.DryRunStrategy, i.IncludeCRDs = action.DryRunClient, true
	if i.KubeVersion, err = common.ParseKubeVersion("v" + p.cluster.Kubernetes.String()); err != nil {
		return nil, err
	}
	result, err := i.RunWithContext(ctx, c, values)
	if err != nil {
		return nil, errors.New(bundle.Hider(bundle.HiddenValues(values)).Replace(err.Error()))
	}
	documents := []string{result.(*release.Release).Manifest}
	for _, hook := range result.(*release.Release).Hooks {
		documents = append(documents, hook.Manifest)
	}
	return bundle.Objects([]byte(strings.Join(documents, "\n---\n")))
}

func redact(object *unstructured.Unstructured, hider *strings.Replacer) {
	if bundle.IsSecret(object) {
		for _, field := range []string{"data", "stringData"} {
			object.Object[field] = bundle.RewriteTexts(object.Object[field], func(string) string { return "[redacted]" })
			if object.Object[field] == nil {
				delete(object.Object, field)
			}
		}
	}
	bundle.RewriteTexts(object.Object, hider.Replace)
}
