package desired

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/labels"
)

// StagedRollout is a document of the kind Rollout. It takes one change through waves of clusters.
type StagedRollout struct {
	APIVersion string `json:"apiVersion,omitempty"`
	Kind       string `json:"kind"`
	// Name identifies the rollout. It is a DNS label.
	Name string `json:"name"`
	// Change is laid over each cluster's manifest.
	Change Overlay `json:"change"`
	// Timeout is how long each cluster's run may wait at one gate.
	Timeout Duration `json:"timeout,omitzero"`
	// Waves go in order. A cluster belongs to the first that selects it.
	Waves []Wave `json:"waves"`
}

// A Wave is some clusters that get a change together.
type Wave struct {
	// Name is a DNS label.
	Name string `json:"name"`
	// Selector chooses clusters by their labels, as kubectl's -l does.
	Selector string `json:"selector"`
	// MaxConcurrent is how many of them may be changing at once: a count or a percentage.
	MaxConcurrent Budget `json:"maxConcurrent,omitzero"`
	// Soak is how long all must then stay healthy before the next wave.
	Soak Duration `json:"soak,omitzero" decode:"zero"`
	// Approval has the wave wait for someone's word before it begins.
	Approval bool `json:"approval,omitempty"`
}

// An Overlay is part of a manifest, as YAML. It may have free text.
type Overlay string

const (
	rolloutKind = "Rollout"
	maxWaves    = 20
	maxSelector = 1000
	maxSoak     = Duration(30 * 24 * time.Hour)
	// MaxRolloutSize is the size in bytes of the largest document.
	MaxRolloutSize = 64 << 10
)

// ownKeys say what one cluster is, or name files. No rollout changes them.
var ownKeys = []string{"apiVersion", "kind", "name", "labels", "endpoint", "controlPlane", "workers", "addons"}

// ParseRollout reads a Rollout as [Parse] does a cluster's manifest. Any error is of type [Problems].
func ParseRollout(data []byte) (*StagedRollout, error) {
	root, err := ParseYAML(data)
	switch {
	case len(data) > MaxRolloutSize:
		return nil, refuse(0, "a rollout may have %d KiB", MaxRolloutSize>>10)
	case err != nil:
		return nil, err
	case root == nil || !isRollout(root):
		return nil, refuse(0, "it is not a rollout, which has kind: Rollout, a name, a change and waves")
	}
	s, r := new(StagedRollout), newReport()
	decoder{report: r}.decode(root, "", reflect.ValueOf(s).Elem())
	s.APIVersion, s.Kind, s.Name = oneOf(s.APIVersion, apiVersion), rolloutKind, strings.ToLower(s.Name)
	orDefault(&s.APIVersion, apiVersion)
	s.validate(r)
	if err := r.err(); err != nil {
		return nil, err
	}
	return s, nil
}

func isRollout(root *yaml.Node) bool {
	for key, value := range pairs(root) {
		if root.Kind == yaml.MappingNode && strings.EqualFold(key.Value, "kind") {
			return strings.EqualFold(strings.TrimSpace(value.Value), rolloutKind)
		}
	}
	return false
}

func (s *StagedRollout) validate(r *report) {
	if s.APIVersion != apiVersion {
		r.add("apiVersion", "must be %s", apiVersion)
	}
	checkDNSLabel(r, "name", s.Name)
	if s.Change == "" {
		r.add("change", "is required: give the part of a manifest that is to change, such as kubernetes: %s", NewestRelease().Version)
	}
	checkDuration(r, "timeout", s.Timeout, maxSoak)
	if len(s.Waves) == 0 || len(s.Waves) > maxWaves {
		r.add("waves", "must have from 1 to %d waves", maxWaves)
		return
	}
	for i := range s.Waves {
		w, path := &s.Waves[i], index("waves", i)
		w.Name = strings.ToLower(w.Name)
		checkDNSLabel(r, path+".name", w.Name)
		if slices.ContainsFunc(s.Waves[:i], func(earlier Wave) bool { return earlier.Name == w.Name }) {
			r.add(path+".name", "an earlier wave has the same name")
		}
		// An unset variable in a pipeline must not widen a wave to every cluster.
		if _, err := labels.Parse(w.Selector); err != nil || w.Selector == "" || len(w.Selector) > maxSelector {
			r.add(path+".selector", "must choose clusters by label, like env=prod, or env in (dev, test),tier!=db")
		}
		checkDuration(r, path+".soak", w.Soak, maxSoak)
	}
}

// Selects returns the test of whether a cluster's labels are the wave's.
func (w Wave) Selects() func(map[string]string) bool {
	selector, err := labels.Parse(w.Selector)
	return func(set map[string]string) bool { return err == nil && selector.Matches(labels.Set(set)) }
}

// overlay checks the keys and types of part of a manifest. Whether its values fit shows only with a cluster's own.
func (d decoder) overlay(n *yaml.Node, path string, v reflect.Value) {
	before := len(d.problems)
	d.section(n, path, reflect.ValueOf(new(Cluster)).Elem())
	for _, key := range ownKeys {
		if d.isWritten(child(path, key)) {
			d.add(child(path, key), "is each cluster's own, and no rollout changes it")
		}
	}
	text, err := yaml.Marshal(plain(n))
	switch {
	case len(d.problems) > before:
		d.unread[path] = true
	case err != nil || len(text) > MaxRolloutSize:
		d.reject(path, "is larger than %d KiB with its aliases expanded", MaxRolloutSize>>10)
	case len(n.Content) > 0:
		v.SetString(string(text))
	}
}

// plain copies a tree without its aliases, comments and layout, so that the same change has the same text.
func plain(n *yaml.Node) *yaml.Node {
	n = resolve(n)
	twin := &yaml.Node{Kind: n.Kind, Value: n.Value}
	if n.Kind == yaml.ScalarNode && n.Style != 0 {
		twin.Style = yaml.DoubleQuotedStyle
	}
	for _, inner := range n.Content {
		twin.Content = append(twin.Content, plain(inner))
	}
	return twin
}

// With returns what a manifest becomes under a change. Any error is of type [Problems].
func (c *Cluster) With(change Overlay) (*Cluster, error) {
	var layers Layers
	for _, text := range [][]byte{marshal(c), []byte(change)} {
		root, err := ParseYAML(text)
		if err != nil {
			return nil, err
		}
		layers = append(layers, Layer{Root: root})
	}
	root, err := layers.Merge()
	if err == nil {
		c, err = Decode(root, nil)
	}
	if problems, invalid := errors.AsType[Problems](err); invalid {
		for i := range problems {
			problems[i].Line = 0 // neither text is a file that anyone has
		}
		return nil, problems
	}
	return c, err
}

// Summary says what a change sets, in words that may be logged: its keys, and its version.
func (o Overlay) Summary() string {
	root, err := ParseYAML([]byte(o))
	if err != nil || root == nil {
		return ""
	}
	var words []string
	for _, e := range (decoder{report: newReport()}).entries(root, "", keysOf(reflect.TypeFor[Cluster]()).spell) {
		if version, err := ParseVersion(e.value.Value); err == nil && e.key == "kubernetes" {
			e.key += " " + version.String()
		}
		words = append(words, e.key)
	}
	return strings.Join(words, ", ")
}
