package machines

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// spendConsent ties each name in the run's options to one node, once. It
// returns the names that cannot be meant as they stand.
func (d *decision) spendConsent() []blocker {
	var refusals []blocker
	spend := func(consent events.Consent, names []string) {
		for _, name := range names {
			if strings.HasPrefix(name, events.AddonPrefix) {
				continue
			}
			if !slices.ContainsFunc(d.nodes, func(n *node) bool { return n.consent != "" && n.is(name) }) && !d.full() {
				refusals = append(refusals, d.condemnNamed(name, consent)...)
			}
		}
	}
	spend(events.ByPrune, d.run.options.Prune)
	spend(events.ByReplace, d.run.options.Replace)
	return refusals
}

func (d *decision) condemnNamed(name string, consent events.Consent) []blocker {
	refuse := func(fix, format string, args ...any) []blocker {
		return []blocker{block(conflict, nil, string(consent), format, args...).fix("%s", fix)}
	}
	find := func(match func(*node) bool) *node {
		if i := slices.IndexFunc(d.nodes, func(n *node) bool { return n.is(name) && match(n) }); i >= 0 {
			return d.nodes[i]
		}
		return nil
	}
	pooled := find(func(n *node) bool { return n.pool != "" && n.state != events.Removed })
	if !d.cluster.facts.API.OK && (pooled == nil || !d.traceless(pooled) || (pooled.rejoined || !pooled.answers()) && d.awaitsAPI(pooled)) {
		listed := find(func(n *node) bool { return !n.dropped })
		voter := find(func(n *node) bool {
			return n.dropped && n.isPlane() && (n.member() || n.state == events.Pending && n.settled.ip != "")
		})
		switch {
		case listed == nil && voter != nil:
			return d.condemn(voter, consent, events.Sighting{}) // the API may be down for want of its vote
		case listed != nil && consent == events.ByReplace && listed.answers() && len(listed.facts().Traces) == 0 && len(d.voters()) == 0:
			return nil // there is no cluster, and its new key was all that needed consent
		}
		return []blocker{block(unhealthy, nil, "api", "%s cannot be removed without the API: %s", name, saw(d.cluster.facts.API)).
			fix("bring a control plane's API server back")}
	}
	var seen events.Sighting
	if i := slices.IndexFunc(d.cluster.facts.Found, func(s events.Sighting) bool { return s.Name == name || s.IP == name }); i >= 0 {
		seen = d.cluster.facts.Found[i]
	} else if i := slices.IndexFunc(d.cluster.facts.Members, func(m events.Member) bool { return m.Name == name || m.IP == name }); i >= 0 {
		m := d.cluster.facts.Members[i] // its Node is gone, and its vote is not
		seen = events.Sighting{Name: cmp.Or(m.Name, name), IP: m.IP, Role: events.ControlPlane}
	}
	listed := find(func(n *node) bool { return !n.dropped })
	if pooled != nil && (pooled.dropped || consent == events.ByReplace) {
		// The run that this one resumes may have given it a new server already.
		h := pooled.facts()
		if pooled.rejoined && pooled.answers() && !h.Lookup.OK && d.cluster.facts.API.OK {
			return []blocker{awaiting(pooled)} // it was seen while the API was down
		}
		spoilt := pooled.state == events.Unhealthy || lockedOut(pooled) || h.Node != nil && h.Node.IP != h.IP
		if renewed := pooled.rejoined && !spoilt && d.serverNews(pooled) == ""; renewed || d.made(pooled) || pooled.server.ID == "" && d.traceless(pooled) {
			return nil
		}
		return d.condemn(pooled, consent, seen)
	}
	// A listed host of that name is the node meant, unless it is a successor elsewhere.
	if listed != nil && (listed.member() || listed.pool != "" || seen.IP == "" || listed.settled.ip == seen.IP ||
		!listed.answers() && find(func(n *node) bool { return n.dropped && n.member() }) == nil) {
		switch h := listed.facts(); {
		case consent == events.ByPrune:
			return refuse("take it out of the manifest first, or use --replace to join it afresh", "%s is still in the manifest", name)
		case listed.rejoined && listed.state != events.Unhealthy:
			return nil // the run that this one resumes has spent the consent
		case listed.answers() && len(h.Traces) == 0 && h.Unfinished.Stage != events.ResetBegun,
			!listed.member() && listed.state != events.Partial && seen.Name == "":
			return nil // blank or gone already: its old records go before it joins
		}
		return d.condemn(listed, consent, seen)
	}

	n := find(func(n *node) bool {
		return n.dropped && n.state != events.Removed && (n.member() || seen.IP == n.settled.ip)
	})
	switch {
	case n != nil:
	case seen.IP != "":
		host := desired.Host{Address: seen.IP, Name: seen.Name}
		id := d.newID(d.place(host))
		d.say(d.latest(), nil, events.NodesDeclared{Nodes: []events.Declaration{{ID: id, Role: seen.Role, Host: host, Unlisted: true}}})
		n = d.byID[id]
	case find(func(n *node) bool { return n.dropped }) != nil:
		return nil // an earlier run finished the job
	default:
		return refuse("use a name that pawl status or kubectl get nodes shows", "the cluster has no node %q", name)
	}
	return d.condemn(n, consent, seen)
}

func (d *decision) condemn(n *node, consent events.Consent, seen events.Sighting) []blocker {
	name, ip := cmp.Or(seen.Name, n.settled.name, n.name()), cmp.Or(seen.IP, n.settled.ip)
	serving := n.isPlane() && !d.traceless(n)
	stays := func(p *node) bool {
		return p != n && p.consent == "" && (p.member() || !p.answers() && d.hasMemberNamed(p))
	}
	only := !slices.ContainsFunc(d.planes(), stays) && !n.dropped
	if serving && n.rekeyed && n.member() && (only || d.isEndpoint(n)) {
		return nil // it cannot go, so its new key is what the consent is for
	}
	if serving && only {
		fix := "first add another"
		if fault := n.facts().Fault; n.pool != "" && fault != nil && !retriable(fault) { // consent does not outrank the log's key of a pool's server
			fix += "; or, to trust a new key of its server, move the state folder aside and run the same command again"
		}
		return []blocker{block(conflict, n, string(consent), "it is the only control plane, and has the only copy of etcd's data").fix("%s", fix)}
	}
	if serving && d.isEndpoint(n) {
		return []blocker{block(conflict, n, string(consent), "the endpoint is its own address, so every node would lose the API").
			fix("keep it in the manifest, and repair it in place")}
	}
	d.say(d.latest(), n, events.NodeCondemned{Consent: consent, Name: name, IP: ip})
	return nil
}
