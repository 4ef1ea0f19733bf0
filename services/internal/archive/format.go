// Package archive writes, keeps and reads a cluster's backups.
//
// An archive is a gzipped tar file, encrypted with age. It holds pawl.json, then
// a control plane's files under files/, and last etcd.db, a snapshot.
package archive

import (
	"archive/tar"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"filippo.io/age"

	"github.com/pawl/pawl/events"
	"github.com/pawl/pawl/events/desired"
	"github.com/pawl/pawl/services/internal/remote"
)

const (
	format = 1

	headerName   = "pawl.json"
	filesName    = "files"
	snapshotName = "etcd.db"

	maxFiles    = 4096
	maxMetadata = 32 << 20 // the header and the files together
	maxSnapshot = 64 << 30
)

// Contents are everything in an archive except the snapshot.
type Contents struct {
	Format  int       `json:"format"`
	Cluster string    `json:"cluster"`
	Taken   time.Time `json:"taken"`
	// Before is the version that the cluster was about to be upgraded to, if any.
	Before desired.Version `json:"before,omitzero"`
	// Configuration and Kubelet are the two documents that kubeadm has stored.
	Configuration desired.Fields `json:"clusterConfiguration"`
	Kubelet       desired.Fields `json:"kubeletConfiguration"`
	// Settings are the digests of those settings in them that came from a manifest.
	Settings events.Settings `json:"settings,omitempty"`

	Files remote.Files `json:"-"`
	// SnapshotSize is set in contents that were read.
	SnapshotSize int64 `json:"-"`
}

func write(to io.Writer, recipients []age.Recipient, c Contents, snapshot string) error {
	c.Format = format
	header, err := json.MarshalIndent(c, "", "  ")
	if err != nil {
		return err
	}
	size := len(header)
	for _, data := range c.Files {
		size += len(data)
	}
	if size > maxMetadata || len(c.Files) > maxFiles {
		return errTooMany
	}
	db, err := os.Open(snapshot)
	if err != nil {
		return err
	}
	defer db.Close()
	info, err := db.Stat()
	if err != nil {
		return err
	}
	encrypted, err := age.Encrypt(to, recipients...)
	if err != nil {
		return err
	}
	zipped := gzip.NewWriter(encrypted)
	entries := tar.NewWriter(zipped)
	add := func(name string, size int64, data io.Reader) {
		if err == nil {
			err = entries.WriteHeader(&tar.Header{Name: name, Size: size, Mode: 0o600, ModTime: c.Taken})
		}
		if err == nil {
			_, err = io.Copy(entries, data)
		}
	}
	add(headerName, int64(len(header)), strings.NewReader(string(header)))
	for _, file := range slices.Sorted(maps.Keys(c.Files)) {
		add(filesName+path.Clean(file), int64(len(c.Files[file])), strings.NewReader(string(c.Files[file])))
	}
	add(snapshotName, info.Size(), db)
	if err != nil {
		return err // closing would seal a part as if it were the whole
	}
	return errors.Join(entries.Close(), zipped.Close(), encrypted.Close())
}

var (
	errTooMany  = fmt.Errorf("the control plane has more than %d files, or more than %d MiB of them", maxFiles, maxMetadata>>20)
	errNotPawls = errors.New("it is encrypted with age, but is not one of pawl's archives")
)

// An unpacker reads what age has decrypted.
type unpacker struct {
	zipped  io.Reader
	entries *tar.Reader
}

// contents reads up to the snapshot.
func (u *unpacker) contents(plain io.Reader) (c *Contents, err error) {
	u.zipped, err = gzip.NewReader(plain)
	if errors.Is(err, gzip.ErrHeader) {
		return nil, errNotPawls
	} else if err != nil {
		return nil, err
	}
	u.entries, c = tar.NewReader(u.zipped), &Contents{Files: remote.Files{}}
	for room := int64(maxMetadata); ; {
		entry, err := u.entries.Next()
		if errors.Is(err, io.EOF) || errors.Is(err, tar.ErrHeader) {
			return nil, errNotPawls
		} else if err != nil {
			return nil, err
		}
		if c.Format == format && entry.Name == snapshotName {
			c.SnapshotSize = entry.Size
			if entry.Size > maxSnapshot {
				return nil, fmt.Errorf("its snapshot is larger than %d GiB", maxSnapshot>>30)
			}
			return c, nil
		}
		room -= entry.Size
		if room < 0 || len(c.Files) >= maxFiles {
			return nil, errTooMany
		}
		data, err := io.ReadAll(u.entries)
		if err == nil {
			err = c.addEntry(entry.Name, data)
		}
		if err != nil {
			return nil, err
		}
	}
}

// snapshot copies the snapshot and reads on to the end of the archive, since
// truncation shows only there.
func (u *unpacker) snapshot(to io.Writer) error {
	if _, err := io.Copy(to, u.entries); err != nil {
		return err
	}
	return drain(u.zipped)
}

func (c *Contents) addEntry(name string, data []byte) error {
	if c.Format == format {
		file, ok := strings.CutPrefix(name, filesName)
		validPath := path.IsAbs(file) && path.Clean(file) == file && !strings.Contains(file, "\n")
		if !ok || !validPath {
			return errNotPawls
		}
		c.Files[file] = data
		return nil
	}
	var version struct{ Format int }
	if name != headerName || json.Unmarshal(data, &version) != nil || version.Format < format {
		return errNotPawls
	}
	if version.Format > format {
		return fmt.Errorf("it has format %d, which needs a newer pawl", version.Format)
	}
	return json.Unmarshal(data, c)
}

// drain reads tar's padding, which is short, and with it gzip's checksum and age's last chunk.
func drain(rest io.Reader) error {
	switch _, err := io.CopyN(io.Discard, rest, 1<<20); {
	case errors.Is(err, io.EOF):
		return nil
	case err == nil:
		return errNotPawls
	default:
		return err
	}
}
