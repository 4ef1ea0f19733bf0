package kubeone

import (
	"cmp"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl/events/desired"
)

type helmRelease struct {
	Chart       string           `key:"chart"`
	RepoURL     string           `key:"repoURL"`
	ChartURL    string           `key:"chartURL"`
	Version     string           `key:"version"`
	ReleaseName string           `key:"releaseName"`
	Namespace   string           `key:"namespace"`
	Wait        bool             `key:"wait"`
	Insecure    bool             `key:"insecure"`
	Timeout     desired.Duration `key:"timeout"`
	Auth        userPassword     `key:"auth"`
	Values      []struct {
		ValuesFile string `key:"valuesFile"`
		Inline     object `key:"inline"`
	} `key:"values"`
}

func (r helmRelease) name() string { return cmp.Or(r.ReleaseName, unless(path.Base(r.Chart), ".")) }

func (c *converter) releases() {
	for i, in := range c.in.HelmReleases {
		from, to := index("helmReleases", i), index("addons", len(c.out.Addons))
		c.origins[to], c.origins[to+".helm"] = from, from
		c.origins[to+".name"], c.origins[to+".helm.repo"] = from+".releaseName", from+".repoURL"
		out := desired.Addon{
			Name:    in.name(),
			Helm:    c.release(in, from),
			Timeout: cmp.Or(in.Timeout, desired.Duration(5*time.Minute)),
			NoWait:  !in.Wait,
		}
		if slices.ContainsFunc(c.in.HelmReleases[:i], func(r helmRelease) bool { return r.name() == in.name() }) {
			out.Name, out.Helm.Release = cmp.Or(in.Namespace, "default")+"-"+in.name(), in.name()
		}
		c.out.Addons = append(c.out.Addons, out)
	}
}

func (c *converter) release(in helmRelease, at string) *desired.Release {
	out := &desired.Release{Chart: in.Chart, Repo: in.RepoURL, Version: in.Version, Insecure: in.Insecure, Namespace: in.Namespace}
	switch {
	case in.ChartURL != "":
		out.Chart, out.Repo = in.ChartURL, ""
		c.warnGiven(at, "is not used beside chartURL: remove it", "repoURL")
	case in.RepoURL == "" && in.Chart != "":
		out.Chart = c.findInEitherFolder(in.Chart)
	}
	login, from := in.Auth.joined(), at+".auth"
	for _, address := range []*string{&out.Repo, &out.Chart} {
		u, err := url.Parse(*address)
		if err != nil && strings.Contains(*address, "@") {
			c.fail(at, "has a login in a URL that does not parse: percent-encode the password, or give it under auth")
			*address = ""
		} else if err == nil && u.User != nil {
			password, _ := u.User.Password()
			if login == "" {
				login, from = u.User.Username()+":"+password, at
			}
			u.User = nil
			*address = u.String()
		}
	}
	if _, tag, tagged := strings.Cut(path.Base(out.Chart), ":"); tagged && strings.HasPrefix(out.Chart, "oci://") && cmp.Or(out.Version, tag) == tag {
		out.Chart, out.Version = strings.TrimSuffix(out.Chart, ":"+tag), tag
	}
	if login != "" {
		out.Login = c.extractSecret("helm "+in.name(), login, from)
	}

	values := object{}
	for i, layer := range in.Values {
		if layer.ValuesFile != "" {
			file := c.findInEitherFolder(layer.ValuesFile)
			out.ValuesFiles = append(out.ValuesFiles, file)
			// pawl lays the values over every file, so those that this one overrides must go.
			subtract(values, c.valuesFile(file, index(at+".values", i)+".valuesFile", len(values) > 0))
		}
		overlay(values, layer.Inline)
	}
	out.Values = fieldsOf(values)
	return out
}

// valuesFile checks that a file is there, and returns its values if they are wanted.
func (c *converter) valuesFile(name, path string, wanted bool) (values object) {
	data, err := readFile(c.locate(name))
	if err == nil && wanted {
		err = unmarshal(data, &values)
	}
	if err != nil {
		c.fail(path, "%v", err)
	}
	return values
}

// overlay merges as Helm does: maps key by key, and anything else whole.
func overlay(values, over object) {
	for key, value := range over {
		below, isMap := values[key].(object)
		if above, both := value.(object); isMap && both {
			overlay(below, above)
		} else {
			values[key] = value
		}
	}
}

// subtract removes what over would replace.
func subtract(values, over object) {
	for key, value := range over {
		below, isMap := values[key].(object)
		if above, both := value.(object); isMap && both {
			subtract(below, above)
		} else {
			delete(values, key)
		}
	}
}
