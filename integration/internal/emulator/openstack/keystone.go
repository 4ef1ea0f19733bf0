package openstack

import (
	"net/http"
	"time"

	"github.com/pawl/pawl/integration/internal/emulator"
)

// Who may log in, with the project's secret, and where.
const (
	User         = "ops"
	CredentialID = "emulated-credential"
	Project      = "lab"
	Region       = "RegionOne"
)

// Env is the variables that lead a client to a project served at a URL.
func Env(url, secret string) map[string]string {
	return map[string]string{
		"OS_AUTH_URL": url + "/identity/v3", "OS_REGION_NAME": Region,
		"OS_USERNAME": User, "OS_PASSWORD": secret, "OS_PROJECT_NAME": Project,
	}
}

// As in most catalogues, only Nova's and Cinder's addresses have a version. Clients ask the others for theirs.
var services = []struct{ kind, path string }{
	{"compute", "/compute/v2.1"}, {"image", "/image"}, {"network", "/network"}, {"load-balancer", "/load-balancer"}, {"block-storage", "/volume/v3"},
}

func versions(*emulator.State, *emulator.Request) (int, any) {
	type version struct {
		ID     string `json:"id"`
		Status string `json:"status"`
	}
	return one(http.StatusOK, "versions", []version{{"v2.0", "CURRENT"}})
}

type login struct {
	Auth struct {
		Identity struct {
			Password struct {
				User struct {
					Name, Password string
					Domain         thing
				}
			}
			Credential *struct{ ID, Secret string } `json:"application_credential"`
		}
		Scope *struct {
			Project struct {
				Name   string
				Domain thing
			}
		}
	}
}

// valid refuses a scope with an application credential, as Keystone does.
func (l login) valid(secret string) bool {
	identity, scope := l.Auth.Identity, l.Auth.Scope
	if c := identity.Credential; c != nil {
		return c.ID == CredentialID && c.Secret == secret && scope == nil
	}
	known := func(domain thing) bool { return domain == thing{ID: "default"} || domain == thing{Name: "Default"} }
	user := identity.Password.User
	return user.Name == User && user.Password == secret && known(user.Domain) &&
		scope != nil && scope.Project.Name == Project && known(scope.Project.Domain)
}

func createToken(s *emulator.State, r *emulator.Request) (int, any) {
	var l login
	if err := r.Decode(&l); err != nil {
		return refuse(http.StatusBadRequest, err.Error())
	}
	if !l.valid(s.Secret) {
		// It quotes the password, as a careless server might.
		return refuse(http.StatusUnauthorized, "not accepted: "+l.Auth.Identity.Password.User.Password)
	}
	type endpoint struct {
		Interface string `json:"interface"`
		Region    string `json:"region"`
		URL       string `json:"url"`
	}
	type entry struct {
		Type      string     `json:"type"`
		Endpoints []endpoint `json:"endpoints"`
	}
	var token struct {
		Expires time.Time `json:"expires_at"`
		Catalog []entry   `json:"catalog"`
	}
	for _, service := range services {
		if s.NoBalancers && service.kind == "load-balancer" {
			continue
		}
		token.Catalog = append(token.Catalog, entry{service.kind, []endpoint{{"public", Region, base(r) + service.path}}})
	}
	id, expires := s.Issue()
	r.Reply.Set("X-Subject-Token", id)
	token.Expires = expires.UTC()
	return one(http.StatusCreated, "token", token)
}

func authorized(handle emulator.Handler) emulator.Handler {
	return func(s *emulator.State, r *emulator.Request) (int, any) {
		if !s.Valid(r.Header.Get("X-Auth-Token")) {
			return refuse(http.StatusUnauthorized, "the request needs a valid token")
		}
		return handle(s, r)
	}
}
