package kubeone

import (
	"fmt"
	"maps"
	"strings"
)

// A Secret is a value that was taken out of the input.
type Secret struct {
	Name, Value string
	// From is the path at which it was written.
	From string
	// ForServices is true if a service reads it. The others go into add-ons as they are packed.
	ForServices bool
}

// extractSecret takes a secret out of the manifest, and returns the name that stands for it.
func (c *converter) extractSecret(name, value, from string) string {
	name = "PAWL_" + strings.ToUpper(slug(name, "_"))
	unique := name
	for _, s := range c.secrets {
		if s.Name == unique {
			unique = fmt.Sprintf("%s_%d", name, len(c.secrets)+1)
		}
	}
	c.secrets = append(c.secrets, Secret{Name: unique, Value: value, From: from})
	return unique
}

// extractServiceSecret is extractSecret for a secret that a service will ask for.
func (c *converter) extractServiceSecret(name, value, from string) string {
	name = c.extractSecret(name, value, from)
	c.secrets[len(c.secrets)-1].ForServices = true
	return name
}

// Getenv returns the environment as services should see it: the result's secrets,
// then the credentials, which may be nil, and then getenv.
func (r *Result) Getenv(credentials *Credentials, getenv func(string) string) func(string) string {
	over := map[string]string{}
	if credentials != nil {
		maps.Copy(over, credentials.variables)
	}
	for _, s := range r.Secrets {
		over[s.Name] = s.Value
	}
	lookup := func(name string) string {
		if value := over[name]; value != "" {
			return value
		}
		return getenv(name)
	}
	if variable, named := strings.CutPrefix(r.Agent, "env:"); named {
		over["SSH_AUTH_SOCK"] = lookup(variable)
	} else if r.Agent != "" {
		over["SSH_AUTH_SOCK"] = r.Agent
	}
	return func(name string) string {
		if value := lookup(name); value != "" {
			return value
		}
		// KubeOne lets each of its parts have a login, and then none need be shared.
		return lookup("CCM_" + name)
	}
}
