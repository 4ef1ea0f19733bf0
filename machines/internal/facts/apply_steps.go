package facts

import (
	"cmp"
	"slices"

	"github.com/pawl/pawl/events"
)

func (s *State) applyToStep(e events.Event, n *Node) {
	answered := func(id string) *Step {
		s.claims[e.Cause] = true
		return s.InFlight[id]
	}
	switch data := e.Data.(type) {
	case events.StepRequested:
		if s.InFlight[data.ID] == nil {
			s.InFlight[data.ID] = &Step{StepRequested: data, Node: n, Run: e.Run, Since: momentOf(e), turnEnded: s.Run.turnEnded}
			if n != nil {
				n.Step = s.InFlight[data.ID]
			}
		}
	case events.StepStarted:
		if st := answered(data.ID); st != nil {
			s.noteStart(e, st)
		}
	case events.StepAttached:
		if st := answered(data.ID); st != nil {
			st.Attached, st.Verdict = true, e
		}
	case events.StepRejected:
		if st := answered(data.ID); st != nil && !st.Running && st.Step == data.Step {
			s.forget(st)
		}
	case events.StepProgressed:
		if st := answered(data.ID); st != nil {
			st.Progress = data.Message
		}
	case events.StepFinished:
		if st := s.InFlight[data.ID]; st != nil {
			s.noteEnd(e, st, data)
		}
	}
}

func (s *State) noteStart(e events.Event, st *Step) {
	st.Running, st.Since, st.Verdict = true, momentOf(e), e
	s.Run.restored = !s.Restoring()
	s.Run.rotated = s.Run.rotated || st.Step == events.PublishKeys && st.Rotation.Pass == events.PassDrop
	s.void(st, e.Sequence)
	if n := st.Node; n != nil {
		changes := st.Step == st.Operation && !st.Effects.Has(events.RollsBack, events.SetsApart, events.TakesBack)
		n.tried, n.Turn.Operation, n.RolledOut = append(n.tried, st.Step), cmp.Or(st.Operation, n.Turn.Operation), n.RolledOut || changes
		n.Changed = n.Changed || changes && !st.Effects.Has(FirstAid...)
	}
	key := AttemptOf(&st.StepRequested)
	s.Run.Attempts[key] = Tries{Count: s.Run.Attempts[key].Count + 1}
	switch {
	case st.Step == events.Lock:
		s.LockHolder = st.Owner
	case st.Step != events.Unlock && !st.Effects.Has(events.CreatesServer, events.SetsUpCloud, events.MarksCloud) && !st.Effects.Has(FirstAid...):
		s.Run.Changed = true
	}
}

func (s *State) noteEnd(e events.Event, st *Step, end events.StepFinished) {
	n, r := st.Node, s.Run
	looked := end.Observed != nil && n != nil && n.Seen.staleAfter == st.Since.Sequence
	s.forget(st)
	s.void(st, e.Sequence)
	r.Progressed = momentOf(e)
	switch st.Step {
	case events.PruneAddon:
		s.Deleted[events.AddonPrefix+st.Addon] = true
	case events.Unlock:
		s.LockHolder = ""
	case events.Restore, events.Rebuild:
		r.Changed, looked = false, false // it may be another cluster now, which preflight has yet to see
		s.voidAll(e.Sequence)
	}
	if end.Fault == nil {
		s.noteSuccess(e, st)
	} else {
		s.noteFault(e, st, end.Fault)
	}
	if st.Run == r.ID {
		s.noteLocks(end)
	}
	if looked {
		// The step saw its own work, and of all else it knows no more than when it began.
		seen := *end.Observed
		seen.AsOf, n.Seen.stepEnd = st.Since, e.Sequence
		n.void(st.Since.Sequence)
		s.noteHost(e, n, seen)
	}
}

