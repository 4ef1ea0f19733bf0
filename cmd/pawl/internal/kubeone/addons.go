package kubeone

import (
	"errors"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/pawl/pawl/cmd/pawl/internal/source"
	"github.com/pawl/pawl/events/desired"
)

type addons struct {
	Enable       bool                `key:"enable"`
	Path         string              `key:"path"`
	GlobalParams map[string]verbatim `key:"globalParams"`
	Addons       []addon             `key:"addons"`
}

type addon struct {
	Name              string              `key:"name"`
	Params            map[string]verbatim `key:"params"`
	DisableTemplating bool                `key:"disableTemplating"`
	Delete            bool                `key:"delete"`
}

// addons keeps KubeOne's order: each subfolder, and then the files beside them.
func (c *converter) addons() {
	in := &c.in.Addons
	old := c.in.APIVersion == v1beta1
	usesDefaultPath := old && in.Enable && in.Path == ""
	switch {
	case usesDefaultPath && exists(c.locate("addons")):
		in.Path = "addons"
	case old && !in.Enable:
		if in.Path != "" || len(in.Addons) > 0 {
			c.warn("addons", "nothing is applied, since enable is not true")
		}
		return
	case !in.Enable && c.given("addons.enable") && in.Path != "":
		c.warn("addons.enable", "is ignored, as it is by KubeOne: to apply no folder, remove addons.path")
	}

	folders, hasFiles, err := c.addonFolders()
	if err != nil {
		c.fail("addons.path", "%v", err)
		return
	}
	for i, a := range in.Addons {
		switch at := index("addons.addons", i); {
		case a.Name == "":
			c.fail(at+".name", "is required")
		case a.Delete:
			c.warn(at+".delete", "%s is not applied, and pawl deletes only with consent: pass --prune addon/%s if pawl applied it, and otherwise use kubectl", a.Name, c.addonName(a.Name))
		case !slices.Contains(folders, a.Name):
			c.warn(at, "%s has no folder under addons.path, and pawl has none of KubeOne's built-in add-ons. It keeps running where it is installed: %s", a.Name, copyAdvice)
		}
	}
	for _, folder := range folders {
		c.addonFolder(folder)
	}
	if hasFiles {
		name := "addons"
		if slices.Contains(folders, name) {
			name = "addons-root"
		}
		c.addAddon(name, ".", addon{})
	}
	if len(c.out.Addons) == 0 {
		c.warnGiven("addons", "is not used, since there is no folder of manifests to apply", "path", "globalParams")
	}
	for _, name := range slices.Sorted(maps.Keys(c.addonParams)) {
		if !slices.Contains(folders, name) {
			c.warn(child(credentialsPath+".addonParams", name), "is not used, since that add-on has no folder under addons.path")
		}
	}
}

// addonFolders returns the subfolders that hold manifests, and whether any lie beside them.
func (c *converter) addonFolders() (folders []string, hasFiles bool, err error) {
	if c.in.Addons.Path == "" {
		return nil, false, nil
	}
	root := c.locate(c.in.Addons.Path)
	entries, err := os.ReadDir(root)
	if errors.Is(err, os.ErrNotExist) {
		return nil, false, errors.New("the folder " + root + " is missing")
	} else if err != nil {
		return nil, false, err
	}
	for _, e := range entries {
		if !e.IsDir() {
			continue
		}
		inside, err := os.ReadDir(filepath.Join(root, e.Name()))
		if err != nil {
			return nil, false, err
		}
		if slices.ContainsFunc(inside, source.IsManifest) {
			folders = append(folders, e.Name())
		}
	}
	return folders, slices.ContainsFunc(entries, source.IsManifest), nil
}

func (c *converter) addonFolder(folder string) {
	declared := addon{Name: folder}
	if i := slices.IndexFunc(c.in.Addons.Addons, func(a addon) bool { return a.Name == folder }); i >= 0 {
		declared = c.in.Addons.Addons[i]
	}
	metrics := c.in.Features.MetricsServer
	switch {
	case declared.Delete:
	case overridePattern.MatchString(folder) && !c.pinned(folder):
		c.warnUnpinned(folder)
	case overridePattern.MatchString(folder):
		c.addAddon(folder, folder, declared)
		c.checkBuiltin(folder, c.out.Addons[len(c.out.Addons)-1].Params)
	case folder == "metrics-server" && metrics != nil && !metrics.Enable:
		c.warn("addons.path", "%s is not applied, since features.metricsServer is off", folder)
	default:
		c.addAddon(folder, folder, declared)
	}
}

// addonName makes a DNS label that no Helm release has, since a release cannot be renamed.
func (c *converter) addonName(folder string) string {
	name := slug(folder, "-")
	if slices.ContainsFunc(c.in.HelmReleases, func(r helmRelease) bool { return r.name() == name }) {
		return name + "-files"
	}
	return name
}

// addAddon adds one that is not waited for, as in KubeOne, since the network may come in a later add-on.
func (c *converter) addAddon(name, folder string, in addon) {
	out := desired.Addon{
		Name:     c.addonName(name),
		Path:     path.Join(filepath.ToSlash(c.in.Addons.Path), folder),
		Verbatim: in.DisableTemplating,
		NoWait:   true,
	}
	if !in.DisableTemplating {
		out.Params = c.params(in)
	}
	c.origins[index("addons", len(c.out.Addons))] = "addons.path (" + folder + ")"
	c.out.Addons = append(c.out.Addons, out)
}

func (c *converter) params(in addon) map[string]string {
	params := c.configParams(in.Name)
	for _, layer := range []map[string]verbatim{c.in.Addons.GlobalParams, in.Params} {
		for key, value := range layer {
			params[key] = string(value)
		}
	}
	secret := c.addonParams[in.Name]
	for _, key := range slices.Sorted(maps.Keys(secret)) {
		from := credentialsPath + ".addonParams." + in.Name + "." + key
		if _, twice := in.Params[key]; twice {
			c.fail(from, "is also set in the manifest: remove one")
		}
		params[key] = "env:" + c.extractSecret("addon "+in.Name+" "+key, secret[key], from)
	}
	return params
}
