package ops

import "testing"

func TestEveryOperationHasAKeyToSelectBy(t *testing.T) {
	// One is for the operations on each node. A key past the limit would select no node.
	if keys := len(rollouts) + 1; keys > 32 {
		t.Errorf("the operations need %d keys: widen the notes in facts/roster.go", keys)
	}
}
