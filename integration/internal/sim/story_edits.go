package sim

import (
	"slices"
	"strconv"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// lastReachableMinor is one past the newest that pawl knows a release of.
var lastReachableMinor = desired.NewestRelease().Version.Minor + 1

// edits are what an operator may ask of a cluster.
var edits = []act{
	{8, set(`{"kubernetes": "1.35.1"}`)},
	{3, set(`{"kubelet": {"maxPods": 50}}`)},
	{3, set(`{"etcd": {"extraArgs": {"log-level": "warn"}}}`)},
	{2, set(`{"apiServer": {"extraArgs": {"v": "2"}}}`)},
	{1, set(`{"endpoint": {"alternativeNames": ["k8s.example.com"]}}`)},
	{1, set(`{"proxy": {"http": "http://proxy.example.com:3128"}}`)},
	{1, set(`{"encryption": {"disabled": false}}`)},
	{1, set(`{"addons": [{"name": "a", "objects": "{apiVersion: v1, kind: Namespace, metadata: {name: a}}"}]}`)},
	{1, set(`{"addons": []}`)},
	{1, (*story).label},
	{2, onHost("edit", (*host).joined)},
	{1, onHost("edit-stored", (*host).joined)},
	{1, onHost("delete-file", (*host).joined)},
	{6, (*story).grow},
	{6, (*story).prune},
	{1, func(st *story) { st.dropHost() }},
	{4, (*story).replace},
	{2, (*story).succeed},
	{2, (*story).reset},

	// These are mistakes.
	{1, set(`{"kubelet": {"cpuManagerPolicy": "bad"}}`)},
	{1, set(`{"apiServer": {"extraArgs": {"v": "bad"}}}`)},
	{1, set(`{"etcd": {"extraArgs": {"log-level": "bad"}}}`)},
	{1, func(st *story) { set(`{"kubernetes": "` + pick(st, "1.33.4", "1.43.3") + `"}`)(st) }},
}

func set(fields string) func(*story) { return func(st *story) { st.do("set", fields) } }

func (st *story) label() {
	if workers := st.manifest.Workers; len(workers) > 0 {
		st.say("label %s", workers[0].Name)
		workers[0].Labels = map[string]string{"zone": "a"}
	}
}

func (st *story) newHost(prefix string) *host {
	st.fresh++
	return st.host(prefix + strconv.Itoa(st.fresh))
}

// enlist puts a host in the manifest. A control plane may come first, where an init would run.
func (st *story) enlist(h *host) {
	if pooled(h) {
		st.do("pool", h.pool, strconv.Itoa(h.placeInPool()))
		return
	}
	list := &st.manifest.Workers
	if h.isPlane() {
		list = &st.manifest.ControlPlane
	}
	st.say("list %s at %s", h.name, h.ip)
	*list = slices.Insert(slices.Clone(*list), pick(st, 0, len(*list)), desired.Host{Name: h.name, Address: h.ip})
}

func (st *story) unlist(h *host) {
	if pooled(h) {
		st.do("pool", h.pool, strconv.Itoa(h.placeInPool()-1))
		return
	}
	st.say("unlist %s", h.name)
	m, is := &st.manifest, func(listed desired.Host) bool { return listed.Address == h.ip }
	m.ControlPlane, m.Workers = slices.DeleteFunc(slices.Clone(m.ControlPlane), is), slices.DeleteFunc(slices.Clone(m.Workers), is)
}

func (st *story) grow() { st.enlist(st.newHost(pick(st, "cp", "w"))) }

// spare tells that a listed node can go, and leave a cluster behind.
func (st *story) spare(h *host) bool {
	staying := func(h *host) bool { return st.lists(h) && h.joined() && !slices.Contains(st.options.Replace, h.name) }
	survivor := func(other *host) bool { return other != h && other.plane != nil && staying(other) }
	return st.goal == events.GoalApply && staying(h) && h.ip != st.manifest.Endpoint.Host && slices.ContainsFunc(st.hosts, survivor)
}

func (st *story) dropHost() *host {
	h := st.someHost(func(h *host) bool { return st.spare(h) && (!pooled(h) || h.placeInPool() == st.pool(h.pool).Count) })
	if h != nil {
		st.unlist(h)
	}
	return h
}

func (st *story) prune() {
	if h := st.dropHost(); h != nil {
		st.options.Prune = append(slices.Clip(st.options.Prune), h.name)
	}
}

func (st *story) replace() {
	if h := st.someHost(st.spare); h != nil {
		st.options.Replace = append(slices.Clip(st.options.Replace), h.name)
	}
}

// succeed replaces a node with another host.
func (st *story) succeed() {
	if old := st.dropHost(); old != nil {
		prefix := "w"
		if old.isPlane() {
			prefix = "cp"
		}
		st.enlist(st.newHost(prefix))
		st.options.Replace = append(slices.Clip(st.options.Replace), old.name)
	}
}

func (st *story) reset() { st.goal, st.options = events.GoalReset, events.Options{} }
