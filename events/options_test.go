package events

import "testing"

func TestWaiverText(t *testing.T) {
	for text, want := range map[string]Waiver{
		"ready:w1":        {"ready", "w1"},
		"Check/Ceph:*":    {"check/ceph", "*"},
		"ssh:2001:db8::1": {"ssh", "2001:db8::1"},
	} {
		var got Waiver
		if err := got.UnmarshalText([]byte(text)); err != nil || got != want {
			t.Errorf("%q is read as %#v, with error %v", text, got, err)
		}
	}
	for _, text := range []string{"", "ready", "ready:", ":w1"} {
		if new(Waiver).UnmarshalText([]byte(text)) == nil {
			t.Errorf("%q is taken for a waiver", text)
		}
	}
}
