package probe

import (
	"errors"
	"strings"
	"testing"

	"github.com/pawl/pawl/events"
)

func TestOnlyAKubeletThatFailsIsExplainedByItsLog(t *testing.T) {
	in := inspected(t, "kubelet\tsee its log\tan old error\n")
	for err, explained := range map[error]bool{errors.New("connection refused"): true, errYoungKubelet: false} {
		h := events.HostObserved{Traces: []string{kubeletConf}, Runtime: check(nil), Kubelet: check(err)}
		if in.explainCrashes(t.Context(), &h); strings.Contains(h.Kubelet.Saw, "an old error") != explained {
			t.Errorf("for %q: got %q", err, h.Kubelet.Saw)
		}
	}
}
