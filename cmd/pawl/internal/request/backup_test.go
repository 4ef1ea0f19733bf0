package request

import (
	"reflect"
	"slices"
	"testing"

	"filippo.io/age"

	"github.com/pawl/pawl/events/desired"
)

func TestFlagsOverTheManifestsBackup(t *testing.T) {
	identity, err := age.GenerateX25519Identity()
	check(t, err)
	keys := []string{identity.Recipient().String()}
	section := desired.Backup{To: "nightly", Recipients: keys, Keep: 7}
	for _, c := range []struct {
		given       []string
		typed, want desired.Backup
	}{
		{nil, desired.Backup{}, section},
		{[]string{"to"}, desired.Backup{To: "nightly"}, section},
		{[]string{"recipient"}, desired.Backup{Recipients: []string{keys[0] + "\r\n"}}, section},
		{[]string{"keep"}, desired.Backup{}, desired.Backup{To: "nightly", Recipients: keys}},
		{[]string{"to"}, desired.Backup{To: "for-ever"}, desired.Backup{To: "for-ever", Recipients: keys}},
	} {
		got, err := destination(&section, c.typed, func(flag string) bool { return slices.Contains(c.given, flag) })
		if err != nil || !reflect.DeepEqual(*got, c.want) {
			t.Errorf("with %v as %+v: got %+v, %v; want %+v", c.given, c.typed, got, err, c.want)
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
