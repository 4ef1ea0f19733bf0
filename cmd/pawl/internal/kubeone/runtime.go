package kubeone

import (
	"cmp"
	"encoding/base64"
	"maps"
	"slices"
	"strings"

	"github.com/pawl/pawl/events/desired"
)

type containerRuntime struct {
	Docker *struct {
		RegistryMirrors []string `key:"registryMirrors"`
	} `key:"docker"`
	Containerd struct {
		Registries                         map[string]registry `key:"registries"`
		SandboxImage                       string              `key:"sandboxImage"`
		DeviceOwnershipFromSecurityContext bool                `key:"deviceOwnershipFromSecurityContext"`
	} `key:"containerd"`
}

type registry struct {
	Mirrors      []string `key:"mirrors"`
	OverridePath bool     `key:"overridePath"`
	TLSConfig    struct {
		InsecureSkipVerify bool `key:"insecureSkipVerify"`
	} `key:"tlsConfig"`
	Auth registryAuth `key:"auth"`
}

type registryAuth struct {
	userPassword
	Auth          string `key:"auth"`
	IdentityToken string `key:"identityToken"`

	// from is its path, if that is in the credentials file.
	from string
}

type userPassword struct {
	Username string   `key:"username"`
	Password verbatim `key:"password"`
}

// joined returns USER:PASSWORD, or nothing if there is neither.
func (u userPassword) joined() string { return unless(u.Username+":"+string(u.Password), ":") }

func (c *converter) runtime() {
	const section = "containerRuntime.containerd"
	in := c.in.ContainerRuntime
	if in.Docker != nil {
		c.fail("containerRuntime.docker", "pawl runs containerd only: use kubeone migrate to-containerd first, and put registryMirrors under containerd.registries")
	}
	c.out.Containerd.SandboxImage, c.out.Containerd.DeviceOwnership = in.Containerd.SandboxImage, in.Containerd.DeviceOwnershipFromSecurityContext
	c.origins["containerd.sandboxImage"] = section + ".sandboxImage"
	if p := c.in.SystemPackages; p != nil && !p.ConfigureRepositories {
		c.warn("systemPackages.configureRepositories", "pawl adds no repository, and downloads Kubernetes and containerd as binaries: to use your own, pass --mirror-binaries")
	}
	for _, name := range slices.Sorted(maps.Keys(in.Containerd.Registries)) {
		c.registry(name, in.Containerd.Registries[name], child(section+".registries", name))
	}
}

func (c *converter) registry(name string, in registry, path string) {
	out := desired.Registry{Host: name, OverridePath: in.OverridePath, Insecure: in.TLSConfig.InsecureSkipVerify}
	if name == "_default" {
		out.Host = "*"
	}
	for i, mirror := range in.Mirrors {
		if url := c.plainURL(mirror, "https", index(path+".mirrors", i), "put it under auth"); url != "" {
			out.Mirrors = append(out.Mirrors, url)
		}
	}
	from := cmp.Or(in.Auth.from, path+".auth")
	if login := c.registryLogin(in.Auth, from); login != "" {
		out.Login = c.extractServiceSecret("registry "+cmp.Or(slug(name, "_"), "any"), login, from)
		c.warn(from, "reaches a host when pawl prepares it, and a new password does not: to roll one out, convert the manifest and give the login a new name")
		if len(out.Mirrors) > 0 {
			fallBack(&out, "https") // KubeOne gives the login to the registry too
		}
	}
	c.origins[index("containerd.registries", len(c.out.Containerd.Registries))] = path
	c.out.Containerd.Registries = append(c.out.Containerd.Registries, out)
}

// fallBack lists the registry itself after its mirrors, so that their settings are also its own.
func fallBack(r *desired.Registry, schemes ...string) {
	for _, scheme := range schemes {
		if url := scheme + "://" + r.Server(); r.Host != desired.AnyRegistry && !r.OverridePath && !slices.Contains(r.Mirrors, url) {
			r.Mirrors = append(r.Mirrors, url)
		}
	}
}

func (c *converter) registryLogin(in registryAuth, path string) string {
	if in.IdentityToken != "" {
		c.fail(path+".identityToken", "pawl logs in with a user and a password: give username and password instead")
	}
	if in.Auth == "" {
		return in.joined()
	}
	login, err := base64.StdEncoding.DecodeString(in.Auth)
	switch {
	case err != nil || !slices.Contains(login, ':'):
		c.fail(path+".auth", "must be USER:PASSWORD in base64")
	case in.joined() != "" && in.joined() != strings.TrimSpace(string(login)):
		c.fail(path+".auth", "is another login than username and password: give one")
	}
	return string(login)
}
