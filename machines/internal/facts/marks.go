package facts

import "github.com/pawl/pawl/events"

// MissingRun returns the mark on a control plane of the cluster, if the log does not have that run as far as the mark.
func (s *State) MissingRun(n *Node) (mark events.RunMark, missing bool) {
	mark = n.Last().LastRun
	return mark, mark.Run != "" && s.Belongs(n) && s.runs[mark.Run] < mark.Sequence
}

func (s *State) noteMissing(mark events.RunMark) {
	s.runs[mark.Run], s.Run.Missing = mark.Sequence, append(s.Run.Missing, mark)
}

// noteForMarks passes over the runs that take no lock, so that no number of those has a marked one forgotten.
func (s *State) noteForMarks(e events.Event) {
	if request, _ := e.Data.(events.StepRequested); s.runs[e.Run] > 0 || request.Step == events.Lock || request.Step == events.Unlock {
		s.runs.note(e.Run, e.Sequence)
	}
}
