package sim

import (
	"maps"
	"slices"
	"strings"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// A complaint is a blocker or a failed step, as a person reads it.
type complaint struct {
	// about is the check or the step.
	about, text, fix, node string
	// host is nil if node names none.
	host *host
}

func (c complaint) is(about ...string) bool { return slices.Contains(about, c.about) }

// implicates tells that a trouble on the host can be the reason: it is named, or it
// is a control plane, without which the API or etcd may fail anywhere.
func (c complaint) implicates(h *host) bool {
	return c.host == h || h.isPlane() && c.is("quorum", "etcd-quorum", "etcd", "api", "api-server", "endpoint", "control-plane", "etcd-members",
		string(events.UpgradeEtcd), string(events.UpgradePlane), string(events.UpgradeKubelet), string(events.DisarmAlarm))
}

// cures are all that is left to a person. Each acts, and says so, only if its trouble
// is real and is the one complained of. None does what pawl could do itself.
func cures() []func(*story, complaint) bool {
	return []func(*story, complaint) bool{
		(*story).cureWindow,
		(*story).cureManaged,
		(*story).cureMachines,
		(*story).cureKeys,
		(*story).cureMaintenance,
		(*story).cureHost,
		(*story).cureUnproven,
		(*story).cureMemory,
		(*story).cureCloud,
		(*story).cureOrigin,
		(*story).cureSurroundings,
		(*story).cureManifest,
		(*story).cureByHand,
		(*story).cureNames,
		(*story).cureConsent,
		(*story).cureStrays,
		(*story).cureApproval,
		(*story).cureByApply,
	}
}

func (st *story) cure(r events.Result) (cured bool) {
	var complaints []complaint
	for _, b := range r.Blockers {
		complaints = append(complaints, complaint{b.Check, b.Saw, b.Fix, b.Node, st.named(b.Node)})
	}
	for _, f := range r.Failures {
		complaints = append(complaints, complaint{string(f.Step), f.Fault.Message, f.Fault.Fix, f.Node, st.named(f.Node)})
	}
	for _, cure := range cures() {
		for _, c := range complaints {
			cured = cure(st, c) || cured
		}
		if cured {
			break
		}
	}
	return cured
}

func (st *story) cureHost(c complaint) bool {
	for _, h := range st.hosts {
		switch {
		case h.cluster != nil && h.cluster.foreign && (c.implicates(h) || c.is("control-plane", "cluster", "archive")):
			st.do("wipe", h.name)
		case c.host == h && c.is("cluster") && st.known != "" && h.cluster != nil && h.ca() != st.known:
			st.do("wipe", h.name)
		case !c.implicates(h):
			continue
		case h.down || h.muted:
			st.do("up", h.name)
		case h.system.OS == unsupportedOS:
			st.do("fit", h.name)
		case h.walled && c.is(events.CheckPorts, events.CheckDNS):
			st.do("unwall", h.name)
		case h.sick && c.host == h:
			st.do("well", h.name)
		case h.joined() && h.plane != nil && !h.plane.running:
			st.do("start", h.name)
		case c.is(string(events.Drain), events.CheckEmptyDir) && h.node() != nil && h.node().emptyDir:
			st.say("move the data off %s", h.name)
			h.node().emptyDir = false
		case c.is(string(events.Drain)) && h.node() != nil && h.node().budgeted:
			st.say("lift the budget on %s", h.name)
			h.node().budgeted = false
		default:
			continue
		}
		return true
	}
	return false
}

// cureUnproven cleans by hand a host that a reset cannot show to be the cluster's.
func (st *story) cureUnproven(c complaint) bool {
	h := c.host
	if !c.is("cluster") || st.goal != events.GoalReset || h == nil || h.cluster == nil || h.clusterName().Marked == st.manifest.Name {
		return false
	}
	st.do("wipe", h.name)
	return true
}

// foundNothing tells that a reset was refused for want of anything to reset, and that its pools are indeed empty.
func (st *story) foundNothing(r events.Result) bool {
	return len(r.Blockers) == 1 && r.Blockers[0].Check == "nothing-found" && !slices.ContainsFunc(st.listed(), func(want desired.Host) bool {
		h := st.hostOf(want)
		return h != nil && (pooled(h) || h.cluster != nil && len(st.manifest.Pools) == 0)
	})
}

// cureMemory says that a cluster which is on no host is gone for good.
func (st *story) cureMemory(c complaint) bool {
	missed := slices.ContainsFunc(st.state.Status().Nodes, func(n events.NodeStatus) bool { return n.State == events.Unhealthy })
	tookAnothers := slices.ContainsFunc(st.clusters, func(other *cluster) bool { return other.foreign && other.ca == st.known })
	remembered := c.is("control-plane", "cluster") || c.is("api") && missed || c.is("no-cluster") && tookAnothers
	if !remembered || st.outage != nil || slices.ContainsFunc(st.hosts, func(h *host) bool { return h.cluster != nil }) {
		return false
	}
	if h := st.someHost(func(h *host) bool { return h.mark.Stage == events.JoinBegun }); h != nil {
		st.do("wipe", h.name)
	} else {
		st.do("lose-log")
	}
	return true
}

func (st *story) cureSurroundings(c complaint) bool {
	switch {
	case st.Balancer != Working && c.is("endpoint", string(events.UpgradeKubelet)):
		st.do("balancer", string(Working))
	case st.deadDNS && c.is(events.CheckDNS):
		st.do("dns", "alive")
	case st.failing["ceph"] && c.is("check/ceph"):
		st.do("check", "ceph", "passes")
	case c.is("etcd-alarm") && slices.ContainsFunc(st.clusters, func(c *cluster) bool { return c.alarm }):
		st.do("alarm", "off")
	default:
		return false
	}
	return true
}

func (st *story) cureManifest(c complaint) bool {
	var newest desired.Version
	var harmed bool
	for _, h := range st.hosts {
		harmed = harmed || c.implicates(h) && slices.ContainsFunc(allParts, h.broken)
		if h.joined() && h.plane != nil && !h.cluster.foreign {
			newest = slices.MaxFunc([]desired.Version{newest, h.plane.version, h.cluster.version}, desired.Version.Compare)
		}
	}
	switch want := st.manifest.Kubernetes; {
	case c.is("kubernetes") && st.managed == nil && (want.Compare(newest) < 0 || want.Minor > lastReachableMinor):
		st.do("set", `{"kubernetes": "`+newest.String()+`"}`)
	case c.is("skew") && want.Minor == lastReachableMinor && st.leavesBehind(want):
		st.do("set", `{"kubernetes": "`+desired.NewestRelease().Version.String()+`"}`)
	case harmed && strings.Contains(string(encode(st.manifest)), "bad"):
		st.do("revert")
	default:
		return false
	}
	return true
}

// leavesBehind tells that some Node is too old for a version, and that no run can upgrade it.
func (st *story) leavesBehind(want desired.Version) bool {
	return slices.ContainsFunc(st.clusters, func(c *cluster) bool {
		return slices.ContainsFunc(slices.Collect(maps.Values(c.nodes)), func(node *kubeNode) bool {
			h := st.byAddress[node.ip]
			return want.Minor-node.version.Minor > 3 && (!st.lists(h) || h.node() != node || h.unreachable())
		})
	})
}

// cureByHand edits the files of a control plane whose bad setting keeps the API down or its
// upgrade from ending, and came with an upgrade or a join, which keep no copy to go back to.
func (st *story) cureByHand(c complaint) bool {
	for _, h := range st.hosts {
		halfUpgraded := h.operation.Kind == events.UpgradePlane && h.operation.Progress == events.Begun
		noWayBack := h.undo == nil || h.operation.Kind == events.UpgradePlane
		if c.implicates(h) && h.plane != nil && slices.ContainsFunc(allParts, h.broken) && noWayBack && (halfUpgraded || !st.apiListed()) {
			st.do("mend", h.name)
			return true
		}
	}
	return false
}

// cureNames stops naming a node that is gone or is listed again, or the last control plane that is left.
func (st *story) cureNames(c complaint) bool {
	if !c.is("prune", "replace", "api") {
		return false
	}
	o := &st.options
	plane := func(h *host) bool { return h.plane != nil && h.joined() }
	stays := func(h *host) bool {
		return plane(h) && st.lists(h) && !st.expelled(h) && !slices.Contains(o.Replace, h.name)
	}
	for _, name := range slices.Concat(o.Prune, o.Replace) {
		h := st.named(name)
		listed := slices.ContainsFunc(st.listed(), func(want desired.Host) bool { return want.Name == name })
		switch {
		case strings.HasPrefix(c.text, name+" is still in the manifest") && listed:
		case strings.Contains(c.text, `no node "`+name+`"`) && (h == nil || !st.recorded(h)):
		case strings.Contains(c.text, "endpoint is its own address") && h != nil && h.ip == st.manifest.Endpoint.Host && h.key > 0:
		case strings.Contains(c.text, "only control plane") && h != nil && plane(h) && listed && !slices.ContainsFunc(st.hosts, stays):
		case strings.HasPrefix(c.text, name+" cannot be removed without the API") &&
			!slices.ContainsFunc(st.hosts, func(h *host) bool { return plane(h) && (st.lists(h) || st.met(h)) }):
		default:
			continue
		}
		st.unname(name)
		return true
	}
	return false
}

func (st *story) unname(name string) {
	o, is := &st.options, func(other string) bool { return other == name }
	o.Prune, o.Replace = slices.DeleteFunc(slices.Clone(o.Prune), is), slices.DeleteFunc(slices.Clone(o.Replace), is)
}

// cureConsent names a node that pawl may not destroy unasked.
func (st *story) cureConsent(c complaint) bool {
	h := c.host
	switch {
	case h == nil || st.goal == events.GoalRotate || st.inUpkeep() || !st.lists(h) || slices.Contains(st.options.Replace, h.name):
		return false
	case c.is("ssh") && h.key > 0 && st.goal == events.GoalReset:
		st.do("pin", h.name) // a reset takes no consent to a new key
	case c.is("ssh") && h.key > 0, c.is("host-key") && h.cluster == nil && st.recorded(h), c.is("Name") && st.recorded(h), c.is("etcd-members") && h.cluster == nil && !h.unreachable(),
		c.is("leftovers") && h.mark.Stage != "" && st.goal != events.GoalRestore, st.expelled(h):
		st.options.Replace = append(slices.Clip(st.options.Replace), h.name)
	default:
		return false
	}
	return true
}

// expelled tells that a control plane was taken out of etcd, under a consent that has lapsed.
func (st *story) expelled(h *host) bool {
	return h.joined() && h.plane != nil && h.cluster.member(h.ip) < 0
}

// recorded tells that a cluster has a Node or an etcd member for the host.
func (st *story) recorded(h *host) bool {
	return slices.ContainsFunc(st.clusters, func(c *cluster) bool {
		return !c.foreign && c.inUse(st.World) && (c.nodes[h.name] != nil || c.member(h.ip) >= 0)
	})
}

// cureApproval approves the work that follows from the policy's replacing a node, such as a proxy's new list of addresses.
func (st *story) cureApproval(c complaint) bool {
	return c.is("approval") && slices.ContainsFunc(st.log, func(e events.Event) bool {
		condemned, _ := e.Data.(events.NodeCondemned)
		return e.Run == st.runID && condemned.Consent == events.ByPolicy
	})
}

// cureStrays lists again a control plane that is in etcd, and that pawl may not touch or cannot find. One whose server is gone it prunes.
func (st *story) cureStrays(c complaint) bool {
	for _, cl := range st.clusters {
		for _, m := range cl.members {
			listed := slices.ContainsFunc(st.listed(), func(want desired.Host) bool { return want.Name == m.Name })
			_, name, _ := strings.Cut(c.fix, "--prune ")
			if c.is("etcd-members") && strings.Contains(c.text, m.ID+" ") && st.byAddress[m.IP].gone && !listed && !slices.Contains(st.options.Prune, name) {
				st.options.Prune = append(slices.Clip(st.options.Prune), name)
				return true
			}
		}
	}
	for _, h := range st.hosts {
		if !h.isPlane() || st.lists(h) || !st.recorded(h) || pooled(h) && h.placeInPool() == 0 {
			continue
		}
		named := slices.Contains(st.options.Prune, h.name) || slices.Contains(st.options.Replace, h.name)
		findable := h.cluster != nil && st.answered[h]
		if (c.implicates(h) || c.is("cluster", "no-cluster")) && (!named || !findable && !st.apiListed()) || strings.Contains(c.text, "only control plane") && !h.gone {
			st.unname(h.name)
			st.enlist(h)
			return true
		}
	}
	return false
}
