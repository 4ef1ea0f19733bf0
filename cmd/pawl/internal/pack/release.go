package pack

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	commonutil "helm.sh/helm/v4/pkg/chart/common/util"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"

	"github.com/pawl/pawl/events/bundle"
	"github.com/pawl/pawl/events/desired"
)

// release bundles a chart and its merged values. Only the names and contents of
// the chart's files count, so a folder and its archive make the same bundle.
func (p packer) release(ctx context.Context, h desired.Release) (b bundle.Bundle, fingerprint string, err error) {
	b.Values, err = p.values(h)
	if err != nil {
		return b, "", err
	}
	b.Hidden = bundle.HiddenValues(b.Values)
	c, err := p.chart(ctx, h)
	if err == nil {
		err = checkChart(c, h.Version)
	}
	if err != nil {
		return b, "", fmt.Errorf("chart %s: %w", h.Chart, err)
	}
	b.Chart = map[string][]byte{}
	for _, file := range c.Raw {
		b.Chart[file.Name] = append([]byte{}, file.Data...) // never nil, which would be encoded otherwise
	}
	fingerprint = bundle.Fingerprint(c.Name(), c.Metadata.Version, b.Values)
	if !p.Offline {
		err = checkValues(c, b.Values, b.Hidden)
	}
	return b, fingerprint, err
}

func (p packer) chart(ctx context.Context, h desired.Release) (*chart.Chart, error) {
	if h.Remote() {
		return p.remoteChart(ctx, h)
	}
	path := p.locate(h.Chart)
	if _, err := os.Stat(path); err != nil {
		return nil, fmt.Errorf("%w; for a chart in a repository, set repo to its URL", err)
	}
	return loader.Load(path)
}

func checkChart(c *chart.Chart, version string) error {
	if version != "" && !sameVersion(version, c.Metadata.Version) {
		return fmt.Errorf("it has version %s, and the manifest asks for %s", c.Metadata.Version, version)
	}
	if c.Metadata.Type == "library" {
		return errors.New("it is a library, which cannot be installed")
	}
	for _, needed := range c.Metadata.Dependencies {
		if !slices.ContainsFunc(c.Dependencies(), func(has *chart.Chart) bool { return has.Name() == needed.Name }) {
			return fmt.Errorf("it depends on %s, which is not in its charts folder: run helm dependency build", needed.Name)
		}
	}
	return nil
}

func sameVersion(a, b string) bool { return strings.TrimPrefix(a, "v") == strings.TrimPrefix(b, "v") }

// checkValues applies the chart's schemas. That is done here, because a schema
// may refer to files and URLs, which no service should open.
func checkValues(c *chart.Chart, values map[string]any, hidden []string) error {
	if err := chartutil.ProcessDependencies(c, values); err != nil {
		return err
	}
	all, err := commonutil.CoalesceValues(c, values)
	if err != nil {
		return err
	}
	if err := commonutil.ValidateAgainstSchema(c, all); err != nil {
		return fmt.Errorf("the values do not fit the chart's schema: %s", strings.Join(strings.Fields(bundle.Hider(hidden).Replace(err.Error())), " "))
	}
	return nil
}

// values merges each document of each file over those before, and the manifest's over all.
func (p packer) values(h desired.Release) (merged map[string]any, _ error) {
	for _, name := range h.ValuesFiles {
		path := p.locate(name)
		text, err := readText(path)
		if err != nil {
			return nil, err
		}
		documents, err := bundle.Documents(text)
		if err == nil {
			merged, err = merge(merged, documents...)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	inline, err := json.Marshal(h.Values)
	if err != nil {
		return nil, err
	}
	return merge(merged, inline)
}

func merge(merged map[string]any, documents ...json.RawMessage) (map[string]any, error) {
	for _, document := range documents {
		var values map[string]any
		if json.Unmarshal(document, &values) != nil {
			return nil, errors.New("values must be a set of keys (key: value)")
		}
		merged = loader.MergeMaps(merged, values)
	}
	return merged, nil
}
