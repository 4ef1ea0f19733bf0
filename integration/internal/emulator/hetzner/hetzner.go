// Package hetzner emulates the part of Hetzner Cloud's API that pawl uses. It
// speaks in the SDK's own wire types.
package hetzner

import (
	"cmp"
	"net/http"
	"strconv"

	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"

	"github.com/pawl/pawl/integration/internal/emulator"
)

// The ids of what a project has from the start.
const (
	networkID = iota + 1
	otherNetworkID
	firewallID
	keyID
	balancerID
	// The ids of types, and of images, count up from these.
	firstTypeID  = 20
	firstImageID = 40
)

// A cloud has what a project holds beside its servers.
type cloud struct {
	networks  collection[schema.Network]
	firewalls collection[schema.Firewall]
	balancers collection[schema.LoadBalancer]
	keys      collection[schema.SSHKey]
	groups    collection[schema.PlacementGroup]
	volumes   collection[schema.Volume]
}

// New returns a project whose API is under /v1.
func New() *emulator.Project {
	c := newCloud()
	routes := map[string]emulator.Handler{
		"GET /v1/servers":              listServers,
		"POST /v1/servers":             c.createServer,
		"GET /v1/locations":            listLocations,
		"GET /v1/servers/{id}":         withServer(getServer),
		"DELETE /v1/servers/{id}":      withServer(deleteServer),
		"GET /v1/servers/{id}/actions": withServer(serverActions),
		"GET /v1/actions":              balancerActions,

		"POST /v1/load_balancers/{id}/actions/add_target":    c.changeTargets(addTarget),
		"POST /v1/load_balancers/{id}/actions/remove_target": c.changeTargets(removeTarget),
	}
	c.route(routes)
	for pattern, handle := range routes {
		routes[pattern] = authorized(handle)
	}
	return emulator.New(emulator.API{
		ID: func(n int) string { return strconv.Itoa(1000 + n) }, Routes: routes, Allowance: 3600, Inventory: c.inventory, Leave: c.leave,
		Refuse: func(status int, message string) any {
			_, body := refuse(status, cmp.Or(codes[status], "server_error"), message)
			return body
		},
	})
}

// Env is the variables that lead a client to a project served at a URL.
func Env(url, secret string) map[string]string {
	return map[string]string{"HCLOUD_ENDPOINT": url + "/v1", "HCLOUD_TOKEN": secret}
}

var codes = map[int]string{
	http.StatusUnauthorized: "unauthorized", http.StatusForbidden: "forbidden", http.StatusNotFound: "not_found",
	http.StatusConflict: "conflict", http.StatusLocked: "locked", http.StatusTooManyRequests: "rate_limit_exceeded",
	http.StatusBadGateway: "bad_gateway", http.StatusGatewayTimeout: "timeout",
}

func refuse(status int, code, message string) (int, any) {
	return status, schema.ErrorResponse{Error: schema.Error{Code: code, Message: message}}
}

func notFound(kind string) (int, any) {
	return refuse(http.StatusNotFound, "not_found", kind+" not found")
}

func invalid(message string) (int, any) {
	return refuse(http.StatusUnprocessableEntity, "invalid_input", message)
}

func authorized(handle emulator.Handler) emulator.Handler {
	return func(s *emulator.State, r *emulator.Request) (int, any) {
		if given := r.Header.Get("Authorization"); given != "Bearer "+s.Secret {
			return refuse(http.StatusUnauthorized, "unauthorized", "unable to authenticate "+given)
		}
		return handle(s, r)
	}
}

func action(id int64, command string, running bool) schema.Action {
	if running {
		return schema.Action{ID: id, Command: command, Status: "running"}
	}
	return schema.Action{ID: id, Command: command, Status: "success", Progress: 100}
}

func number(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64) // 0 is no id, and no page
	return n
}
