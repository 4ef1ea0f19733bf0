package services_test

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/services/internal/scripted"
	"github.com/pawl/pawl/services/internal/ssh/sshtest"
)

var joinToken = regexp.MustCompile(`token: \w+\.(\w+)`)

func TestAFailedJoinLeavesNoSecretInAnyEvent(t *testing.T) {
	h, s := newHosts(t), newStore(t)
	key, tokens := h.Key(), make(chan string, 1)
	encodedKey := base64.StdEncoding.EncodeToString([]byte(key))
	h.w1.Before[events.Join] = func(job *scripted.Job) error {
		if len(h.w1.Launched()) > 2 {
			return nil // the second try
		}
		token := joinToken.FindStringSubmatch(job.Files["discovery.conf"])
		tokens <- token[1]
		return fmt.Errorf("using %s\n%sclient-key-data: %s\npawl-error: kubeadm join refused %[1]s", token[0], key, encodedKey)
	}
	h.w1.Replying = func(r sshtest.Request) {
		if r.Command != "bash -s" {
			t.Errorf("%s has arguments, which every user of the host can read: %s", r.Name, r.Command)
		}
	}
	result := s.ends(s.ask(h.desire()), events.Failed, events.StepFailed)

	if len(result.Failures) != 1 {
		t.Fatalf("the failures are %+v, want one", result.Failures)
	}
	if f := result.Failures[0]; f.Node != "w1" || f.Step != events.Join || !strings.Contains(f.Fault.Output, "using token: [redacted]") {
		t.Errorf("the failure does not name the node, the step and the output: %+v", f)
	}
	if n := h.Tokens(); n > 0 {
		t.Errorf("%d tokens outlive the join", n)
	}

	s.apply(h.desire())
	wantJobs(t, h.w1, events.Prepare, events.Join, events.UndoJoin, events.Join)

	secrets := map[string]string{"token": <-tokens, "key": strings.Split(key, "\n")[1], "key in base64": encodedKey[64:128]}
	for _, r := range s.log() {
		for name, secret := range secrets {
			if strings.Contains(string(r.Raw), secret) {
				t.Errorf("event %d holds the %s", r.Sequence, name)
			}
		}
	}
}
