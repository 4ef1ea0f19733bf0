// Package preflight says what is refused before any change: a request that makes no
// sense, a manifest that the cluster cannot become, or a host that is unfit.
package preflight

import (
	"cmp"
	"slices"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/events/fitness"
	"github.com/pawl/pawl/machines/internal/drift"
	"github.com/pawl/pawl/machines/internal/facts"
	"github.com/pawl/pawl/machines/internal/guard"
	"github.com/pawl/pawl/machines/internal/ops"
)

// A check is one look at the state.
type check struct{ *facts.State }

// Unsurveyed lists what has yet to be probed before preflight can judge.
func Unsurveyed(s *facts.State) facts.Blockers {
	if found := (check{s}).cloudUnsurveyed(); found != nil || s.Managed {
		return found
	}
	nodes := facts.Filter(s.InScope(), func(n *facts.Node) bool { return !n.Fresh() })
	if followers := facts.Filter(s.InScope(), func(n *facts.Node) bool { return n.Last().FollowsPeer }); nodes == nil && followers != nil {
		// These may have been probed before it was known which address they are to take.
		peer := s.Peer()
		nodes = slices.DeleteFunc(followers, func(n *facts.Node) bool {
			ip, private := n.Last().IP, n.Last().System.AddressToward(peer)
			return ip == private || private == "" && events.IsPublic(ip)
		})
	}
	found := append(facts.Each(nodes, facts.Awaiting), facts.AwaitingCloud().If(s.Provider != "" && !s.Cloud.Fresh())...)
	if !s.ClusterSurveyed() || s.HoldersOutdated() {
		found = slices.Concat(found, facts.Awaiting(nil), facts.Block(facts.Temporary, nil, "archive", "it is being read to its end").Fix("wait").If(s.ReadingArchive()))
	}
	return found
}

// cloudUnsurveyed lists what the cloud must say before any host is probed.
func (c check) cloudUnsurveyed() facts.Blockers {
	switch {
	case c.Provider == "":
	case !c.CloudSurveyed():
		return facts.AwaitingCloud()
	case c.Cloud.Last.Missing != "":
		return facts.Block(facts.Unfit, nil, "cloud", "%s, and no server of this cluster either", c.Cloud.Last.Missing).
			Fix("check that the credentials are for its project and region; if they are, no server is left to delete").InCloud().If(c.NoServerShown())
	case c.Managed || slices.ContainsFunc(c.InScope(), func(n *facts.Node) bool { return !c.Addressable(n) }):
		return c.CloudFault()
	}
	return nil
}

// Check returns every problem on every host.
func Check(s *facts.State, now time.Time) facts.Blockers {
	c := check{s}
	switch {
	case s.Managed:
		return c.managed()
	case c.wrongName() != nil:
		return c.wrongName()
	case s.PlanesOnly():
		// Nothing that is wrong with the manifest or another host is a reason to go without a backup or new certificates.
		return append(facts.Each(s.Planes(), c.Foreign), c.unknownNames()...)
	case s.Resetting():
		return append(c.reset(), c.strandedBalancers()...)
	case s.SetUpDue() && s.AnchorLost() != nil:
		return s.AnchorLost()
	case c.missingText() != nil:
		return c.missingText()
	case s.Restoring():
		return c.restore(now)
	}
	return slices.Concat(facts.Each(s.Listed(), c.host), c.duplicates(), c.foundation(), c.undoneDefaults(), c.networkConflicts(), c.secondNetwork(s.Listed()),
		c.flannelWithoutProxy(), c.unknownNames(), c.addonConflicts(), c.poolConflicts(), c.emptyDirLosses(s.Cluster.Last.EmptyDirs), s.Unwaived(c.upgradePath()),
		c.refusedFlags(), c.hazards(), c.rotation(), c.upgradeInRotation(), c.virtualAddress(), c.maintenance())
}

// Late refuses what [Check] could not see, because a host or the API was down at the time.
func Late(s *facts.State) facts.Blockers {
	if s.Resetting() || s.Managed || s.PlanesOnly() || s.Restoring() {
		return nil
	}
	c := check{s}
	seen := func(n *facts.Node) bool {
		return n.Step == nil && n.Consent == "" && n.Fresh() && n.Answers() && n.Last().Running == "" && !s.Spares(n)
	}
	found := slices.Concat(s.Unwaived(c.upgradePath()), c.upgradeInRotation(), c.networkConflicts(), facts.Each(facts.Filter(s.Active(), seen), c.contents))
	if c.lacksFlannel() && !s.Founded() {
		return append(found, c.secondNetwork(facts.Filter(s.Listed(), seen))...)
	}
	return found
}

