package services_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/events/stream"
	"github.com/pawl/pawl/services/internal/scripted"
)

func TestAPublisherNeedsOnlyNATSAndJSON(t *testing.T) {
	h := newHosts(t)
	s := newServed(t, h)
	stored, err := s.conn.SubscribeSync("pawl.stored.prod.run.*")
	check(t, err)
	follow := func(request string) (outcome string) {
		for run := ""; ; {
			msg, err := stored.NextMsgWithContext(s.ctx)
			check(t, err)
			var e struct {
				Type, Cause, Run string
				Data             struct{ Outcome string }
			}
			check(t, json.Unmarshal(msg.Data, &e))
			if e.Type == "pawl.run.started.v1" && e.Cause == request {
				run = e.Run
			} else if e.Type == "pawl.run.finished.v1" && e.Run == run {
				return e.Data.Outcome
			}
		}
	}

	asYAML := fmt.Sprintf("name: prod\nkubernetes: 1.34.3\nendpoint: {host: %s}\ncontrolPlane:\n  - {name: cp1, address: %s, privateAddress: %s, ssh: {port: %d}}\n",
		scripted.Endpoint, h.cp1.Host, h.cp1.IP, h.cp1.Port)
	s.publish("pawl.desired.prod", asYAML, "Pawl-Request", "build")
	if outcome := follow("build"); outcome != "done" || len(h.w1.Launched()) > 0 {
		t.Fatalf("the first run is %s, and w1 ran %v", outcome, h.w1.Launched())
	}
	s.publish("pawl.desired.prod", asYAML, "Pawl-Request", "build") // a retry, which starts nothing
	s.publish("pawl.desired.prod", h.desire().Manifest, "Pawl-Request", "grow")
	if outcome := follow("grow"); outcome != "done" {
		t.Fatalf("the second run is %s", outcome)
	}
	h.wantBuiltOnce(s.store)
	if n := count(s.store, func(events.Event, events.RunStarted) bool { return true }); n != 2 {
		t.Errorf("two requests started %d runs", n)
	}

	reply, err := s.conn.RequestWithContext(s.ctx, "pawl.ask.prod.status", nil)
	check(t, err)
	var status struct {
		Answer struct {
			Phase string
			Run   struct{ Request string }
		}
	}
	if err := json.Unmarshal(reply.Data, &status); err != nil || status.Answer.Phase != "healthy" || status.Answer.Run.Request != "grow" {
		t.Errorf("the status is %s: %v", reply.Data, err)
	}
}

func wantRefusal(t *testing.T, answer events.Event, why string) {
	t.Helper()
	refusal, ok := answer.Data.(events.DesiredRefused)
	if said := desired.Problems(refusal.Problems).Error(); !ok || !strings.Contains(said, why) {
		t.Errorf("%s was answered with a %s that says %.300q, want a refusal that says %q", answer.Cause, answer.Data.Type(), said, why)
	}
}

