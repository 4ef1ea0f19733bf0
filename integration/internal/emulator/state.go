// Package emulator is a cloud project with servers and one load balancer. Each
// package below it puts a provider's API in front of that.
package emulator

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/pawl/pawl/events"
)

// What every project has from the start, by name.
const (
	Network  = "private"
	Firewall = "nodes" // or security group; every server is behind it
	Balancer = "api"
	Key      = "ops"
	Type     = "small"
	Image    = "debian-12"
)

// Types and Images are all that a project offers. Hetzner's smallest type is among them, and one that has no disk on OpenStack.
var (
	Types  = []string{Type, "large", "cx23", Diskless}
	Images = []string{Image, "debian-13", "ubuntu-24.04"}
)

// Diskless is a type.
const Diskless = "diskless"

// MemberPort is the one to which the balancer sends.
const MemberPort = 6443

// Failure is why a server fails.
const Failure = "no valid host was found"

// Host is the addresses of a machine. It need not have a public one.
type Host struct {
	Private netip.Addr `json:"private"`
	Public  netip.Addr `json:"public,omitzero"`
}

// Numbered is a host that is not meant to be dialled, for n from 1 to 254.
func Numbered(n int) Host {
	return Host{netip.AddrFrom4([4]byte{10, 0, 0, byte(n)}), netip.AddrFrom4([4]byte{203, 0, 113, byte(n)})}
}

// Server is a machine in the project.
type Server struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	Host
	Status     events.ServerStatus `json:"status"`
	Labels     map[string]string   `json:"labels,omitempty"`
	Zone       string              `json:"zone,omitempty"`
	UserData   string              `json:"userData,omitempty"`
	Type       string              `json:"type,omitempty"`
	Image      string              `json:"image,omitempty"`
	BootVolume int                 `json:"bootVolume,omitempty"`
	// These are ids. A server with no network is in [Network], and one that was registered is behind [Firewall].
	Network   string   `json:"network,omitempty"`
	Firewalls []string `json:"firewalls,omitempty"`
	Group     string   `json:"group,omitempty"`
	// Outside puts its private address in another network than [Network].
	Outside bool `json:"outside,omitempty"`
	// Unlisted keeps it out of listings, as when it slips between two pages.
	Unlisted bool `json:"unlisted,omitempty"`

	// due is when it will have started, or gone.
	due time.Time
}

// Member is one of the balancer's.
type Member struct {
	ID      string         `json:"id"`
	Name    string         `json:"name,omitempty"`
	Address netip.AddrPort `json:"address"`
	// Server is set where the provider ties a member to one. They then go together.
	Server string `json:"server,omitempty"`
	// Filtered tells that its traffic has to pass the firewall.
	Filtered bool `json:"filtered,omitempty"`
	Healthy  bool `json:"healthy"`
}

// State is what exists in a project.
type State struct {
	Servers []Server `json:"servers"`
	Members []Member `json:"members"`
	// Free are the hosts that new servers get, in order. With Reuse, a deleted server's comes last.
	Free  []Host `json:"free"`
	Reuse bool   `json:"reuse"`
	// Front is where the balancer is, and Port the one on which it listens.
	Front Host `json:"front"`
	Port  int  `json:"port"`
	// Rule tells that the firewall lets the balancer reach port 6443.
	Rule bool `json:"rule"`

	// Made has the kind and name of all that was created through the API, but servers. Open has all that the rules let in from
	// outside the network, such as "server: tcp 22 from 0.0.0.0/0". Both are filled in by [Project.State].
	Made []string `json:"made"`
	Open []string `json:"open"`

	// Delay is how long each piece of work takes. While Held, none ends.
	Delay time.Duration `json:"-"`
	Held  bool          `json:"-"`
	// Doomed makes the servers that start fail instead.
	Doomed   bool `json:"-"`
	PageSize int  `json:"-"`
	// Razed takes away the network and the balancer, and NoBalancers the service that has them.
	Razed       bool `json:"-"`
	NoBalancers bool `json:"-"`
	// Broken leaves every load balancer in a state in which it can only be deleted.
	Broken bool `json:"-"`
	// Secret is the key that the API accepts, and TokenLife how long a token for it lasts.
	Secret    string        `json:"-"`
	TokenLife time.Duration `json:"-"`

	newID  func(int) string
	serial int
	tokens map[string]time.Time
	// changed is when the balancer will have finished its change, if it has one.
	changed time.Time
	// answering is the members that passed their check. It is nil if none is made.
	answering map[netip.AddrPort]bool
}

// Subnet is that of [Network].
func (s *State) Subnet() netip.Prefix { return netip.PrefixFrom(s.Front.Private, 24).Masked() }

