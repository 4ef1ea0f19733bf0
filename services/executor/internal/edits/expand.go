package edits

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A command line, a list of feature gates and an image are each several settings in one value.
// expand splits them for the merge, and collapse joins them again.

const (
	gatesFlag = "--feature-gates"
	// program stands for the words of a command that come before its flags.
	program = "program"
)

// generatedAnnotations are the annotations that nobody sets by hand.
var generatedAnnotations = []string{
	"deployment.kubernetes.io/revision", "deprecated.daemonset.template.generation",
	"kubeadm.kubernetes.io/component-config.hash", "pawl/certificates-renewed",
}

// expand splits a document's compound values. It also drops what the API server adds to an
// object, and creates each mapping that is merged key by key, so that a missing one does not
// count as an edit.
func expand(doc object) object {
	delete(doc, "status")
	if metadata, ok := doc["metadata"].(object); ok {
		maps.DeleteFunc(metadata, func(key string, _ any) bool {
			return !slices.Contains([]string{"name", "namespace", "labels", "annotations"}, key)
		})
		annotations := section(metadata, "annotations")
		maps.DeleteFunc(annotations, func(key string, _ any) bool { return slices.Contains(generatedAnnotations, key) })
	}
	if doc["kind"] == "KubeletConfiguration" {
		section(doc, "featureGates")
	}
	for _, c := range containers(doc) {
		if image, ok := c["image"].(string); ok {
			c["image"] = expandImage(image)
		}
		// Without a command, the args belong to the image's entry point.
		if words := items(c["command"]); len(words) > 0 {
			c["command"] = expandCommand(slices.Concat(words, items(c["args"])))
			delete(c, "args")
		}
	}
	return doc
}

// collapse undoes expand. It does not modify its argument, since the merge shares
// values with its inputs.
func collapse(value any) any {
	if list, ok := value.([]any); ok {
		return each(list, collapse)
	}
	mapping, ok := value.(object)
	if !ok {
		return value
	}
	collapsed := object{}
	for key, v := range mapping {
		inner, isObject := v.(object)
		isEmpty := isObject && len(inner) == 0
		switch {
		case v == nil, isEmpty && (key == "annotations" || key == "featureGates"):
		case key == "image" && isObject:
			collapsed[key] = fmt.Sprint(inner["repository"], inner["tag"])
		case key == "command" && listKey(v, nil) != "":
			collapsed[key] = collapseCommand(items(v))
		default:
			collapsed[key] = collapse(v)
		}
	}
	return collapsed
}

// section returns a mapping's child, which it makes if need be.
func section(doc object, key string) object {
	inner, ok := doc[key].(object)
	if !ok {
		inner = object{}
		doc[key] = inner
	}
	return inner
}

// containers returns the containers of a pod, or of a workload's template.
func containers(doc any) []object {
	spec := child(doc, "spec")
	var all []object
	for _, item := range slices.Concat(items(child(spec, "containers")), items(child(child(child(spec, "template"), "spec"), "containers"))) {
		if c, ok := item.(object); ok {
			all = append(all, c)
		}
	}
	return all
}

// expandImage leaves the colon, and any digest, with the tag.
func expandImage(image string) object {
	name := strings.LastIndex(image, "/") + 1
	end := strings.IndexAny(image[name:]+":", ":@") + name
	return object{"repository": image[:end], "tag": image[end:]}
}

// expandCommand returns an item for each flag, with the words that give it.
func expandCommand(words []any) []any {
	flag := object{"name": program}
	flags := []any{flag}
	for _, item := range words {
		word := fmt.Sprint(item)
		name, value, joined := strings.Cut(word, "=")
		if strings.HasPrefix(word, "-") {
			flag, _ = find(flags, "name", name).(object)
			if flag == nil {
				flag = object{"name": name}
				flags = append(flags, flag)
			}
		}
		if name != gatesFlag || !joined {
			flag["words"] = append(items(flag["words"]), word)
			continue
		}
		for gate := range strings.SplitSeq(value, ",") {
			if name, on, ok := strings.Cut(strings.TrimSpace(gate), "="); ok {
				flag[name] = on
			}
		}
	}
	if find(flags, "name", gatesFlag) == nil {
		flags = append(flags, object{"name": gatesFlag})
	}
	return flags
}

func collapseCommand(flags []any) (words []any) {
	for _, item := range flags {
		flag, _ := item.(object)
		words = append(words, items(flag["words"])...)
		var gates []string
		for _, key := range slices.Sorted(maps.Keys(flag)) {
			if key != "name" && key != "words" {
				gates = append(gates, fmt.Sprint(key, "=", flag[key]))
			}
		}
		if gates != nil {
			words = append(words, gatesFlag+"="+strings.Join(gates, ","))
		}
	}
	return words
}
