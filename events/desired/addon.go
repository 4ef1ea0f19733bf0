package desired

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl/events/bundle"
)

// Addon is objects to keep in the cluster: from files, from the manifest itself,
// or from a Helm chart. Add-ons are applied in order, so each may depend on those before it.
type Addon struct {
	// Name identifies the add-on, and by default its Helm release. It is a DNS label.
	Name string `json:"name"`
	// Path is a file or folder of manifests, relative to this manifest. The files are Go templates over Params.
	Path string `json:"path,omitempty"`
	// Params are the templates' .Params. A value env:NAME is read from that variable.
	Params map[string]string `json:"params,omitempty" decode:"multiline"`
	// Verbatim applies the files as they are, without treating them as templates.
	Verbatim bool `json:"verbatim,omitempty"`
	// Objects is YAML documents, in place of Path. It is logged, so it must hold no secret.
	Objects Text `json:"objects,omitempty"`
	// Helm is a release, in place of Path.
	Helm *Release `json:"helm,omitempty"`
	// Digest names the file in which the CLI has sent all of the above that it read.
	Digest string `json:"digest,omitempty"`
	// Fingerprint is set beside Digest for a release. With it a plan tells whether one that exists is the same.
	Fingerprint string `json:"fingerprint,omitempty"`
	// Timeout is how long its objects may take to become ready: 5m unless set.
	Timeout Duration `json:"timeout,omitzero"`
	// NoWait counts it as done once its objects are applied.
	NoWait bool `json:"noWait,omitempty"`
}

// Release is a Helm release.
type Release struct {
	// Release is its name, if that is not the add-on's.
	Release string `json:"release,omitempty"`
	// Chart is a chart's name in Repo, a URL (https or oci), or a folder or archive relative to this manifest.
	Chart string `json:"chart,omitempty"`
	// Repo is the URL of a chart repository.
	Repo string `json:"repo,omitempty"`
	// Version is the chart's exact version.
	Version string `json:"version,omitempty"`
	// Login names a secret that holds USER:PASSWORD for the repository.
	Login string `json:"login,omitempty"`
	// Insecure skips the check of the repository's certificate.
	Insecure bool `json:"insecure,omitempty"`
	// Namespace is the release's, and is created if need be. It is default unless set.
	Namespace string `json:"namespace,omitempty"`
	// ValuesFiles are merged in order, and Values over them.
	ValuesFiles []string `json:"valuesFiles,omitempty"`
	// Values are the chart's values.
	Values Fields `json:"values,omitempty" decode:"multiline"`
}

// Packed reports whether a service needs no file of the operator's to apply the add-on.
func (a Addon) Packed() bool { return a.Digest != "" || a.Objects != "" }

// Unread reports whether its digest names no bundle, as for a command that reads no add-on.
func (a Addon) Unread() bool { return a.Digest == fmt.Sprintf("%x", sha256.Sum256(nil)) }

// ReleaseName returns the namespace and name of the add-on's Helm release.
func (a Addon) ReleaseName() (namespace, name string) {
	h := cmp.Or(a.Helm, &Release{})
	return cmp.Or(h.Namespace, "default"), cmp.Or(h.Release, a.Name)
}

// Remote reports whether the chart is to be downloaded.
func (h Release) Remote() bool { return h.Repo != "" || strings.Contains(h.Chart, "://") }

const (
	maxAddons       = 100
	maxAddonTimeout = Duration(30 * time.Minute)
	maxReleaseName  = 53 // Helm's
)

var (
	fileDigestPattern   = regexp.MustCompile(`^[0-9a-f]{64}$`)
	fingerprintPattern  = regexp.MustCompile(`^[0-9a-f]{32}$`)
	chartVersionPattern = regexp.MustCompile(`^v?\d+\.\d+\.\d+(-[0-9A-Za-z.-]+)?(\+[0-9A-Za-z.-]+)?$`)
	ociPattern          = regexp.MustCompile(`^oci://[\w.-]+(:\d+)?(/[\w.-]+)*/?$`)
)

func (c *Cluster) checkAddons(r *report) {
	if len(c.Addons) > maxAddons {
		r.add("addons", "has %d add-ons: the limit is %d", len(c.Addons), maxAddons)
		return
	}
	taken, releases := map[string]bool{}, map[string]string{}
	for i, a := range c.Addons {
		path := index("addons", i)
		a.validate(r, path)
		if a.Name != "" && taken[a.Name] {
			r.add(path+".name", "an earlier add-on has the same name")
		}
		taken[a.Name] = true
		if a.Helm != nil {
			namespace, name := a.ReleaseName()
			release := namespace + "/" + name
			if first, twice := releases[release]; twice && first != a.Name {
				r.add(path+".helm", "an earlier add-on is the same release")
			}
			releases[release] = a.Name
		}
	}
}

