// Package etcddata checks and edits etcd's files while no etcd has them open. It
// uses etcd's own libraries, since hosts have no etcdutl.
package etcddata

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"

	bolt "go.etcd.io/bbolt"
	"go.etcd.io/etcd/server/v3/storage/schema"
)

// Verify checks a snapshot against its own hash, and then as a database. It
// returns the last revision in it.
func Verify(snapshot string) (revision int64, err error) {
	if err := checkHash(snapshot); err != nil {
		return 0, err
	}
	return check(snapshot)
}

func checkHash(snapshot string) error {
	file, err := os.Open(snapshot)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	hash := sha256.New()
	if _, err := io.CopyN(hash, file, max(0, info.Size()-sha256.Size)); err != nil {
		return err
	}
	want, err := io.ReadAll(file)
	if err == nil && !bytes.Equal(hash.Sum(nil), want) {
		err = errors.New("etcd's snapshot does not match its own checksum")
	}
	return err
}

func check(database string) (revision int64, err error) {
	err = recoverPanic(func() error {
		db, err := bolt.Open(database, 0o400, &bolt.Options{ReadOnly: true})
		if err != nil {
			return err
		}
		defer db.Close()
		return db.View(func(tx *bolt.Tx) (err error) {
			// Check would panic on a bad page in its own goroutine, where nothing can recover, so every
			// page is read here first.
			err = tx.ForEach(func(_ []byte, b *bolt.Bucket) error {
				return b.ForEach(func(_, value []byte) error { _ = bytes.Clone(value); return nil })
			})
			for problem := range tx.Check() {
				if err == nil {
					err = problem
				}
			}
			if keys := tx.Bucket(schema.Key.Name()); keys != nil {
				if last, _ := keys.Cursor().Last(); len(last) >= 8 {
					revision = int64(binary.BigEndian.Uint64(last))
				}
			}
			if err == nil && revision == 0 {
				err = errors.New("it holds no keys")
			}
			return err
		})
	})
	if err != nil {
		return 0, fmt.Errorf("etcd's database is damaged: %w", err)
	}
	return revision, nil
}

// recoverPanic turns a panic into an error. etcd's libraries panic on a damaged file.
func recoverPanic(work func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	return work()
}
