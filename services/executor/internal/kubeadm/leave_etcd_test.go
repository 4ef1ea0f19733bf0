package kubeadm

import (
	"testing"

	"github.com/pawl/pawl/events"
)

func TestOnlyTheMemberAtTheExactAddressIsChosen(t *testing.T) {
	members := []events.Member{{ID: "a", IP: "10.20.0.21"}, {ID: "b", IP: "10.20.0.2"}, {ID: "c", IP: "10.20.0.22"}}
	if m, err := memberAt(members, "10.20.0.2"); err != nil || m == nil || m.ID != "b" {
		t.Errorf("got %v and %v, want member b", m, err)
	}
	for _, ip := range []string{"10.20.0.", "10.20.0.3", ""} {
		if m, err := memberAt(members, ip); m != nil || err != nil {
			t.Errorf("at %q: got %v and %v, want no member", ip, m, err)
		}
	}
	m, err := memberAt(append(members, events.Member{ID: "d", IP: "10.20.0.2"}), "10.20.0.2")
	if m != nil {
		t.Errorf("of two members, %s was chosen", m.ID)
	}
	wantRefusal(t, err, "members b and d", "etcdctl")
}
