package machines

// Answered tells that the log has the answer to an operator's message with this
// id, so that another with the same id would change nothing.
func (s *State) Answered(id string) bool { return s.desires[id] }
