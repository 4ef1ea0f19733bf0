package fitness

import (
	"fmt"
	"slices"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// CheckVirtual is that a virtual endpoint's address can be used. kubeadm.ignorePreflightErrors can name it.
const CheckVirtual = "VirtualAddress"

// Virtual refuses an address that a control plane could not announce, or that something else has.
// With kept, the cluster's own kube-vip may be what answers there.
func Virtual(h *events.HostObserved, m *desired.Cluster, kept bool) []events.Blocker {
	refuse := func(fix, format string, args ...any) []events.Blocker {
		return []events.Blocker{{Check: CheckVirtual, Saw: fmt.Sprintf(format, args...), Fix: fix}}
	}
	const another = "choose a free address on that network, outside any DHCP range"
	switch v, address := h.Virtual, m.Endpoint.Host; {
	case v == nil || v.Kept:
	case v.Interface == "":
		return refuse("choose an address on a network that all control planes are on, or use a load balancer", "the virtual address %s is on none of the host's networks", address)
	case kept || m.Kubeadm.Ignores(CheckVirtual):
	case slices.Contains(h.System.Addresses, address):
		return refuse(another, "the virtual address %s is in use, by the host itself", address)
	case v.TakenBy != "":
		return refuse(another, "the virtual address %s is in use, by %s on %s", address, v.TakenBy, v.Interface)
	}
	return nil
}