func (c check) host(n *facts.Node) facts.Blockers {
	switch {
	case n.Consent != "":
		return c.Foreign(n)
	case c.Spares(n): // whatever is being done to it is no reason to stop
		return c.Foreign(n).If(n.IsPlane())
	case c.awaitsServer(n), n.Last().Running != "":
	case n.Answers():
		return slices.Concat(c.contents(n), Fitness(c.State, n), c.secretConflicts(n))
	case !c.AccountedFor(n) && !c.AwaitsAPI(n): // a dead node of a live cluster holds up only the steps that need it
		// Only the cloud can say whether a pool's server is still there.
		return append(c.Unreachable(n), c.CloudFault().If(n.Pool != "")...)
	}
	return nil
}

// Fitness lists what keeps a host that holds no cluster from becoming a node, or a node from its upgrade.
func Fitness(s *facts.State, n *facts.Node) facts.Blockers {
	h := n.Last()
	if h.Occupied() {
		upgrades := !n.InTurn() && (ops.Needs(s, n, events.UpgradePlane) || ops.Needs(s, n, events.UpgradeKubelet))
		return facts.About(facts.Unfit, n, fitness.ToUpgrade(h, &s.Manifest)...).If(upgrades)
	}
	if ip := n.Server.PrivateAddress; n.Pool != "" && ip != "" && !slices.Contains(h.System.Addresses, ip) {
		// A cloud may plug the private interface in some time after the first boot.
		return facts.Block(facts.Temporary, n, "Address", "its private address, %s, is on none of its interfaces yet", ip).Fix("wait; if it never comes, see cloud-init's log on the host")
	}
	site := fitness.Site{
		Manifest: &s.Manifest, Host: n.Host, Plane: n.IsPlane(), Unprepared: n.State == events.Provisioned, Server: n.Server,
		Flannel: s.CNI() == desired.Flannel, Network: func() events.PodNetwork { return drift.PodNetwork(s) }, NetworkConfig: drift.NetworkConfig(s),
	}
	found := facts.About(facts.Unfit, n, fitness.ToInstall(h, site)...)
	if h.Node != nil && h.Node.IP != h.IP && s.Predecessor(n) == nil {
		found = append(found, n.NameTaken()...)
	}
	return append(found, s.Unmatched(n, facts.Unfit)...)
}

func (c check) awaitsServer(n *facts.Node) bool {
	return !c.Addressable(n) && (n.Pool == "" || n.Server.ID == "")
}

func (c check) contents(n *facts.Node) facts.Blockers {
	return slices.Concat(c.Foreign(n), c.Impostor(n).If(c.ToJoin(n)), c.leftovers(n), c.fixedSettings(n), c.runtimeEdits(n))
}

// wrongName refuses a manifest that calls the cluster on its control planes by another name.
func (c check) wrongName() facts.Blockers {
	var name string
	holders := c.CAHolders()
	for _, n := range holders {
		if marked := n.Last().Cluster.Marked; marked != "" && (name == "" || marked != c.Name) {
			name = marked
		}
	}
	adopted := slices.ContainsFunc(holders, func(n *facts.Node) bool { return n.Last().Cluster.Presumed() == "" })
	if name == "" && holders != nil && !adopted && c.CA == "" {
		name = holders[0].Last().Cluster.Presumed()
	}
	return facts.Block(facts.Conflict, nil, events.CheckClusterName, "the control planes hold the cluster %s, and the manifest's name is %s", name, c.Name).
		Fix("list the hosts of %s; or, if you do mean that cluster, set name: %s", c.Name, name).If(name != "" && name != c.Name)
}

// unknownNames refuses options that name a node which is not there.
func (c check) unknownNames() facts.Blockers {
	names := slices.Clone(c.Run.Options.Only)
	for _, w := range c.Run.Options.Waivers {
		names = append(names, w.Node)
	}
	return facts.Each(names, func(name string) facts.Blockers {
		general := slices.Contains([]string{events.OnlyRepair, events.OnlyControlPlane, events.Any, "cluster"}, name)
		return facts.Block(facts.Conflict, nil, "node", "there is no node %q", name).Fix("use a name that pawl status shows").
			If(!general && !slices.ContainsFunc(c.Nodes, func(n *facts.Node) bool { return n.Is(name) }))
	})
}

