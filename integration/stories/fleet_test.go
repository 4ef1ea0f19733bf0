//go:build lab

package stories

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/integration/internal/lab"
)

func TestFleet(t *testing.T) {
	s := serve(t, lab.Options{Planes: 1, Workers: 1})
	s.follow()

	// A manifest and the stock nats command are enough.
	s.manifest("cp1")
	s.publish("publisher", "pawl.desired.lab", "pawl.yaml", "build")
	build, _ := await(s, 0, causedBy[events.RunStarted]("build"))
	s.done(build.Run)
	s.healthy("cp1")

	s.manifest("cp1", "w1")
	s.add("remediation: {}")
	s.edit("mirrors: {", "mirrors: {push: true, ") // through an executor whose root is read-only
	s.publish("publisher", "pawl.desired.lab.publisher", "pawl.yaml", "grow")
	grow, _ := await(s, 0, causedBy[events.RunStarted]("grow"))
	s.done(grow.Run)
	s.healthy("cp1", "w1")
	await(s, 0, func(_ events.Event, p events.StepProgressed) bool {
		return strings.HasPrefix(p.Message, "sending kubelet")
	})
	s.says(s.as("auditor", "pawl audit --cluster lab"),
		`started by alice \(claimed\): apply, manifest generation 1`,
		`started by publisher \(authenticated\), for alice \(claimed\): apply, manifest generation 2`)

	// Bad manifests are refused, and the good one stays in force for what follows.
	s.refuses("typo", "s/^workers/wrokers/", `wrokers`)
	s.refuses("path", "s|~/.ssh/id_ed25519|/run/pawl/password|", `stat /run/pawl/secrets/lab/`)
	s.says(s.as("publisher", "cd / && pawl status"), `lab +healthy +2/2 +`+lab.DefaultVersion+` +done +apply \w+ ago .*latest manifest refused`)

	s.heals("w1")
	s.idles()
	s.keepsTenantsApart()

	s.edit("name: w1}", "name: w1, labels: {tier: gold}}")
	s.put(lab.Operator, "shop.yaml", "{apiVersion: v1, kind: Namespace, metadata: {name: shop}}")
	s.add("addons: [{name: shop, path: shop.yaml}]")
	s.says(s.as("publisher", "pawl apply -y"), `w1 .*label`, `Log head: [0-9a-f]{64}`)
	s.sh(kubectl + "get namespace shop")
	s.edit("gold", "silver")
	detached := s.as("publisher", `pawl apply -y --detach | sed -n 's/^Run \(.*\) has started.$/\1/p' >run`)
	s.says(detached, `w1 +label`)
	s.done(s.sh("cat run"))
	s.equal("w1's label", s.sh(kubectl+"get node w1 -o 'jsonpath={.metadata.labels.tier}'"), "silver")

	s.says(s.as("publisher", "pawl import ops@%s --cluster lab -i id_ed25519", s.Address("cp1")), `name: lab`, `name: w1`)
	s.says(s.fails("auditor", 1, "pawl plan"), `NATS does not let this user`)
	s.says(s.as("auditor", "pawl audit --verify --cluster lab"), `is whole`)
	s.unrefused()
}

// refuses publishes the manifest with an edit, and requires a refusal that says why.
func (s served) refuses(id, edit, why string) {
	s.Helper()
	s.sh("sed '%s' pawl.yaml >bad.yaml", edit)
	s.publish("publisher", "pawl.desired.lab", "bad.yaml", id)
	answer, _ := await(s, 0, causedBy[events.Data](id))
	refusal, ok := answer.Data.(events.DesiredRefused)
	if !ok {
		s.Fatalf("the manifest with a %s was answered with %s", id, answer.Data.Type())
	}
	s.says(fmt.Sprint(refusal.Problems), why)
}

// heals stops a host's kubelet, and requires that this is noticed and undone.
func (s served) heals(host string) {
	s.Helper()
	before := uint64(len(s.parse("followed")))
	s.on(host, "systemctl stop kubelet")
	await(s, before, func(e events.Event, moved events.NodeMoved) bool {
		return e.NodeName == host && moved.To == events.Unhealthy
	})
	await(s, before, func(_ events.Event, drift events.Drifted) bool {
		return slices.ContainsFunc(drift.Steps, func(step events.PlannedStep) bool { return step.Node == host && step.Step == events.Restart })
	})
	repair, _ := await(s, before, func(_ events.Event, run events.RunStarted) bool { return run.Unasked })
	s.done(repair.Run)
	s.on(host, "systemctl is-active kubelet")
	s.healthy(s.Hosts()...)
}

// idles requires that the cluster is looked at again and again, and nothing logged.
func (s served) idles() {
	s.Helper()
	const watched = `pawl_watched_timestamp_seconds{cluster="lab"}`
	leader := s.leader(s.stack.Members("controller")...)
	head := s.as("auditor", "pawl audit --verify --cluster lab")
	for range 3 {
		s.until(lab.Operator, fmt.Sprintf("curl -s http://%s:9464/metrics | grep -F '%s' | grep -vF '} %s'", leader, watched, s.metric(leader, watched)))
	}
	s.equal("the idle log", s.as("auditor", "pawl audit --verify --cluster lab"), head)
}

// keepsTenantsApart has team-a, whose clusters are staging and dev, name what is lab's.
func (s served) keepsTenantsApart() {
	s.Helper()
	for _, command := range []string{"pawl apply -y", "pawl kubeconfig", "pawl audit --cluster lab", "cd / && pawl status"} {
		s.says(s.fails("team-a", 1, command), `NATS does not let this user`)
	}
	jobs := s.on("cp1", "ls /var/lib/pawl/jobs")
	for key, why := range map[string]string{"../lab/id_ed25519": "staging/id_ed25519", "ssh-key": "staging/ssh-key"} {
		s.sh("sed 's/^name: lab/name: staging/; s|~/.ssh/id_ed25519|%s|' pawl.yaml >staging.yaml", key)
		id := strings.ReplaceAll(key, "/", "-")
		s.publish("team-a", "pawl.desired.staging.team-a", "staging.yaml", id)
		s.until(lab.Operator, fmt.Sprintf(". team-a/env; pawl audit --cluster staging | grep -F '%s'", why))
	}
	s.says(s.as("team-a", "pawl audit --cluster staging"), `team-a \(authenticated\)`, `refused`)
	s.equal("cp1's jobs", s.on("cp1", "ls /var/lib/pawl/jobs"), jobs)
}
