package desired

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	referenceStart = "${secret:"
	// maxSecrets keeps the names within any event.
	maxSecrets = 50
)

var (
	referencePattern = regexp.MustCompile(`\$\{secret:([\w./~-]{1,200})\}`)
	// settingSections are those whose text goes into a host's files.
	settingSections = []string{"apiServer", "containerd", "controllerManager", "etcd", "files", "groups", "kubeProxy", "kubelet", "scheduler", "staticPods"}
)

// SecretsIn returns the names of the secrets that a text asks for.
func SecretsIn(text string) (names []string) {
	for _, match := range referencePattern.FindAllStringSubmatch(text, -1) {
		names = append(names, match[1])
	}
	return names
}

// NamesSecret reports whether a text has a ${secret:NAME}.
func NamesSecret(text string) bool { return referencePattern.MatchString(text) }

// substitute replaces each ${secret:NAME} in a text.
func substitute(text string, with func(name string) string) string {
	return referencePattern.ReplaceAllStringFunc(text, func(reference string) string {
		return with(reference[len(referenceStart) : len(reference)-1])
	})
}

// References returns the names of the secrets that the free text asks for as
// ${secret:NAME}, in order, by the top-level key that they are under.
func (c Cluster) References() map[string][]string {
	sections := map[string][]string{}
	for _, p := range c.freeTexts() {
		if names := append(SecretsIn(p.text), sections[p.section()]...); len(names) > 0 {
			slices.Sort(names)
			sections[p.section()] = slices.Compact(names)
		}
	}
	return sections
}

// Expand returns c with the secrets that its settings name. Never log or send the
// result. A hook is left alone: see [Hook.Script].
func (c Cluster) Expand(secret func(name string) (string, error)) (Cluster, error) {
	var failed error
	expanded := c.rewrite(func(p freeText) string {
		if !slices.Contains(settingSections, p.section()) {
			return p.text
		}
		return substitute(p.text, func(name string) string {
			value, err := secret(name)
			failed = cmp.Or(failed, err)
			if !p.isJSON && p.section() != "containerd" {
				return value
			}
			return escaped(value) // TOML reads JSON's escapes too
		})
	})
	return expanded, failed
}

// escaped returns a text as it stands within a JSON string.
func escaped(text string) string {
	quoted := marshal(text)
	return string(quoted[1 : len(quoted)-1])
}

// Script returns the hook with a variable for each secret that it names, so that
// no secret is ever read as code. secrets has their names, by variable.
func (h Hook) Script() (script string, secrets map[string]string) {
	secrets = map[string]string{}
	return substitute(string(h.Run), func(name string) string {
		variable := "PAWL_SECRET_" + strconv.Itoa(len(secrets))
		secrets[variable] = name
		return "${" + variable + "}"
	}), secrets
}

func (c *Cluster) checkReferences(r *report) {
	named := map[string]bool{}
	for _, p := range c.freeTexts() {
		names := SecretsIn(p.text)
		switch begun := strings.Count(p.text, referenceStart); {
		case begun == 0:
		case !slices.Contains(settingSections, p.section()) && !strings.HasSuffix(p.path, ".run") && p.section() != "machineDeployments":
			r.add(p.path, "cannot name a secret: only hooks, files, extraArgs, kubelet, kubeProxy, staticPods, a providerSpec and containerd.extraConfig can")
		case begun != len(names):
			r.add(p.path, "must name a secret like ${secret:API_TOKEN}: a variable or a file, in letters, digits and . _ - / ~")
		}
		for _, name := range names {
			named[name] = true
		}
	}
	if len(named) > maxSecrets {
		r.add("", "the manifest names %d secrets: the limit is %d", len(named), maxSecrets)
	}
}