// Server is nil if there is none with that id.
func (s *State) Server(id string) *Server {
	return s.find(func(server Server) bool { return server.ID == id })
}

// Named returns the first server of that name, or nil.
func (s *State) Named(name string) *Server {
	return s.find(func(server Server) bool { return server.Name == name })
}

func (s *State) find(match func(Server) bool) *Server {
	if i := slices.IndexFunc(s.Servers, match); i >= 0 {
		return &s.Servers[i]
	}
	return nil
}

// Listed returns the servers that a listing shows, the oldest first.
func (s *State) Listed() []Server {
	return slices.DeleteFunc(slices.Clone(s.Servers), func(server Server) bool { return server.Unlisted })
}

// Register adds a server that was made elsewhere, and returns it with its id.
func (s *State) Register(server Server) Server {
	server.ID, server.Status = s.NewID(), cmp.Or(server.Status, events.ServerRunning)
	s.Free = slices.DeleteFunc(s.Free, func(h Host) bool { return h.Private == server.Private && !server.Outside })
	s.Servers = append(s.Servers, server)
	return server
}

// ErrFull stands for a project's quota.
var ErrFull = errors.New("the emulator has no host left to hand out")

// Create starts a server on the next free host.
func (s *State) Create(server Server) (Server, error) {
	if len(s.Free) == 0 {
		return server, ErrFull
	}
	server.Host, s.Free = s.Free[0], s.Free[1:]
	server.Status, server.due = events.ServerStarting, time.Now().Add(s.Delay)
	return s.Register(server), nil
}

// Delete begins to delete a server.
func (s *State) Delete(server *Server) {
	if server.Status != events.ServerDeleting {
		server.Status, server.due = events.ServerDeleting, time.Now().Add(s.Delay)
	}
}

// AddMember begins a change that adds one, and returns it with its id.
func (s *State) AddMember(m Member) Member {
	m.ID, s.changed = s.NewID(), time.Now().Add(s.Delay)
	s.Members = append(s.Members, m)
	return m
}

// RemoveMembers begins a change that removes those that match, if any do.
func (s *State) RemoveMembers(match func(Member) bool) (removed bool) {
	if removed = slices.ContainsFunc(s.Members, match); removed {
		s.Members, s.changed = slices.DeleteFunc(s.Members, match), time.Now().Add(s.Delay)
	}
	return removed
}

// BeginChange begins one of the balancer that is not of its members.
func (s *State) BeginChange() { s.changed = time.Now().Add(s.Delay) }

// Changing tells that the balancer has a change under way, and takes no other.
func (s *State) Changing() bool { return !s.changed.IsZero() }

// Issue returns a new token.
func (s *State) Issue() (token string, expires time.Time) {
	token, expires = fmt.Sprint("token-", s.NewID()), time.Now().Add(s.TokenLife)
	s.tokens[token] = expires
	return token, expires
}

// Valid tells whether a token was issued and has not expired.
func (s *State) Valid(token string) bool { return time.Now().Before(s.tokens[token]) }

// NewID returns one that nothing has had.
func (s *State) NewID() string {
	s.serial++
	return s.newID(s.serial)
}

// advance ends the work that is due. Time passes only when someone looks.
func (s *State) advance() {
	over := func(due time.Time) bool { return !s.Held && !due.IsZero() && !time.Now().Before(due) }
	if over(s.changed) {
		s.changed = time.Time{}
	}
	kept := s.Servers[:0]
	for _, server := range s.Servers {
		switch {
		case !over(server.due):
		case server.Status == events.ServerDeleting:
			s.Members = slices.DeleteFunc(s.Members, func(m Member) bool { return m.Server == server.ID })
			if s.Reuse {
				s.Free = append(s.Free, server.Host)
			}
			continue
		case server.Status == events.ServerStarting && s.Doomed:
			server.Status = events.ServerFailed
		case server.Status == events.ServerStarting:
			server.Status = events.ServerRunning
		}
		kept = append(kept, server)
	}
	s.Servers = kept
	for i, m := range s.Members {
		s.Members[i].Healthy = s.reaches(m) && (s.answering == nil || s.answering[m.Address])
	}
}

// reaches tells whether the cloud lets the balancer's traffic get to a member.
func (s *State) reaches(m Member) bool {
	server := s.find(func(server Server) bool {
		return server.Private == m.Address.Addr() && !server.Outside || server.Public == m.Address.Addr()
	})
	return (s.Rule || !m.Filtered) && (server == nil && s.answering != nil || server != nil && server.Status == events.ServerRunning)
}
