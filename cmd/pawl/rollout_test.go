package main

import (
	"os"
	"testing"

	"github.com/pawl/pawl/cmd/pawl/internal/exit"
)

func TestARolloutFromTheCommandLineAndOnThePage(t *testing.T) {
	workspace(t)
	const rollout = "kind: Rollout\nname: next\nchange: {kubernetes: 1.34.4}\nwaves: [{name: all, selector: env=prod, approval: true}]\n"
	check(t, os.WriteFile("next.yaml", []byte(rollout), 0o600))
	check(t, os.WriteFile("unfit.yaml", []byte("{kind: Rollout, name: bad, change: {kubelet: {maxPod: 1}}, waves: [{name: all, selector: env}]}"), 0o600))
	says := func(code int, want string, args ...string) {
		t.Helper()
		stdout, stderr := pawl(t, code, args...)
		wantText(t, stdout+stderr, want)
	}
	says(exit.Invalid, "needs --nats", "rollout", "plan", "next.yaml")
	says(exit.Invalid, "it is not a rollout", "rollout", "plan", "pawl.yaml")

	newBus(t)
	serveAll(t)
	check(t, os.WriteFile("pawl.yaml", []byte(readFile(t, "pawl.yaml")+"labels: {env: prod}\n"), 0o600))
	haltedRun(t)
	page := spawn(t, "serve", "web", "--listen", "127.0.0.1:0")
	page.answers("/", `(?s)^200.*href="/clusters/prod".*halted.*env=prod`)

	says(exit.Done, "kubernetes: 1.34.3 -> 1.34.4", "rollout", "plan", "next.yaml")
	says(exit.Invalid, "the manifest of prod is not valid", "rollout", "apply", "unfit.yaml", "-y")
	says(exit.Halted, "no answer", "rollout", "apply", "next.yaml")
	says(exit.Done, "There is no rollout.", "rollout", "status")
	says(exit.Halted, "wave all needs an approval", "rollout", "apply", "next.yaml", "-y", "--wait", "--reason", "CVE")
	says(exit.Done, "is there already", "rollout", "apply", "next.yaml")
	says(exit.Invalid, `has no wave "first"`, "rollout", "approve", "next", "first")
	says(exit.Done, "prod: its last apply left work", "rollout", "approve", "Next", "ALL")
	page.answers("/rollouts/next", `(?s)^200.*CVE.*its last apply left work`)
	page.answers("/clusters/prod", `(?s)^200.*Blockers.*cp1.*ssh.*Runs.*halted: gate-shut`)
	says(exit.Done, "is cancelled", "rollout", "cancel", "next", "--reason", "too soon")
	says(exit.Done, "reason: too soon", "audit", "--cluster", "_fleet")
	says(exit.Done, "The log of _fleet is whole", "audit", "--all", "--verify")
	says(exit.Invalid, "web runs by itself", "serve", "web", "probe")
	page.stopsCleanly()
}
