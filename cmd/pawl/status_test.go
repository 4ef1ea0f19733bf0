package main

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"strings"
	"testing"

	"github.com/pawl/pawl/cmd/pawl/internal/exit"
	"github.com/pawl/pawl/cmd/pawl/internal/manifest"
	"github.com/pawl/pawl/events"
)

// addSilentWorkers lists hosts that accept a connection and say nothing.
func addSilentWorkers(t *testing.T, n int) {
	t.Helper()
	text := readFile(t, manifest.DefaultFile) + "network: {pods: 10.128.0.0/14}\nworkers:\n"
	for i := range n {
		listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		check(t, err)
		t.Cleanup(func() { _ = listener.Close() })
		text += fmt.Sprintf("  - {address: 127.0.0.1, privateAddress: 10.1.%d.%d, name: w%d, ssh: {port: %d}}\n", i/200, i%200+1, i, listener.Addr().(*net.TCPAddr).Port)
	}
	check(t, os.WriteFile(manifest.DefaultFile, []byte(text), 0o600))
}

func TestStatusShowsProgressAndGivesUpOnSilentHostsAtItsTimeout(t *testing.T) {
	const silent = 300
	workspace(t)
	addSilentWorkers(t, silent)

	// A login gets 15 seconds, so no host's own time runs out first.
	stdout, stderr := pawl(t, exit.Done, "status", "--timeout", "7s", "-o", "json")
	wantText(t, stderr, fmt.Sprintf("Looking at prod: 1 of %d hosts done", silent+1))
	var status events.Status
	check(t, json.Unmarshal([]byte(stdout), &status))
	if len(status.Nodes) != silent+1 || !strings.Contains(stdout, "it had not answered when --timeout ran out") || strings.Contains(stdout, "no SSH login within") {
		t.Errorf("the status is:\n%.3000s", stdout)
	}
}
