package local

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

// instanceOf distinguishes a state folder from each copy of it, which has the same store id.
// It stands for the folder's lock file on this boot of this machine: whoever holds
// that lock knows that the run which held it before is dead, and no one else does.
func instanceOf(dir string) (string, error) {
	lock, err := os.Stat(filepath.Join(dir, runLock))
	if err != nil {
		return "", err
	}
	file := lock.Sys().(*syscall.Stat_t)
	// Where one of these is missing, the others must do.
	hostname, _ := os.Hostname()
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return fmt.Sprintf("%.6x", sha256.Sum256(fmt.Appendln(nil, hostname, boot, file.Dev, file.Ino))), nil
}
