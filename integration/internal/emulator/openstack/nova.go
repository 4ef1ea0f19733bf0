package openstack

import (
	"cmp"
	"net/http"
	"net/netip"
	"regexp"
	"slices"
	"strconv"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/integration/internal/emulator"
)

type server struct {
	thing
	Status    string               `json:"status"`
	Task      *string              `json:"OS-EXT-STS:task_state"`
	Zone      string               `json:"OS-EXT-AZ:availability_zone"`
	Metadata  map[string]string    `json:"metadata"`
	Addresses map[string][]address `json:"addresses"`
	Flavor    thing                `json:"flavor"`
	// Image is an empty text for a server that boots from a volume.
	Image any    `json:"image"`
	Fault *fault `json:"fault,omitempty"`
}

type address struct {
	Addr    netip.Addr `json:"addr"`
	Version int        `json:"version"`
	Type    string     `json:"OS-EXT-IPS:type"`
}

type fault struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func flavorID(name string) string { return strconv.Itoa(2 + slices.Index(emulator.Types, name)) }

func imageID(name string) string { return id(-20 - slices.Index(emulator.Images, name)) }

// named returns the name that has an id, or "".
func named(names []string, idOf func(string) string, id string) string {
	if i := slices.IndexFunc(names, func(name string) bool { return idOf(name) == id }); i >= 0 {
		return names[i]
	}
	return ""
}

func (c *cloud) show(s emulator.Server) server {
	shown := server{thing: thing{s.ID, s.Name}, Status: "ACTIVE", Zone: s.Zone, Metadata: s.Labels, Addresses: map[string][]address{}}
	shown.Flavor.ID, shown.Image = flavorID(cmp.Or(s.Type, emulator.Type)), thing{ID: imageID(cmp.Or(s.Image, emulator.Image))}
	if s.BootVolume > 0 {
		shown.Image = ""
	}
	switch s.Status {
	case events.ServerStarting:
		shown.Status, shown.Task = "BUILD", new("spawning")
		return shown
	case events.ServerStopped:
		shown.Status = "SHUTOFF"
	case events.ServerFailed:
		shown.Status, shown.Fault = "ERROR", &fault{http.StatusInternalServerError, emulator.Failure}
	case events.ServerDeleting:
		shown.Task = new("deleting")
	}
	network, floating := emulator.Network, s.Public
	switch made := c.byID("networks", s.Network); {
	case s.Outside:
		network = "other"
	case made != nil:
		network, floating = made.Name, cmp.Or(c.floatingIPOf(portID(s)), &resource{}).FloatingIP
	case s.Labels["pawl-floating-ip"] != "": // the others in the first network come with one
		floating = cmp.Or(c.floatingIPOf(portID(s)), &resource{}).FloatingIP
	}
	shown.Addresses[network] = []address{{s.Private, 4, "fixed"}}
	if floating.IsValid() {
		shown.Addresses[network] = append(shown.Addresses[network], address{floating, 4, "floating"})
	}
	return shown
}

func (c *cloud) listServers(s *emulator.State, r *emulator.Request) (int, any) {
	name, err := regexp.Compile(r.FormValue("name"))
	if err != nil {
		return refuse(http.StatusBadRequest, err.Error())
	}
	var found []server
	for _, listed := range s.Listed() {
		if name.MatchString(listed.Name) {
			found = append(found, c.show(listed))
		}
	}
	return page(s, r, "servers", found)
}

type serverRequest struct {
	Server struct {
		Name, ImageRef, FlavorRef string
		Metadata                  map[string]string
		Networks                  []struct{ UUID string }
		Key                       string  `json:"key_name"`
		Zone                      string  `json:"availability_zone"`
		UserData                  []byte  `json:"user_data"`
		Groups                    []thing `json:"security_groups"`
		Disks                     []struct {
			UUID     string
			Size     int  `json:"volume_size"`
			Temporal bool `json:"delete_on_termination"`
		} `json:"block_device_mapping_v2"`
	}
	Hints struct{ Group string } `json:"os:scheduler_hints"`
}