func TestABadManifestLeavesTheGoodOneInForce(t *testing.T) {
	h := newHosts(t)
	s := openServed(t, h)
	s.addKey("other")
	check(t, os.Rename(filepath.Join(s.secrets, "other", "ssh-key"), filepath.Join(s.secrets, "other", "their-key")))
	s.startController(s.conn, 200*time.Millisecond)
	s.startWorkers()
	h.manifest.Workers[0].Labels = map[string]string{"tier": "web"}
	h.manifest.Remediation = &desired.Remediation{Converge: true}
	good := h.desire().Manifest
	s.ends(s.accepted("good", good), events.Done, "")

	for request, bad := range map[string]struct{ old, new, why string }{
		"a typo":               {`"workers"`, `"wrokers"`, "wrokers"},
		"another name":         {`"name":"prod"`, `"name":"other"`, `sent to cluster "prod"`},
		"other ranges":         {`"name":"prod"`, `"name":"prod","network":{"pods":"10.1.0.0/16"}`, "10.244.0.0/16"},
		"a key that is absent": {`"ssh-key"`, `"lost-key"`, "lost-key"},
		"another's key":        {`"ssh-key"`, `"../other/their-key"`, "prod/their-key: no such file"},
	} {
		wantRefusal(t, s.send(request, strings.NewReplacer(bad.old, bad.new, `"web"`, `"bad"`).Replace(good)), bad.why)
	}
	if status := s.status(); status.Run.Request != "good" || status.Refused == nil {
		t.Errorf("the run is %+v, and the refusal %+v", status.Run, status.Refused)
	}

	// Drift is measured against the good one, and undone.
	h.EditNode("w1", func(n *corev1.Node) { n.Labels = map[string]string{"tier": "gone"} })
	await(s.store, func(_ events.Event, drift events.Drifted) bool {
		return slices.ContainsFunc(drift.Steps, func(step events.PlannedStep) bool { return step.Node == "w1" && step.Step == events.Label })
	})
	s.ends(await(s.store, func(_ events.Event, run events.RunStarted) bool { return run.Unasked }).Run, events.Done, "")
	if tier := h.Node("w1").Labels["tier"]; tier != "web" {
		t.Errorf("w1's tier is %q", tier)
	}
	h.wantBuiltOnce(s.store)
}

func TestANewerManifestTakesOverBetweenSteps(t *testing.T) {
	h := newHosts(t)
	s := newServed(t, h)
	release := hold(t, h.w1, events.Join)
	first := s.accepted("first", h.desire().Manifest)
	midStep(s.store, h.w1, events.Join)

	wantRefusal(t, s.send("bad", "name: prod"), "kubernetes")
	if run := s.status().Run; run.Result != nil {
		t.Fatalf("a bad manifest ended the run: %+v", run.Result)
	}
	w2 := h.Add("w2")
	h.manifest.Workers = append(h.manifest.Workers, entry(w2))
	second := s.accepted("second", h.desire().Manifest)
	s.ends(first, events.Superseded, "")

	release()
	s.ends(second, events.Done, "")
	h.wantBuiltOnce(s.store)
	wantJobs(t, w2, events.Prepare, events.Join)
}

func TestConsentToDestroyIsInTheMessage(t *testing.T) {
	h := newHosts(t)
	s := newServed(t, h)
	release := hold(t, h.w1, events.Reset)
	s.ends(s.accepted("build", h.desire().Manifest), events.Done, "")

	h.manifest.Workers = nil
	s.result(s.accepted("drop", h.desire().Manifest))
	wantRefusal(t, s.send("misspelt", h.desire().Manifest, "Pawl-Prnue", "w1"), "there is no header")
	wantJobs(t, h.w1, events.Prepare, events.Join)

	run := s.accepted("prune", h.desire().Manifest, "Pawl-Prune", "w1")
	midStep(s.store, h.w1, events.Reset)
	if spent := await(s.store, func(events.Event, events.NodeCondemned) bool { return true }); spent.Run != run || spent.NodeName != "w1" {
		t.Errorf("the first consent to be spent is %+v", spent)
	}
	s.tell(events.Interrupted{}) // the scripted API deletes no Node
	release()
	s.ends(run, events.Halted, events.RunInterrupted)
}

func TestDescribeUsesOnlyTheSecretsOfItsSubject(t *testing.T) {
	h := newHosts(t)
	s := newServed(t, h)
	s.ends(s.accepted("build", h.desire().Manifest), events.Done, "")
	for key, why := range map[string]string{
		"":                                "no key to log in with",
		"..":                              "reads only the cluster's secrets",
		"../prod/ssh-key":                 "other/ssh-key: no such file",
		s.secrets + "/prod/ssh-key":       "other/ssh-key: no such file",
		"~/../" + s.secrets + "/prod/key": "other/key: no such file",
	} {
		target := events.Target{ID: "cp1", Host: entry(h.cp1)}
		target.Host.SSH.KeyFile = key
		if _, err := stream.Describe.Ask(s.ctx, s.Client, "other", target); err == nil || !strings.Contains(err.Error(), why) {
			t.Errorf("with the key %q: %v, want %q", key, err, why)
		}
	}
}
