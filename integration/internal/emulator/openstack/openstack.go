// Package openstack emulates the parts of Keystone, Nova, Glance, Neutron,
// Octavia and Cinder that pawl uses.
package openstack

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/pawl/pawl/integration/internal/emulator"
)

// The ids of what a project has from the start.
var (
	networkID  = id(-1)
	subnetID   = id(-2)
	groupID    = id(-3)
	balancerID = id(-4)
	vipPortID  = id(-5)
	listenerID = id(-6)
	poolID     = id(-7)
	externalID = id(-8)
)

// A cloud has what a project holds beside its servers.
type cloud struct {
	// made are by the plural of their kind, as in a path.
	made map[string][]*resource
}

func id(serial int) string { return fmt.Sprintf("0e5a7ed0-0000-4000-8000-%012d", 1000+serial) }

// New returns a project whose Keystone is under /identity.
func New() *emulator.Project {
	c := &cloud{made: map[string][]*resource{}}
	routes := map[string]emulator.Handler{
		"GET /compute/v2.1/servers/detail":  c.listServers,
		"POST /compute/v2.1/servers":        c.createServer,
		"GET /compute/v2.1/servers/{id}":    c.getServer,
		"DELETE /compute/v2.1/servers/{id}": deleteServer,
		"GET /compute/v2.1/flavors/detail":  listFlavors,
		"GET /image/v2/images":              listImages,

		"GET /load-balancer/v2.0/lbaas/pools/{pool}/members":         listMembers,
		"POST /load-balancer/v2.0/lbaas/pools/{pool}/members":        mutable(c.createMember),
		"DELETE /load-balancer/v2.0/lbaas/pools/{pool}/members/{id}": mutable(deleteMember),
	}
	for _, k := range slices.Concat(c.neutron(routes), c.octavia(), c.nova(routes), c.cinder(routes)) {
		c.route(routes, k)
	}
	for pattern, handle := range routes {
		routes[pattern] = authorized(handle)
	}
	routes["POST /identity/v3/auth/tokens"] = createToken
	for _, service := range services {
		routes["GET "+service.path+"/{$}"] = versions
	}
	return emulator.New(emulator.API{ID: id, Routes: routes, Inventory: c.inventory, Leave: c.leave, Refuse: func(status int, message string) any {
		_, body := refuse(status, message)
		return body
	}})
}

// refuse has Keystone's form. Each service has its own, and clients go by the status.
func refuse(status int, message string) (int, any) {
	type body struct {
		Code    int    `json:"code"`
		Message string `json:"message"`
	}
	return one(status, "error", body{status, message})
}

func one[T any](status int, key string, item T) (int, any) {
	return status, map[string]T{key: item}
}

func base(r *emulator.Request) string {
	if r.TLS != nil {
		return "https://" + r.Host
	}
	return "http://" + r.Host
}

// A thing is what everything in a listing has.
type thing struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

func (t thing) identity() thing { return t }

type identified interface{ identity() thing }

// list filters by id and by name, as all but Nova do, and gives a page.
func list[T identified](s *emulator.State, r *emulator.Request, key string, items ...T) (int, any) {
	return page(s, r, key, slices.DeleteFunc(items, func(item T) bool {
		t := item.identity()
		return !wanted(r, "id", t.ID) || !wanted(r, "name", t.Name)
	}))
}

// wanted tells whether a value passes a filter, if the request has that one.
func wanted(r *emulator.Request, filter, value string) bool {
	return cmp.Or(r.FormValue(filter), value) == value
}

// page gives the items after the marker, and a link to those that follow.
func page[T identified](s *emulator.State, r *emulator.Request, key string, items []T) (int, any) {
	if marker := r.FormValue("marker"); marker != "" {
		// Ids are in order, and a marker may be of something since deleted.
		items = slices.DeleteFunc(items, func(item T) bool { return item.identity().ID <= marker })
	}
	type link struct {
		Rel  string `json:"rel"`
		Href string `json:"href"`
	}
	body := map[string]any{key: append([]T{}, items[:min(len(items), s.PageSize)]...)}
	if len(items) >= s.PageSize {
		query := maps.Clone(r.Form)
		query.Set("marker", items[s.PageSize-1].identity().ID)
		body[key+"_links"] = []link{{"next", base(r) + r.URL.Path + "?" + query.Encode()}}
	}
	return http.StatusOK, body
}
