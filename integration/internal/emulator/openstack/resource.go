package openstack

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/netip"
	"path"
	"slices"
	"strings"

	"github.com/pawl/pawl/integration/internal/emulator"
)

// A resource is one of any kind but a server. The services are so alike that one type has all
// their fields, under the names of their API references, and each kind uses its own.
type resource struct {
	thing
	Description string            `json:"description"`
	Tags        []string          `json:"tags,omitempty"`
	Metadata    map[string]string `json:"metadata,omitempty"`
	Up          bool              `json:"admin_state_up,omitempty"`

	External    bool      `json:"router:external,omitempty"`
	Network     string    `json:"network_id,omitempty"`
	CIDR        string    `json:"cidr,omitempty"`
	Nameservers []string  `json:"dns_nameservers,omitempty"`
	Gateway     *gateway  `json:"external_gateway_info,omitempty"`
	Device      string    `json:"device_id,omitempty"`
	Owner       string    `json:"device_owner,omitempty"`
	FixedIPs    []fixedIP `json:"fixed_ips,omitempty"`
	Groups      []string  `json:"security_groups,omitempty"`
	Filtered    bool      `json:"port_security_enabled,omitempty"`

	FloatingNetwork string     `json:"floating_network_id,omitempty"`
	FloatingIP      netip.Addr `json:"floating_ip_address,omitzero"`
	Port            string     `json:"port_id,omitempty"`

	Rules       []resource `json:"security_group_rules,omitempty"`
	Group       string     `json:"security_group_id,omitempty"`
	Direction   string     `json:"direction,omitempty"`
	EtherType   string     `json:"ethertype,omitempty"`
	Protocol    string     `json:"protocol,omitempty"`
	First       int        `json:"port_range_min,omitempty"`
	Last        int        `json:"port_range_max,omitempty"`
	Prefix      string     `json:"remote_ip_prefix,omitempty"`
	RemoteGroup string     `json:"remote_group_id,omitempty"`

	Provider     string     `json:"provider,omitempty"`
	Provisioning string     `json:"provisioning_status,omitempty"`
	VIP          netip.Addr `json:"vip_address,omitzero"`
	VIPPort      string     `json:"vip_port_id,omitempty"`
	VIPSubnet    string     `json:"vip_subnet_id,omitempty"`
	Balancer     string     `json:"loadbalancer_id,omitempty"`
	Balancers    []thing    `json:"loadbalancers,omitempty"`
	ListenPort   int        `json:"protocol_port,omitempty"`
	Allowed      []string   `json:"allowed_cidrs,omitempty"`
	DefaultPool  string     `json:"default_pool_id,omitempty"`
	Listener     string     `json:"listener_id,omitempty"`
	Method       string     `json:"lb_algorithm,omitempty"`
	Monitor      string     `json:"healthmonitor_id,omitempty"`
	Pool         string     `json:"pool_id,omitempty"`

	Policies    []string     `json:"policies,omitempty"`
	PublicKey   string       `json:"public_key,omitempty"`
	Attachments []attachment `json:"attachments,omitempty"`
}

// A refusal is zero if a request is to be granted.
type refusal struct {
	status  int
	message string
}

func (r refusal) If(holds bool) refusal {
	if !holds {
		return refusal{}
	}
	return r
}

// A kind is the rules of one collection. All but its path may be nil.
type kind struct {
	path string
	// given are those that were not made through the API: fixtures, and what follows from other things.
	given func(*emulator.State) []resource
	// complete fills in what follows from other things.
	complete func(*emulator.State, *resource)
	// create may fill in a new one, and remove may delete what goes with one.
	create func(*emulator.State, *emulator.Request, *resource) refusal
	remove func(*emulator.State, *emulator.Request, *resource) refusal
	// guard wraps every change.
	guard func(emulator.Handler) emulator.Handler
}

func (k kind) plural() string { return strings.ReplaceAll(path.Base(k.path), "os-", "") }

// key is the one under which JSON has one of them.
func (k kind) key() string { return strings.ReplaceAll(strings.TrimSuffix(k.plural(), "s"), "-", "_") }

func (c *cloud) all(s *emulator.State, k kind) (all []resource) {
	if k.given != nil {
		all = k.given(s)
	}
	for _, item := range c.made[k.plural()] {
		all = append(all, *item)
	}
	for i := 0; i < len(all) && k.complete != nil; i++ {
		k.complete(s, &all[i])
	}
	slices.SortFunc(all, func(a, b resource) int { return cmp.Compare(a.ID, b.ID) })
	return all
}

