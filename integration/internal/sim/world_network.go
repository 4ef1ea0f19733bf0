package sim

import "strings"

// publish gives a host a public address, at which manifests then list it.
func (w *World) publish(h *host) {
	h.public = "203" + strings.TrimPrefix(h.ip, "10")
	h.system.Addresses = append(h.system.Addresses, h.public)
	w.byAddress[h.public] = h
}

func (tr *Transcript) printNetwork([]string) {
	tr.printf("%+v", tr.clusters[len(tr.clusters)-1].network)
}