func (c *cloud) readServer(s *emulator.State, body serverRequest) (emulator.Server, refusal) {
	want, bad := body.Server, func(message string) refusal { return refusal{http.StatusBadRequest, message} }
	server := emulator.Server{Name: want.Name, Labels: want.Metadata, Zone: want.Zone, UserData: string(want.UserData), Group: body.Hints.Group}
	for _, disk := range want.Disks {
		if want.ImageRef, server.BootVolume = disk.UUID, disk.Size; !disk.Temporal {
			c.add(s, "volumes", &resource{thing: thing{Name: want.Name}})
		}
	}
	server.Type, server.Image = named(emulator.Types, flavorID, want.FlavorRef), named(emulator.Images, imageID, want.ImageRef)
	for _, g := range want.Groups {
		if g.Name == emulator.Firewall {
			g.Name = groupID
		}
		if server.Firewalls = append(server.Firewalls, g.Name); g.Name != groupID && c.byID("security-groups", g.Name) == nil {
			return server, bad("no such security group")
		}
	}
	for _, network := range want.Networks {
		server.Network = network.UUID
	}
	return server, cmp.Or(
		bad("no such image or flavor").If(server.Type == "" || server.Image == ""),
		bad("no such network").If(server.Network != networkID && c.subnetOf(server.Network) == subnetID),
		bad("invalid key_name "+want.Key).If(want.Key != "" && want.Key != emulator.Key && c.byID("keypairs", want.Key) == nil),
		bad("no such server group").If(server.Group != "" && c.byID("server-groups", server.Group) == nil),
		refusal{http.StatusForbidden, "Only volume-backed servers are allowed for flavors with zero disk."}.If(server.Type == emulator.Diskless && server.BootVolume == 0))
}

// createServer lets names repeat, and answers with little more than the id.
func (c *cloud) createServer(s *emulator.State, r *emulator.Request) (int, any) {
	var body serverRequest
	if err := r.Decode(&body); err != nil {
		return refuse(http.StatusBadRequest, err.Error())
	}
	server, no := c.readServer(s, body)
	if no.status != 0 {
		return refuse(no.status, no.message)
	}
	created, err := s.Create(server)
	if err != nil {
		return refuse(http.StatusForbidden, "quota exceeded: "+err.Error())
	}
	return one(http.StatusAccepted, "server", map[string]string{"id": created.ID})
}

func (c *cloud) getServer(s *emulator.State, r *emulator.Request) (int, any) {
	found := s.Server(r.PathValue("id"))
	if found == nil {
		return refuse(http.StatusNotFound, "no such instance")
	}
	return one(http.StatusOK, "server", c.show(*found))
}

// deleteServer leaves the server's member in the balancer.
func deleteServer(s *emulator.State, r *emulator.Request) (int, any) {
	found := s.Server(r.PathValue("id"))
	if found == nil {
		return refuse(http.StatusNotFound, "no such instance")
	}
	s.Delete(found)
	return http.StatusNoContent, nil
}

func listFlavors(s *emulator.State, r *emulator.Request) (int, any) {
	type flavor struct {
		thing
		Disk int `json:"disk"`
	}
	all := []flavor{{thing{"1", emulator.Type + "er"}, 10}}
	for _, name := range emulator.Types {
		if all = append(all, flavor{thing{flavorID(name), name}, 40}); name == emulator.Diskless {
			all[len(all)-1].Disk = 0
		}
	}
	return page(s, r, "flavors", all)
}

func listImages(s *emulator.State, r *emulator.Request) (int, any) {
	var all []thing
	for _, name := range slices.Backward(emulator.Images) {
		all = append(all, thing{imageID(name), name})
	}
	return list(s, r, "images", all...)
}

func (c *cloud) nova(routes map[string]emulator.Handler) []kind {
	routes["GET /compute/v2.1/os-keypairs"] = func(*emulator.State, *emulator.Request) (int, any) {
		wrapped := []map[string]thing{{"keypair": {Name: emulator.Key}}}
		for _, key := range c.made["keypairs"] {
			wrapped = append(wrapped, map[string]thing{"keypair": key.thing})
		}
		return one(http.StatusOK, "keypairs", wrapped)
	}
	return []kind{
		{path: "/compute/v2.1/os-keypairs", create: func(_ *emulator.State, _ *emulator.Request, key *resource) refusal {
			key.ID = key.Name
			return cmp.Or(inUse("the name").If(c.byID("keypairs", key.ID) != nil), refusal{http.StatusBadRequest, "no public key"}.If(key.PublicKey == ""))
		}},
		{path: "/compute/v2.1/os-server-groups", create: func(_ *emulator.State, r *emulator.Request, group *resource) refusal {
			soft := slices.Contains(group.Policies, "soft-anti-affinity")
			return refusal{http.StatusBadRequest, "that policy needs microversion 2.15"}.If(soft && r.Header.Get("X-OpenStack-Nova-API-Version") == "")
		}},
	}
}
