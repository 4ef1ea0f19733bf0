package local

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"

	"github.com/pawl/pawl/cmd/pawl/internal/gitignore"
	"github.com/pawl/pawl/events/stream"
)

// ownEntries are all that pawl puts in a state folder.
var ownEntries = []string{"jetstream", runLock, storeLock, serverFile}

// create makes the state folder if need be, and keeps git out of it. In a folder
// that has other things too, only pawl's are ignored.
func create(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return !slices.Contains(ownEntries, e.Name()) }) {
		return gitignore.Add(dir, ownEntries...)
	}
	return gitignore.Add(dir, gitignore.Everything)
}

// removeSecrets deletes the streams that earlier releases kept on disk, and that
// now live in memory. No server may have the folder open.
func removeSecrets(dir string) error {
	for _, name := range stream.Confidential() {
		if err := os.RemoveAll(filepath.Join(dir, streamsFolder, name)); err != nil {
			return fmt.Errorf("removing the secrets that an earlier pawl left in %s: %w", dir, err)
		}
	}
	return nil
}

// tryRemoveSecrets is [removeSecrets] for a reader, which waits for no lock and
// may have no right to write.
func tryRemoveSecrets(dir string) {
	if !slices.ContainsFunc(stream.Confidential(), func(name string) bool {
		// A stream in memory has no folder.
		_, err := os.Stat(filepath.Join(dir, streamsFolder, name))
		return err == nil
	}) {
		return
	}
	store := flock.New(filepath.Join(dir, storeLock))
	defer store.Close()
	if locked, _ := store.TryLock(); locked {
		_ = removeSecrets(dir) // the next run does it, or says why it cannot
	}
}
