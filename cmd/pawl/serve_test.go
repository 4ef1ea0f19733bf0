package main

import (
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/pawl/pawl/cmd/pawl/internal/exit"
	"github.com/pawl/pawl/cmd/pawl/internal/request"
	"github.com/pawl/pawl/events"
)

func TestServeSaysHowItIs(t *testing.T) {
	workspace(t)
	b := newBus(t)
	probe := spawn(t, "serve", "probe", "--secrets-dir", "secrets", "--listen", "127.0.0.1:0")
	probe.answers("/readyz", `(?s)^503.*start a controller first`)
	_, stderr := pawl(t, exit.Failed, "ready", probe.address())
	wantText(t, stderr, "not ready")

	active := spawn(t, "serve", "controller", "--listen", "127.0.0.1:0")
	active.answers("/metrics", `\npawl_leader 1\n`)
	standby := spawn(t, "serve", "controller", "--listen", "127.0.0.1:0")
	standby.answers("/metrics", `\npawl_leader 0\n`)
	probe.answers("/readyz", "^200")
	pawl(t, exit.Done, "ready", standby.address())

	haltedRun(t)
	for _, metric := range []string{`pawl_runs_total{cluster="prod",outcome="halted"} 1`, `pawl_nodes{cluster="prod",state="pending"} 1`, `pawl_run_active{cluster="prod"} 0`} {
		active.answers("/metrics", regexp.QuoteMeta(metric))
	}
	active.prints(`"msg":"run finished","service":"controller","cluster":"prod",.*"outcome":"halted"`)
	active.stopsCleanly()
	standby.answers("/metrics", `(?s)pawl_leader 1\n.*pawl_nodes{cluster="prod",state="pending"} 1`)

	// An outage is no reason to restart pawl, and does not keep it from stopping.
	b.stop()
	for _, p := range []*process{probe, standby} {
		p.answers("/readyz", `(?s)^503.*not connected`)
		p.answers("/healthz", "^200")
		p.answers("/metrics", `\npawl_nats_connected 0\n`)
		p.stopsCleanly()
	}
}

func TestDetachFollowAndListTheFleet(t *testing.T) {
	workspace(t)
	b := newBus(t)
	services := serveAll(t)
	follower := spawn(t, "audit", "--follow", "--cluster", "prod")

	report := pawlJSON[request.Report](t, exit.Done, "apply", "-y", "--detach", "--timeout", "1h")
	if report.Result != nil || report.Status.Run == nil {
		t.Fatalf("a detached apply reports %+v", report)
	}
	follower.prints(`(?s)run ` + report.Status.Run.ID + ` started.*waiting.*cp1: ssh`)
	if _, err := os.Stat(".pawl"); err == nil {
		t.Error("it made a state folder")
	}
	pawl(t, exit.Done, "pause", "--reason", "lunch")
	follower.prints(`paused by .*: lunch`)

	_, err := b.connect().Request(events.DesiredSubject("prod"), []byte("junk"), time.Minute)
	check(t, err)
	t.Chdir(t.TempDir())
	eventually(t, `\nprod +unknown +0/1 +- +running +apply \w+ ago .*paused.*latest manifest refused`, func() string {
		fleet, _ := pawl(t, exit.Done, "status")
		return fleet
	})
	if fleet := pawlJSON[fleetReport](t, exit.Done, "status"); len(fleet.Clusters) != 1 {
		t.Errorf("the fleet is %+v", fleet)
	}

	services.stopsCleanly()
	pawl(t, exit.Done, "audit", "--verify", "--cluster", "prod") // it needs no controller
}

func TestAuditFollowsAStateFolderFromRunToRun(t *testing.T) {
	workspace(t)
	haltedRun(t)
	follower := spawn(t, "audit", "--follow", "-o", "json")
	follower.prints("pawl.run.finished")
	haltedRun(t)
	follower.prints("(?s)pawl.run.finished.*pawl.run.finished")
	check(t, follower.stop())
	if whole, _ := pawl(t, exit.Done, "log", "export"); readFile(t, follower.log) != whole {
		t.Errorf("the log is:\n%s", whole)
	}
}

func TestOnlyATrustedSubjectAuthenticates(t *testing.T) {
	const boast = `{"specversion":"1.0","id":"1","source":"ci","type":"pawl.cluster.paused.v1","data":{"actor":{"authenticated":"root","user":"mallory"}}}`
	for flag, want := range map[string][]string{
		"--trust-names":       {"paused by mallory (claimed)", "from ada (authenticated), for bob (claimed) refused", "resumed by ci (authenticated), for "},
		"--trust-names=false": {"paused by mallory (claimed)", "from bob (claimed) refused", "resumed by "},
	} {
		t.Run(flag, func(t *testing.T) {
			workspace(t)
			conn := newBus(t).connect()
			serveAll(t, flag)
			for _, msg := range []*nats.Msg{
				{Subject: "pawl.desired.prod", Data: []byte(boast)},
				{Subject: "pawl.desired.prod.ada", Data: []byte("junk"), Header: nats.Header{"Pawl-User": {"bob"}}},
			} {
				_, err := conn.RequestMsg(msg, time.Minute)
				check(t, err)
			}
			pawl(t, exit.Done, "resume", "--as", "ci")

			trail, _ := pawl(t, exit.Done, "audit")
			wantText(t, trail, want...)
			if n := strings.Count(trail, "authenticated"); n != strings.Count(strings.Join(want, ""), "authenticated") {
				t.Errorf("%d names are authenticated in:\n%s", n, trail)
			}
		})
	}
}
