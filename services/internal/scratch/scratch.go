// Package scratch makes temporary folders for etcd's data, which holds Secrets.
// What a killed process left behind is removed when the next folder is made.
package scratch

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/gofrs/flock"
)

const prefix, lockName = "pawl-scratch-", ".lock"

// A Dir is a private folder under $TMPDIR.
type Dir struct {
	path string
	lock *flock.Flock
}

// New makes one. Remove it when done.
func New() (*Dir, error) {
	removeAbandoned()
	path, err := os.MkdirTemp("", prefix)
	if err != nil {
		return nil, fmt.Errorf("a temporary folder for etcd's data could not be created, so set TMPDIR: %w", err)
	}
	// The lock file gets its final name only once it is held, so that a new folder never looks abandoned.
	d := &Dir{path, flock.New(filepath.Join(path, lockName+".new"))}
	if err := errors.Join(d.lock.Lock(), os.Rename(d.lock.Path(), d.Path(lockName))); err != nil {
		d.Remove()
		return nil, err
	}
	return d, nil
}

// Path returns the path of a file in the folder.
func (d *Dir) Path(name string) string { return filepath.Join(d.path, name) }

// Fits fails if the folder has no room for so many bytes.
func (d *Dir) Fits(size int64) error {
	var disk syscall.Statfs_t
	if err := syscall.Statfs(d.path, &disk); err != nil {
		return err
	}
	if free := disk.Bavail * uint64(disk.Bsize); free < uint64(size) {
		return fmt.Errorf("%s has %d MiB free, and %d are needed", os.TempDir(), free>>20, size>>20)
	}
	return nil
}

// Remove deletes the folder and all in it.
func (d *Dir) Remove() {
	_ = os.RemoveAll(d.path) // removeAbandoned deletes whatever is left
	_ = d.lock.Close()
}

func removeAbandoned() {
	locks, _ := filepath.Glob(filepath.Join(os.TempDir(), prefix+"*", lockName))
	for _, file := range locks {
		d := &Dir{filepath.Dir(file), flock.New(file, flock.SetFlag(os.O_RDWR))}
		if free, _ := d.lock.TryLock(); free {
			d.Remove()
		}
	}
}
