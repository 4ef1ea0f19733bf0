package run

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/machines/internal/drift"
	"github.com/pawl/pawl/machines/internal/facts"
	"github.com/pawl/pawl/machines/internal/ops"
)

// spend ties each name in one of the run's options to one node, once. It returns the names that cannot be meant as they stand.
func (d *decision) spend(consent events.Consent, names []string) facts.Blockers {
	// A node that was condemned with no address is condemned again once the cluster shows one.
	tied := func(n *facts.Node) bool {
		return n.Consent != "" && (n.Known.IP != "" || d.Cluster.Last.Sighting(n.Name()).IP == "")
	}
	return facts.Each(names, func(name string) facts.Blockers {
		named := facts.Filter(d.Nodes, func(n *facts.Node) bool { return n.Is(name) })
		if strings.HasPrefix(name, events.AddonPrefix) || strings.HasPrefix(name, events.PoolPrefix) || slices.ContainsFunc(named, tied) || d.full() {
			return nil
		}
		return d.condemnNamed(name, named, consent)
	})
}

func (d *decision) condemnNamed(name string, named []*facts.Node, consent events.Consent) facts.Blockers {
	listed := facts.First(named, func(n *facts.Node) bool { return !n.Unlisted })
	pooled := facts.First(named, func(n *facts.Node) bool { return n.Pool != "" && n.State != events.Removed })
	unlisted := facts.Filter(named, func(n *facts.Node) bool { return n.Unlisted })
	seen := d.Cluster.Last.Sighting(name)
	cloudAlone := pooled != nil && d.UnknownToCluster(pooled) && (!d.AwaitsAPI(pooled) || !pooled.Rejoined && pooled.Answers())
	switch {
	case !d.Cluster.Last.API.OK && !cloudAlone:
		return d.condemnWithoutAPI(name, listed, unlisted, consent)
	case pooled != nil && (pooled.Unlisted || consent == events.ByReplace):
		return d.condemnPooled(pooled, consent, seen)
	case listed != nil && !d.succeedsElsewhere(listed, unlisted, seen):
		blank := listed.Answers() && len(listed.Last().Traces) == 0 && listed.Last().Unfinished.Stage != events.ResetBegun
		switch gone := !listed.Member() && listed.State != events.Partial && seen.Name == ""; {
		case consent == events.ByPrune:
			return facts.Block(facts.Conflict, nil, "prune", "%s is still in the manifest", name).Fix("take it out of the manifest first, or use --replace to join it afresh")
		case listed.Rejoined && listed.State != events.Unhealthy: // the run that this one resumes has spent the consent
		case !blank && !gone: // otherwise its old records go before it joins
			return d.condemn(listed, consent, seen)
		}
		return nil
	}
	n := facts.First(unlisted, func(n *facts.Node) bool { return n.State != events.Removed && (n.Member() || seen.IP == n.Known.IP) })
	switch {
	case n == nil && seen.IP != "":
		host := desired.Host{Address: seen.IP, Name: seen.Name}
		id := d.newID(events.PlaceIn(&d.Manifest, host))
		d.declare(events.Declaration{ID: id, Role: seen.Role, Host: host, Unlisted: true})
		n = d.Node(id)
	case n == nil: // if the log knows the name, an earlier run finished the job
		return facts.Block(facts.Conflict, nil, string(consent), events.NoSuch+"node %q", name).Fix("use a name that pawl status or kubectl get nodes shows").If(unlisted == nil)
	}
	return d.condemn(n, consent, seen)
}

// succeedsElsewhere reports whether a listed host has the name of the node that is meant, and another address.
func (d *decision) succeedsElsewhere(listed *facts.Node, unlisted []*facts.Node, seen events.Sighting) bool {
	elsewhere := !listed.Member() && listed.Pool == "" && seen.IP != "" && listed.Known.IP != seen.IP
	return elsewhere && (listed.Answers() || slices.ContainsFunc(unlisted, (*facts.Node).Member))
}

func (d *decision) condemnWithoutAPI(name string, listed *facts.Node, unlisted []*facts.Node, consent events.Consent) facts.Blockers {
	voter := facts.First(unlisted, func(n *facts.Node) bool {
		return n.IsPlane() && (n.Member() || n.State == events.Pending && n.Known.IP != "")
	})
	switch {
	case listed == nil && voter != nil:
		return d.condemn(voter, consent, events.Sighting{}) // the API may be down for want of its vote
	case listed != nil && consent == events.ByReplace && listed.Answers() && len(listed.Last().Traces)+len(d.Voters()) == 0:
		return nil // there is no cluster, and its new key was all that needed consent
	}
	return facts.Block(facts.Unhealthy, nil, "api", "%s cannot be removed without the API: %s", name, d.Cluster.Last.API.Why()).
		Fix("bring a control plane's API server back; if that takes one which has left the manifest, list it again")
}

