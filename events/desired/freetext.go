package desired

import (
	"encoding/json"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strings"
)

// A freeText is one value of a manifest that pawl passes on to another program
// without knowing what it holds. It may be a secret.
type freeText struct {
	path, text string
	// isJSON is true if the text is a value of [Fields].
	isJSON bool
}

// section is the top-level key that the free text is under.
func (p freeText) section() string { return p.path[:strings.IndexAny(p.path, ".[")] }

// rewrite returns a copy of c in which each free text is what change
// returns for it. This is the one list of the manifest's free text.
func (c Cluster) rewrite(change func(freeText) string) Cluster {
	w := rewriter(change)
	c.APIServer.ExtraArgs = w.settings("apiServer.extraArgs", c.APIServer.ExtraArgs)
	c.ControllerManager.ExtraArgs = w.settings("controllerManager.extraArgs", c.ControllerManager.ExtraArgs)
	c.Scheduler.ExtraArgs = w.settings("scheduler.extraArgs", c.Scheduler.ExtraArgs)
	c.Etcd.ExtraArgs = w.settings("etcd.extraArgs", c.Etcd.ExtraArgs)
	c.Kubelet = w.fields("kubelet", c.Kubelet)
	c.KubeProxy = w.fields("kubeProxy", c.KubeProxy)
	c.StaticPods = w.fields("staticPods", c.StaticPods)
	c.Containerd.ExtraConfig = w.text("containerd.extraConfig", c.Containerd.ExtraConfig)
	c.Rollout.BeforeDrain = w.hook("rollout.beforeDrain", c.Rollout.BeforeDrain)
	c.Rollout.AfterDrain = w.hook("rollout.afterDrain", c.Rollout.AfterDrain)
	c.Rollout.AfterHealthy = w.hook("rollout.afterHealthy", c.Rollout.AfterHealthy)
	c.Files, c.Groups, c.Kubeadm.Patches = w.files("files", c.Files), slices.Clone(c.Groups), slices.Clone(c.Kubeadm.Patches)
	for i, g := range c.Groups {
		at := index("groups", i)
		c.Groups[i].Kubelet, c.Groups[i].Files = w.fields(at+".kubelet", g.Kubelet), w.files(at+".files", g.Files)
	}
	for i, p := range c.Kubeadm.Patches {
		c.Kubeadm.Patches[i].Patch = w.text(index("kubeadm.patches", i)+".patch", p.Patch)
	}
	if c.OIDC != nil {
		c.OIDC = new(*c.OIDC)
		c.OIDC.RequiredClaims = w.settings("oidc.requiredClaims", c.OIDC.RequiredClaims)
	}
	if c.Audit != nil {
		c.Audit = new(*c.Audit)
		c.Audit.Policy = w.text("audit.policy", c.Audit.Policy)
	}
	c.Rollout.Checks, c.Pools, c.Addons = slices.Clone(c.Rollout.Checks), slices.Clone(c.Pools), slices.Clone(c.Addons)
	for i, check := range c.Rollout.Checks {
		if !Quotable(check.Equals) {
			c.Rollout.Checks[i].Equals = string(w.text(index("rollout.checks", i)+".equals", Text(check.Equals)))
		}
	}
	for i, pool := range c.Pools {
		c.Pools[i].UserData = string(w.text(index("pools", i)+".userData", Text(pool.UserData)))
	}
	c.MachineDeployments = slices.Clone(c.MachineDeployments)
	for i, d := range c.MachineDeployments {
		c.MachineDeployments[i].ProviderSpec = w.fields(index("machineDeployments", i)+".providerSpec", d.ProviderSpec)
	}
	for i, addon := range c.Addons {
		c.Addons[i].Objects = w.text(index("addons", i)+".objects", addon.Objects)
	}
	return c
}

// freeTexts lists the free text, in a fixed order.
func (c Cluster) freeTexts() (all []freeText) {
	c.rewrite(func(p freeText) string {
		all = append(all, p)
		return p.text
	})
	slices.SortFunc(all, func(a, b freeText) int { return strings.Compare(a.path, b.path) })
	return all
}

