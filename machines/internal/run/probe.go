package run

import (
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/machines/internal/drift"
	"github.com/pawl/pawl/machines/internal/facts"
)

const (
	// probeDeadline is how long a round may go unanswered before it is asked again.
	probeDeadline = 90 * time.Second
	// MaxPause is the longest before a failing check is looked at again. The pause grows with the wait.
	minPause, MaxPause = 250 * time.Millisecond, 5 * time.Second
)

// probe asks for the evidence that the blockers lack, and again for that which failed.
func (d *decision) probe(blockers facts.Blockers) {
	var hosts facts.Blockers
	var cluster, cloud, urgent bool
	for _, b := range append(blockers, d.suspects(blockers)...) {
		switch n := b.Subject; {
		case b.Cloud || d.Managed || n != nil && !d.Addressable(n):
			if d.Provider != "" && (n == nil || n.Step == nil || b.Cloud) {
				cloud, urgent = true, urgent || b.Kind == facts.Unseen
			}
		case n == nil:
			cluster = cluster || lookAgain(d, &d.Cluster, b, minPause)
		case n.Step == nil:
			hosts = append(hosts, b)
		}
	}
	if cloud && !d.full() {
		d.askCloud(urgent && d.Cloud.Last.Fault == nil)
	}
	targets := d.targets(hosts)
	// The cluster's facts cost little more than a control plane's, and the guard wants both.
	cluster = cluster || !d.Cluster.Pending() && slices.ContainsFunc(targets, func(t events.Target) bool { return t.Role == events.ControlPlane })
	parts := events.Chunks(targets)
	if parts == nil && cluster {
		parts = append(parts, nil)
	}
	for i := 0; i < len(parts) && !d.full(); i++ {
		d.askProbe(d.inquire(parts[i], cluster && i == 0))
	}
}

// targets returns each of the blockers' hosts that is due for a probe.
func (d *decision) targets(blockers facts.Blockers) (targets []events.Target) {
	asked, afterRepeat := map[*facts.Node]bool{}, repeatPause(blockers)
	for _, b := range blockers {
		n, pause := b.Subject, minPause
		if n.Last().Watched {
			pause = MaxPause // the probe will say by itself when the node is up
		}
		if n.Seen.Repeated {
			pause = max(pause, afterRepeat)
		}
		if !asked[n] && lookAgain(d, &n.Seen, b, pause) {
			asked[n], targets = true, append(targets, d.Target(n))
		}
	}
	return targets
}

func (d *decision) askProbe(request events.ProbeRequested) {
	d.say(nil, request)
	d.due(d.now.Add(probeDeadline))
}

func lookAgain[T any](d *decision, seen *facts.Observation[T], b facts.Blocker, pause time.Duration) bool {
	if seen.Pending() {
		return d.due(seen.Asked.Time.Add(probeDeadline))
	}
	return b.Kind == facts.Unseen || d.rested(seen.Answered, pause, max(pause, MaxPause))
}

// rested reports whether it is time to ask again after an answer.
func (d *decision) rested(answered time.Time, least, most time.Duration) bool {
	return d.due(answered.Add(min(max(answered.Sub(d.Run.Progressed.Time)/8, least), most)))
}

// suspects are the control planes that were last seen before the API failed. One may have stopped since.
func (d *decision) suspects(blockers facts.Blockers) facts.Blockers {
	if d.Managed || d.Cluster.Last.API.OK || !slices.ContainsFunc(blockers, func(b facts.Blocker) bool { return b.Subject == nil && b.Kind == facts.Unhealthy }) {
		return nil
	}
	return facts.Each(d.Voters(), func(n *facts.Node) facts.Blockers {
		return facts.Awaiting(n).If(n.ServesAPI() && d.Cluster.After(n.Seen.AsOf.Sequence))
	})
}

