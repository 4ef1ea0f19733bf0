package remote

import (
	"reflect"
	"slices"
	"testing"
)

func TestSplitFiles(t *testing.T) {
	const cmdline = "file 2 /c\na\x00\nfile 2 /c\nb\x00\nfile 0 /c\n\n"
	files, lines, err := SplitFiles("file 15 /a b\nrunning reboot\n\nfile 0 /empty\n\nos Debian\n" + cmdline + cmdline)
	want := Files{"/a b": []byte("running reboot\n"), "/empty": {}, "/c": []byte("a\x00b\x00")}
	if err != nil || !reflect.DeepEqual(files, want) || !slices.Equal(lines, []string{"os Debian"}) {
		t.Errorf("got %q and %q, and %v", files, lines, err)
	}
	if _, _, err := SplitFiles("file 99 /cut\nshort\n"); err == nil {
		t.Error("a file that was cut short was taken")
	}
}
