package machines

import (
	"slices"
	"time"

	"github.com/pawl/pawl/events"
)

// Apply folds the next event of the log into the state. It decides nothing, so
// a log stays readable whatever becomes of the rules that wrote it.
func (s *State) Apply(e events.Event) {
	s.sequence = e.Sequence
	s.rouse(s.byID[e.Node])
	switch data := e.Data.(type) {
	case events.DesiredRefused:
		s.desires[e.Cause], s.refused = true, &events.Refusal{Request: e.Cause, DesiredRefused: data}
	case events.Drifted:
		s.drift = data
	case events.Paused:
		s.desires[e.Cause], s.paused = true, &data
		s.notePause(e, events.PauseMark{At: data.At, Paused: true, Reason: data.Reason, Actor: data.Actor})
		s.withdraw()
	case events.Resumed:
		s.desires[e.Cause], s.paused = true, nil
		s.notePause(e, events.PauseMark{At: data.At, Actor: data.Actor})
		if s.run.active() {
			s.run.progressed = momentOf(e)
		}
	case events.Interrupted:
		s.desires[e.Cause], s.narrowed = true, true
	case events.RunStarted:
		s.startRun(e, data)
	case events.ManifestReinstated:
		s.noteReinstated()
	case events.ClusterIdentified:
		s.ca, s.sorted = data.CA, nil
		s.noteEpoch(e)
	case events.ClusterForgotten:
		s.ca, s.census, s.sorted = "", nil, nil
	case events.CloudRequested:
		s.cloud.ask(e)
	case events.CloudObserved:
		s.noteCloud(e, data)
	case events.NodesDeclared:
		s.declare(e, data.Nodes)
	case events.NodesDropped:
		s.drop(data.Nodes)
		s.noteEpoch(e)
	case events.NodeMoved:
		if n := s.byID[e.Node]; n != nil {
			s.noteMove(e, n, data.To)
		}
	case events.ProbeRequested:
		s.noteAsked(e, data)
	case events.HostObserved:
		s.noteHost(e, data)
	case events.ClusterObserved:
		s.noteCluster(e, data)
	default:
		if s.run != nil {
			s.applyToRun(e)
		}
	}
}

func (s *State) applyToRun(e events.Event) {
	switch data := e.Data.(type) {
	case events.RunApproved:
		s.run.approval = approvalOf(data.Work)
	case events.RunBlocked:
		s.run.blockers = data.Blockers
	case events.RunEnding:
		s.run.result, s.run.progressed = &data.Result, momentOf(e)
		s.narrowed = s.narrowed || data.Code == events.NotApproved
		s.withdraw()
	case events.RunFinished:
		s.run.result, s.run.finished, s.run.blockers = &data.Result, true, data.Blockers
		s.withdraw()
	case events.NodeCondemned:
		if n := s.byID[e.Node]; n != nil {
			n.consent, n.settled.name, n.settled.ip = data.Consent, data.Name, data.IP
			s.sorted = nil
			if data.Consent == events.ByPolicy {
				s.run.replaced++
			}
		}
	case events.StepRequested:
		s.noteRequest(e, data)
	case events.StepStarted:
		s.claims[e.Cause] = true
		s.noteStart(e, data.ID)
	case events.StepAttached:
		s.claims[e.Cause] = true
		if st := s.steps[data.ID]; st != nil {
			st.attached = true
		}
	case events.StepRejected:
		s.claims[e.Cause] = true
		if st := s.steps[data.ID]; st != nil && !st.running && st.Step == data.Step {
			s.forget(st)
		}
	case events.StepProgressed:
		s.claims[e.Cause] = true
		if st := s.steps[data.ID]; st != nil {
			st.progress = data.Message
		}
	case events.StepFinished:
		s.noteEnd(e, data)
	}
}

