package kube

import (
	"maps"
	"slices"
	"testing"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
)

// Clusters and control planes store these, so the text below never changes.
func TestStoredHostKeys(t *testing.T) {
	const stored = `0a1b
10.0.0.11_22 cp1 SHA256:one
2001_db8__1_2222 w1 SHA256:two SHA256:three
node.example.com_22 w2 SHA256:four
server_4711 prod-w-1 SHA256:five
`
	w1 := events.Target{Host: desired.Host{Name: "w1", Address: "2001:db8::1", SSH: desired.SSH{Port: 2222}}}
	keys := HostKeys{}
	keys.Add(events.Target{Host: desired.Host{Name: "cp1", Address: "10.0.0.11"}}, "SHA256:one")
	keys.Add(w1, "SHA256:two", "SHA256:three")
	keys.Add(events.Target{Host: desired.Host{Name: "w2", Address: "Node.Example.com", SSH: desired.SSH{Port: 22}}}, "SHA256:four")
	keys.Add(events.Target{Host: desired.Host{Name: "prod-w-1", Address: "10.0.0.11"}, Server: "4711"}, "SHA256:five")
	if got := string(keys.Copy("0a1b")); got != stored {
		t.Errorf("the copy is\n%s", got)
	}

	read := ParseHostKeys([]byte(stored), "0a1b")
	if !maps.Equal(read, keys) || !slices.Equal(read.Fingerprints(w1), []string{"SHA256:two", "SHA256:three"}) {
		t.Errorf("read %q", read)
	}
	if other := ParseHostKeys([]byte(stored), "ffff"); len(other) > 0 {
		t.Errorf("another cluster's copy gave %q", other)
	}
}