// inquire returns a request for some hosts, and for the cluster too. Before the first change it also asks what preflight needs.
func (d *decision) inquire(targets []events.Target, cluster bool) events.ProbeRequested {
	r, settings, options := d.Inquiry(), d.Settings(), &d.Run.Options
	r.Targets, r.Cluster, r.Secrets, r.UnderWay = targets, cluster, settings.Secrets, d.Run.Changed
	planned, justStarted := d.Run.Approval != nil, len(d.batch) > 0 && d.batch[0].Sequence <= d.Run.Started.Sequence
	if planned && justStarted && d.Provider == "" {
		r.Opens = d.Run.Started.Sequence
	}
	if !d.Run.Changed && len(options.Replace) == 0 && options.Origin == nil { // otherwise a node may have to join afresh
		r.Kubernetes = d.Manifest.Kubernetes
	}
	if options.CreateMachineDeployments && !d.Run.Changed { // their secrets, like a hook's, need only be there
		r.Secrets.Hooks = slices.Concat(r.Secrets.Hooks, d.Manifest.References()["machineDeployments"])
	}
	r.Leftovers = cluster && d.Resetting() && d.Provider != "" && !d.Run.Done[events.MarkLeftovers]
	// If the API was down until the run repaired it, no census has shown that there are no MachineDeployments.
	noCensus := d.Run.Changed && d.CA != "" && len(d.Census) == 0 && !d.Founded()
	r.KubeOne = noCensus || len(d.Inherited)+len(d.Manifest.MachineDeployments) > 0 || options.UpgradeMachineDeployments
	r.Virtual = d.Manifest.Endpoint.Virtual && !d.Run.Changed
	if d.ChangesCluster() {
		d.askToCompare(&r)
	}
	if cluster {
		r.Checks, targets = d.Manifest.Rollout.Checks, slices.Concat(targets, r.Planes)
	}
	// Where pawl did not set a host up, the probe can tell whether it has the manifest's settings all the same.
	adopts := slices.ContainsFunc(targets, func(t events.Target) bool { return d.Node(t.ID).Last().Prepared == "" })
	hasSettings := len(settings.Digests) > 0 || slices.ContainsFunc(targets, func(t events.Target) bool { return len(d.SettingsOf(d.Node(t.ID))) > 0 })
	if whole := cluster && r.Compare && !d.Run.Changed || r.Addons != nil; whole || hasSettings && (r.Compare || adopts) {
		r.Wanted = &events.Wanted{Manifest: d.Manifest, Settings: settings.Digests, NoProxy: settings.NoProxy}
		if r.Wanted.Manifest.ControlPlane = nil; !whole {
			r.Wanted.Manifest.Pools, r.Wanted.Manifest.Addons = nil, nil
		}
	}
	if rotation, _ := d.Rotation(options.Keys); cluster && options.Keys != "" && options.Keys != events.KeysEncryption && !d.Dropping(rotation) {
		r.Holders = &events.HolderSurvey{Keys: options.Keys, Allowed: d.Manifest.Rollout.DeleteEmptyDirData, LeftBehind: d.LeftBehind()}
	}
	if cluster && d.ArchiveUnread() {
		r.Origin = options.Origin
	}
	if cluster && !d.Run.Changed {
		r.Census, r.Find, r.Drains = true, slices.Concat(options.Prune, options.Replace), events.DrainSurveyFor(d.Run.Goal, options, &d.Manifest)
		for _, pool := range d.PoolsToRoll() {
			for _, h := range append(d.Manifest.PoolHosts(pool), d.SpareOf(pool)) { // one's server may be gone, and its Node left
				r.Find = append(r.Find, h.Name)
			}
		}
		for _, a := range facts.Filter(d.Manifest.Addons, func(a desired.Addon) bool { return a.Helm != nil && d.AppliesAll() }) {
			namespace, name := a.ReleaseName()
			r.Releases = append(r.Releases, events.WantedRelease{Addon: a.Name, Namespace: namespace, Name: name, Digest: events.AddonDigest(a)})
		}
	}
	return r
}

// askToCompare asks about everything before the first change, and after that about what was edited or could not be seen.
func (d *decision) askToCompare(r *events.ProbeRequested) {
	first, compared := !d.Run.Changed, &d.Run.Compared
	r.Compare = first || r.Cluster && !compared.AllSettled() || slices.ContainsFunc(r.Targets, func(t events.Target) bool { return !d.Node(t.ID).Compared.AllSettled() })
	if !r.Cluster || !d.AppliesAll() {
		return
	}
	for _, a := range d.Manifest.Addons {
		if !a.Unread() && (first || !compared.Settled(events.AddonPrefix+a.Name)) {
			r.Addons = append(r.Addons, a.Name)
		}
	}
	for _, consent := range d.Run.Options.Prune {
		if name, isAddon := strings.CutPrefix(consent, events.AddonPrefix); isAddon && first {
			r.Pruned = append(r.Pruned, name)
		}
	}
}

// tellDifferences gives the audit the run's diff, once, when preflight has first passed.
func (d *decision) tellDifferences() {
	if d.Run.Told || d.Run.Changed || !d.ChangesCluster() {
		return
	}
	found := slices.DeleteFunc(drift.Differences(d.State), func(d events.Difference) bool { return len(d.Changes)+d.More == 0 })
	if len(found) > 0 {
		d.say(nil, events.RunCompared{Differences: events.Head(events.FitDifferences(events.Loggable(found)))})
	}
}
