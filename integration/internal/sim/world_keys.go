package sim

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/pawl/pawl/events"
)

// firstKey is the id of each key that a cluster begins with.
const firstKey = "first"

// A ring is a host's keys of one kind. The first that it accepts is the one that it uses.
type ring struct {
	accepts []string
	next    string
	// halfway tells that a pass was cut short between two files.
	halfway bool
}

func (r ring) uses() string { return r.accepts[0] }

func (h *holdings) ring(keys events.Keys) ring {
	if r, rotated := h.rings[keys]; rotated {
		return r
	}
	return ring{accepts: []string{firstKey}}
}

// setRing leaves the map as it was for an archive that shares it.
func (h *host) setRing(keys events.Keys, r ring) {
	rings := map[events.Keys]ring{keys: r}
	for other, kept := range h.rings {
		if other != keys {
			rings[other] = kept
		}
	}
	h.rings, h.cluster.rotated = rings, true
}

func refuses(h, peer *host, keys events.Keys) bool {
	return !slices.Contains(h.ring(keys).accepts, peer.ring(keys).uses())
}

// cutOff tells that a worker's kubelet and some API server refuse each other.
func (h *host) cutOff() bool {
	return h.plane == nil && h.cluster != nil && (h.rings != nil || h.cluster.rotated) && slices.ContainsFunc(h.cluster.peers, func(p *host) bool {
		return p.cluster == h.cluster && p.serves() && (refuses(h, p, events.KeysCA) || refuses(p, h, events.KeysCA))
	})
}

func (h *holdings) keyrings() events.Keyrings {
	if h.cluster == nil {
		return nil
	}
	all := events.Keyrings{}
	for _, keys := range events.AllKeys {
		r := h.ring(keys)
		seen := events.Keyring{Uses: r.accepts[:1], Accepts: slices.Sorted(slices.Values(r.accepts)), Next: r.next}
		switch {
		case h.plane == nil && keys != events.KeysCA:
			continue
		case keys == events.KeysEncryption && h.plane.encryption != events.Encrypting:
			seen = events.Keyring{Unfit: "the API server does not encrypt Secrets"}
		case r.halfway:
			seen.Uses = seen.Accepts
		}
		all[keys] = seen
	}
	return all
}

// inheritKeys is a join's. A worker takes its CAs from cluster-info.
func (j *Job) inheritKeys() {
	h, via := j.host, j.at(j.Via)
	if h.rings = via.rings; !h.isPlane() && via.rings != nil {
		signer := via.ring(events.KeysCA).uses()
		h.rings = nil
		h.setRing(events.KeysCA, ring{accepts: first(signer, h.cluster.announced)})
	}
}

// first puts a key before the others.
func first(key string, others []string) []string {
	return append([]string{key}, slices.DeleteFunc(slices.Clone(others), func(other string) bool { return other == key })...)
}

func rekey(j *Job) []phase {
	h, r := j.host, j.Rotation
	var after ring
	read := phase{"read", func() { after = j.afterPass(&r) }}
	if !h.isPlane() {
		read = j.call("read", func(*cluster) { after = ring{accepts: j.at(j.Via).ring(r.Keys).accepts} })
	}
	progress := func(to events.Progress) phase {
		return phase{string(to), func() {
			if j.Operation != "" {
				h.operation = events.Operation{Kind: j.Operation, Progress: to, Aim: r.Aim()}
			}
		}}
	}
	return []phase{
		read,
		j.launch(),
		{"kept", func() {
			if kept := h.ring(r.Keys); after.next != "" {
				kept.next = after.next
				h.setRing(r.Keys, kept)
			}
		}},
		progress(events.Begun),
		{"stopped", func() {
			if h.stopped == "" {
				h.stopped = kubeletStopped
			}
			if h.isPlane() && slices.Contains(r.Restarts(), events.PartEtcd) && h.stopped == kubeletStopped {
				h.stopped = podsStopped
			}
		}},
		{"half", func() { h.setRing(r.Keys, ring{after.accepts, after.next, h.isPlane()}) }},
		{"written", func() { h.setRing(r.Keys, after) }},
		{"started", func() {
			if h.stopped != runtimeStopped {
				h.restart()
			}
		}},
		progress(events.Changed),
	}
}

// afterPass returns a control plane's ring as the pass is to leave it, and fills in the new key's id.
func (j *Job) afterPass(r *events.Rotation) ring {
	var kept string
	for _, t := range append([]events.Target{*j.Target}, j.Hosts...) {
		if h := j.at(&t); kept == "" && r.Pass != events.PassDrop && j.need(!h.unreachable(), events.Transient, "no route to "+h.name) {
			kept = h.ring(r.Keys).next
		}
	}
	if r.Key == "" {
		j.keysMade++
		r.Key = cmp.Or(kept, "key-"+strconv.Itoa(j.keysMade))
	} else if r.Pass != events.PassDrop && j.fault == nil {
		j.need(kept == r.Key, events.Permanent, "no control plane has the new key")
	}
	accepts := j.host.ring(r.Keys).accepts
	switch {
	case r.Pass == events.PassDrop:
		return ring{accepts: []string{r.Key}}
	case r.Pass == events.PassIssue:
		accepts = first(r.Key, accepts)
	case !slices.Contains(accepts, r.Key):
		accepts = append(slices.Clip(accepts), r.Key)
	}
	return ring{accepts: accepts, next: r.Key}
}

func publishKeys(j *Job) []phase {
	r := j.Rotation
	return []phase{
		j.call("published", func(c *cluster) {
			if r.Keys == events.KeysCA {
				c.announced = j.at(j.Via).ring(r.Keys).accepts
			}
		}),
		j.call("recorded", func(c *cluster) {
			rotations := map[events.Keys]events.Published{}
			maps.Copy(rotations, c.rotations)
			if rotations[r.Keys] = (events.Published{Rotation: r}); r.Pass == events.PassDrop {
				delete(rotations, r.Keys)
			}
			if c.rotations = rotations; len(rotations) == 0 {
				c.rotations = nil // as JSON would have it
			}
		}),
	}
}

func restartPods(j *Job) []phase {
	return []phase{j.call("restarted", func(c *cluster) {
		for _, name := range j.Nodes {
			if node := c.nodes[name]; node != nil {
				node.podsKnow = j.Rotation.Key
			}
		}
	})}
}

// holders takes each Node to run a pod from before the rotation, until that is restarted. One with emptyDir data never is.
func (r round) holders(survey *events.HolderSurvey) *events.Holders {
	c, keys, found := r.entry.cluster, survey.Keys, &events.Holders{LeftBehind: survey.LeftBehind}
	for _, name := range slices.Sorted(maps.Keys(c.nodes)) {
		switch node := c.nodes[name]; {
		case !node.emptyDir && c.knows(node, keys), slices.Contains(survey.LeftBehind, name):
		case node.emptyDir || !r.alive(node):
			found.Spared.Add("shop", "on-"+name)
		default:
			found.Pods.Add("web", "on-"+name)
			found.Nodes = append(found.Nodes, name)
		}
	}
	return found
}

func (c *cluster) knows(node *kubeNode, keys events.Keys) bool {
	return node.podsKnow != "" && node.podsKnow == c.rotations[keys].Key
}
