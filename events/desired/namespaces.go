package desired

import "slices"

// Namespaces is a list of namespaces, in which "*" stands for all.
type Namespaces []string

const maxNamespaces = 1000

// Has reports whether the list covers a namespace.
func (n Namespaces) Has(namespace string) bool {
	return slices.ContainsFunc(n, func(listed string) bool { return listed == "*" || listed == namespace })
}

// With returns the list with more namespaces, in order and each once.
func (n Namespaces) With(more []string) Namespaces {
	all := slices.Concat(n, more)
	slices.Sort(all)
	return slices.Compact(all)
}

func (n Namespaces) validate(r *report, path string) {
	if len(n) > maxNamespaces {
		r.add(path, "has %d namespaces: the limit is %d", len(n), maxNamespaces)
		return
	}
	for i, name := range n {
		if name != "*" && !isDNSLabel(name) {
			r.add(index(path, i), `must be "*" or a namespace's name: %s`, dnsLabelForm)
		}
	}
}
