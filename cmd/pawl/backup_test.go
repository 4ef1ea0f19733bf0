package main

import (
	"testing"

	"filippo.io/age"

	"github.com/pawl/pawl/cmd/pawl/internal/exit"
	"github.com/pawl/pawl/cmd/pawl/internal/request"
)

func TestAServedBackupLeavesARunAlone(t *testing.T) {
	workspace(t)
	newBus(t)
	serveAll(t)
	apply := pawlJSON[request.Report](t, exit.Done, "apply", "-y", "--detach", "--timeout", "1h")
	_, stderr := pawl(t, exit.Locked, "backup", "--to", ".", "--recipient", newRecipient(t))
	wantText(t, stderr, "run "+apply.Status.Run.ID+" is in progress")
}

func newRecipient(t *testing.T) string {
	t.Helper()
	identity, err := age.GenerateX25519Identity()
	check(t, err)
	return identity.Recipient().String()
}
