package machines

import (
	"cmp"
	"slices"

	"github.com/pawl/pawl/events"
)

// recover foresees the steps that bring a cluster back.
func (f *forecast) recover(r events.StepRequested, n *node, h *events.HostObserved) {
	switch r.Step {
	case events.RenewCertificates, events.UpgradePlane:
		h.Certificates = nil
		if r.Step == events.RenewCertificates && !f.whole.API.OK {
			f.hosts[n.place] = *h
			f.revive(n)
		}
	case events.DisarmAlarm:
		f.whole.Alarms = slices.DeleteFunc(slices.Clone(f.whole.Alarms), noSpace)
	case events.SetAside:
		if f.restoring() {
			for at, other := range f.hosts {
				other.EndpointAnswers = false
				f.hosts[at] = other
			}
		}
	case events.Restore:
		f.whole.Version = r.Version
		f.enter(n, h)
		h.CA = cmp.Or(f.run.archive.CA, h.CA)
		fallthrough
	case events.Rebuild:
		h.Unfinished, h.Lineage, f.whole.Members, f.whole.Alarms = events.Mark{}, r.Lineage, nil, nil
		f.mend(h)
		f.hosts[n.place] = *h
		f.revive(n)
	case events.FinishRestore:
		h.Lineage = r.Lineage
	}
}

// revive brings back the API, and with it the workers that wanted only that. What
// the cluster holds cannot be seen before, and is taken to be as the manifest has it.
func (f *forecast) revive(via *node) {
	if f.guessed = true; !f.whole.API.OK {
		f.assumeAPI()
	}
	f.open()
	for _, n := range f.listed() {
		h := f.host(n)
		if h.Fault == nil && h.Kubelet.OK && !n.isPlane() {
			f.mend(&h)
		} else if n.isPlane() && n != via && f.run.options.Origin != nil {
			h.Node = nil
		}
		f.hosts[n.place] = h
	}
}
