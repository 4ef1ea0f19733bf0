package etcddata

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"time"

	bolt "go.etcd.io/bbolt"
	"go.etcd.io/etcd/etcdutl/v3/snapshot"
	"go.etcd.io/etcd/server/v3/storage/mvcc"
	"go.etcd.io/etcd/server/v3/storage/schema"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

// Where a member has its database and its write-ahead log, under its data folder.
const (
	Database = "member/snap/db"
	Log      = "member/wal"
)

// LogSize is the size of a new log, including the segment that etcd preallocates.
const LogSize = 128 << 20

// quietLogger keeps the libraries from ending the process, as when the disk is full.
var quietLogger = zap.NewNop().WithOptions(zap.WithFatalHook(zapcore.WriteThenPanic))

// Restore makes a data folder from a snapshot, for the one member of a new
// cluster. That has an id of its own, so no old member can speak to it.
func Restore(file, dir, name, ip string) error {
	peer := "https://" + net.JoinHostPort(ip, "2380")
	err := recoverPanic(func() error {
		return snapshot.NewV3(quietLogger).Restore(snapshot.RestoreConfig{
			SnapshotPath: file, OutputDataDir: dir, Name: name, PeerURLs: []string{peer},
			InitialCluster: name + "=" + peer, InitialClusterToken: rand.Text(),
		})
	})
	if err == nil {
		// The alarms refer to members that no longer exist. etcd raises one again if its cause remains.
		err = update(filepath.Join(dir, Database), func(tx *bolt.Tx) error {
			if tx.Bucket(schema.Alarm.Name()) == nil {
				return nil
			}
			return tx.DeleteBucket(schema.Alarm.Name())
		})
	}
	if err != nil {
		return fmt.Errorf("making etcd's data folder: %w", err)
	}
	return nil
}

const (
	// revisionsPerSecond is more than etcd can write, and keeps revisions exact in JSON.
	revisionsPerSecond = 100_000
	minBump            = 1_000_000_000
)

// BumpRevision moves a member's revision past any that a client can have seen, and marks
// it as compacted, so that every watcher lists afresh. The new one follows the
// clock: a fixed step would reuse revisions when an archive is restored twice.
//
// The member must have applied its whole log, whose entries name revisions.
func BumpRevision(dir string, now time.Time) error {
	database := filepath.Join(dir, Database)
	revision, err := check(database)
	if err != nil {
		return err
	}
	next := now.Unix() * revisionsPerSecond
	if next <= revision {
		next = revision + minBump
	}
	// These are the two writes of etcdutl's --bump-revision and --mark-compacted.
	key := mvcc.RevToBytes(mvcc.Revision{Main: next}, mvcc.NewRevBytes())
	return update(database, func(tx *bolt.Tx) error {
		return errors.Join(
			tx.Bucket(schema.Key.Name()).Put(key, []byte{}),
			tx.Bucket(schema.Meta.Name()).Put(schema.ScheduledCompactKeyName, key))
	})
}

func update(database string, change func(*bolt.Tx) error) error {
	return recoverPanic(func() error {
		db, err := bolt.Open(database, 0o600, &bolt.Options{NoFreelistSync: true})
		if err != nil {
			return err
		}
		defer db.Close()
		return db.Update(change)
	})
}