type rewriter func(freeText) string

func (w rewriter) text(path string, text Text) Text {
	if text == "" {
		return ""
	}
	return Text(w(freeText{path: path, text: string(text)}))
}

func (w rewriter) files(path string, files []File) []File {
	files = slices.Clone(files)
	for i, f := range files {
		files[i].Content = w.text(index(path, i)+".content", f.Content)
	}
	return files
}

func (w rewriter) hook(path string, h *Hook) *Hook {
	if h != nil {
		h = new(*h)
		h.Run = w.text(path+".run", h.Run)
	}
	return h
}

func (w rewriter) settings(path string, values map[string]string) map[string]string {
	values = maps.Clone(values)
	for key, value := range values {
		if !IsMeasure(value) {
			values[key] = w(freeText{path: child(path, key), text: value})
		}
	}
	return values
}

func (w rewriter) fields(path string, values Fields) Fields {
	values = maps.Clone(values)
	for key, value := range values {
		at := child(path, key)
		if at != "kubeProxy.mode" && slices.ContainsFunc(stringsIn(value), func(s string) bool { return !IsMeasure(s) }) {
			values[key] = json.RawMessage(w(freeText{at, string(value), true}))
		}
	}
	return values
}

// stringsIn returns the strings in a JSON value, but for those under some keys.
func stringsIn(value json.RawMessage, except ...string) (found []string) {
	var walk func(any)
	walk = func(value any) {
		switch value := value.(type) {
		case string:
			found = append(found, value)
		case []any:
			for _, item := range value {
				walk(item)
			}
		case map[string]any:
			for key, item := range value {
				if !slices.Contains(except, key) {
					walk(item)
				}
			}
		}
	}
	var decoded any
	if json.Unmarshal(value, &decoded) != nil {
		return []string{string(value)}
	}
	walk(decoded)
	return found
}

var (
	measurePattern = regexp.MustCompile(`^(|true|false|-?\d{1,12}(\.\d{1,6})?(%|[kKMGT]i?)?|(\d{1,6}(ms|s|m|h)){1,3})$`)
	statePattern   = regexp.MustCompile(`^([A-Z_]{1,12}|[A-Z][a-z]{1,11}|[a-z]{1,7})$`)
)

// IsMeasure reports whether text is a switch, a quantity, a duration or an address, which no secret looks like.
func IsMeasure(text string) bool {
	_, isIP := parseIP(text)
	_, notPort := netip.ParseAddrPort(text)
	isNetwork := isIP || notPort == nil || isRange(text)
	return isNetwork || measurePattern.MatchString(text)
}

// Quotable reports whether what a [Check] wants or sees may be logged: it is a measure,
// or one short word such as Ready or HEALTH_OK.
func Quotable(text string) bool { return IsMeasure(text) || statePattern.MatchString(text) }

var (
	wordPattern = regexp.MustCompile(`[\w+.~!@#%^*-]{8,}`)
	// An ordinary word, a command's option or a version is worth more in a message than out of it.
	ordinaryPattern = regexp.MustCompile(`^([A-Z]?[a-z]{1,15}\.?|-.*|v?[\d.]+)$`)
)

// Sensitive lists the words of the settings that may be secrets, for a service to
// take out of what a host has printed.
func (c Cluster) Sensitive() (words []string) {
	for _, p := range c.freeTexts() {
		if !slices.Contains(settingSections, p.section()) && p.section() != "kubeadm" {
			continue
		}
		texts := []string{p.text}
		if p.isJSON {
			texts = stringsIn(json.RawMessage(p.text), "apiVersion", "kind", "name", "namespace", "image", "path", "mountPath")
		}
		words = append(words, sensitive(strings.Join(texts, " "))...)
	}
	return words
}

// Sensitive is [Cluster.Sensitive] for the script.
func (h Hook) Sensitive() []string { return sensitive(string(h.Run)) }

func sensitive(text string) []string {
	return slices.DeleteFunc(wordPattern.FindAllString(referencePattern.ReplaceAllString(text, " "), -1), ordinaryPattern.MatchString)
}
