package sim

import "testing"

// play runs a script, which must break no invariant.
func play(t *testing.T, tr *Transcript, script string) string {
	t.Helper()
	output, err := tr.Play(script)
	if err != nil {
		t.Fatalf("%s\n%v", output, err)
	}
	return output
}
