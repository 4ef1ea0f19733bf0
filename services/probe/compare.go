package probe

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/internal/kube"
)

// The functions in this file report whether settings that someone else wrote include all that
// the manifest sets.

func all[T any](items []T, holds func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !holds(item) })
}

// decode reads YAML or JSON. Anything else stays text.
func decode(text []byte) (doc any) {
	if yaml.Unmarshal(text, &doc) != nil {
		return strings.TrimSpace(string(text))
	}
	return doc
}

// at returns the value at a path in a decoded document, or nil.
func at(doc any, keys ...string) any {
	for _, key := range keys {
		section, _ := doc.(map[string]any)
		doc = section[key]
	}
	return doc
}

// covers reports whether have includes want. A mapping may have further keys, and a duration
// may be written differently.
func covers(have, want any) bool {
	switch want := want.(type) {
	case map[string]any:
		return all(slices.Collect(maps.Keys(want)), func(key string) bool { return covers(at(have, key), want[key]) })
	case []any:
		list, _ := have.([]any)
		return slices.EqualFunc(list, want, covers)
	}
	a, b := fmt.Sprint(have), fmt.Sprint(want)
	x, errX := time.ParseDuration(a)
	y, errY := time.ParseDuration(b)
	sameDuration := errX == nil && errY == nil && x == y
	return a == b || sameDuration
}

// hasFields looks at a component's configuration, and at the flags that override it.
func hasFields(config any, flags kube.Args, want desired.Fields, gates map[string]bool) bool {
	for key, raw := range want {
		have, wanted := at(config, key), decode(raw)
		if flag := kube.FlagOf(key); flags.Has(flag) {
			have = flagValue(flags.Get(flag), wanted)
		}
		if !covers(have, wanted) {
			return false
		}
	}
	live := map[string]bool{}
	for gate := range gates {
		if on, set := at(config, "featureGates", gate).(bool); set {
			live[gate] = on
		}
	}
	maps.Copy(live, flags.Gates())
	return hasGates(live, gates)
}

// flagValue reads a flag in the shape of the field that it stands for: a=1,b<2 is a mapping.
func flagValue(text string, like any) any {
	var list []any
	pairs := map[string]any{}
	for item := range strings.SplitSeq(text, ",") {
		key, value, _ := strings.Cut(strings.Replace(item, "<", "=", 1), "=")
		list, pairs[key] = append(list, item), value
	}
	switch like.(type) {
	case map[string]any:
		return pairs
	case []any:
		return list
	}
	return text
}

func hasGates(live, want map[string]bool) bool {
	return all(slices.Collect(maps.Keys(want)), func(gate string) bool {
		on, set := live[gate]
		return set && on == want[gate]
	})
}

// hasProxy reports whether env has the manifest's proxy. It requires only the manifest's own
// no_proxy entries, since a working cluster already has any others that it needs.
func hasProxy(env []string, want desired.Proxy) bool {
	values := map[string]string{}
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		// KubeOne marks its lines of /etc/environment, and systemd takes the mark for part of the value.
		values[strings.ToLower(name)] = strings.TrimSuffix(value, "#kubeone")
	}
	direct := strings.FieldsFunc(strings.ToLower(values["no_proxy"]), func(r rune) bool { return r == ',' || r == ' ' })
	hasHTTP := want.HTTP == "" || normalizeURL(values["http_proxy"], "http") == normalizeURL(want.HTTP, "http")
	hasHTTPS := want.HTTPS == "" || normalizeURL(values["https_proxy"], "http") == normalizeURL(want.HTTPS, "http")
	return hasHTTP && hasHTTPS && all(want.NoProxy, func(entry string) bool { return slices.Contains(direct, entry) })
}

// normalizeURL returns a URL in lower case, without a trailing slash or the scheme that its
// reader assumes.
func normalizeURL(url, scheme string) string {
	return strings.TrimPrefix(strings.TrimRight(strings.ToLower(url), "/"), scheme+"://")
}
