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

// The labels of a cluster's own servers. The first two say whose one is.
const (
	OwnerLabel   = "pawl-id"
	clusterLabel = "pawl-cluster"
	poolLabel    = "pawl-pool"
	roleLabel    = "pawl-role"
	nameLabel    = "pawl-name"
)

// APIPort is where a balancer's members listen.
const APIPort = 6443

// A Driver reads a cluster's credentials. It is called for every request, and
// makes no call to the cloud.
type Driver func(service.Secrets, desired.Cloud) (Account, error)

// An Account is credentials, as plain data: a [Cloud] is kept while they are deeply equal.
type Account interface {
	// Open makes no call to the cloud.
	Open(desired.Cloud) (Cloud, error)
}

// A Cloud is one project, as a manifest uses it. It is safe for concurrent use.
type Cloud interface {
	// CheckNetwork gives [ErrMissing] if the manifest's network is gone. List and Get work without it.
	CheckNetwork(context.Context) error
	// List returns every server, or may keep to those of an owner if there is one.
	List(ctx context.Context, owner string) ([]Server, error)
	// Get returns nil only if the cloud says that there is no such server.
	Get(ctx context.Context, id string) (*Server, error)
	// Prepare looks up what a server needs, and returns the one call that
	// creates it. That gives its id, or [ErrNameTaken].
	Prepare(context.Context, Spec) (create func(context.Context) (string, error), err error)
	// Busy tells whether the cloud has work on a server that its status does not show.
	Busy(ctx context.Context, id string) (bool, error)
	// Delete asks for a server to go, with all that was made for it.
	Delete(ctx context.Context, id string) error
	// Balancer describes the one that the manifest names, as it serves a port.
	Balancer(ctx context.Context, port int, servers []Server) (*events.Balancer, error)
	// Reconcile makes at most one change towards the members wanted, and says
	// what it waits for. It returns "" once they are in force.
	Reconcile(context.Context, Members) (awaited string, err error)
	// Controller describes the cloud's controller manager.
	Controller(context.Context, desired.Cluster) (ccm.Manager, error)
	// Explain makes a fault of an error of the SDK, and returns any other as it is.
	Explain(error) error
}

var (
	// ErrNameTaken is from a cloud in which names are unique.
	ErrNameTaken = errors.New("the name is in use")
	// ErrMissing is in the error for something that the manifest names and the cloud lacks.
	ErrMissing error = &events.Fault{Kind: events.Permanent, Message: "the project has none", Fix: "create it, correct its name in the manifest, or check the project and region of the credentials"}
)

// Server is a server of any owner. A driver leaves Pool, Node and Role empty.
type Server struct {
	events.Server
	Labels map[string]string
	// Addresses are all that it has, in any network.
	Addresses []netip.Prefix
	// Outside tells that it is not in the manifest's network.
	Outside bool
	// Reason is what the cloud says of its failure.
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