// condemnPooled spares a node that this run, or the one that it resumes, has given a new server already.
func (d *decision) condemnPooled(n *facts.Node, consent events.Consent, seen events.Sighting) facts.Blockers {
	h := n.Last()
	spoilt := n.State == events.Unhealthy || n.LockedOut() || h.Node != nil && h.Node.IP != h.IP || d.ServerNews(n) != ""
	switch {
	case n.Rejoined && n.Answers() && !h.Lookup.OK && d.Cluster.Last.API.OK:
		return facts.Awaiting(n) // it was seen while the API was down
	case n.Rejoined && !spoilt, n.Tried(events.CreateServer), n.Server.ID == "" && d.UnknownToCluster(n):
		return nil
	}
	return d.condemn(n, consent, seen)
}

// condemn refuses a control plane that the cluster cannot do without.
func (d *decision) condemn(n *facts.Node, consent events.Consent, seen events.Sighting) facts.Blockers {
	only := !n.Unlisted && !d.Expelled(n) && !slices.ContainsFunc(d.Planes(), func(p *facts.Node) bool {
		return p != n && p.Consent == "" && (p.Member() && !d.Expelled(p) || !p.Answers() && d.HasMemberNamed(p))
	})
	switch fault := n.Last().Fault; {
	case !n.IsPlane() || d.UnknownToCluster(n) || !only && !d.IsEndpoint(n):
		d.say(n, events.NodeCondemned{Consent: consent, Name: cmp.Or(seen.Name, n.Known.Name, n.Name()), IP: cmp.Or(seen.IP, n.Known.IP, d.Cluster.Last.Sighting(n.Name()).IP)})
	case n.Rekeyed && n.Member(): // it cannot go, so its new key is what the consent is for
	case only:
		fix := "first add another"
		if n.Pool != "" && fault != nil && !fault.Retriable() { // consent does not outrank the log's key of a pool's server
			fix += "; or, to trust a new key of its server, move the state folder aside and run the same command again"
		}
		return facts.Block(facts.Conflict, n, string(consent), "it is the only control plane, and has the only copy of etcd's data").Fix("%s", fix)
	default:
		return facts.Block(facts.Conflict, n, string(consent), "the endpoint is its own address, so every node would lose the API").Fix("keep it in the manifest, and repair it in place")
	}
	return nil
}

// giveUpLost takes out of a restore the nodes that the operator has named as lost, and that are.
// One that was named only for its new key may by now hold the restored cluster.
func (d *decision) giveUpLost() {
	for _, n := range facts.Filter(d.Nodes, func(n *facts.Node) bool { return n.State != events.Removed && n.Among(d.Run.Options.Lost) }) {
		silent, listed := n.Unlisted || n.Fresh() && !n.Answers(), !n.Unlisted
		serverGone := n.Absent && n.Server.ID != "" && !n.Tried(events.CreateServer)
		if silent && (n.Pool == "" || serverGone) && !n.Did(events.Restore, events.Rebuild) && !d.full() {
			d.fire(n, facts.Leave, "the operator has named it as lost")
			if listed && n.Pool != "" {
				d.succeed(n)
			}
		}
	}
}

// restartGrace is how long a restart has to work before the node may be replaced.
const restartGrace = time.Minute

// remediate condemns, under the manifest's policy, a node that has stayed unhealthy though
// it was restarted, or whose server has died and can be made again. It returns why it will not.
func (d *decision) remediate() facts.Blockers {
	policy := d.Manifest.Remediation
	if policy == nil || d.Run.Asked != events.GoalApply || ops.OutOfSpace(d.State) {
		return nil
	}
	ill := facts.Filter(d.Active(), func(n *facts.Node) bool {
		return !n.Unlisted && !d.Spares(n) && (!n.FailingSince.IsZero() || !n.Answers() && n.Fresh() && d.AccountedFor(n))
	})
	if len(ill) > policy.MaxNodes {
		return facts.Block(facts.Temporary, nil, "remediation", "%d nodes are unhealthy, more than remediation.maxNodes, so none is replaced", len(ill)).
			Fix("look for a common cause, such as a partition; or name nodes with --replace")
	}
	grace, apiKnows := time.Duration(policy.After), d.Cluster.Last.API.OK && !drift.Networkless(d.State)
	for _, n := range ill {
		// A node that a rollout broke is the manifest's fault, and its successor would break too.
		unchanged := (!n.InTurn() || n.Turn.Operation == events.Remove) && !n.RolledOut
		gentlerCure := d.Stopped(n) != "" || d.Expired(n) || d.Astray(n) || n.FailingPrograms() != nil && ops.Needs(d.State, n, events.Configure)
		broken := d.StillThere(n) && n.Last().Lookup.OK && apiKnows && !d.Verified(n) && !gentlerCure
		dead := n.Pool != "" && !n.Answers() && !n.LockedOut() && !n.FailingSince.IsZero() && apiKnows && d.NotReady(n) && d.Cloud.Last.Fault == nil
		if dead && d.Cluster.AsOf.Time.Before(n.FailingSince) {
			return facts.Awaiting(nil) // it may have been Ready since the API was asked
		}
		eligible := (broken || dead) && unchanged && n.Consent == "" && n.Step == nil && d.Concerns(n) && !d.NoView(n, d.now).Any(facts.Unseen)
		if eligible && d.Run.ByPolicy < policy.MaxNodes && d.due(n.FailingSince.Add(grace)) && d.due(n.ChangedAt.Add(min(grace, restartGrace))) {
			d.condemn(n, events.ByPolicy, events.Sighting{})
		}
	}
	return nil
}
