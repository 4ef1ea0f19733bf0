package hetzner

import (
	"cmp"
	"net/http"
	"net/netip"
	"slices"
	"strconv"

	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"

	"github.com/pawl/pawl/integration/internal/emulator"
)

// changeID is the id of the action of the balancer's latest change.
const changeID = 4

func front(s *emulator.State) netip.Addr { return cmp.Or(s.Front.Public, s.Front.Private) }

func balancer(s *emulator.State) []schema.LoadBalancer {
	if s.Razed {
		return nil
	}
	return []schema.LoadBalancer{{
		ID: balancerID, Name: emulator.Balancer,
		PublicNet:  schema.LoadBalancerPublicNet{Enabled: true, IPv4: schema.LoadBalancerPublicNetIPv4{IP: front(s).String()}},
		PrivateNet: []schema.LoadBalancerPrivateNet{{Network: networkID, IP: s.Front.Private.String()}},
		Services: []schema.LoadBalancerService{{
			Protocol: "tcp", ListenPort: s.Port, DestinationPort: emulator.MemberPort,
			HealthCheck: &schema.LoadBalancerServiceHealthCheck{Protocol: "tcp", Port: emulator.MemberPort},
		}},
	}}
}

// readBalancer gives it the project's one address for a balancer, whose members it then shares.
func (c *cloud) readBalancer(s *emulator.State, r *emulator.Request, lb *schema.LoadBalancer) string {
	var want schema.LoadBalancerCreateRequest
	if err := r.Decode(&want); err != nil || want.LoadBalancerType.Name != "lb11" || want.Location == nil || want.Network == nil || want.Labels == nil {
		return "the emulator's load balancers need the type lb11, a location, a network and labels"
	}
	if reason := c.reachable(s, *want.Network, *want.Location); reason != "" {
		return reason
	}
	s.BeginChange()
	*lb = schema.LoadBalancer{
		Name: want.Name, Labels: *want.Labels,
		PublicNet:  schema.LoadBalancerPublicNet{Enabled: true, IPv4: schema.LoadBalancerPublicNetIPv4{IP: front(s).String()}},
		PrivateNet: []schema.LoadBalancerPrivateNet{{Network: *want.Network, IP: s.Front.Private.String()}},
	}
	return ""
}

// reachable says why nothing in a location can be in a network, if it cannot.
func (c *cloud) reachable(s *emulator.State, id int64, location string) string {
	if n := c.networks.get(s, id); n == nil || n.Subnets[0].NetworkZone != zones[location] {
		return "the network has no subnet in the zone of location " + location
	}
	return ""
}

func (c *cloud) routeBalancers(routes map[string]emulator.Handler) {
	routes["POST /v1/load_balancers"] = c.balancers.create(c.readBalancer, func(lb schema.LoadBalancer) any {
		return schema.LoadBalancerCreateResponse{LoadBalancer: lb, Action: action(changeID, "create_load_balancer", true)}
	})
	for command, change := range map[string]func(*emulator.State, *emulator.Request, *schema.LoadBalancer) bool{
		"add_service": func(_ *emulator.State, r *emulator.Request, lb *schema.LoadBalancer) bool {
			var want schema.LoadBalancerService
			valid := r.Decode(&want) == nil && want.HealthCheck != nil && want.HealthCheck.Interval >= 3 && want.HealthCheck.Timeout <= want.HealthCheck.Interval
			if valid {
				lb.Services = append(lb.Services, want)
			}
			return valid
		},
		"delete_service": func(_ *emulator.State, r *emulator.Request, lb *schema.LoadBalancer) bool {
			var want schema.LoadBalancerDeleteServiceRequest
			err := r.Decode(&want)
			lb.Services = slices.DeleteFunc(lb.Services, func(s schema.LoadBalancerService) bool { return s.ListenPort == want.ListenPort })
			return err == nil
		},
		"attach_to_network": func(s *emulator.State, r *emulator.Request, lb *schema.LoadBalancer) bool {
			var want schema.LoadBalancerActionAttachToNetworkRequest
			err := r.Decode(&want)
			lb.PrivateNet = append(lb.PrivateNet, schema.LoadBalancerPrivateNet{Network: want.Network, IP: s.Front.Private.String()})
			return err == nil
		},
		"detach_from_network": func(_ *emulator.State, _ *emulator.Request, lb *schema.LoadBalancer) bool {
			lb.PrivateNet = nil
			return true
		},
	} {
		routes["POST /v1/load_balancers/{id}/actions/"+command] = c.balancers.with(func(s *emulator.State, r *emulator.Request, lb *schema.LoadBalancer) (int, any) {
			switch {
			case s.Changing():
				return locked()
			case !change(s, r, lb):
				return invalid("invalid " + command)
			}
			return done(command)
		})
	}
}

