package lab

import (
	"fmt"
	"net/netip"
	"slices"
)

type role string

const (
	rolePlane    role = "plane"
	roleWorker   role = "worker"
	roleLB       role = LB
	roleOperator role = Operator
)

// A machine is all that it takes to make a container. The container carries it
// in a label, from which another process can attach to the lab.
type machine struct {
	HostOptions
	Name          string
	Role          role
	Number        byte // The last byte of its addresses.
	Image         string
	Versions      []string // The releases in Image.
	AuthorizedKey string
	Memory        int64 // Its limit, in bytes.
}

// A lab's limits on memory come to at most 20 GiB, with the nine guests of a served story.
const (
	machinesMemory = 16 << 30
	machineMemory  = 3 << 30
	guestMemory    = 448 << 20
)

// shareMemory gives a control plane or the operator three times what another machine gets.
func shareMemory(machines []machine) []machine {
	shares := map[role]int64{rolePlane: 3, roleOperator: 3, roleWorker: 1, roleLB: 1}
	var total int64
	for _, m := range machines {
		total += shares[m.Role]
	}
	for i, m := range machines {
		machines[i].Memory = min(machinesMemory/total*shares[m.Role], machineMemory)
	}
	return machines
}

func (o Options) machines() ([]machine, error) {
	if min(o.Planes, o.Workers) < 0 || o.Planes > maxPlanes || o.Workers > maxWorkers {
		return nil, fmt.Errorf("a lab has up to %d control planes and %d workers", maxPlanes, maxWorkers)
	}
	var machines []machine
	add := func(prefix string, r role, first byte, count int) {
		for i := range byte(count) {
			name := fmt.Sprint(prefix, i+1)
			machines = append(machines, machine{HostOptions: o.Hosts[name], Name: name, Role: r, Number: first + i})
		}
	}
	add("cp", rolePlane, 11, o.Planes)
	add("w", roleWorker, 21, o.Workers)
	for name := range o.Hosts {
		if !slices.ContainsFunc(machines, func(m machine) bool { return m.Name == name }) {
			return nil, fmt.Errorf("there are options for %q, but no such host", name)
		}
	}
	return shareMemory(append(machines,
		machine{Name: LB, Role: roleLB, Number: 2},
		machine{Name: Operator, Role: roleOperator, Number: 3, HostOptions: HostOptions{Public: anyPublic(machines)}},
	)), nil
}

func anyPublic(machines []machine) bool {
	return slices.ContainsFunc(machines, func(m machine) bool { return m.Public })
}

func (m machine) container() string { return "pawl-lab-" + m.Name }

// networks are in the order of the machine's interfaces.
func (m machine) networks() []subnet {
	if m.Public {
		return []subnet{publicNetwork, privateNetwork}
	}
	return []subnet{privateNetwork}
}

// A subnet is an internal Docker network.
type subnet struct {
	name   string
	prefix netip.Prefix
}

// Docker numbers a container's interfaces by the names of their networks.
var (
	publicNetwork  = subnet{"pawl-lab-front", netip.MustParsePrefix("203.0.113.0/24")}
	privateNetwork = subnet{"pawl-lab-main", netip.MustParsePrefix("10.77.0.0/24")}
)

func (s subnet) address(m machine) netip.Addr {
	bytes := s.prefix.Addr().As4()
	bytes[3] = m.Number
	return netip.AddrFrom4(bytes)
}

// Address is where a machine is on the lab's main network.
func (l *Lab) Address(name string) string { return privateNetwork.address(l.machines[name]).String() }

// PublicAddress is the first address of a host that has the Public option.
func (l *Lab) PublicAddress(name string) string {
	return publicNetwork.address(l.machines[name]).String()
}
