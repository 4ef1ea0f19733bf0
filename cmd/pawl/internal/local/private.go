package local

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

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
		if err := os.RemoveAll(filepath.Join(dir, "jetstream", "$G", "streams", name)); err != nil {
			return fmt.Errorf("removing the secrets that an earlier pawl left in %s: %w", dir, err)
		}
	}
	return nil
}
