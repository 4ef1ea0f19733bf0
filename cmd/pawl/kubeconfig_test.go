package main

import (
	"os"
	"os/exec"
	"testing"

	"github.com/pawl/pawl/cmd/pawl/internal/exit"
)

func TestAKubeconfigThatCannotBeWrittenSafelyStopsTheRunFirst(t *testing.T) {
	host := workspace(t)
	check(t, os.WriteFile("prod-kubeconfig", []byte("my notes"), 0o600))
	check(t, os.WriteFile("tracked", nil, 0o600))
	check(t, exec.CommandContext(t.Context(), "git", "init").Run())
	check(t, exec.CommandContext(t.Context(), "git", "add", "tracked").Run())
	for advice, args := range map[string][]string{
		"prod-kubeconfig exists, and is not a kubeconfig": {"apply"},
		"or name another with --kubeconfig-out":           {"certs", "renew"},
		"git rm --cached tracked":                         {"apply", "--kubeconfig-out", "tracked"},
	} {
		_, stderr := pawl(t, exit.Invalid, append(args, "-y", "--timeout", "1ms")...)
		wantText(t, stderr, advice)
	}
	if host.dials.Load() > 0 {
		t.Error("a host was dialled")
	}
}

func TestAsIsRefusedWithoutNATS(t *testing.T) {
	workspace(t)
	_, stderr := pawl(t, exit.Invalid, "kubeconfig", "--as", "ada")
	wantText(t, stderr, "--as names a user of NATS")
}
