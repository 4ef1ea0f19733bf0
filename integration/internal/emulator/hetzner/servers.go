package hetzner

import (
	"cmp"
	"net/http"
	"path"
	"regexp"
	"slices"

	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/integration/internal/emulator"
)

// A server that failed to start is only off. Its actions say why.
var statuses = map[events.ServerStatus]string{
	events.ServerStarting: "initializing", events.ServerRunning: "running", events.ServerStopped: "off",
	events.ServerFailed: "off", events.ServerDeleting: "deleting",
}

func networkOf(server emulator.Server) int64 {
	if server.Outside {
		return otherNetworkID
	}
	return cmp.Or(number(server.Network), networkID)
}

func show(server emulator.Server) schema.Server {
	private := schema.ServerPrivateNet{Network: networkOf(server), IP: server.Private.String()}
	kind, image := cmp.Or(server.Type, emulator.Type), cmp.Or(server.Image, emulator.Image)
	var firewalls []schema.ServerFirewall
	for _, id := range firewallsOf(server) {
		firewalls = append(firewalls, schema.ServerFirewall{ID: number(id), Status: "applied"})
	}
	return schema.Server{
		ServerType: schema.ServerType{ID: firstTypeID + int64(slices.Index(emulator.Types, kind)), Name: kind},
		Image:      &schema.Image{ID: firstImageID + int64(slices.Index(emulator.Images, image)), Name: &image},
		ID:         number(server.ID), Name: server.Name, Status: statuses[server.Status], Labels: server.Labels,
		Location:   schema.Location{Name: cmp.Or(server.Zone, "fsn1")},
		PrivateNet: []schema.ServerPrivateNet{private},
		PublicNet: schema.ServerPublicNet{
			// Every server has one, so a host with a single address shows it twice.
			IPv4:      schema.ServerPublicNetIPv4{IP: cmp.Or(server.Public, server.Private).String()},
			Firewalls: firewalls,
		},
	}
}

func listServers(s *emulator.State, r *emulator.Request) (int, any) {
	found := slices.DeleteFunc(s.Listed(), func(server emulator.Server) bool {
		return !selects(r.FormValue("label_selector"), server.Labels) || cmp.Or(r.FormValue("name"), server.Name) != server.Name
	})
	size := min(int(cmp.Or(max(number(r.FormValue("per_page")), 0), 25)), s.PageSize)
	page := schema.MetaPagination{
		Page: max(int(number(r.FormValue("page"))), 1), PerPage: size,
		LastPage: max((len(found)+size-1)/size, 1), TotalEntries: len(found),
	}
	if page.PreviousPage = page.Page - 1; page.Page < page.LastPage {
		page.NextPage = page.Page + 1
	}
	shown := []schema.Server{}
	for _, server := range found[min(page.PreviousPage*size, len(found)):min(page.Page*size, len(found))] {
		shown = append(shown, show(server))
	}
	return http.StatusOK, struct {
		schema.ServerListResponse
		schema.MetaResponse
	}{schema.ServerListResponse{Servers: shown}, schema.MetaResponse{Meta: schema.Meta{Pagination: &page}}}
}

var labelPattern = regexp.MustCompile(`^([a-zA-Z0-9]([-_.a-zA-Z0-9]{0,61}[a-zA-Z0-9])?)?$`)

func validLabels(all labels) bool {
	for key, value := range all {
		// A key may have a prefix before a slash.
		if !labelPattern.MatchString(path.Base(key)) || !labelPattern.MatchString(value) {
			return false
		}
	}
	return true
}

// offered returns the name of a type or an image, or "" if there is no such.
func offered(names []string, first int64, ref schema.IDOrName) string {
	for i, name := range names {
		if ref.Name == name || ref.ID == first+int64(i) {
			return name
		}
	}
	return ""
}

// readServer returns the reason to refuse a request, if there is one.
func (c *cloud) readServer(s *emulator.State, want schema.ServerCreateRequest) (emulator.Server, string) {
	server := emulator.Server{
		Name: want.Name, Zone: want.Location, UserData: want.UserData, Labels: *cmp.Or(want.Labels, &labels{}), Outside: len(want.Networks) == 0,
		Type: offered(emulator.Types, firstTypeID, want.ServerType), Image: offered(emulator.Images, firstImageID, want.Image),
	}
	for _, f := range want.Firewalls {
		if server.Firewalls = append(server.Firewalls, text(f.Firewall)); c.firewalls.get(s, f.Firewall) == nil {
			return server, "unknown firewall"
		}
	}
	if want.PlacementGroup != 0 {
		server.Group = text(want.PlacementGroup)
	}
	switch {
	case server.Type == "":
		return server, "unknown server type " + want.ServerType.Name
	case server.Image == "":
		return server, "unknown image " + want.Image.Name
	case len(want.SSHKeys) != 1 || c.keys.get(s, want.SSHKeys[0]) == nil:
		return server, "the emulator's servers need one of its SSH keys"
	case server.Group != "" && c.groups.get(s, want.PlacementGroup) == nil:
		return server, "unknown placement group"
	case !validLabels(server.Labels):
		return server, "invalid labels"
	case server.Outside:
		return server, ""
	}
	server.Network = text(want.Networks[0])
	return server, c.reachable(s, want.Networks[0], cmp.Or(want.Location, "fsn1"))
}

func (c *cloud) createServer(s *emulator.State, r *emulator.Request) (int, any) {
	var want schema.ServerCreateRequest
	if err := r.Decode(&want); err != nil {
		return refuse(http.StatusBadRequest, "json_error", err.Error())
	}
	server, reason := c.readServer(s, want)
	switch {
	case reason != "":
		return invalid(reason)
	case s.Named(want.Name) != nil:
		return refuse(http.StatusConflict, "uniqueness_error", "server name is already used")
	}
	server, err := s.Create(server)
	if err != nil {
		return refuse(http.StatusForbidden, "resource_limit_exceeded", err.Error())
	}
	return http.StatusCreated, schema.ServerCreateResponse{
		Server: show(server), Action: action(1, "create_server", true), NextActions: []schema.Action{action(2, "start_server", true)},
	}
}

func withServer(handle func(*emulator.State, *emulator.Server) any) emulator.Handler {
	return func(s *emulator.State, r *emulator.Request) (int, any) {
		server := s.Server(r.PathValue("id"))
		if server == nil {
			return notFound("server")
		}
		return http.StatusOK, handle(s, server)
	}
}

func getServer(_ *emulator.State, server *emulator.Server) any {
	return schema.ServerGetResponse{Server: show(*server)}
}

func deleteServer(s *emulator.State, server *emulator.Server) any {
	s.Delete(server)
	return schema.ServerDeleteResponse{Action: action(3, "delete_server", true)}
}

func serverActions(_ *emulator.State, server *emulator.Server) any {
	start := action(2, "start_server", server.Status == events.ServerStarting)
	if server.Status == events.ServerFailed {
		start.Status, start.Error = "error", &schema.ActionError{Code: "action_failed", Message: emulator.Failure}
	}
	return schema.ActionListResponse{Actions: []schema.Action{start, action(1, "create_server", false)}}
}
