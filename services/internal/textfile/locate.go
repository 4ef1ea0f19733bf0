package textfile

import (
	"os"
	"path/filepath"
)

// Locate returns the file in a cluster's folder of secrets that a manifest means by a path. One that is not there
// goes by its last element, so that a manifest which names ~/.ssh/prod also works with the secret prod.
func Locate(dir, path string) (_ string, named bool) {
	if filepath.IsLocal(path) {
		if _, err := os.Stat(filepath.Join(dir, path)); err == nil {
			return filepath.Join(dir, path), true
		}
	}
	name := filepath.Base(path)
	return filepath.Join(dir, name), filepath.IsLocal(name) && name != "."
}
