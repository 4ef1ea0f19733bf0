// Package fleet is what the clouds that rent out servers have in common: whose
// a server is, what to look at before a change, and how to wait for it. Such a
// cloud supplies a [Driver], which only speaks its API.
package fleet

import (
	"context"
	"errors"
	"fmt"
	"net/netip"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/cloud/internal/ccm"
	"github.com/pawl/pawl/services/cloud/internal/service"
)

// These label a cluster's own servers. The first two identify the owner.
const (
	ownerLabel   = "pawl-id"
	clusterLabel = "pawl-cluster"
	poolLabel    = "pawl-pool"
	roleLabel    = "pawl-role"
	nameLabel    = "pawl-name"
	// FloatingLabel is on a server that is to have a floating IP.
	FloatingLabel = "pawl-floating-ip"
)

// The ports that a firewall admits. A balancer's members listen on the API's.
const (
	SSHPort = 22
	APIPort = 6443
)

// A Driver reads a cluster's credentials. It is called for every request, and
// makes no call to the cloud.
type Driver func(service.Secrets, desired.Cloud) (Account, error)

// An Account holds credentials as plain data. Its [Cloud] is reused for as long as
// they stay deeply equal.
type Account interface {
	// Open makes no call to the cloud.
	Open(Owner, desired.Cloud) (Cloud, error)
}

// A Cloud is one project, as a manifest uses it. It is safe for concurrent use.
type Cloud interface {
	Builder
	Sweeper
	// CheckNetwork gives [ErrMissing] if the manifest's network is gone. List and Get work without it.
	CheckNetwork(context.Context) error
	// List returns every server. With ownOnly, it may return only the cluster's.
	List(ctx context.Context, ownOnly bool) ([]Server, error)
	// Get returns nil only if the cloud says that there is no such server.
	Get(ctx context.Context, id string) (*Server, error)
	// Prepare looks up what a server needs, and returns the one call that
	// creates it. That gives its id, or [ErrNameTaken].
	Prepare(context.Context, Spec) (create func(context.Context) (string, error), err error)
	// MadeOf returns each name and id by which a pool could mean a server's type, and its image.
	MadeOf(context.Context, Server) (types, images []string, err error)
	// Busy reports whether the cloud is running an operation on a server that the server's status
	// does not show.
	Busy(ctx context.Context, id string) (bool, error)
	// Delete asks for a server to go, with all that was made for it.
	Delete(ctx context.Context, id string) error
	// Balancer describes the manifest's load balancer, for one port.
	Balancer(ctx context.Context, port int, servers []Server) (*events.Balancer, error)
	// Reconcile makes at most one change towards the members wanted, and says
	// what it waits for. It returns "" once they are in force.
	Reconcile(context.Context, Members) (awaited string, err error)
	// Controller describes the cloud's controller manager.
	Controller(context.Context, desired.Cluster) (ccm.Manager, error)
	// Explain converts an error of the SDK to a fault, and returns any other error unchanged.
	Explain(error) error
}

var (
	// ErrNameTaken means that another server has the name, in a cloud where names are unique.
	ErrNameTaken = errors.New("the name is in use")
	// ErrMissing is in the error for something that the manifest names and the cloud lacks.
	ErrMissing error = &events.Fault{Kind: events.Permanent, Message: "the project has none", Fix: "create it, correct its name in the manifest, or check the project and region of the credentials"}
)

// Server is a server of any owner. A driver leaves Pool, Node and Role empty.
type Server struct {
	events.Server
	Labels map[string]string
	// Addresses are all of the server's addresses, in any network.
	Addresses []netip.Prefix
	// Types and Images are what the cloud says of those in its listing.
	Types, Images []string
	// Outside is true if the server is not in the manifest's network.
	Outside bool
	// Unfinished is true while it lacks a floating IP that a [Builder] is to give it.
	Unfinished bool
	// Reason is the cloud's explanation of why the server failed.
	Reason string
}

// AddAddress adds to Addresses, and ignores the zero address.
func (s *Server) AddAddress(addr netip.Addr) {
	addr = addr.Unmap()
	if addr.IsValid() {
		s.Addresses = append(s.Addresses, netip.PrefixFrom(addr, addr.BitLen()))
	}
}

// Spec is a server to create.
type Spec struct {
	Name, Zone string
	Pool       desired.Pool
	Labels     map[string]string
}

// Members is a change to the members behind a port of the balancer.
type Members struct {
	Port        int
	Add, Remove []events.Backend
}

// Missing is the error for something that the manifest names and the cloud lacks.
func Missing(kind, name string) error { return fmt.Errorf("%s %q: %w", kind, name, ErrMissing) }

// Permanent is a permanent fault.
func Permanent(fix, format string, args ...any) error {
	return &events.Fault{Kind: events.Permanent, Message: fmt.Sprintf(format, args...), Fix: fix}
}

// Transient is a transient fault.
func Transient(format string, args ...any) error {
	return &events.Fault{Kind: events.Transient, Message: fmt.Sprintf(format, args...), Fix: "apply again"}
}