func (s *State) startRun(e events.Event, data events.RunStarted) {
	s.desires[e.Cause] = true
	edited := data.Digest != s.digest && !data.Temporary
	s.noteManifest(data)
	s.cloud.facts = events.CloudObserved{}
	last := s.lastChange()
	s.claims, s.oldClaims = map[string]bool{}, s.claims
	s.run = &run{
		request: e.Cause, limit: data.Timeout,
		id: e.Run, goal: data.Goal, asked: data.Goal, actor: data.Actor, timeout: time.Duration(data.Timeout), options: data.Options,
		started: momentOf(e), progressed: momentOf(e), attempts: map[attempt]tries{}, done: map[events.Step]int{},
	}
	switch data.Goal {
	case events.GoalBackup:
		if s.beforeBackup = last; s.scheduled(s.destination()) {
			s.backupTried = e.Time
		}
	case events.GoalRestore:
		s.run.goal = events.GoalApply
		fallthrough
	default:
		s.takeOver(last, data.Unasked)
	}
	// A manifest that came with some other request is not one that anybody asked to be applied.
	s.narrowed = s.narrowed || edited && data.Goal != events.GoalApply
	// Hosts are the truth: a run believes nothing that was seen before it.
	s.startAfresh(e)
	if s.stirred = e.Sequence; s.ca == "" {
		s.census = nil // of a cluster that the log never took for its own
	}
	clear(s.holding)
	for _, n := range s.nodes {
		n.inRun = inRun{}
	}
}

// takeOver keeps of the last run what the new one goes on from.
func (s *State) takeOver(last *run, unasked bool) {
	r := s.run
	s.drift = events.Drifted{}
	switch {
	case !unasked:
		s.unasked, s.refused = 0, nil
		s.narrowed = len(r.options.Only) > 0 || r.options.StopAfter > 0 || s.narrowed && r.asked != events.GoalApply
	case r.started.time.Sub(last.progressed.time) > 2*maxRest:
		s.unasked = 1
	default:
		s.unasked++
	}
	// What an unfinished run has done is not done again by the same command.
	unfinished := last.result == nil || last.result.Outcome != events.Done
	sameReboot := unfinished && last.goal == events.GoalReboot && slices.Equal(last.options.Only, r.options.Only)
	sameReplace := unfinished && slices.Equal(last.options.Replace, r.options.Replace)
	rolling := unfinished || len(last.options.Only) > 0
	for _, n := range s.nodes {
		n.rebooted, n.rejoined, n.rolled = n.rebooted && sameReboot, n.rejoined && sameReplace, n.rolled && rolling
	}
}

func (s *State) declare(e events.Event, declarations []events.Declaration) {
	for _, d := range declarations {
		n := s.byID[d.ID]
		if n == nil {
			n = &node{id: d.ID, state: events.Pending, successor: d.Replaces != ""}
			if old := s.byID[d.Replaces]; old != nil {
				old.succeeded, n.changed = true, e.Time
				if n.rejoined = d.Pool != "" && old.consent == events.ByReplace; d.Pool == "" {
					n.settled = old.settled
				}
			}
			if d.Pool == "" {
				n.stirred, s.stirred = e.Sequence, e.Sequence // the cloud has yet to be asked for its server
			}
			s.nodes = append(s.nodes, n)
			s.byID[d.ID] = n
		}
		s.unlist(n)
		n.role, n.host, n.place, n.dropped = d.Role, d.Host, s.place(d.Host), d.Unlisted
		n.pool, n.zone = d.Pool, d.Zone
		if !d.Unlisted {
			s.byPlace[n.place] = n
		}
	}
}

func (s *State) drop(ids []string) {
	for _, id := range ids {
		if n := s.byID[id]; n != nil {
			s.unlist(n)
		}
	}
}

func (s *State) unlist(n *node) {
	n.dropped, s.derived, s.sorted = true, nil, nil
	if s.byPlace[n.place] == n {
		delete(s.byPlace, n.place)
	}
}

func (s *State) noteMove(e events.Event, n *node, to events.NodeState) {
	// The policy's consent was for a node that is ill. Another run may have mended it before this one had the lock.
	if n.state = to; to == events.Healthy && n.consent == events.ByPolicy && n.operation == "" && n.step == nil {
		n.consent, s.sorted = "", nil
	}
	switch to {
	case events.Unhealthy:
		if n.failing.IsZero() {
			n.failing = e.Time
		}
	case events.Upgraded: // a remedy that has yet to prove itself
	case events.Removed:
		n.lost = !n.dropped && n.pool == "" && s.run != nil && n.among(s.run.options.Lost)
		s.unlist(n)
		if n.isPlane() {
			s.noteEpoch(e)
		}
		for _, heir := range s.listed() {
			if heir.settled.name == n.settled.name {
				heir.voided = e.Sequence // it was seen with the Node that is now gone
			}
		}
		s.census = slices.DeleteFunc(slices.Clone(s.census), func(name string) bool { return name == n.settled.name })
	default:
		n.failing = time.Time{}
	}
}
