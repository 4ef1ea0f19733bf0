package desired

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
)

// Access says who gets credentials for the cluster from pawl.
type Access struct {
	// Users are those to whom a served controller gives a personal credential.
	Users []User `json:"users,omitempty" jsonschema:"maxItems=1000"`
	// MaxTTL is the longest that such a credential may last, by default 24h.
	MaxTTL Duration `json:"maxTTL,omitzero"`
	// AdminKubeconfig, if false, keeps runs from writing the administrator's kubeconfig.
	AdminKubeconfig *bool `json:"adminKubeconfig,omitempty"`
}

// User is someone who may have a personal credential.
type User struct {
	// Name is the one that NATS authenticates.
	Name string `json:"name"`
	// Groups are those that the user may ask for.
	Groups []string `json:"groups,omitempty" jsonschema:"maxItems=64"`
}

// The bounds of a personal credential.
const (
	// MinTTL is the least that Kubernetes signs for, and LongestTTL the most by default.
	MinTTL        = 10 * time.Minute
	LongestTTL    = 365 * 24 * time.Hour
	defaultMaxTTL = 24 * time.Hour

	maxUsers, maxGroups = 1000, 64
	// maxSubjectName is X.509's limit on a common name, and on an organization.
	maxSubjectName = 64
)

// WritesAdmin reports whether a run leaves the administrator's kubeconfig behind.
func (a Access) WritesAdmin() bool { return a.AdminKubeconfig == nil || *a.AdminKubeconfig }

// Allow returns nil if the manifest lets a user have a credential.
func (a Access) Allow(asked User, ttl time.Duration) error {
	i := slices.IndexFunc(a.Users, func(u User) bool { return u.Name == asked.Name })
	if i < 0 {
		return fmt.Errorf("the manifest in force does not list %s under access.users", asked.Name)
	}
	for _, group := range asked.Groups {
		if !slices.Contains(a.Users[i].Groups, group) {
			return fmt.Errorf("the manifest in force does not give %s the group %s: it lists %q", asked.Name, group, a.Users[i].Groups)
		}
	}
	if most := cmp.Or(time.Duration(a.MaxTTL), defaultMaxTTL); ttl > most {
		return fmt.Errorf("a credential may last %v at most, by access.maxTTL in the manifest in force", Duration(most))
	}
	return nil
}

// Validate returns nil if a certificate may have these names.
func (u User) Validate() error {
	if len(u.Groups) > maxGroups {
		return fmt.Errorf("a user may have %d groups", maxGroups)
	}
	for _, name := range append([]string{u.Name}, u.Groups...) {
		switch {
		case name == "" || len(name) > maxSubjectName || name != strings.TrimSpace(name) || strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) }):
			return fmt.Errorf("the name %.80q must be 1 to %d bytes of printable text, with no space at either end", name, maxSubjectName)
		case strings.HasPrefix(strings.ToLower(name), "system:"):
			return fmt.Errorf("the name %s is refused: those that begin with system: are Kubernetes' own", name)
		}
	}
	return nil
}

func (a Access) validate(r *report) {
	if ttl := time.Duration(a.MaxTTL); ttl != 0 && (ttl < MinTTL || ttl > LongestTTL) {
		r.add("access.maxTTL", "must be from 10m to 8760h")
	}
	if len(a.Users) > maxUsers {
		r.add("access.users", "may list %d users", maxUsers)
		return
	}
	for i, u := range a.Users {
		path := fmt.Sprintf("access.users[%d]", i)
		if err := u.Validate(); err != nil {
			r.add(path, "%v", err)
		} else if slices.ContainsFunc(a.Users[:i], func(other User) bool { return other.Name == u.Name }) {
			r.add(path+".name", "%s is listed twice", u.Name)
		}
	}
}