// leftovers refuses a host with files of a cluster that pawl may not clean up.
func (c check) leftovers(n *facts.Node) facts.Blockers {
	const check = "leftovers"
	switch h := n.Last(); {
	case c.Superseded(n):
	case n.Among(c.Run.Options.Replace) && !c.Cluster.Last.API.OK: // the consent awaits the API
	case n.Last().CutRestore():
		if holder := c.Restored(); holder != nil && holder.Data.Unfinished == h.Lineage.Unfinished {
			return facts.Block(facts.Unfit, n, check, "a restore was cut short on the host, and %s already holds the restored cluster", holder.Name()).
				Fix("join this host to it: pawl apply --replace %s", n.Name())
		}
		return facts.Block(facts.Unfit, n, check, "a restore was cut short on the host").Fix("run the same pawl restore again; or, to join this host afresh: --replace %s", n.Name())
	case h.Unfinished.Stage == events.ResetBegun:
		return facts.Block(facts.Unfit, n, check, "a reset of the host was cut short").
			Fix("to join this host afresh: --replace %s; to finish removing the whole cluster: pawl reset", n.Name())
	case n.State == events.Partial && h.Unfinished.Stage == "" && (c.CA == "" || h.CA == "" || h.CA == c.CA):
		return facts.Block(facts.Unfit, n, check, "the host holds %s, which pawl did not put there", facts.Commas(h.Traces)).
			Fix("if nothing there is needed, run kubeadm reset on the host if it has kubeadm, and delete what is left of those")
	}
	return nil
}

// duplicates refuses hosts that Kubernetes could not tell apart.
func (c check) duplicates() facts.Blockers {
	unique := func(check, what, fix string, value func(*events.HostObserved) string) facts.Blockers {
		first := map[string]*facts.Node{}
		return facts.Each(c.Listed(), func(n *facts.Node) facts.Blockers {
			v := value(n.Last())
			if twin := first[v]; twin != nil && v != "" {
				return facts.Block(facts.Unfit, n, check, "%s (%s) and %s (%s) have the same %s, %s",
					twin.Name(), cmp.Or(twin.Host.Address, twin.Server.ID), n.Name(), cmp.Or(n.Host.Address, n.Server.ID), what, v).Fix("%s", fix)
			}
			first[v] = n
			return nil
		})
	}
	return slices.Concat(
		unique("MachineID", "/etc/machine-id", "if they are two machines, run on one: rm /etc/machine-id && systemd-machine-id-setup",
			func(h *events.HostObserved) string { return h.System.MachineID }),
		unique("Name", "name", "give each a name of its own in the manifest", func(h *events.HostObserved) string { return h.Name }),
		unique("Address", "address", "give each a privateAddress of its own", func(h *events.HostObserved) string { return h.IP }))
}

// foundation refuses, before any host is prepared, a cluster that could be neither built nor joined.
func (c check) foundation() facts.Blockers {
	mayHoldCluster := func(n *facts.Node) bool { return !n.Answers() || n.Last().Running != "" || n.HoldsCluster() }
	if len(c.Planes()) == 0 || len(c.Voters()) > 0 || slices.ContainsFunc(c.Planes(), mayHoldCluster) {
		return nil
	}
	joined := facts.Filter(c.Listed(), func(n *facts.Node) bool { return n.Member() || n.Last().Unfinished.Stage == events.JoinBegun })
	if joined == nil {
		return c.SignsOfCluster(c.Founder())
	}
	// One that does not answer may be blank by now.
	return append(facts.NoPlane(facts.Unfit), facts.Each(slices.DeleteFunc(joined, (*facts.Node).Answers), c.Unreachable)...)
}

// Request returns the manifest of a request, or what is wrong with either.
func Request(s *facts.State, want events.Desired) (*desired.Cluster, desired.Problems) {
	manifest, problems := want.Parse(s.Name)
	if problems != nil {
		return nil, problems
	}
	if problem := CloudConflict(s, manifest.Cloud); problem != "" {
		return nil, desired.Problems{{Path: "cloud", Message: problem}}
	}
	return manifest, nil
}

// Takeover refuses a request that would end a run which began after its plan was made.
func Takeover(s *facts.State, approval *events.Approval) facts.Blockers {
	if approval == nil || !s.Run.Active() || s.Unasked > 0 || s.Run.Goal == events.GoalBackup {
		return nil
	}
	return facts.Block(facts.Conflict, nil, guard.CheckApproval, "%s started run %s after the plan was made, and this would end it", s.Run.Actor, s.Run.ID).
		Fix("wait for it to end, or approve a new plan").If(approval.Supersedes != s.Run.ID && approval.Supersedes != events.Any)
}
