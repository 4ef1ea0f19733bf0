package sim

import (
	"strings"

	"github.com/pawl/pawl/events"
)

// publish gives a host a public address, at which manifests then list it.
func (w *World) publish(h *host) {
	h.public = "203" + strings.TrimPrefix(h.ip, "10")
	h.system.Addresses = append(h.system.Addresses, h.public)
	w.byAddress[h.public] = h
}

func (tr *Transcript) printNetwork([]string) {
	tr.printf("%+v", tr.clusters[len(tr.clusters)-1].network)
}

// observePaths adds what passes between a host and the others.
func (r round) observePaths(h *host, seen *events.HostObserved) {
	if h.enrolled && r.entry.cluster.flannel {
		seen.DNS = check(!h.walled && !r.deadDNS, h.name+" gets no answer from CoreDNS")
	}
	if !seen.Occupied() && h.walled {
		seen.ShutPorts = []events.ShutPort{{
			From: events.Peer{Name: r.entry.name, IP: r.entry.ip}, To: events.Peer{Name: h.name, IP: h.ip}, Port: 10250, Saw: "no answer",
		}}
	}
}
