package events

import "testing"

func TestANodeWithNoAddressHasThatOfItsMember(t *testing.T) {
	seen := ClusterObserved{Found: []Sighting{{Name: "cp2"}}, Members: []Member{{Name: "cp2", IP: "10.0.0.2"}}}
	if got := seen.Sighting("cp2"); got.IP != "10.0.0.2" {
		t.Errorf("got %+v, want the address 10.0.0.2", got)
	}
}
