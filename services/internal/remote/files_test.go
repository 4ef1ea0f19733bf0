package remote

import (
	"reflect"
	"slices"
	"testing"
)

func TestSplitFiles(t *testing.T) {
	files, lines, err := SplitFiles("file 15 /a b\nrunning reboot\n\nfile 0 /empty\n\nos Debian\nbase64 8 /c\nYQBiAA==\n")
	want := Files{"/a b": []byte("running reboot\n"), "/empty": {}, "/c": []byte("a\x00b\x00")}
	if err != nil || !reflect.DeepEqual(files, want) || !slices.Equal(lines, []string{"os Debian"}) {
		t.Errorf("got %q and %q, and %v", files, lines, err)
	}
	if _, _, err := SplitFiles("file 99 /cut\nshort\n"); err == nil {
		t.Error("a file that was cut short was taken")
	}
}
