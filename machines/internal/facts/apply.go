package facts

import (
	"cmp"
	"slices"
	"time"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// Apply folds the next event of the log into the state. It decides nothing, so
// a log keeps its meaning whatever becomes of the rules that wrote it.
func (s *State) Apply(e events.Event) {
	s.Sequence, s.cache.hop = e.Sequence, desired.Version{}
	n := s.byID[e.Node]
	s.invalidate(n)
	s.noteForMarks(e)
	switch data := e.Data.(type) {
	case events.DesiredRefused:
		s.requests.note(e.Cause, e.Sequence)
		s.Refused = &events.Refusal{Request: e.Cause, DesiredRefused: data}
	case events.Drifted:
		s.Drift = data
		if len(data.Blockers) > 0 {
			s.TroubledAt = e.Time
		}
	case events.Paused:
		s.Paused = &data
		s.notePause(e, events.PauseMark{At: data.At, Paused: true, Reason: data.Reason, Actor: data.Actor})
		s.withdraw()
	case events.Resumed:
		s.Paused = nil
		s.notePause(e, events.PauseMark{At: data.At, Actor: data.Actor})
		if s.Run.Active() {
			s.Run.Progressed = momentOf(e)
		}
	case events.Interrupted:
		s.requests.note(e.Cause, e.Sequence)
		s.Narrowed, s.Deferred = true, nil
	case events.RunStarted:
		s.startRun(e, data)
	case events.ManifestReinstated:
		if s.Displaced != nil {
			s.workFrom(*s.Displaced)
			s.Displaced = nil
		}
	case events.ClusterIdentified:
		s.CA, s.cache.roster = data.CA, nil
		s.noteEpoch(e)
	case events.ClusterForgotten:
		s.CA, s.Census, s.keyrings, s.cache.roster, s.Applied = "", nil, nil, nil, false
	case events.NodesDeclared:
		for _, d := range data.Nodes {
			s.declare(e, d)
		}
	case events.NodesDropped:
		s.each(data.Nodes, s.unlist)
		s.noteEpoch(e)
	case events.NodeMoved:
		if n != nil {
			s.noteMove(e, n, data.To)
		}
	default:
		s.applyEvidence(e, n)
		if s.Run != nil {
			s.applyToRun(e, n)
		}
	}
}

func (s *State) applyToRun(e events.Event, n *Node) {
	switch data := e.Data.(type) {
	case events.RunApproved:
		s.Run.Approval = events.WorkSetOf(data.Work)
	case events.RunCompared:
		s.Run.Told = true
	case events.RunBlocked:
		s.Run.Blockers = data.Blockers
	case events.RunEnding:
		s.Run.Result, s.Run.Progressed = &data.Result, momentOf(e)
		s.Narrowed = s.Narrowed || data.Code == events.NotApproved
		s.withdraw()
	case events.RunFinished:
		s.Run.Result, s.Run.Finished, s.Run.Blockers = &data.Result, true, data.Blockers
		s.withdraw()
		s.noteFinish(data.Result)
	case events.RunMissing:
		s.noteMissing(data.RunMark)
	case events.NodeCondemned:
		if n != nil {
			n.Consent, n.Known.Name, n.Known.IP, s.cache.roster = data.Consent, data.Name, data.IP, nil
		}
		if n != nil && n.Unlisted && n.IsPlane() && !s.Cluster.Last.API.OK {
			s.voidAll(e.Sequence) // there is now another way to the API
		}
		if data.Consent == events.ByPolicy {
			s.Run.ByPolicy++
		}
	case events.NodeSpared:
		if n != nil {
			n.Consent, s.cache.roster = "", nil
		}
	default:
		s.applyToStep(e, n)
	}
}

func (s *State) each(ids []string, do func(*Node)) {
	for _, id := range ids {
		if n := s.byID[id]; n != nil {
			do(n)
		}
	}
}

// notePause records the mark of a pause or resume. In logs of format 1, those have no time of their own.
func (s *State) notePause(e events.Event, mark events.PauseMark) {
	mark.At = cmp.Or(mark.At, e.Time.Truncate(time.Millisecond))
	s.requests.note(e.Cause, e.Sequence)
	s.PauseMark = mark
}

func (s *State) startRun(e events.Event, data events.RunStarted) {
	edited, last := data.Digest != s.Digest && !data.Temporary, s.LastChange()
	if data.Temporary {
		s.Displaced = s.InForce()
	} else {
		s.Displaced, s.Digest, s.Generation = nil, data.Digest, data.Generation
	}
	s.Applied = s.Applied && !edited
	repairs := !edited && slices.Equal(data.Only, []string{events.OnlyRepair})
	if !data.Unasked && !repairs && slices.Contains([]events.Goal{events.GoalApply, events.GoalRestore, events.GoalReset}, data.Goal) {
		s.Deferred = nil
	}
	s.workFrom(data.Manifest)
	s.requests.note(e.Cause, e.Sequence)
	s.claims, s.oldClaims = map[string]bool{}, s.claims
	s.Run = &Run{
		ID: e.Run, Request: e.Cause, Goal: data.Goal, Asked: data.Goal, Actor: data.Actor, Timeout: time.Duration(data.Timeout),
		Options: data.Options, Format: data.Format, Started: momentOf(e), Progressed: momentOf(e),
		Attempts: map[Attempt]Tries{}, Done: map[events.Step]bool{}, Proven: map[events.Step]bool{}, Saved: map[events.Hop]bool{},
	}
	switch data.Goal {
	case events.GoalBackup:
		s.beforeBackup = last
		if s.scheduled(s.BackupDestination()) {
			s.BackupTried = e.Time
		}
	case events.GoalRestore:
		s.Run.Goal = events.GoalApply
		fallthrough
	default:
		s.takeOver(last, data.Unasked)
	}
	// A manifest that came with some other request is not one that anybody asked to be applied.
	s.Narrowed = s.Narrowed || edited && data.Goal != events.GoalApply

	// Hosts are the truth: a run believes nothing that was seen before it.
	s.voidAll(e.Sequence)
	s.Cloud.Last, s.Cloud.staleAfter = events.CloudObserved{}, e.Sequence
	if s.CA == "" {
		s.Census = nil // it is of a cluster that the log never took for its own
	}
	clear(s.PassingSince)
	for _, n := range s.Nodes {
		n.InRun, n.Turn.Stage = InRun{}, InService
	}
}

// MaxRest is the longest wait between runs that nobody asked for.
const MaxRest = time.Hour

// takeOver keeps of the last run what the new one goes on from.
func (s *State) takeOver(last *Run, unasked bool) {
	r := s.Run
	s.Drift = events.Drifted{}
	switch {
	case !unasked:
		s.Unasked, s.Refused = 0, nil
		// The nodes of these goals are what they are for, and leave none of the manifest's work out.
		onNodes := slices.Contains([]events.Goal{events.GoalPatch, events.GoalMaintain, events.GoalEndMaintenance}, r.Asked)
		s.Narrowed = !onNodes && (len(r.Options.Only) > 0 || r.Options.StopAfter > 0) || s.Narrowed && r.Asked != events.GoalApply
	case r.Started.Time.Sub(last.Progressed.Time) > 2*MaxRest:
		s.Unasked = 1
	default:
		s.Unasked++
	}
	// What an unfinished run has done is not done again by the same command.
	unfinished := last.Result == nil || last.Result.Outcome != events.Done
	sameReboot := unfinished && last.Goal == events.GoalReboot && slices.Equal(last.Options.Only, r.Options.Only)
	sameReplace := unfinished && slices.Equal(last.Options.Replace, r.Options.Replace)
	rollingOut := unfinished || len(last.Options.Only) > 0
	for _, n := range s.Nodes {
		n.Rebooted, n.Rejoined, n.RolledOut = n.Rebooted && sameReboot, n.Rejoined && sameReplace, n.RolledOut && rollingOut
	}
}

func (s *State) workFrom(m desired.Cluster) {
	fromCloud := m.Endpoint.Host == ""
	if fromCloud && s.EndpointFromCloud {
		m.Endpoint.Host = s.Manifest.Endpoint.Host // so that a repair does not depend on the cloud
	}
	m.Workers = nil
	s.Manifest, s.cache.settings, s.cache.roster = m, nil, nil
	s.Provider, s.Managed, s.EndpointFromCloud = m.Cloud.Provider(), m.Cloud.Managed(), fromCloud
}

func (s *State) declare(e events.Event, d events.Declaration) {
	n := s.byID[d.ID]
	if n == nil {
		n = &Node{ID: d.ID, State: events.Pending, Successor: d.Replaces != ""}
		if old := s.byID[d.Replaces]; old != nil {
			old.Replaced, n.ChangedAt, n.Rejoined = true, e.Time, d.Pool != "" && old.Consent == events.ByReplace
			if d.Pool == "" {
				n.Known = old.Known
			}
		}
		if d.Pool == "" {
			s.voidCloud(n, e.Sequence) // the cloud has yet to be asked for its server
		}
		s.Nodes, s.byID[d.ID] = append(s.Nodes, n), n
	}
	s.unlist(n)
	n.Role, n.Host, n.Place, n.Unlisted, n.Pool, n.Zone = d.Role, d.Host, events.PlaceIn(&s.Manifest, d.Host), d.Unlisted, d.Pool, d.Zone
	if !d.Unlisted {
		s.byPlace[n.Place] = n
	}
}

func (s *State) unlist(n *Node) {
	n.Unlisted, s.cache.settings, s.cache.roster = true, nil, nil
	if s.byPlace[n.Place] == n {
		delete(s.byPlace, n.Place)
	}
}

func (s *State) noteMove(e events.Event, n *Node, to events.NodeState) {
	n.State = to
	switch to {
	case events.Unhealthy:
		n.FailingSince, s.TroubledAt = cmp.Or(n.FailingSince, e.Time), e.Time
	case events.Upgraded: // a remedy has yet to prove itself
	case events.Removed:
		n.Lost = !n.Unlisted && n.Pool == "" && s.Run != nil && n.Among(s.Run.Options.Lost)
		s.unlist(n)
		if n.IsPlane() {
			s.noteEpoch(e)
		}
		for _, heir := range s.Listed() {
			if heir.Known.Name == n.Known.Name {
				heir.void(e.Sequence) // it was seen with the Node that is now gone
			}
		}
		s.Census = slices.DeleteFunc(slices.Clone(s.Census), func(name string) bool { return name == n.Known.Name })
	default:
		n.FailingSince = time.Time{}
	}
}
