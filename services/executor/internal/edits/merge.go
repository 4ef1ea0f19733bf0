package edits

import (
	"maps"
	"reflect"
	"slices"
	"strings"
)

// An object is a mapping in a decoded document. Documents have no Go type here,
// since any version of Kubernetes may have written them. An absent value is nil.
type object = map[string]any

type merger struct {
	rules Rules
	kept  []string
}

// merge returns the value to write at a path.
func (m *merger) merge(path string, live, next any, unedited []any) any {
	isLive := func(v any) bool { return reflect.DeepEqual(v, live) }
	switch {
	case isLive(next), slices.Contains(m.rules.Replace, path):
		return next
	case slices.Contains(m.rules.Pin, path):
		return m.keep(path, live)
	}
	liveObject, isObject := live.(object)
	if nextObject, ok := next.(object); ok && isObject {
		return m.mergeObjects(path, liveObject, nextObject, unedited)
	}
	if key := listKey(live, next); key != "" {
		return m.mergeKeyed(path, key, live, next, unedited)
	}
	if slices.ContainsFunc(unedited, isLive) {
		return next
	}
	if list, ok := live.([]any); ok {
		live = withNewItems(list, next, unedited)
	}
	return m.keep(path, live)
}

func (m *merger) keep(path string, live any) any {
	m.kept = append(m.kept, strings.TrimSuffix(path, ".words"))
	return live
}

func (m *merger) mergeObjects(path string, live, next object, unedited []any) object {
	merged := maps.Clone(next)
	maps.Copy(merged, live)
	for _, key := range slices.Sorted(maps.Keys(merged)) {
		at := func(doc any) any { return child(doc, key) }
		merged[key] = m.merge(join(path, key), live[key], next[key], each(unedited, at))
		if merged[key] == nil {
			delete(merged, key)
		}
	}
	return merged
}

// mergeKeyed merges a list item by item. It keeps the live order, which matters to flags and variables.
func (m *merger) mergeKeyed(path, key string, live, next any, unedited []any) any {
	var merged []any
	seen := map[string]bool{}
	for _, item := range slices.Concat(items(live), items(next)) {
		name, _ := child(item, key).(string)
		if seen[name] {
			continue
		}
		seen[name] = true
		at := func(list any) any { return find(list, key, name) }
		if value := m.merge(join(path, name), at(live), at(next), each(unedited, at)); value != nil {
			merged = append(merged, value)
		}
	}
	if merged == nil {
		return nil
	}
	return merged
}

// withNewItems adds to an edited list what kubeadm has added to its own, such as a rule of a role.
func withNewItems(live []any, next any, unedited []any) []any {
	known := slices.Clone(live)
	for _, list := range unedited {
		known = append(known, items(list)...)
	}
	for _, item := range items(next) {
		// A list of plain values is one setting, as the addresses in clusterDNS are.
		if _, ok := item.(object); ok && !slices.ContainsFunc(known, func(v any) bool { return reflect.DeepEqual(v, item) }) {
			live = append(slices.Clip(live), item)
		}
	}
	return live
}

// listKey returns the field that tells apart the items of both lists, if one does.
// One of the two may be absent.
func listKey(live, next any) string {
	if len(items(live))+len(items(next)) == 0 {
		return ""
	}
	for _, key := range []string{"mountPath", "name"} {
		if keyedBy(live, key) && keyedBy(next, key) {
			return key
		}
	}
	return ""
}

func keyedBy(list any, key string) bool {
	seen := map[string]bool{}
	for _, item := range items(list) {
		name, ok := child(item, key).(string)
		if !ok || seen[name] {
			return false
		}
		seen[name] = true
	}
	_, isList := list.([]any)
	return isList || list == nil
}

// join returns the path of a child, as [Rules] describes it.
func join(path, key string) string {
	switch {
	case strings.HasSuffix(path, "spec.containers"):
		return containerPath(key)
	case path == "", path == "command", strings.HasPrefix(path, containerPath("")):
		return key
	}
	return path + "." + key
}

func containerPath(name string) string { return "container " + name }

func child(doc any, key string) any {
	mapping, _ := doc.(object)
	return mapping[key]
}

func items(list any) []any {
	all, _ := list.([]any)
	return all
}

func find(list any, key, name string) any {
	for _, item := range items(list) {
		if child(item, key) == name {
			return item
		}
	}
	return nil
}

func each(docs []any, at func(any) any) []any {
	values := make([]any, len(docs))
	for i, doc := range docs {
		values[i] = at(doc)
	}
	return values
}
