package kubeone

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/pawl/pawl/events/desired"
)

// credentialsPath starts the path of whatever is in the credentials file.
const credentialsPath = "credentials"

// Credentials is KubeOne's credentials file.
type Credentials struct {
	variables   map[string]string
	registries  map[string]registry
	addonParams map[string]map[string]string
}

var variablePattern = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// ReadCredentials reads a flat YAML map of variables. Its errors quote no value.
func ReadCredentials(r io.Reader) (*Credentials, error) {
	data, err := readText(r)
	if err != nil {
		return nil, err
	}
	var raw map[string]verbatim
	if err := unmarshal(data, &raw); err != nil {
		return nil, err
	}
	c := &Credentials{variables: map[string]string{}}
	for name, value := range raw {
		if !variablePattern.MatchString(name) {
			return nil, errors.New("each key must be a variable's name, as in HCLOUD_TOKEN: value")
		}
		c.variables[name] = string(value)
	}

	var auth struct {
		APIVersion string              `key:"apiVersion"`
		Kind       string              `key:"kind"`
		Registries map[string]registry `key:"registries"`
	}
	if err := unmarshal([]byte(raw["registriesAuth"]), &auth); err != nil {
		return nil, fmt.Errorf("in the text of registriesAuth: %w", err)
	}
	if len(auth.Registries) > 0 && (auth.APIVersion != v1beta2 || auth.Kind != "ContainerRuntimeContainerd") {
		return nil, errors.New("registriesAuth must have apiVersion: " + v1beta2 + " and kind: ContainerRuntimeContainerd")
	}
	c.registries = auth.Registries
	if err := unmarshal([]byte(raw["addonParams"]), &c.addonParams); err != nil {
		return nil, fmt.Errorf("in the text of addonParams: %w", err)
	}
	return c, nil
}

func (c *converter) mergeCredentials(in *Credentials) {
	if in == nil {
		return
	}
	c.unusedCredentials(in)
	if in.variables["cloudConfig"] != "" && c.in.CloudProvider.CloudConfig != "" {
		c.fail("cloudProvider.cloudConfig", "is also in the credentials file: remove one")
	}
	c.addonParams = in.addonParams

	registries := &c.in.ContainerRuntime.Containerd.Registries
	if *registries == nil {
		*registries = map[string]registry{}
	}
	for _, name := range slices.Sorted(maps.Keys(in.registries)) {
		given, merged := in.registries[name], (*registries)[name]
		path := child(credentialsPath+".registriesAuth.registries", name)
		if len(given.Mirrors) > 0 || given.OverridePath || given.TLSConfig.InsecureSkipVerify {
			c.warn(path, "only auth is read here, as by KubeOne: move the rest to the manifest")
		}
		c.warnGiven("containerRuntime.containerd.registries", "is overridden by the credentials file: remove one", name+".auth")
		merged.Auth = given.Auth
		merged.Auth.from = path + ".auth"
		(*registries)[name] = merged
	}
}

// unusedCredentials names the keys that are for parts of KubeOne.
func (r *report) unusedCredentials(in *Credentials) {
	if len(in.variables) == 0 {
		r.warn(credentialsPath, "the file is empty, so only the environment's variables are used")
	}
	for _, name := range slices.Sorted(maps.Keys(in.variables)) {
		part, plain, _ := strings.Cut(name, "_")
		switch path := child(credentialsPath, name); {
		case name == "cloudConfig", name == "csiConfig", part == "MC", part == "OSM", part == "CCM" && in.variables[plain] != "":
			r.warn(path, "%s", leftAlone)
		case name == "customSecrets":
			r.warn(path, "templates have no .CustomCredentials: move the values to addonParams, and read them from .Params")
		}
	}
}

// NativeWarnings names what goes unused with a pawl/v1 manifest, which takes only
// variables from the file. c may be nil.
func (c *Credentials) NativeWarnings() desired.Problems {
	r := newReport()
	r.unusedByNative(c)
	return r.warnings
}

func (r *report) unusedByNative(in *Credentials) {
	if in == nil {
		return
	}
	r.unusedCredentials(in)
	for _, key := range []string{"addonParams", "registriesAuth"} {
		if in.variables[key] != "" {
			r.warn(child(credentialsPath, key), "is read only with a KubeOne manifest: give each value a variable of its own, and name that in the manifest")
		}
	}
}