func (a Addon) validate(r *report, path string) {
	checkDNSLabel(r, path+".name", a.Name)
	checkDuration(r, path+".timeout", a.Timeout, maxAddonTimeout)
	sources := 0
	for _, given := range []bool{a.Path != "", a.Objects != "" || r.unread[path+".objects"], a.Helm != nil || a.Digest != ""} {
		if given {
			sources++
		}
	}
	switch {
	case r.unread[path+".path"]:
	case sources != 1:
		r.add(path, "needs exactly one of path, objects and helm")
	case a.Path == "" && a.Verbatim:
		r.add(path+".verbatim", "goes only with path")
	case len(a.Params) > 0 && (a.Path == "" || a.Verbatim):
		r.add(path+".params", "are read only by templates: give path, without verbatim")
	case a.Objects != "":
		checkObjects(r, path+".objects", a.Objects)
	case a.Digest != "" && !a.hasValidDigest():
		r.add(path+".digest", "is set by pawl: leave it out")
	case a.Fingerprint != "" && (a.Digest == "" || !fingerprintPattern.MatchString(a.Fingerprint)):
		r.add(path+".fingerprint", "is set by pawl: leave it out")
	}
	if a.Helm == nil {
		return
	}
	name, at := a.Name, path+".name"
	if a.Helm.Release != "" {
		name, at = a.Helm.Release, path+".helm.release"
		checkDNSLabel(r, at, name)
	}
	if len(name) > maxReleaseName {
		r.add(at, "must be at most %d characters, to name a Helm release", maxReleaseName)
	}
	if a.Helm.Namespace != "" {
		checkDNSLabel(r, path+".helm.namespace", a.Helm.Namespace)
	}
	if a.Digest == "" {
		a.Helm.validate(r, path+".helm")
	}
}

// checkObjects reads inline objects as an executor will, since they are logged before it does.
func checkObjects(r *report, path string, text Text) {
	objects, err := bundle.Objects([]byte(text))
	if err != nil {
		r.add(path, "%v", err)
	}
	for _, object := range objects {
		if object.GetKind() == "Secret" {
			r.add(path, "must hold no Secret: manifests are logged, so keep it in a file and name that in path")
			return
		}
	}
}

// hasValidDigest reports whether the digest is one that packing could have set.
func (a Addon) hasValidDigest() bool {
	return fileDigestPattern.MatchString(a.Digest) && (a.Helm == nil || a.Helm.packed())
}

// packed reports whether nothing is left of the release but what a service needs.
func (h Release) packed() bool {
	return h.Chart+h.Repo+h.Version+h.Login == "" && len(h.ValuesFiles)+len(h.Values) == 0
}

func (h Release) validate(r *report, path string) {
	isURL := strings.Contains(h.Chart, "://")
	switch {
	case h.Chart == "":
		r.add(path+".chart", "is required")
	case h.Repo != "" && strings.Contains(h.Chart, "/"):
		r.add(path+".chart", "must be the chart's name alone, since repo is set")
	case isURL:
		checkChartURL(r, path+".chart", h.Chart)
	}
	checkChartURL(r, path+".repo", h.Repo)

	// The URL of an archive names one version by itself.
	needed := h.Repo != "" || strings.HasPrefix(h.Chart, "oci://")
	if (needed || h.Version != "") && !chartVersionPattern.MatchString(h.Version) {
		r.add(path+".version", "must be an exact version, such as 1.2.3, so that every run installs the same chart")
	}
	if strings.Contains(h.Login, ":") {
		r.add(path+".login", "must name a variable or file that holds USER:PASSWORD, and not be the login itself")
	} else if !h.Remote() && (h.Login != "" || h.Insecure) {
		r.add(path, "takes login and insecure only for a chart that is downloaded")
	}
}

func checkChartURL(r *report, path, text string) {
	if !strings.HasPrefix(text, "oci://") {
		checkURL(r, path, text)
	} else if !ociPattern.MatchString(text) {
		r.add(path, "must be like oci://registry.example.com/charts/name, with no login, and the tag under version")
	}
}

// Addon returns the manifest's add-on of a name.
func (c *Cluster) Addon(name string) (a Addon, listed bool) {
	if i := slices.IndexFunc(c.Addons, func(a Addon) bool { return a.Name == name }); i >= 0 {
		return c.Addons[i], true
	}
	return a, false
}
