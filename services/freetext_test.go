package services_test

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/internal/scripted"
)

const inline, named = "inline-7f3a9c", "named-51be20"

// keepSecret gives the store's services a secret, as the file ~/NAME.
func (s *store) keepSecret(name, value string) {
	s.t.Helper()
	check(s.t, os.WriteFile(filepath.Join(s.home, name), []byte(value+"\n"), 0o600))
}

func (s *store) wantLogWithout(secrets ...string) {
	s.t.Helper()
	for _, r := range s.log() {
		for _, secret := range secrets {
			if strings.Contains(string(r.Raw), secret) {
				s.t.Errorf("event %d, a %s, holds %s", r.Sequence, r.Data.Type(), secret)
			}
		}
	}
}

func TestABareManifestsFreeTextReachesTheHostsAndNotTheLog(t *testing.T) {
	h, s := newHosts(t), newStore(t)
	s.keepSecret("token", named)
	h.manifest.Kubelet = desired.Fields{"staticPodURLHeader": json.RawMessage(`{"A": ["` + inline + `"], "B": ["${secret:~/token}"]}`)}
	h.cp1.Before[events.Init] = func(job *scripted.Job) error {
		var header string
		for _, file := range job.Files {
			if _, rest, found := strings.Cut(file, "staticPodURLHeader"); found {
				header = rest[:min(len(rest), 80)]
			}
		}
		return errors.New("cannot use " + header)
	}
	check(t, s.conn.Publish(events.DesiredSubject(cluster), []byte(h.desire().Manifest)))
	run := await(s, func(events.Event, events.RunStarted) bool { return true }).Run

	result := s.ends(run, events.Failed, events.StepFailed)
	if output := result.Failures[0].Fault.Output; strings.Count(output, "[redacted]") != 2 {
		t.Errorf("the host was not given both secrets, or has printed one:\n%s", output)
	}
	s.wantLogWithout(inline, named)
}

func TestBundlesAndTextsThatAreNotInForceAreDeleted(t *testing.T) {
	h, s := newHosts(t), newStore(t)
	h.manifest.SSH.KeyFile = "~/none" // no run needs to get far
	var bundles []string
	var runs []events.Event
	for _, version := range []string{"first", "second", "for a reboot"} {
		digest, err := s.Upload(s.ctx, cluster, []byte(version))
		check(t, err)
		h.manifest.Addons = []desired.Addon{{Name: "a", Digest: digest}}
		h.manifest.Rollout.BeforeDrain = &desired.Hook{Run: desired.Text(version)}
		want := h.desire()
		if version == "for a reboot" {
			want.Goal = events.GoalReboot
		}
		run := s.ask(want)
		s.result(run)
		bundles, runs = append(bundles, digest), append(runs, await(s, func(e events.Event, _ events.RunStarted) bool { return e.Run == run }))
	}
	for i, kept := range []bool{false, true, true} {
		file, err := s.Download(s.ctx, cluster, bundles[i], 1<<10)
		check(t, err)
		start, err := s.Unseal(s.ctx, runs[i])
		check(t, err)
		if text := len(start.Data.(events.RunStarted).Manifest.Sealed()) == 0; (file != nil) != kept || text != kept {
			t.Errorf("run %d has its bundle: %t, and its hook: %t; want %t", i+1, file != nil, text, kept)
		}
	}
}
