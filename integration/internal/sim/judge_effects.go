package sim

import (
	"cmp"
	"slices"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// A footprint is what a step can change, as the model has it.
type footprint struct {
	cluster                            *cluster
	clusters, servers, members, addons int
	boots                              int
	// deployments counts MachineDeployments, and unobserved those with a spec that machine-controller has yet to see.
	deployments, unobserved             int
	etcd, api, ready, hasNode, cordoned bool
	encrypts                            bool
	apiVersion, kubelet, etcdVersion    desired.Version
	// providerWork is what a provider is doing to a managed node.
	providerWork string
}

func (j *Job) footprint(c *cluster) footprint {
	f := footprint{clusters: len(j.clusters), servers: len(j.hosts)}
	if c != nil {
		f.members, f.addons = len(c.members), len(c.addons)
	}
	if c != nil && c.kubeOne != nil {
		f.deployments = len(c.kubeOne.deployments)
		f.unobserved = len(slices.DeleteFunc(slices.Clone(c.kubeOne.deployments), func(d *deployment) bool { return d.observed }))
	}
	if j.managed != nil {
		w := cmp.Or(j.managed.worker(j.Order.Server), &worker{})
		return footprint{cordoned: w.cordoned, providerWork: w.busy}
	}
	h := j.host
	if h == nil {
		return f
	}
	f.cluster, f.boots, f.ready, f.kubelet = h.cluster, h.boots, h.ready(), h.binary
	f.etcd, f.api = h.runs(events.PartEtcd), h.runs(events.PartAPIServer) && !h.apiRemoved
	if c != nil && c.nodes[h.name] != nil {
		f.hasNode, f.cordoned = true, c.nodes[h.name].cordoned
	}
	if h.plane != nil {
		f.apiVersion, f.etcdVersion, f.encrypts = h.plane.version, h.plane.etcd, h.plane.encryption == events.Encrypting
	}
	return f
}

// checkEffects does a phase of a job, and requires that the step declared all that this did.
// It is what lets the guard judge by declarations.
func (j *Job) checkEffects(do func()) {
	var c *cluster
	if h := cmp.Or(j.at(j.Via), j.host); h != nil {
		c = h.cluster
	}
	was := j.footprint(c)
	do()
	now := j.footprint(c)
	if was == now {
		return
	}
	require := func(did bool, what string, declared ...events.Effect) {
		if did && !j.Effects.Has(declared...) {
			fail(Undeclared, "%s "+what+", and declares only %v", j, j.Effects)
		}
	}
	node := was.cluster != nil && now.cluster != nil
	require(j.Effects.Has(events.Harmless), "changed something")
	require(was.etcd && !now.etcd, "stopped an etcd member", events.StopsMember)
	require(was.api && !now.api, "stopped an API server", events.StopsAPI)
	require(now.members < was.members, "removed an etcd member", events.RemovesMember, events.Rebuilds)
	require(now.members > was.members, "added an etcd member", events.AddsMember, events.Rebuilds, events.Restores)
	require(was.ready && !now.ready || !was.cordoned && now.cordoned, "took a node out of service", events.TakesOut, events.Undoes)
	require(was.cordoned && !now.cordoned && now.hasNode == was.hasNode && j.fault == nil, "uncordoned a node", events.Uncordons)
	require(now.boots > was.boots, "stopped a node's pods", events.StopsPods)
	require(was.cluster != nil && now.cluster == nil, "wiped a host", events.Wipes, events.SetsAside)
	require(was.hasNode && !now.hasNode, "deleted a Node", events.DeletesNode, events.DeletesServer)
	require(now.clusters > was.clusters, "made a cluster", events.Founds, events.Restores)
	require(was.cluster == nil && now.cluster != nil, "gave a host a cluster's keys", events.HandsKeys)
	require(node && !was.apiVersion.IsZero() && now.apiVersion != was.apiVersion, "changed an API server's version", events.InstallsAPI)
	require(node && !was.apiVersion.IsZero() && now.etcdVersion != was.etcdVersion, "changed etcd's version", events.InstallsEtcd, events.InstallsAPI, events.RollsBack)
	require(node && now.kubelet != was.kubelet, "changed a kubelet's version", events.InstallsKubelet)
	require(node && !was.apiVersion.IsZero() && !was.encrypts && now.encrypts, "began to encrypt", events.Encrypts, events.Rebuilds)
	require(now.addons < was.addons, "deleted an add-on", events.DeletesAddon)
	require(now.deployments > was.deployments, "created a MachineDeployment", events.CreatesMachines)
	require(now.deployments == was.deployments && now.unobserved > was.unobserved, "changed a MachineDeployment", events.ReplacesMachines)
	require(now.servers > was.servers, "created a server", events.CreatesServer)
	require(now.servers < was.servers, "deleted a server", events.DeletesServer)
	require(now.providerWork == "updating" && was.providerWork == "", "updated the master", events.InstallsAPI)
	require(now.providerWork != "updating" && now.providerWork != was.providerWork, "replaced a worker", events.StopsPods)
}
