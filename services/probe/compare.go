package probe

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	proxyconfig "k8s.io/kube-proxy/config/v1alpha1"
	"sigs.k8s.io/yaml"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/internal/kube"
)

// gaps gathers what the manifest sets, and some live settings lack. What they have beside that is the operator's.
type gaps struct {
	// unexpanded is set if the manifest has only the names of its secrets. Any value then passes for one.
	unexpanded         bool
	loggable, revealed []desired.Change
	// manual is set if no step can close them.
	manual string
}

func (g *gaps) none() bool { return len(g.loggable) == 0 }

func (g *gaps) add(c desired.Change) {
	g.loggable, g.revealed = append(g.loggable, c), append(g.revealed, c)
}

// addFree is for a value of the manifest's free text.
func (g *gaps) addFree(c desired.Change) {
	g.add(c)
	if last := len(g.loggable) - 1; desired.NamesSecret(c.To + c.Diff) {
		g.loggable[last], g.revealed[last] = c.Hidden(), c.Hidden()
	} else if !desired.IsMeasure(c.From) || !desired.IsMeasure(c.To) {
		g.loggable[last] = c.Hidden()
	}
}

func (g *gaps) require(holds bool, path, wanted string) {
	if !holds {
		g.add(desired.Change{Path: path, To: wanted})
	}
}

// difference reveals values only for an edit. Otherwise they may be the secrets of an earlier manifest.
func (g *gaps) difference(part events.Part, inForce bool) events.Difference {
	d := events.Difference{Of: string(part), Changes: desired.Mask(g.loggable)}
	if inForce && !g.none() {
		d.Edited, d.Manual, d.Revealed = true, g.manual, desired.Mask(g.revealed)
	}
	return d
}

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

// cover requires that have includes want. A mapping may have further keys.
func (g *gaps) cover(path string, have, want any) {
	list, _ := have.([]any)
	switch want := want.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(want)) {
			g.cover(path+"."+key, at(have, key), want[key])
		}
		return
	case []any:
		if len(list) == len(want) {
			for i := range want {
				g.cover(fmt.Sprintf("%s[%d]", path, i), list[i], want[i])
			}
			return
		}
	case orAbsent:
		if have != nil {
			g.cover(path, have, want.zero)
		}
		return
	default:
		if g.same(plain(have), plain(want)) {
			return
		}
	}
	g.addFree(desired.Replace(path, encode(have), encode(want)))
}

// same allows a duration to be written in another way.
func (g *gaps) same(have, want string) bool {
	x, errX := time.ParseDuration(have)
	y, errY := time.ParseDuration(want)
	return have == want || errX == nil && errY == nil && x == y || g.unexpanded && have != "" && desired.NamesSecret(want)
}

// plain spells a value as a flag would.
func plain(value any) string {
	switch value := value.(type) {
	case nil:
		return ""
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	}
	return fmt.Sprint(value)
}

func encode(value any) (text json.RawMessage) {
	if value != nil {
		text, _ = json.Marshal(value) // it was decoded from JSON, YAML or TOML
	}
	return text
}

const gatesField = "featureGates"

// orAbsent is a zero that Kubernetes leaves out when it writes its configuration.
type orAbsent struct{ zero any }

// asStored returns a component's fields as kubeadm writes them, which is by way of their type.
func asStored[Configuration any](fields desired.Fields, gates map[string]bool) map[string]any {
	var typed Configuration
	_ = json.Unmarshal(encode(fields), &typed) // a field that does not fit is left out
	var follow func(given, written any) any
	follow = func(given, written any) any {
		section, isSection := given.(map[string]any)
		switch {
		case isSection:
			for key, value := range section {
				if section[key] = follow(value, at(written, key)); section[key] == nil {
					delete(section, key)
				}
			}
			return section
		case given != nil && written != nil && written != "":
			return written
		case given == false, given == 0.0:
			return orAbsent{given}
		}
		return nil
	}
	want := map[string]any{}
	if section, ok := follow(decode(encode(fields)), decode(encode(typed))).(map[string]any); ok {
		want = section
	}
	delete(want, "rotateCertificates") // kubeadm turns it on, whatever it is told
	if len(gates) > 0 {
		want[gatesField] = withGates(want[gatesField], gates)
	}
	return want
}

func withGates(section any, gates map[string]bool) map[string]any {
	merged := map[string]any{}
	if given, ok := section.(map[string]any); ok {
		maps.Copy(merged, given)
	}
	for gate, on := range gates {
		merged[gate] = on
	}
	return merged
}