func locked() (int, any) {
	return refuse(http.StatusLocked, "locked", "an action is already running on the load balancer")
}

func completeBalancer(s *emulator.State, lb *schema.LoadBalancer) {
	if !lb.PublicNet.Enabled { // it is a Service's
		return
	}
	for _, m := range s.Members {
		health := schema.LoadBalancerTargetHealthStatus{ListenPort: s.Port, Status: "healthy"}
		if !m.Healthy {
			health.Status, health.Detail = "unhealthy", new("layer4_no_connection")
		}
		target := schema.LoadBalancerTarget{HealthStatus: []schema.LoadBalancerTargetHealthStatus{health}}
		if m.Server == "" {
			target.Type, target.IP = "ip", &schema.LoadBalancerTargetIP{IP: m.Address.Addr().String()}
		} else {
			target.Type, target.Server, target.UsePrivateIP = "server", &schema.LoadBalancerTargetServer{ID: number(m.Server)}, !m.Filtered
		}
		lb.Targets = append(lb.Targets, target)
	}
}

// Foreign is an address at another provider. All others pass for the account's dedicated servers.
var Foreign = netip.MustParseAddr("198.51.100.99")

// A target is what a request to add or remove one names.
type target struct {
	server  string
	ip      netip.Addr
	private bool
}

func (t target) is(m emulator.Member) bool {
	return m.Server == t.server && (t.server != "" || m.Address.Addr() == t.ip)
}

func (c *cloud) changeTargets(change func(*emulator.State, target) (int, any)) emulator.Handler {
	return func(s *emulator.State, r *emulator.Request) (int, any) {
		var want schema.LoadBalancerActionAddTargetRequest // that to remove one is a part of it
		var t target
		switch err := r.Decode(&want); {
		case c.balancers.get(s, number(r.PathValue("id"))) == nil:
			return notFound("load balancer")
		case s.Changing():
			return locked()
		case err != nil:
			return refuse(http.StatusBadRequest, "json_error", err.Error())
		case want.Type == "server" && want.Server != nil:
			t.server, t.private = strconv.FormatInt(want.Server.ID, 10), want.UsePrivateIP != nil && *want.UsePrivateIP
		case want.Type != "ip" || want.IP == nil || t.ip.UnmarshalText([]byte(want.IP.IP)) != nil || !t.ip.IsValid():
			return invalid("the target is neither a server nor an address")
		}
		return change(s, t)
	}
}

func addTarget(s *emulator.State, t target) (int, any) {
	server := s.Server(t.server)
	switch {
	case slices.ContainsFunc(s.Members, t.is):
		return refuse(http.StatusConflict, "target_already_defined", "the target is already defined")
	case t.server == "" && t.ip == Foreign:
		return refuse(http.StatusUnprocessableEntity, "ip_not_owned", "the address is not one of the account's")
	case t.server == "":
	case server == nil:
		return notFound("server")
	case t.private && server.Outside:
		return refuse(http.StatusUnprocessableEntity, "server_not_attached_to_network", "the server is not in the load balancer's network")
	case t.private:
		t.ip = server.Private
	default:
		t.ip = cmp.Or(server.Public, server.Private)
	}
	// Firewalls do not filter a private network.
	s.AddMember(emulator.Member{Server: t.server, Address: netip.AddrPortFrom(t.ip, emulator.MemberPort), Filtered: server != nil && !t.private})
	return http.StatusCreated, schema.ActionGetResponse{Action: action(changeID, "add_target", true)}
}

func removeTarget(s *emulator.State, t target) (int, any) {
	if !s.RemoveMembers(t.is) {
		return notFound("target")
	}
	return http.StatusCreated, schema.ActionGetResponse{Action: action(changeID, "remove_target", true)}
}

func balancerActions(s *emulator.State, r *emulator.Request) (int, any) {
	found := []schema.Action{}
	if number(r.FormValue("id")) == changeID {
		found = append(found, action(changeID, "change_targets", s.Changing()))
	}
	return http.StatusOK, schema.ActionListResponse{Actions: found}
}
