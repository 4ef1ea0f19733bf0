package desired

import (
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A Layer is one of the files that make up a manifest.
type Layer struct {
	Name string
	// Dir is its folder, as seen from that of the first layer.
	Dir string
	// Root is from [ParseYAML].
	Root *yaml.Node
}

// Layers are laid over each other in order. docs/fleet.md has the rules.
type Layers []Layer

// linesPerLayer is more than a file can have, so that a line's number in the merged tree also says which file it is in.
const linesPerLayer = 2 * MaxSize

// Merge returns one tree for [Decode], and uses the layers' own up. Pass any error, its own or one about that tree, to [Layers.Locate].
func (ls Layers) Merge() (merged *yaml.Node, _ error) {
	r := newReport()
	for i, l := range ls {
		if l.Root == nil {
			continue // a cluster may have nothing to add
		}
		renumber(l.Root, i*linesPerLayer)
		if err := checkFormat(l.Root); err != nil {
			return nil, err
		}
		merged = decoder{report: r, origin: origin{ls, i > 0}}.lay(merged, l.Root, "", reflect.TypeFor[Cluster]())
	}
	if err := r.err(); err != nil || merged == nil {
		return nil, err
	}
	for _, addon := range lookup(merged, "addons").Content {
		helm := lookup(addon, "helm")
		paths := append([]*yaml.Node{lookup(addon, "path")}, lookup(helm, "valuesFiles").Content...)
		if chart := lookup(helm, "chart"); !(Release{Chart: chart.Value, Repo: lookup(helm, "repo").Value}).Remote() {
			paths = append(paths, chart)
		}
		for _, path := range paths {
			origin{layers: ls}.rebase(path)
		}
	}
	return merged, checkTree(merged)
}

func renumber(n *yaml.Node, by int) {
	n.Line += by
	for _, inner := range n.Content {
		renumber(inner, by)
	}
}

// An origin is where the tree that is being laid comes from.
type origin struct {
	layers Layers
	// overlays is false for the first, whose nulls remove nothing and so keep their usual meaning.
	overlays bool
}

// rebase makes a relative path start at the folder of the file that has it.
func (o origin) rebase(path *yaml.Node) {
	name := strings.TrimSpace(path.Value)
	if dir := o.layers[path.Line/linesPerLayer].Dir; dir != "" && name != "" && !filepath.IsAbs(name) && !strings.HasPrefix(name, "~") {
		path.Value = filepath.Join(dir, name)
	}
}

var otherLine = regexp.MustCompile(`(\(|on )line (\d+)`)

// Locate gives each of an error's [Problems] its file, and its line there.
func (ls Layers) Locate(err error) error {
	problems, ok := errors.AsType[Problems](err)
	if !ok {
		return err
	}
	place := func(line int) (string, int) { return ls[min(line/linesPerLayer, len(ls)-1)].Name, line % linesPerLayer }
	problems = slices.Clone(problems)
	for i := range problems {
		p := &problems[i]
		if p.Line > 0 {
			p.File, p.Line = place(p.Line)
		}
		p.Message = otherLine.ReplaceAllStringFunc(p.Message, func(words string) string {
			parts := otherLine.FindStringSubmatch(words)
			number, _ := strconv.Atoi(parts[2]) // the pattern has checked it
			file, line := place(number)
			return fmt.Sprintf("%sline %d of %s", parts[1], line, file)
		})
	}
	return problems
}
