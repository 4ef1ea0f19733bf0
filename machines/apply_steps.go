package machines

import "github.com/pawl/pawl/events"

func (s *State) noteRequest(e events.Event, data events.StepRequested) {
	if s.steps[data.ID] != nil {
		return
	}
	st := &step{StepRequested: data, node: s.byID[e.Node], run: e.Run, since: momentOf(e), vacated: s.run.vacated}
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
	s.run.restored = !s.restoring()
	s.void(st, e.Sequence)
	if st.Operation != "" && st.node != nil {
		st.node.operation = st.Operation
		changes := st.Step == st.Operation && st.Step != events.RollBack
		st.node.touched = st.node.touched || changes && !firstAid(st.Step)
		st.node.rolled = st.node.rolled || changes
	}
	key := attemptOf(st.StepRequested)
	s.run.attempts[key] = tries{count: s.run.attempts[key].count + 1}
	switch {
	case st.Step == events.Lock:
		s.holder = st.Owner
	case st.Step != events.Unlock && st.Step != events.CreateServer && !firstAid(st.Step):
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
	if st.Step == events.PruneAddon {
		s.deleted[events.AddonPrefix+st.Addon] = true
	}
	if st.Step == events.Unlock {
		s.holder = ""
	}
	if st.Step == events.Restore || st.Step == events.Rebuild {
		s.run.changed = false // it may be another cluster now, which preflight has yet to see
		s.startAfresh(e)
	}
	if st.node != nil && data.Fault == nil && stepRules[st.Step].leaves != "" {
		st.node.changed = e.Time
	}
	if st.node != nil && data.Fault == nil {
		s.noteProgress(e, st)
	}
	if st.Step == events.LeaveEtcd && data.Fault != nil && data.Fault.Kind == events.Transient {
		// A removal that backs off uncordons its node, so the next try begins with a drain.
		st.node.drained = false
		delete(s.run.attempts, attempt{node: st.node.id, step: events.Drain, operation: st.Operation})
	}
	if st.Step == events.CreateServer && data.Fault != nil && data.Fault.Kind == events.Uncertain {
		st.node.doubted = e.Time
	}
	if st.run != s.run.id {
		return
	}
	s.noteLocks(data)
	if data.Fault == nil {
		s.noteRecorded(st)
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

// noteProgress follows a node through its operation.
func (s *State) noteProgress(e events.Event, st *step) {
	n, r := st.node, s.run
	n.joined = n.joined || stepRules[st.Step].leaves == events.Joined
	switch st.Step {
	case events.Snapshot, events.Backup:
		if r.done[st.Step]++; s.scheduled(st.Backup) {
			s.backedUp = st.since.time
		}
	case events.Restore, events.Rebuild:
		n.founded = st.run == r.id
		r.restored = r.restored || n.founded
	case events.Defragment:
		n.defragmented = true
	case events.RenewCertificates:
		n.renewed = true
	case events.CreateServer, events.SetMembers, events.UpdateMaster, events.ReplaceWorker:
		n.ordered = true
	case events.DeleteServer:
		s.noteDeleted(n)
	case events.Drain:
		n.drained = st.run == r.id
	case events.Join:
		n.rejoined = n.among(r.options.Replace)
	case events.BeforeDrain:
		n.announced = true
	case events.LeaveEtcd:
		n.left = true
	case events.Uncordon:
		n.drained = false
		if n.facts().Operation.Kind == "" {
			n.operation = ""
		}
	case events.AfterHealthy, events.Confirm, events.Remove:
		// An operation that was wound up before its change is no canary, and no reboot.
		changed := st.Step == events.Remove || n.facts().Operation.Progress == events.Changed
		if changed && !n.isPlane() {
			r.done[st.Operation]++
		}
		n.rebooted = n.rebooted || changed && st.Operation == events.Reboot
		n.renewed = n.renewed || changed && st.Operation == events.RenewCertificates && r.goal == events.GoalRenew
		n.announced = false
		n.operation, n.drained, r.vacated = "", false, e.Sequence
		r.lately = append(r.lately[max(0, len(r.lately)-maxWatched+1):], n)
		clear(s.holding)
	}
}

// void marks the evidence that a step's start or end puts out of date.
func (s *State) void(st *step, at uint64) {
	if st.node != nil {
		st.node.voided = at
	}
	if st.Order != nil {
		if s.stirred = at; st.node != nil {
			st.node.stirred = at
		}
	}
	if st.Step == events.Lock {
		// Until the lock was taken, another run could change anything.
		s.shaken, s.sorted = at, nil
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
		s.rouse(st.node)
	}
}

func attemptOf(r events.StepRequested) attempt {
	switch {
	case r.Target != nil && r.NoProxy != nil && r.Step != events.FinishInit:
		return attempt{r.Target.ID, r.Step, r.Operation, r.Settings[events.PartKubeProxy]}
	case r.Target != nil:
		return attempt{node: r.Target.ID, step: r.Step, operation: r.Operation}
	case r.Step == events.SetMembers:
		return attempt{node: r.Reason, step: r.Step} // each control plane is a change of its own
	case len(r.Hosts) > 0:
		// A large cluster is locked in parts, which differ in their last host.
		return attempt{node: r.Hosts[len(r.Hosts)-1].ID, step: r.Step}
	default:
		return attempt{node: r.Addon, step: r.Step}
	}
}

func retriable(f *events.Fault) bool { return f.Kind == events.Transient || f.Kind == events.Uncertain }