// fields compares a component's stored configuration.
func (g *gaps) fields(config any, want map[string]any) {
	for _, key := range slices.Sorted(maps.Keys(want)) {
		g.cover(key, at(config, key), want[key])
	}
}

func (g *gaps) kubeProxy(ctx context.Context, api *kube.Client, m *desired.Cluster) error {
	var config any
	err := api.Stored(ctx, "kube-proxy", "config.conf", &config)
	g.fields(config, asStored[proxyconfig.KubeProxyConfiguration](m.KubeProxy, m.FeatureGates))
	return err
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

// program compares the flags of a control plane's program. If there is a way to read the files that they name, it compares those too.
func (g *gaps) program(m *desired.Cluster, part events.Part, have kube.Program, read func(file string) []byte) {
	want, own := kube.Want(m, part), kube.OwnFlags(m, part)
	gates := want.Args.Gates()
	if part != events.PartEtcd {
		maps.Copy(gates, m.FeatureGates)
	}
	for _, arg := range want.Args {
		live, text := have.Args.Get(arg.Name), want.Files[arg.Value]
		change := desired.Change{Path: "--" + arg.Name, From: live, To: arg.Value}
		switch successor, _ := kube.EtcdSuccessor(arg.Name); {
		case arg.Name == kube.GatesFlag:
		case text != nil && read != nil && live != "":
			if file := read(live); file == nil || !reflect.DeepEqual(decode(file), decode(text)) {
				g.add(desired.TextChange(live, string(file), string(text)))
			}
		case g.hasFlag(have.Args, arg):
		case g.unexpanded && part == events.PartEtcd && successor != arg.Name && live == "": // an upgrade has renamed it
		case own.Has(arg.Name), arg.Name == claimFlag:
			g.addFree(change)
		default:
			g.add(change)
		}
	}
	for _, v := range kube.OwnVolumes(m, part) {
		if _, mounted := have.Mount(v.MountPath); !mounted || have.OnHost(v.MountPath) != v.HostPath {
			g.add(desired.Change{Path: "extraVolumes[" + v.Name + "]", To: v.HostPath + " at " + v.MountPath})
		}
	}
	g.cover("--"+kube.GatesFlag, withGates(nil, have.Args.Gates()), withGates(nil, gates))
}

// hasFlag goes by the value that wins, unless the flag is one that is given once for each of its values.
func (g *gaps) hasFlag(have kube.Args, want kube.Arg) bool {
	live := have.Get(want.Name)
	switch want.Name {
	case claimFlag:
		return slices.Contains(have, want)
	case "enable-admission-plugins": // KubeOne also lists those that are on anyway
		return all(strings.Split(want.Value, ","), func(plugin string) bool { return slices.Contains(strings.Split(live, ","), plugin) })
	}
	return have.Has(want.Name) && g.same(live, want.Value)
}

const claimFlag = "oidc-required-claim"

// proxy compares a program's environment. It requires only the manifest's own
// no_proxy entries, since a working cluster already has any others that it needs.
func (g *gaps) proxy(env []string, want desired.Proxy) {
	values := map[string]string{}
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		// KubeOne marks its lines of /etc/environment, and systemd takes the mark for part of the value.
		values[strings.ToLower(name)] = strings.TrimSuffix(value, "#kubeone")
	}
	direct := strings.FieldsFunc(strings.ToLower(values["no_proxy"]), func(r rune) bool { return r == ',' || r == ' ' })
	g.require(want.HTTP == "" || normalizeURL(values["http_proxy"], "http") == normalizeURL(want.HTTP, "http"), "http_proxy", want.HTTP)
	g.require(want.HTTPS == "" || normalizeURL(values["https_proxy"], "http") == normalizeURL(want.HTTPS, "http"), "https_proxy", want.HTTPS)
	for _, entry := range want.NoProxy {
		g.require(slices.Contains(direct, entry), "no_proxy", entry)
	}
}

func environ(variables []corev1.EnvVar) []string {
	var env []string
	for _, v := range variables {
		env = append(env, v.Name+"="+v.Value)
	}
	return env
}

// normalizeURL returns a URL in lower case, without a trailing slash or the scheme that its
// reader assumes.
func normalizeURL(url, scheme string) string {
	return strings.TrimPrefix(strings.TrimRight(strings.ToLower(url), "/"), scheme+"://")
}
