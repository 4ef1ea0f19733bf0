package desired

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/client-go/util/jsonpath"
)

// Check is a condition on a Kubernetes object that must hold between nodes.
type Check struct {
	// Name identifies the check in blockers and waivers.
	Name string `json:"name"`
	// Object is the one to look at.
	Object Object `json:"object"`
	// Condition is the type of a status condition that must be True.
	Condition string `json:"condition,omitempty"`
	// Path is a JSONPath, such as .status.ceph.health, to use instead of a condition.
	Path string `json:"path,omitempty"`
	// Equals is what the path must give.
	Equals string `json:"equals,omitempty"`
	// For is how long it must have held.
	For Duration `json:"for,omitzero" decode:"zero"`
}

// Object names a Kubernetes object.
type Object struct {
	// APIVersion is its group and version, such as apps/v1.
	APIVersion string `json:"apiVersion"`
	// Kind is its kind, such as Deployment.
	Kind string `json:"kind"`
	// Namespace is its namespace, if its kind has one.
	Namespace string `json:"namespace,omitempty"`
	// Name is its name.
	Name string `json:"name"`
}

const (
	maxChecks   = 20
	maxHold     = Duration(time.Hour)
	maxJSONPath = 512
)

var (
	groupVersionPattern = regexp.MustCompile(`^([a-z0-9][a-z0-9.-]*/)?[a-z][a-z0-9-]*$`)
	kindPattern         = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9-]*$`)
	bareFieldPattern    = regexp.MustCompile(`^\{[A-Za-z]`)
)

func (c *Check) normalise() {
	c.Name = strings.ToLower(c.Name)
	if c.Path != "" && !strings.HasPrefix(c.Path, "{") {
		c.Path = "{" + c.Path + "}"
	}
	if bareFieldPattern.MatchString(c.Path) { // kubectl's columns take status.phase too
		c.Path = "{." + c.Path[1:]
	}
}

func validateChecks(r *report, list string, checks []Check) {
	if len(checks) > maxChecks {
		r.add(list, "has %d checks: the limit is %d", len(checks), maxChecks)
		return
	}
	taken := map[string]bool{}
	for i, c := range checks {
		path := index(list, i)
		c.validate(r, path)
		if c.Name != "" && taken[c.Name] {
			r.add(path+".name", "an earlier check has the same name")
		}
		taken[c.Name] = true
	}
}

func (c Check) validate(r *report, path string) {
	checkDNSLabel(r, path+".name", c.Name)
	c.Object.validate(r, path+".object")
	checkDuration(r, path+".for", c.For, maxHold)
	switch {
	case r.unread[path+".condition"], r.unread[path+".path"]:
	case c.Condition != "" && (c.Path != "" || c.Equals != ""):
		r.add(path, "takes either condition, or path with equals, not both")
	case c.Condition != "":
		if !isLabelKey(c.Condition) { // the API's own rule for a condition's type
			r.add(path+".condition", "must be a condition's type alone, such as Available")
		}
	case c.Path == "":
		r.add(path, "needs either condition, or path with equals")
	case !isJSONPath(c.Path):
		r.add(path+".path", "must be one JSONPath expression of at most %d characters, such as .status.phase", maxJSONPath)
	case c.Equals == "":
		r.add(path+".equals", "is required with path")
	}
}

func (o Object) validate(r *report, path string) {
	if o == (Object{}) {
		r.add(path, "needs apiVersion, kind and name")
		return
	}
	if !groupVersionPattern.MatchString(o.APIVersion) {
		r.add(path+".apiVersion", "must be given, spelt like v1 or apps/v1")
	}
	switch {
	case !kindPattern.MatchString(o.Kind):
		r.add(path+".kind", "must be given, spelt like Deployment")
	case strings.EqualFold(o.Kind, "Secret"), strings.EqualFold(o.Kind, "Secrets"):
		r.add(path+".kind", "must not be Secret: what a check sees is logged")
	}
	if o.Namespace != "" {
		checkDNSLabel(r, path+".namespace", o.Namespace)
	}
	if strings.Trim(o.Name, ".") == "" || strings.ContainsAny(o.Name, "/%") {
		r.add(path+".name", "must be given, as the object's name alone")
	}
}

// isJSONPath reports whether a path parses and has no text around its braces,
// which the library would take as a template.
func isJSONPath(s string) bool {
	if len(s) > maxJSONPath {
		return false
	}
	parsed, err := jsonpath.Parse("", s)
	if err != nil || len(parsed.Root.Nodes) != 1 {
		return false
	}
	steps, ok := parsed.Root.Nodes[0].(*jsonpath.ListNode)
	return ok && len(steps.Nodes) > 0 && !slices.ContainsFunc(steps.Nodes, func(n jsonpath.Node) bool {
		return n.Type() == jsonpath.NodeIdentifier // a stray word, which fails only when evaluated
	})
}
