package kubeone

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/pawl/pawl/cmd/pawl/internal/source"
	"github.com/pawl/pawl/events/desired"
)

// locate returns the path of a file that the manifest names.
func (c *converter) locate(name string) string {
	if filepath.IsAbs(name) || strings.HasPrefix(name, "~") {
		return name
	}
	return filepath.Join(c.dir, name)
}

// findInEitherFolder returns a name under which pawl finds a file, whether that is
// in the working folder, where KubeOne looks, or beside the manifest, where pawl does.
func (c *converter) findInEitherFolder(name string) string {
	if absolute, err := filepath.Abs(name); err == nil && exists(absolute) && !exists(c.locate(name)) {
		return absolute
	}
	return name
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// inline returns the text of the file named at path, or reports why there is none.
func (c *converter) inline(name, path string) desired.Text {
	data, err := readFile(c.locate(name))
	data = bytes.TrimSpace(data)
	switch {
	case name == "":
		c.fail(path, "is required")
	case err != nil:
		c.fail(path, "%v", err)
	case len(data) == 0:
		c.fail(path, "%s is empty", c.locate(name))
	case bytes.Contains(data, []byte("PRIVATE KEY")):
		c.fail(path, "%s holds a private key, and manifests are logged: name a file without it", c.locate(name))
	default:
		return desired.Text(bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")))
	}
	return ""
}

// Open is the [desired.Opener] of the manifest. A relative name starts at its folder.
func (in Input) Open(name string) (string, error) {
	if !filepath.IsAbs(name) {
		name = filepath.Join(in.Dir, name)
	}
	text, err := readFile(name)
	return string(text), err
}

func readFile(name string) ([]byte, error) {
	file, err := os.Open(name)
	if errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("the file %s is missing", name)
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	return readText(file)
}

func readText(r io.Reader) ([]byte, error) { return source.ReadText(r, desired.MaxSize) }
