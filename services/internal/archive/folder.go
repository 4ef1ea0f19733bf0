package archive

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// A folder is a backend on this machine.
type folder struct {
	path, shown string
	// group is the group permissions of the files, which let one service read what another wrote.
	group os.FileMode
}

const (
	tempPrefix = ".pawl-partial-"
	// tempFileTTL is longer than a step may take.
	tempFileTTL = 2 * time.Hour
)

func (f folder) put(_ context.Context, name string, file io.Reader, _ int64) error {
	return f.write(name, file, os.Rename)
}

func (f folder) create(_ context.Context, name string, data []byte) error {
	return f.write(name, bytes.NewReader(data), os.Link)
}

// write gives a complete draft its name with publish.
func (f folder) write(name string, file io.Reader, publish func(draft, path string) error) error {
	if err := os.MkdirAll(f.path, 0o700|f.group); err != nil {
		return err
	}
	f.removeStaleTempFiles()
	temp, err := os.CreateTemp(f.path, tempPrefix)
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	_ = temp.Chmod(0o600 | f.group&0o040) // not every file system has modes
	_, err = io.Copy(temp, file)
	if err := errors.Join(err, temp.Sync(), temp.Close()); err != nil {
		return err
	}
	if err := publish(temp.Name(), filepath.Join(f.path, name)); err != nil {
		return err
	}
	// The name should be on the disk before older archives leave it. Not every file system can promise that.
	if dir, err := os.Open(f.path); err == nil {
		_, _ = dir.Sync(), dir.Close()
	}
	return nil
}

// removeStaleTempFiles removes the drafts of processes that were killed.
func (f folder) removeStaleTempFiles() {
	entries, _ := os.ReadDir(f.path)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && strings.HasPrefix(entry.Name(), tempPrefix) && time.Since(info.ModTime()) > tempFileTTL {
			_ = os.Remove(filepath.Join(f.path, entry.Name()))
		}
	}
}

func (f folder) get(_ context.Context, name string) (io.ReadCloser, error) {
	path := filepath.Join(f.path, name)
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("it is not a file")
	}
	return os.Open(path)
}

func (f folder) list(_ context.Context, prefix string) (names []string, err error) {
	entries, err := os.ReadDir(f.path)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

func (f folder) remove(_ context.Context, name string) error {
	return os.Remove(filepath.Join(f.path, name))
}

func (f folder) locate(name string) string { return filepath.Join(f.shown, name) }
