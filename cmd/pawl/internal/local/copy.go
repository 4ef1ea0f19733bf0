package local

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// streamsFolder is where NATS keeps the streams of a server with no accounts.
const streamsFolder = "jetstream/$G/streams"

// copyLog copies the log and its noted heads from one state folder to another.
//
// It takes no lock, and a run may be writing meanwhile. NATS only appends to the
// log's last block, and drops a record that is cut short when it starts, so the
// copy is the log as it was at some moment. The heads go first, so that none is
// past its end.
func copyLog(from, to string) error {
	for _, stream := range []string{"KV_pawl-heads", "PAWL_LOG"} {
		stream = filepath.Join(streamsFolder, stream)
		blocks, err := os.ReadDir(filepath.Join(from, stream, "msgs"))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		files := []string{"meta.inf", "meta.sum"}
		for _, block := range blocks {
			// NATS makes its index anew. One from another moment would not fit.
			if filepath.Ext(block.Name()) == ".blk" {
				files = append(files, filepath.Join("msgs", block.Name()))
			}
		}
		if err := os.MkdirAll(filepath.Join(to, stream, "msgs"), 0o700); err != nil {
			return err
		}
		for _, file := range files {
			// A file is missing while its stream is being made, or once its heads are outdated.
			if err := copyFile(filepath.Join(from, stream, file), filepath.Join(to, stream, file)); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	return nil
}

func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}
