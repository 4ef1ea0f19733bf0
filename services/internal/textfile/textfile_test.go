package textfile

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestAPipeIsRefusedAndNotWaitedFor(t *testing.T) {
	pipe := filepath.Join(t.TempDir(), "key")
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Read(pipe); err == nil || !strings.Contains(err.Error(), "key is not a regular file") {
		t.Errorf("the error is %v", err)
	}
}

// An ssh config names it to have no known hosts.
func TestTheNullDeviceIsEmpty(t *testing.T) {
	if text, err := Read(os.DevNull); text != "" || err != nil {
		t.Errorf("got %q, %v", text, err)
	}
}
