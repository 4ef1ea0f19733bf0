package machines

import (
	"maps"
	"time"

	"github.com/pawl/pawl/events"
)

// Apply folds the next event of the log into the state. It decides nothing, so
// a log stays readable whatever becomes of the rules that wrote it.
func (s *State) Apply(e events.Event) {
	s.sequence = e.Sequence
	switch data := e.Data.(type) {
	case events.DesiredRefused:
		s.desires[e.Cause] = true
	case events.RunStarted:
		s.startRun(e, data)
	case events.ClusterIdentified:
		s.ca = data.CA
	case events.ClusterForgotten:
		s.ca, s.census = "", nil
	case events.NodesDeclared:
		s.declare(data.Nodes)
	case events.NodesDropped:
		s.drop(data.Nodes)
	case events.NodeMoved:
		if n := s.byID[e.Node]; n != nil {
			n.state = data.To
		}
	case events.ProbeRequested:
		s.noteAsked(e, data)
	case events.HostObserved:
		s.noteHost(e, data)
	case events.ClusterObserved:
		s.cluster.answer(e, data)
		if data.Nodes != nil {
			s.census = data.Nodes
		}
	default:
		if s.run != nil {
			s.applyToRun(e)
		}
	}
}

func (s *State) applyToRun(e events.Event) {
	switch data := e.Data.(type) {
	case events.RunBlocked:
		s.run.blockers = data.Blockers
	case events.RunEnding:
		s.run.result, s.run.progressed = &data.Result, momentOf(e)
		s.withdraw()
	case events.RunFinished:
		s.run.result, s.run.finished, s.run.blockers = &data.Result, true, data.Blockers
		s.withdraw()
	case events.StepRequested:
		s.noteRequest(e, data)
	case events.StepStarted:
		s.claims[e.Cause] = true
		s.noteStart(e, data.ID)
	case events.StepAttached:
		s.claims[e.Cause] = true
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
	s.manifest, s.digest, s.generation = data.Manifest, data.Digest, data.Generation
	s.run = &run{
		id: e.Run, goal: data.Goal, actor: data.Actor, timeout: time.Duration(data.Timeout),
		started: e.Sequence, progressed: momentOf(e), attempts: map[attempt]tries{},
	}
	// Hosts are the truth: a run believes nothing that was seen before it.
	s.shaken = e.Sequence
	for _, n := range s.nodes {
		n.voided, n.locked = e.Sequence, false
	}
}

func (s *State) declare(declarations []events.Declaration) {
	for _, d := range declarations {
		n := s.byID[d.ID]
		if n == nil {
			n = &node{id: d.ID, state: events.Pending}
			s.nodes = append(s.nodes, n)
			s.byID[d.ID] = n
		}
		s.unlist(n)
		n.role, n.host, n.place, n.dropped = d.Role, d.Host, s.place(d.Host), false
		s.byPlace[n.place] = n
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
	n.dropped = true
	if s.byPlace[n.place] == n {
		delete(s.byPlace, n.place)
	}
}

func (s *State) noteAsked(e events.Event, data events.ProbeRequested) {
	for _, t := range data.Targets {
		if n := s.byID[t.ID]; n != nil {
			n.seen.ask(e)
		}
	}
	if data.Cluster {
		s.cluster.ask(e)
	}
}

func (s *State) noteHost(e events.Event, data events.HostObserved) {
	n := s.byID[e.Node]
	if n == nil {
		return
	}
	n.seen.answer(e, data)
	if data.Fault == nil {
		n.keys = maps.Clone(data.Keys)
		n.settled.name, n.settled.ip = data.Name, data.IP
	}
}

func (s *State) noteRequest(e events.Event, data events.StepRequested) {
	if s.steps[data.ID] != nil {
		return
	}
	st := &step{StepRequested: data, node: s.byID[e.Node], run: e.Run, since: momentOf(e)}
	s.steps[data.ID] = st
	if st.node != nil {
		st.node.step = st
	}
}

func (s *State) noteStart(e events.Event, id string) {
	st := s.steps[id]
	if st == nil {
		return
	}
	st.running, st.since = true, momentOf(e)
	s.void(st, e.Sequence)
	key := attemptOf(st.StepRequested)
	s.run.attempts[key] = tries{count: s.run.attempts[key].count + 1}
	switch st.Step {
	case events.Lock:
		s.holder = st.Owner
	case events.Unlock:
	default:
		s.run.changed = true
	}
}

func (s *State) noteEnd(e events.Event, data events.StepFinished) {
	st := s.steps[data.ID]
	if st == nil {
		return
	}
	s.forget(st)
	s.void(st, e.Sequence)
	s.run.progressed = momentOf(e)
	if st.Step == events.Unlock {
		s.holder = ""
	}
	if st.node != nil && data.Fault == nil && stepRules[st.Step].leaves != "" {
		st.node.changed = e.Time
	}
	if st.run != s.run.id {
		return
	}
	for _, id := range data.Locked {
		if n := s.byID[id]; n != nil {
			n.locked = true
		}
	}
	if data.Fault == nil {
		return
	}
	// The step may have failed because the control plane that it used did.
	s.shaken = e.Sequence
	key := attemptOf(st.StepRequested)
	s.run.attempts[key] = tries{s.run.attempts[key].count, data.Fault}
	if st.Step != events.Unlock && !retriable(data.Fault) {
		s.run.failures = append(s.run.failures, events.Failure{Node: e.NodeName, Step: st.Step, Fault: *data.Fault})
	}
}

// void marks the evidence that a step's start or end puts out of date.
func (s *State) void(st *step, at uint64) {
	if st.node != nil {
		st.node.voided = at
	}
	if st.Step == events.Lock {
		// Until the lock was taken, another run could change anything.
		s.shaken = at
		for _, t := range st.Hosts {
			if n := s.byID[t.ID]; n != nil && !n.locked {
				n.voided = at
			}
		}
	}
	if stepRules[st.Step].shakes && (st.node == nil || st.node.isPlane()) {
		s.shaken = at
	}
}

// withdraw forgets the steps that nobody has claimed. A later claim is stale.
func (s *State) withdraw() {
	for _, st := range s.steps {
		if !st.running {
			s.forget(st)
		}
	}
}

func (s *State) forget(st *step) {
	delete(s.steps, st.ID)
	if st.node != nil {
		st.node.step = nil
	}
}

func attemptOf(r events.StepRequested) attempt {
	switch {
	case r.Target != nil:
		return attempt{r.Target.ID, r.Step}
	case len(r.Hosts) > 0:
		// A large cluster is locked in parts, which differ in their last host.
		return attempt{r.Hosts[len(r.Hosts)-1].ID, r.Step}
	default:
		return attempt{step: r.Step}
	}
}

func retriable(f *events.Fault) bool { return f.Kind == events.Transient || f.Kind == events.Uncertain }