func (s *State) noteSuccess(e events.Event, st *Step) {
	n, r := st.Node, s.Run
	r.Done[st.Step] = true
	if st.Step == events.RecordIdentity && st.Run == r.ID {
		for _, t := range st.Hosts {
			s.each([]string{t.ID}, func(n *Node) { n.done = append(n.done, st.Step) })
		}
	}
	if st.Effects.Has(events.Stores, events.Deploys) && st.Run == r.ID {
		r.Compared.noteStep(st)
	}
	if n == nil {
		return
	}
	if st.Step == st.Operation && st.Run == r.ID {
		n.Compared.noteStep(st)
	}
	n.done = append(n.done, st.Step)
	if st.Effects.Has(events.DeletesNode) && (n.Last().Node != nil || slices.Contains(s.Census, n.Known.Name)) {
		s.nodeCount--
	}
	if st.Run == r.ID || st.Step == events.BeforeDrain { // since another run's step, pods or a member may have come back
		n.Turn.follow(st.Step)
	}
	if st.Effects.Has(events.Joins, events.Opens, events.Restores, events.Restarts, events.Reconfigures, events.InstallsAPI, events.InstallsKubelet) {
		n.ChangedAt = e.Time
	}
	switch st.Step {
	case events.UpgradePlane:
		delete(r.Proven, events.UpgradeKubelet) // the next kubelets are of another release
	case events.Rekey:
		r.Proven[st.Step] = r.Proven[st.Step] && !n.IsPlane() // each pass has a canary of its own, and a turn on each node
		delete(r.Attempts, Attempt{Subject: n.ID, Step: events.Confirm, Operation: st.Operation})
	case events.Snapshot, events.Backup:
		r.Saved[events.Hop{Kubernetes: st.Version, Etcd: st.Etcd}] = true
		if st.Backup != nil {
			s.LastBackup = st.Since.Time
		}
		if s.scheduled(st.Backup) {
			s.BackedUp = st.Since.Time
		}
	case events.Restore, events.Rebuild:
		r.restored = r.restored || st.Run == r.ID
	case events.DeleteServer:
		s.Deleted[n.Server.ID] = true
		n.Server, n.Keys, n.Absent = events.Server{}, nil, true
	case events.Join:
		n.Rejoined = n.Among(r.Options.Replace)
	case events.Uncordon:
		if n.Last().Operation.Kind == "" {
			n.Turn = Turn{}
		}
	case events.StartMaintenance:
		s.mark(n, st.Maintenance)
		s.endTurn(e, st)
	case events.EndMaintenance:
		if s.mark(n, nil); !n.FailingSince.IsZero() {
			n.FailingSince = e.Time // the policy's grace begins only now
		}
	case events.AfterHealthy, events.Confirm, events.Remove:
		s.endTurn(e, st)
	}
}

func (s *State) noteFault(e events.Event, st *Step, fault *events.Fault) {
	n, r := st.Node, s.Run
	switch {
	case st.Step == events.LeaveEtcd && fault.Kind == events.Transient:
		// A removal that backs off uncordons its node, so the next try begins with a drain.
		n.Turn.Stage = InService
		delete(r.Attempts, Attempt{Subject: n.ID, Step: events.Drain, Operation: st.Operation})
	case st.Step == events.Uncordon: // it may have let pods back all the same
		n.Turn.Stage = InService
	case st.Step == events.CreateServer && fault.Kind == events.Uncertain:
		n.CreateDoubted = e.Time
	}
	r.CloudSetUp = r.CloudSetUp && st.Order == nil // it may have left a server without its floating IP
	if st.Run != r.ID {
		return
	}
	s.Cluster.staleAfter = e.Sequence // the step may have failed because the control plane that it used did
	key := AttemptOf(&st.StepRequested)
	r.Attempts[key] = Tries{r.Attempts[key].Count, fault}
	if st.Step != events.Unlock && !fault.Retriable() {
		r.Failures = append(r.Failures, events.Failure{Node: e.NodeName, Step: st.Step, Fault: *fault})
	}
}

// withdraw forgets the steps that nobody has claimed. A later claim is stale.
func (s *State) withdraw() {
	for _, st := range s.InFlight {
		if !st.Running {
			s.forget(st)
		}
	}
}

func (s *State) forget(st *Step) {
	delete(s.InFlight, st.ID)
	if st.Node != nil {
		st.Node.Step = nil
		s.invalidate(st.Node)
	}
}