// find returns one that was made and passes a test, or nil.
func (c *cloud) find(plural string, test func(*resource) bool) *resource {
	if i := slices.IndexFunc(c.made[plural], test); i >= 0 {
		return c.made[plural][i]
	}
	return nil
}

func (c *cloud) byID(plural, id string) *resource {
	return c.find(plural, func(r *resource) bool { return r.ID == id })
}

func (c *cloud) add(s *emulator.State, plural string, r *resource) string {
	r.ID, c.made[plural] = s.NewID(), append(c.made[plural], r)
	return r.ID
}

func (c *cloud) drop(plural string, test func(*resource) bool) {
	c.made[plural] = slices.DeleteFunc(c.made[plural], test)
}

// passes lets every listener through, as an Octavia does that is set not to filter.
func (r resource) passes(q *emulator.Request) bool {
	for filter, value := range map[string]string{"description": r.Description, "network_id": r.Network, "device_id": r.Device, "port_id": r.Port} {
		if !wanted(q, filter, value) {
			return false
		}
	}
	return (q.FormValue("router:external") == "" || r.External) && (q.FormValue("tags") == "" || slices.Contains(r.Tags, q.FormValue("tags")))
}

func (c *cloud) listOf(k kind) emulator.Handler {
	return func(s *emulator.State, r *emulator.Request) (int, any) {
		return list(s, r, k.key()+"s", slices.DeleteFunc(c.all(s, k), func(item resource) bool { return !item.passes(r) })...)
	}
}

// route leaves alone the patterns that have a handler already.
func (c *cloud) route(routes map[string]emulator.Handler, k kind) {
	missing := func() (int, any) { return refuse(http.StatusNotFound, "no such "+k.key()) }
	for pattern, handle := range map[string]emulator.Handler{
		"GET " + k.path: c.listOf(k),
		"GET " + k.path + "/{id}": func(s *emulator.State, r *emulator.Request) (int, any) {
			for _, item := range c.all(s, k) {
				if item.ID == r.PathValue("id") {
					return one(http.StatusOK, k.key(), item)
				}
			}
			return missing()
		},
		"POST " + k.path: func(s *emulator.State, r *emulator.Request) (int, any) { return c.create(s, r, k) },
		"PUT " + k.path + "/{id}": func(_ *emulator.State, r *emulator.Request) (int, any) {
			item := c.byID(k.plural(), r.PathValue("id"))
			if item == nil {
				return missing()
			}
			if err := decode(r, k.key(), item); err != nil {
				return refuse(http.StatusBadRequest, err.Error())
			}
			return one(http.StatusOK, k.key(), item)
		},
		"DELETE " + k.path + "/{id}": func(s *emulator.State, r *emulator.Request) (int, any) {
			item := c.byID(k.plural(), r.PathValue("id"))
			if item == nil {
				return missing()
			}
			if k.remove != nil {
				if no := k.remove(s, r, item); no.status != 0 {
					return refuse(no.status, no.message)
				}
			}
			c.drop(k.plural(), func(other *resource) bool { return other == item })
			return http.StatusNoContent, nil
		},
	} {
		if k.guard != nil && !strings.HasPrefix(pattern, "GET") {
			handle = k.guard(handle)
		}
		if routes[pattern] == nil {
			routes[pattern] = handle
		}
	}
}

func (c *cloud) create(s *emulator.State, r *emulator.Request, k kind) (int, any) {
	item := &resource{Up: true}
	if err := decode(r, k.key(), item); err != nil {
		return refuse(http.StatusBadRequest, err.Error())
	}
	item.ID = s.NewID()
	if k.create != nil {
		if no := k.create(s, r, item); no.status != 0 {
			return refuse(no.status, no.message)
		}
	}
	c.made[k.plural()] = append(c.made[k.plural()], item)
	if strings.HasPrefix(k.path, "/compute") {
		return one(http.StatusOK, k.key(), item)
	}
	return one(http.StatusCreated, k.key(), item)
}

// decode lays a request's fields over those that a resource has.
func decode(r *emulator.Request, key string, item *resource) error {
	var body map[string]json.RawMessage
	if err := r.Decode(&body); err != nil {
		return err
	}
	return json.Unmarshal(body[key], item)
}

func (c *cloud) inventory(s *emulator.State) (made, open []string) {
	for plural, items := range c.made {
		for _, item := range items {
			if plural != "security-group-rules" {
				made = append(made, strings.TrimSpace(strings.TrimSuffix(plural, "s")+" "+item.Name))
			}
		}
	}
	return made, append(c.openPorts(s), c.openListeners()...)
}
